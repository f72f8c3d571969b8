# Written by `lifelong sync` from params.yaml. The lists under `run` are read as DVC runs; sync
# again after adding a group or a folder, or changing the number of tasks of a chain.
stages:
  code:
    cmd: python ../../stages code
    always_changed: true
    params: [run, benchmarks]
    outs: [data/code]
  prepare:
    matrix: {benchmark: '${run.benchmarks}'}
    cmd: python ../../stages prepare ${item.benchmark}
    deps: [data/code/prepare.json]
    params: [sources, 'benchmarks.${item.benchmark}.data']
    outs: ['data/splits/${item.benchmark}.safetensors', 'data/splits/${item.benchmark}.pixels']
  method:
    matrix: {benchmark: '${run.benchmarks}', method: '${run.methods}'}
    cmd: python ../../stages method ${item.benchmark} ${item.method}
    deps: ['data/code/methods/${item.method}.json', 'data/code/networks/${item.benchmark}.json', 'data/splits/${item.benchmark}.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.method}']
    outs: ['data/runs/${item.benchmark}/${item.method}.safetensors', 'data/runs/${item.benchmark}/${item.method}.json']
  consolidate-1:
    matrix: {benchmark: '${run.benchmarks}', chain: '${run.chains}'}
    cmd: python ../../stages step ${item.benchmark} ${item.chain} consolidate 1
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/${item.benchmark}.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}']
    outs: ['data/runs/${item.benchmark}/${item.chain}/task-1-learnt.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-1-learnt.json']
  regularize-2:
    matrix: {benchmark: '${run.benchmarks}', chain: '${run.chains}'}
    cmd: python ../../stages step ${item.benchmark} ${item.chain} regularize 2
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/${item.benchmark}.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-1-learnt.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}.regularize']
    outs: ['data/runs/${item.benchmark}/${item.chain}/task-2-regularize.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-2-regularize.json']
  expand-2:
    matrix: {benchmark: '${run.benchmarks}', chain: '${run.chains}'}
    cmd: python ../../stages step ${item.benchmark} ${item.chain} expand 2
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/${item.benchmark}.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-1-learnt.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-2-regularize.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}.regularize', 'settings.${item.benchmark}.${item.chain}.expand']
    outs: ['data/runs/${item.benchmark}/${item.chain}/task-2-expand.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-2-expand.json']
  compress-2:
    matrix: {benchmark: '${run.benchmarks}', chain: '${run.chains}'}
    cmd: python ../../stages step ${item.benchmark} ${item.chain} compress 2
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/${item.benchmark}.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-1-learnt.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-2-regularize.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-2-expand.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}']
    outs: ['data/runs/${item.benchmark}/${item.chain}/task-2-learnt.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-2-learnt.json']
  regularize-3:
    matrix: {benchmark: '${run.benchmarks}', chain: '${run.chains}'}
    cmd: python ../../stages step ${item.benchmark} ${item.chain} regularize 3
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/${item.benchmark}.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-2-learnt.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}.regularize']
    outs: ['data/runs/${item.benchmark}/${item.chain}/task-3-regularize.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-3-regularize.json']
  expand-3:
    matrix: {benchmark: '${run.benchmarks}', chain: '${run.chains}'}
    cmd: python ../../stages step ${item.benchmark} ${item.chain} expand 3
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/${item.benchmark}.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-2-learnt.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-3-regularize.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}.regularize', 'settings.${item.benchmark}.${item.chain}.expand']
    outs: ['data/runs/${item.benchmark}/${item.chain}/task-3-expand.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-3-expand.json']
  compress-3:
    matrix: {benchmark: '${run.benchmarks}', chain: '${run.chains}'}
    cmd: python ../../stages step ${item.benchmark} ${item.chain} compress 3
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/${item.benchmark}.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-2-learnt.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-3-regularize.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-3-expand.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}']
    outs: ['data/runs/${item.benchmark}/${item.chain}/task-3-learnt.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-3-learnt.json']
  regularize-4:
    matrix: {benchmark: '${run.benchmarks}', chain: '${run.chains}'}
    cmd: python ../../stages step ${item.benchmark} ${item.chain} regularize 4
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/${item.benchmark}.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-3-learnt.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}.regularize']
    outs: ['data/runs/${item.benchmark}/${item.chain}/task-4-regularize.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-4-regularize.json']
  expand-4:
    matrix: {benchmark: '${run.benchmarks}', chain: '${run.chains}'}
    cmd: python ../../stages step ${item.benchmark} ${item.chain} expand 4
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/${item.benchmark}.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-3-learnt.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-4-regularize.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}.regularize', 'settings.${item.benchmark}.${item.chain}.expand']
    outs: ['data/runs/${item.benchmark}/${item.chain}/task-4-expand.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-4-expand.json']
  compress-4:
    matrix: {benchmark: '${run.benchmarks}', chain: '${run.chains}'}
    cmd: python ../../stages step ${item.benchmark} ${item.chain} compress 4
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/${item.benchmark}.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-3-learnt.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-4-regularize.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-4-expand.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}']
    outs: ['data/runs/${item.benchmark}/${item.chain}/task-4-learnt.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-4-learnt.json',
      'data/runs/${item.benchmark}/${item.chain}.safetensors']
  collect:
    matrix: {benchmark: '${run.benchmarks}'}
    cmd: python ../../stages collect ${item.benchmark}
    deps: [data/code/collect.json, 'data/runs/${item.benchmark}']
    params: ['benchmarks.${item.benchmark}', 'settings.${item.benchmark}', run.methods, run.chains]
    outs:
    - metrics/runs/${item.benchmark}.json: {cache: false, persist: true}
  prepare-frozen:
    matrix: {benchmark: '${run.frozen.benchmarks}'}
    cmd: python ../../stages prepare ${item.benchmark}
    deps: [data/code/prepare.json]
    params: [sources, 'benchmarks.${item.benchmark}.data']
    outs: ['data/splits/${item.benchmark}.safetensors', 'data/splits/${item.benchmark}.pixels']
  method-frozen:
    matrix: {benchmark: '${run.frozen.benchmarks}', method: '${run.frozen.methods}'}
    cmd: python ../../stages method ${item.benchmark} ${item.method}
    deps: ['data/code/methods/${item.method}.json', 'data/code/networks/${item.benchmark}.json', 'data/splits/${item.benchmark}.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.method}']
    outs: ['data/runs/${item.benchmark}/${item.method}.safetensors', 'data/runs/${item.benchmark}/${item.method}.json']
  collect-frozen:
    matrix: {benchmark: '${run.frozen.benchmarks}'}
    cmd: python ../../stages collect ${item.benchmark}
    deps: [data/code/collect.json, 'data/runs/${item.benchmark}']
    params: ['benchmarks.${item.benchmark}', 'settings.${item.benchmark}', run.frozen.methods]
    outs:
    - metrics/runs/${item.benchmark}.json: {cache: false, persist: true}
  report:
    cmd: python ../../stages report
    deps: [data/code/report.json, metrics/runs]
    params: [run.benchmarks, run.frozen.benchmarks]
    metrics:
    - metrics/summary.json: {cache: false}
    plots:
    - metrics/curves.csv: {cache: false, x: task, y: accuracy, template: ../../src/lifelong/report/curves.json}
