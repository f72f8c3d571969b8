# Written by `lifelong sync` from params.yaml. The lists under `run` are read as DVC runs; sync
# again after adding a group or a folder, or changing the number of tasks of a chain.
stages:
  code:
    cmd: python stages code
    deps: [src, stages]
    params: [run, benchmarks, scenarios]
    outs: [data/code]
  prepare:
    matrix: {benchmark: '${run.domains.benchmarks}'}
    cmd: python stages prepare ${item.benchmark}
    deps: [data/code/prepare.json]
    params: [sources, 'benchmarks.${item.benchmark}.data']
    outs: ['data/splits/quick/${item.benchmark}.safetensors', 'data/splits/quick/${item.benchmark}.pixels']
  method:
    matrix: {benchmark: '${run.domains.benchmarks}', method: '${run.domains.methods}'}
    cmd: python stages method ${item.benchmark} ${item.method}
    deps: ['data/code/methods/${item.method}.json', 'data/code/networks/${item.benchmark}.json', 'data/splits/quick/${item.benchmark}.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.method}']
    outs: ['data/runs/quick/${item.benchmark}/${item.method}.safetensors', 'data/runs/quick/${item.benchmark}/${item.method}.json']
  consolidate-1:
    matrix: {benchmark: '${run.domains.benchmarks}', chain: '${run.domains.chains}'}
    cmd: python stages step ${item.benchmark} ${item.chain} consolidate 1
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/quick/${item.benchmark}.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}']
    outs: ['data/runs/quick/${item.benchmark}/${item.chain}/task-1-learnt.safetensors', 'data/runs/quick/${item.benchmark}/${item.chain}/task-1-learnt.json']
  regularize-2:
    matrix: {benchmark: '${run.domains.benchmarks}', chain: '${run.domains.chains}'}
    cmd: python stages step ${item.benchmark} ${item.chain} regularize 2
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/quick/${item.benchmark}.safetensors',
      'data/runs/quick/${item.benchmark}/${item.chain}/task-1-learnt.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}.regularize']
    outs: ['data/runs/quick/${item.benchmark}/${item.chain}/task-2-regularize.safetensors', 'data/runs/quick/${item.benchmark}/${item.chain}/task-2-regularize.json']
  expand-2:
    matrix: {benchmark: '${run.domains.benchmarks}', chain: '${run.domains.chains}'}
    cmd: python stages step ${item.benchmark} ${item.chain} expand 2
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/quick/${item.benchmark}.safetensors',
      'data/runs/quick/${item.benchmark}/${item.chain}/task-1-learnt.safetensors', 'data/runs/quick/${item.benchmark}/${item.chain}/task-2-regularize.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}.regularize', 'settings.${item.benchmark}.${item.chain}.expand']
    outs: ['data/runs/quick/${item.benchmark}/${item.chain}/task-2-expand.safetensors', 'data/runs/quick/${item.benchmark}/${item.chain}/task-2-expand.json']
  compress-2:
    matrix: {benchmark: '${run.domains.benchmarks}', chain: '${run.domains.chains}'}
    cmd: python stages step ${item.benchmark} ${item.chain} compress 2
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/quick/${item.benchmark}.safetensors',
      'data/runs/quick/${item.benchmark}/${item.chain}/task-1-learnt.safetensors', 'data/runs/quick/${item.benchmark}/${item.chain}/task-2-regularize.safetensors',
      'data/runs/quick/${item.benchmark}/${item.chain}/task-2-expand.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}']
    outs: ['data/runs/quick/${item.benchmark}/${item.chain}/task-2-learnt.safetensors', 'data/runs/quick/${item.benchmark}/${item.chain}/task-2-learnt.json']
  regularize-3:
    matrix: {benchmark: '${run.domains.benchmarks}', chain: '${run.domains.chains}'}
    cmd: python stages step ${item.benchmark} ${item.chain} regularize 3
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/quick/${item.benchmark}.safetensors',
      'data/runs/quick/${item.benchmark}/${item.chain}/task-2-learnt.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}.regularize']
    outs: ['data/runs/quick/${item.benchmark}/${item.chain}/task-3-regularize.safetensors', 'data/runs/quick/${item.benchmark}/${item.chain}/task-3-regularize.json']
  expand-3:
    matrix: {benchmark: '${run.domains.benchmarks}', chain: '${run.domains.chains}'}
    cmd: python stages step ${item.benchmark} ${item.chain} expand 3
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/quick/${item.benchmark}.safetensors',
      'data/runs/quick/${item.benchmark}/${item.chain}/task-2-learnt.safetensors', 'data/runs/quick/${item.benchmark}/${item.chain}/task-3-regularize.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}.regularize', 'settings.${item.benchmark}.${item.chain}.expand']
    outs: ['data/runs/quick/${item.benchmark}/${item.chain}/task-3-expand.safetensors', 'data/runs/quick/${item.benchmark}/${item.chain}/task-3-expand.json']
  compress-3:
    matrix: {benchmark: '${run.domains.benchmarks}', chain: '${run.domains.chains}'}
    cmd: python stages step ${item.benchmark} ${item.chain} compress 3
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/quick/${item.benchmark}.safetensors',
      'data/runs/quick/${item.benchmark}/${item.chain}/task-2-learnt.safetensors', 'data/runs/quick/${item.benchmark}/${item.chain}/task-3-regularize.safetensors',
      'data/runs/quick/${item.benchmark}/${item.chain}/task-3-expand.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}']
    outs: ['data/runs/quick/${item.benchmark}/${item.chain}/task-3-learnt.safetensors', 'data/runs/quick/${item.benchmark}/${item.chain}/task-3-learnt.json',
      'data/runs/quick/${item.benchmark}/${item.chain}.safetensors']
  collect:
    matrix: {benchmark: '${run.domains.benchmarks}'}
    cmd: python stages collect ${item.benchmark}
    deps: [data/code/collect.json, 'data/runs/quick/${item.benchmark}']
    params: ['benchmarks.${item.benchmark}', 'settings.${item.benchmark}', run.domains.methods, run.domains.chains,
      run.variants]
    outs:
    - metrics/quick/runs/${item.benchmark}.json: {cache: false}
  prepare-classes:
    matrix: {benchmark: '${run.classes.benchmarks}'}
    cmd: python stages prepare ${item.benchmark}
    deps: [data/code/prepare.json]
    params: [sources, 'benchmarks.${item.benchmark}.data']
    outs: ['data/splits/quick/${item.benchmark}.safetensors', 'data/splits/quick/${item.benchmark}.pixels']
  method-classes:
    matrix: {benchmark: '${run.classes.benchmarks}', method: '${run.classes.methods}'}
    cmd: python stages method ${item.benchmark} ${item.method}
    deps: ['data/code/methods/${item.method}.json', 'data/code/networks/${item.benchmark}.json', 'data/splits/quick/${item.benchmark}.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.method}']
    outs: ['data/runs/quick/${item.benchmark}/${item.method}.safetensors', 'data/runs/quick/${item.benchmark}/${item.method}.json']
  collect-classes:
    matrix: {benchmark: '${run.classes.benchmarks}'}
    cmd: python stages collect ${item.benchmark}
    deps: [data/code/collect.json, 'data/runs/quick/${item.benchmark}']
    params: ['benchmarks.${item.benchmark}', 'settings.${item.benchmark}', run.classes.methods, run.variants]
    outs:
    - metrics/quick/runs/${item.benchmark}.json: {cache: false}
  prepare-incremental:
    matrix: {benchmark: '${run.incremental.benchmarks}'}
    cmd: python stages prepare ${item.benchmark}
    deps: [data/code/prepare.json]
    params: [sources, 'benchmarks.${item.benchmark}.data']
    outs: ['data/splits/quick/${item.benchmark}.safetensors', 'data/splits/quick/${item.benchmark}.pixels']
  method-incremental:
    matrix: {benchmark: '${run.incremental.benchmarks}', method: '${run.incremental.methods}'}
    cmd: python stages method ${item.benchmark} ${item.method}
    deps: ['data/code/methods/${item.method}.json', 'data/code/networks/${item.benchmark}.json', 'data/splits/quick/${item.benchmark}.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.method}']
    outs: ['data/runs/quick/${item.benchmark}/${item.method}.safetensors', 'data/runs/quick/${item.benchmark}/${item.method}.json']
  collect-incremental:
    matrix: {benchmark: '${run.incremental.benchmarks}'}
    cmd: python stages collect ${item.benchmark}
    deps: [data/code/collect.json, 'data/runs/quick/${item.benchmark}']
    params: ['benchmarks.${item.benchmark}', 'settings.${item.benchmark}', run.incremental.methods, run.variants]
    outs:
    - metrics/quick/runs/${item.benchmark}.json: {cache: false}
  prepare-retraining:
    matrix: {benchmark: '${run.retraining.benchmarks}'}
    cmd: python stages prepare ${item.benchmark}
    deps: [data/code/prepare.json]
    params: [sources, 'scenarios.${item.benchmark}.data']
    outs: ['data/splits/quick/${item.benchmark}.safetensors', 'data/splits/quick/${item.benchmark}.pixels']
  method-retraining:
    matrix: {benchmark: '${run.retraining.benchmarks}', method: '${run.retraining.methods}'}
    cmd: python stages method ${item.benchmark} ${item.method}
    deps: ['data/code/methods/${item.method}.json', 'data/code/networks/${item.benchmark}.json', 'data/splits/quick/${item.benchmark}.safetensors']
    params: ['scenarios.${item.benchmark}.network', 'scenarios.${item.benchmark}.training', 'scenarios.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.method}']
    outs: ['data/runs/quick/${item.benchmark}/${item.method}.safetensors', 'data/runs/quick/${item.benchmark}/${item.method}.json']
  collect-retraining:
    matrix: {benchmark: '${run.retraining.benchmarks}'}
    cmd: python stages collect ${item.benchmark}
    deps: [data/code/collect.json, 'data/runs/quick/${item.benchmark}']
    params: ['scenarios.${item.benchmark}', 'settings.${item.benchmark}', run.retraining.methods, run.variants]
    outs:
    - metrics/quick/runs/${item.benchmark}.json: {cache: false}
  method-variants:
    matrix: {benchmark: '${run.variants.benchmarks}', method: '${run.variants.methods}'}
    cmd: python stages method ${item.benchmark} ${item.method}
    deps: ['data/code/methods/${item.method}.json', 'data/code/networks/${item.benchmark}.json', 'data/splits/quick/${item.benchmark}.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.method}', 'settings.${item.benchmark}.rec-plus']
    outs: ['data/runs/quick/${item.benchmark}/${item.method}.safetensors', 'data/runs/quick/${item.benchmark}/${item.method}.json']
  report:
    cmd: python stages report
    deps: [data/code/report.json, metrics/quick/runs]
    params: [run.domains.benchmarks, run.classes.benchmarks, run.incremental.benchmarks, run.retraining.benchmarks,
      run.variants.benchmarks]
    outs:
    - metrics/quick/results.csv: {cache: false}
    - metrics/quick/tables: {cache: false}
    - plots/quick: {cache: false}
    metrics:
    - metrics/quick/summary.json: {cache: false}
    plots:
    - metrics/quick/curves.csv: {cache: false, x: task, y: accuracy, template: src/lifelong/report/curves.json}
  paper:
    cmd: python stages report paper
    deps: [data/code/report.json, studies/mnist/metrics/summary.json, studies/mnist/metrics/runs/mnist-permutation.json,
      studies/mnist/metrics/runs/mnist-variation.json, studies/cifar100/metrics/summary.json, studies/cifar100/metrics/runs/cifar100.json,
      studies/cub200/metrics/summary.json, studies/cub200/metrics/runs/cub200-frozen.json, studies/cub200/metrics/runs/cub200.json,
      studies/frosting/metrics/summary.json, studies/frosting/metrics/runs/split-cifar10.json, studies/frosting/metrics/runs/split-mnist.json,
      studies/frosting/metrics/runs/variational-cifar10.json, studies/frosting/metrics/runs/variational-mnist.json,
      studies/pretrained/metrics/summary.json, studies/pretrained/metrics/runs/cifar100-resnet.json, studies/pretrained/metrics/runs/cifar100-vit-parts.json,
      studies/pretrained/metrics/runs/cifar100-vit.json, studies/pretrained/metrics/runs/cub40-by-2.json,
      studies/pretrained/metrics/runs/cub40-by-20.json, studies/pretrained/metrics/runs/gtsrb-vit.json,
      studies/pretrained/metrics/runs/pacs-vit.json]
    outs:
    - metrics/paper/results.csv: {cache: false}
    - metrics/paper/tables: {cache: false}
    - plots/paper: {cache: false}
    - metrics/paper/curves.csv: {cache: false}
    metrics:
    - metrics/paper/summary.json: {cache: false}
