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
    outs: ['data/runs/${item.benchmark}/${item.chain}/task-4-learnt.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-4-learnt.json']
  regularize-5:
    matrix: {benchmark: '${run.benchmarks}', chain: '${run.chains}'}
    cmd: python ../../stages step ${item.benchmark} ${item.chain} regularize 5
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/${item.benchmark}.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-4-learnt.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}.regularize']
    outs: ['data/runs/${item.benchmark}/${item.chain}/task-5-regularize.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-5-regularize.json']
  expand-5:
    matrix: {benchmark: '${run.benchmarks}', chain: '${run.chains}'}
    cmd: python ../../stages step ${item.benchmark} ${item.chain} expand 5
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/${item.benchmark}.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-4-learnt.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-5-regularize.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}.regularize', 'settings.${item.benchmark}.${item.chain}.expand']
    outs: ['data/runs/${item.benchmark}/${item.chain}/task-5-expand.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-5-expand.json']
  compress-5:
    matrix: {benchmark: '${run.benchmarks}', chain: '${run.chains}'}
    cmd: python ../../stages step ${item.benchmark} ${item.chain} compress 5
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/${item.benchmark}.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-4-learnt.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-5-regularize.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-5-expand.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}']
    outs: ['data/runs/${item.benchmark}/${item.chain}/task-5-learnt.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-5-learnt.json']
  regularize-6:
    matrix: {benchmark: '${run.benchmarks}', chain: '${run.chains}'}
    cmd: python ../../stages step ${item.benchmark} ${item.chain} regularize 6
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/${item.benchmark}.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-5-learnt.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}.regularize']
    outs: ['data/runs/${item.benchmark}/${item.chain}/task-6-regularize.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-6-regularize.json']
  expand-6:
    matrix: {benchmark: '${run.benchmarks}', chain: '${run.chains}'}
    cmd: python ../../stages step ${item.benchmark} ${item.chain} expand 6
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/${item.benchmark}.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-5-learnt.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-6-regularize.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}.regularize', 'settings.${item.benchmark}.${item.chain}.expand']
    outs: ['data/runs/${item.benchmark}/${item.chain}/task-6-expand.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-6-expand.json']
  compress-6:
    matrix: {benchmark: '${run.benchmarks}', chain: '${run.chains}'}
    cmd: python ../../stages step ${item.benchmark} ${item.chain} compress 6
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/${item.benchmark}.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-5-learnt.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-6-regularize.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-6-expand.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}']
    outs: ['data/runs/${item.benchmark}/${item.chain}/task-6-learnt.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-6-learnt.json']
  regularize-7:
    matrix: {benchmark: '${run.benchmarks}', chain: '${run.chains}'}
    cmd: python ../../stages step ${item.benchmark} ${item.chain} regularize 7
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/${item.benchmark}.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-6-learnt.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}.regularize']
    outs: ['data/runs/${item.benchmark}/${item.chain}/task-7-regularize.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-7-regularize.json']
  expand-7:
    matrix: {benchmark: '${run.benchmarks}', chain: '${run.chains}'}
    cmd: python ../../stages step ${item.benchmark} ${item.chain} expand 7
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/${item.benchmark}.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-6-learnt.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-7-regularize.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}.regularize', 'settings.${item.benchmark}.${item.chain}.expand']
    outs: ['data/runs/${item.benchmark}/${item.chain}/task-7-expand.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-7-expand.json']
  compress-7:
    matrix: {benchmark: '${run.benchmarks}', chain: '${run.chains}'}
    cmd: python ../../stages step ${item.benchmark} ${item.chain} compress 7
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/${item.benchmark}.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-6-learnt.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-7-regularize.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-7-expand.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}']
    outs: ['data/runs/${item.benchmark}/${item.chain}/task-7-learnt.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-7-learnt.json']
  regularize-8:
    matrix: {benchmark: '${run.benchmarks}', chain: '${run.chains}'}
    cmd: python ../../stages step ${item.benchmark} ${item.chain} regularize 8
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/${item.benchmark}.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-7-learnt.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}.regularize']
    outs: ['data/runs/${item.benchmark}/${item.chain}/task-8-regularize.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-8-regularize.json']
  expand-8:
    matrix: {benchmark: '${run.benchmarks}', chain: '${run.chains}'}
    cmd: python ../../stages step ${item.benchmark} ${item.chain} expand 8
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/${item.benchmark}.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-7-learnt.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-8-regularize.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}.regularize', 'settings.${item.benchmark}.${item.chain}.expand']
    outs: ['data/runs/${item.benchmark}/${item.chain}/task-8-expand.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-8-expand.json']
  compress-8:
    matrix: {benchmark: '${run.benchmarks}', chain: '${run.chains}'}
    cmd: python ../../stages step ${item.benchmark} ${item.chain} compress 8
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/${item.benchmark}.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-7-learnt.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-8-regularize.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-8-expand.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}']
    outs: ['data/runs/${item.benchmark}/${item.chain}/task-8-learnt.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-8-learnt.json']
  regularize-9:
    matrix: {benchmark: '${run.benchmarks}', chain: '${run.chains}'}
    cmd: python ../../stages step ${item.benchmark} ${item.chain} regularize 9
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/${item.benchmark}.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-8-learnt.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}.regularize']
    outs: ['data/runs/${item.benchmark}/${item.chain}/task-9-regularize.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-9-regularize.json']
  expand-9:
    matrix: {benchmark: '${run.benchmarks}', chain: '${run.chains}'}
    cmd: python ../../stages step ${item.benchmark} ${item.chain} expand 9
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/${item.benchmark}.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-8-learnt.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-9-regularize.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}.regularize', 'settings.${item.benchmark}.${item.chain}.expand']
    outs: ['data/runs/${item.benchmark}/${item.chain}/task-9-expand.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-9-expand.json']
  compress-9:
    matrix: {benchmark: '${run.benchmarks}', chain: '${run.chains}'}
    cmd: python ../../stages step ${item.benchmark} ${item.chain} compress 9
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/${item.benchmark}.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-8-learnt.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-9-regularize.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-9-expand.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}']
    outs: ['data/runs/${item.benchmark}/${item.chain}/task-9-learnt.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-9-learnt.json']
  regularize-10:
    matrix: {benchmark: '${run.benchmarks}', chain: '${run.chains}'}
    cmd: python ../../stages step ${item.benchmark} ${item.chain} regularize 10
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/${item.benchmark}.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-9-learnt.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}.regularize']
    outs: ['data/runs/${item.benchmark}/${item.chain}/task-10-regularize.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-10-regularize.json']
  expand-10:
    matrix: {benchmark: '${run.benchmarks}', chain: '${run.chains}'}
    cmd: python ../../stages step ${item.benchmark} ${item.chain} expand 10
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/${item.benchmark}.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-9-learnt.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-10-regularize.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}.regularize', 'settings.${item.benchmark}.${item.chain}.expand']
    outs: ['data/runs/${item.benchmark}/${item.chain}/task-10-expand.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-10-expand.json']
  compress-10:
    matrix: {benchmark: '${run.benchmarks}', chain: '${run.chains}'}
    cmd: python ../../stages step ${item.benchmark} ${item.chain} compress 10
    deps: [data/code/step.json, 'data/code/networks/${item.benchmark}.json', 'data/splits/${item.benchmark}.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-9-learnt.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-10-regularize.safetensors',
      'data/runs/${item.benchmark}/${item.chain}/task-10-expand.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.chain}']
    outs: ['data/runs/${item.benchmark}/${item.chain}/task-10-learnt.safetensors', 'data/runs/${item.benchmark}/${item.chain}/task-10-learnt.json',
      'data/runs/${item.benchmark}/${item.chain}.safetensors']
  collect:
    matrix: {benchmark: '${run.benchmarks}'}
    cmd: python ../../stages collect ${item.benchmark}
    deps: [data/code/collect.json, 'data/runs/${item.benchmark}']
    params: ['benchmarks.${item.benchmark}', 'settings.${item.benchmark}', run.methods, run.chains, run.variants]
    outs:
    - metrics/runs/${item.benchmark}.json: {cache: false, persist: true}
  method-variants:
    matrix: {benchmark: '${run.variants.benchmarks}', method: '${run.variants.methods}'}
    cmd: python ../../stages method ${item.benchmark} ${item.method}
    deps: ['data/code/methods/${item.method}.json', 'data/code/networks/${item.benchmark}.json', 'data/splits/${item.benchmark}.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'settings.${item.benchmark}.${item.method}', 'settings.${item.benchmark}.rec-plus']
    outs: ['data/runs/${item.benchmark}/${item.method}.safetensors', 'data/runs/${item.benchmark}/${item.method}.json']
  report:
    cmd: python ../../stages report
    deps: [data/code/report.json, metrics/runs]
    params: [run.benchmarks, run.variants.benchmarks]
    metrics:
    - metrics/summary.json: {cache: false}
    plots:
    - metrics/curves.csv: {cache: false, x: task, y: accuracy, template: ../../src/lifelong/report/curves.json}
