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
      'benchmarks.${item.benchmark}.scoring', 'settings.${item.benchmark}.${item.method}']
    outs: ['data/runs/${item.benchmark}/${item.method}.safetensors', 'data/runs/${item.benchmark}/${item.method}.json']
  collect:
    matrix: {benchmark: '${run.benchmarks}'}
    cmd: python ../../stages collect ${item.benchmark}
    deps: [data/code/collect.json, 'data/runs/${item.benchmark}']
    params: ['benchmarks.${item.benchmark}', 'settings.${item.benchmark}', run.methods]
    outs:
    - metrics/runs/${item.benchmark}.json: {cache: false, persist: true}
  prepare-others:
    matrix: {benchmark: '${run.others.benchmarks}'}
    cmd: python ../../stages prepare ${item.benchmark}
    deps: [data/code/prepare.json]
    params: [sources, 'benchmarks.${item.benchmark}.data']
    outs: ['data/splits/${item.benchmark}.safetensors', 'data/splits/${item.benchmark}.pixels']
  method-others:
    matrix: {benchmark: '${run.others.benchmarks}', method: '${run.others.methods}'}
    cmd: python ../../stages method ${item.benchmark} ${item.method}
    deps: ['data/code/methods/${item.method}.json', 'data/code/networks/${item.benchmark}.json', 'data/splits/${item.benchmark}.safetensors']
    params: ['benchmarks.${item.benchmark}.network', 'benchmarks.${item.benchmark}.training', 'benchmarks.${item.benchmark}.seeds',
      'benchmarks.${item.benchmark}.scoring', 'settings.${item.benchmark}.${item.method}']
    outs: ['data/runs/${item.benchmark}/${item.method}.safetensors', 'data/runs/${item.benchmark}/${item.method}.json']
  collect-others:
    matrix: {benchmark: '${run.others.benchmarks}'}
    cmd: python ../../stages collect ${item.benchmark}
    deps: [data/code/collect.json, 'data/runs/${item.benchmark}']
    params: ['benchmarks.${item.benchmark}', 'settings.${item.benchmark}', run.others.methods]
    outs:
    - metrics/runs/${item.benchmark}.json: {cache: false, persist: true}
  report:
    cmd: python ../../stages report
    deps: [data/code/report.json, metrics/runs]
    params: [run.benchmarks, run.others.benchmarks]
    metrics:
    - metrics/summary.json: {cache: false}
    plots:
    - metrics/curves.csv: {cache: false, x: task, y: accuracy, template: ../../src/lifelong/report/curves.json}
