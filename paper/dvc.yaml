# One pipeline for both studies; paper/dvc.yaml is a copy of this file. The lists that it runs over
# are under `run` in the params.yaml beside it. DVC cannot look up a list by a variable, so a stage
# that runs over a group of benchmarks is written once and repeated for the other two groups.
stages:
  # The source that all training shares. The stages below watch it through this one small file,
  # since DVC's time on every command grows with the dependencies of all stages.
  code:
    wdir: ${run.root}
    cmd: python -m stages.code ${run.study}
    deps:
      - stages/__init__.py
      - stages/code.py
      - src/lifelong/checkpoint.py
      - src/lifelong/config.py
      - src/lifelong/settings.py
      - src/lifelong/data/examples.py
      - src/lifelong/data/tasks.py
      - src/lifelong/nets
      - src/lifelong/training
      - src/lifelong/importance
      - src/lifelong/methods/__init__.py
      - src/lifelong/methods/base.py
      - src/lifelong/study
    outs: [&code "data/runs/${run.study}/code.json"]

  prepare:
    foreach: ${run.benchmarks}
    do:
      wdir: ${run.root}
      cmd: python -m stages.prepare ${run.study} ${key}
      deps: [stages/prepare.py, src/lifelong/data, "${run.images}",
        &checkpoint src/lifelong/checkpoint.py, &settings src/lifelong/settings.py,
        &config src/lifelong/config.py, &workspace src/lifelong/study/workspace.py]
      params:
        - sources
        - benchmarks.${key}.data
        - ${run.file}: ["run.${item}.steps"]
      outs: ["data/splits/${run.study}/${key}.safetensors"]

  first:
    foreach: ${run.benchmarks}
    do:
      wdir: ${run.root}
      cmd: python -m stages.first ${run.study} ${key}
      deps: ["data/splits/${run.study}/${key}.safetensors", stages/first.py, *code]
      params:
        - benchmarks.${key}.network
        - benchmarks.${key}.training
        - benchmarks.${key}.seeds
      outs: ["data/runs/${run.study}/${key}/first.safetensors"]

  # Regularize, Expand and Compress: a stage for each task and step.
  consolidate: &consolidate
    matrix: {benchmark: "${run.domains.benchmarks}", chain: "${run.domains.chains}"}
    wdir: ${run.root}
    cmd: python -m stages.step ${run.study} ${item.benchmark} ${item.chain} consolidate 1
    deps: [&splits "data/splits/${run.study}/${item.benchmark}.safetensors",
      &first "data/runs/${run.study}/${item.benchmark}/first.safetensors",
      stages/step.py, &rec src/lifelong/methods/rec, *code]
    params:
      - settings.${item.benchmark}.${item.chain}.importance
      - settings.${item.benchmark}.${item.chain}.rehearsal
      - settings.${item.benchmark}.${item.chain}.expand.reward
    outs:
      - data/runs/${run.study}/${item.benchmark}/${item.chain}/task-1-learnt.safetensors
      - data/runs/${run.study}/${item.benchmark}/${item.chain}/task-1-learnt.json

  regularize: &regularize
    matrix: &domains-steps
      {benchmark: "${run.domains.benchmarks}", chain: "${run.domains.chains}", step: "${run.domains.steps}"}
    wdir: ${run.root}
    cmd: python -m stages.step ${run.study} ${item.benchmark} ${item.chain} regularize ${item.step.task}
    deps: [*splits,
      &previous "data/runs/${run.study}/${item.benchmark}/${item.chain}/task-${item.step.previous}-learnt.safetensors",
      stages/step.py, *rec, *code]
    params:
      - &budget benchmarks.${item.benchmark}.training
      - &penalty settings.${item.benchmark}.${item.chain}.regularize
    outs:
      - &regularized data/runs/${run.study}/${item.benchmark}/${item.chain}/task-${item.step.task}-regularize.safetensors
      - data/runs/${run.study}/${item.benchmark}/${item.chain}/task-${item.step.task}-regularize.json

  expand: &expand
    matrix: *domains-steps
    wdir: ${run.root}
    cmd: python -m stages.step ${run.study} ${item.benchmark} ${item.chain} expand ${item.step.task}
    deps: [*splits, *previous, *regularized, stages/step.py, *rec, *code]
    params: [*budget, *penalty, "settings.${item.benchmark}.${item.chain}.expand"]
    outs:
      - &teacher data/runs/${run.study}/${item.benchmark}/${item.chain}/task-${item.step.task}-expand.safetensors
      - data/runs/${run.study}/${item.benchmark}/${item.chain}/task-${item.step.task}-expand.json

  compress: &compress
    matrix: *domains-steps
    wdir: ${run.root}
    cmd: python -m stages.step ${run.study} ${item.benchmark} ${item.chain} compress ${item.step.task}
    deps: [*splits, *previous, *regularized, *teacher, stages/step.py, *rec, *code]
    params: [*budget, "settings.${item.benchmark}.${item.chain}"]
    outs:
      - data/runs/${run.study}/${item.benchmark}/${item.chain}/task-${item.step.task}-learnt.safetensors
      - data/runs/${run.study}/${item.benchmark}/${item.chain}/task-${item.step.task}-learnt.json

  # A comparison method runs through all tasks in one stage.
  method: &method
    matrix: {benchmark: "${run.domains.benchmarks}", method: "${run.domains.methods}"}
    wdir: ${run.root}
    cmd: python -m stages.method ${run.study} ${item.benchmark} ${item.method}
    deps: [*splits, *first, "src/lifelong/methods/${item.method}.py",
      &consolidation src/lifelong/methods/consolidation.py,
      stages/method.py, *code]
    params: [*budget, &own "settings.${item.benchmark}.${item.method}"]
    outs: ["data/runs/${run.study}/${item.benchmark}/${item.method}.json"]

  # So does a variant of the chain, such as an ablation, whose checkpoints nobody needs.
  variant:
    <<: *method
    matrix: {benchmark: "${run.variants.benchmarks}", method: "${run.variants.methods}"}
    deps: [*splits, *first, stages/method.py, *rec, *code]
    params: [*budget, *own, "settings.${item.benchmark}.rec-plus"]

  consolidate-classes:
    {<<: *consolidate, matrix: {benchmark: "${run.classes.benchmarks}", chain: "${run.classes.chains}"}}
  regularize-classes:
    <<: *regularize
    matrix: &classes-steps
      {benchmark: "${run.classes.benchmarks}", chain: "${run.classes.chains}", step: "${run.classes.steps}"}
  expand-classes: {<<: *expand, matrix: *classes-steps}
  compress-classes: {<<: *compress, matrix: *classes-steps}
  method-classes:
    {<<: *method, matrix: {benchmark: "${run.classes.benchmarks}", method: "${run.classes.methods}"}}

  consolidate-extra:
    {<<: *consolidate, matrix: {benchmark: "${run.extra.benchmarks}", chain: "${run.extra.chains}"}}
  regularize-extra:
    <<: *regularize
    matrix: &extra-steps
      {benchmark: "${run.extra.benchmarks}", chain: "${run.extra.chains}", step: "${run.extra.steps}"}
  expand-extra: {<<: *expand, matrix: *extra-steps}
  compress-extra: {<<: *compress, matrix: *extra-steps}
  method-extra:
    {<<: *method, matrix: {benchmark: "${run.extra.benchmarks}", method: "${run.extra.methods}"}}

  collect:
    foreach: ${run.benchmarks}
    do:
      wdir: ${run.root}
      cmd: python -m stages.collect ${run.study} ${key}
      deps: ["data/runs/${run.study}/${key}", stages/collect.py, src/lifelong/collect.py,
        *config, *workspace]
      params:
        - benchmarks.${key}
        - settings.${key}
        - ${run.file}: ["run.${item}", run.variants]
      outs:
        - metrics/${run.study}/runs/${key}.json: {cache: false}

  # The retraining study: FrostNet, BoostNet and their baselines.
  prepare-retraining:
    matrix: &scenarios {benchmark: "${run.retraining.benchmarks}"}
    wdir: ${run.root}
    cmd: python -m stages.prepare ${run.study} ${item.benchmark}
    deps: [stages/prepare.py, src/lifelong/data, *checkpoint, *settings, *config, *workspace,
      &scenario src/lifelong/retraining/scenario.py]
    params: [sources, "scenarios.${item.benchmark}.data"]
    outs: [*splits]

  base:
    matrix: *scenarios
    wdir: ${run.root}
    cmd: python -m stages.first ${run.study} ${item.benchmark}
    deps: [*splits, stages/first.py, *scenario, &retrainer src/lifelong/retraining/retrainer.py,
      &stopping src/lifelong/retraining/early_stopping.py, *code]
    params:
      - scenarios.${item.benchmark}.network
      - scenarios.${item.benchmark}.training
      - scenarios.${item.benchmark}.seeds
    outs: [*first, "data/runs/${run.study}/${item.benchmark}/base.json"]

  retrain:
    <<: *method
    matrix: {benchmark: "${run.retraining.benchmarks}", method: "${run.retraining.methods}"}
    deps: [*splits, *first, "src/lifelong/retraining/methods/${item.method}.py",
      *retrainer, src/lifelong/retraining/buffer.py, *scenario, *stopping,
      *consolidation, stages/method.py, *code]
    params: ["scenarios.${item.benchmark}.training", *own]

  collect-retraining:
    matrix: *scenarios
    wdir: ${run.root}
    cmd: python -m stages.collect ${run.study} ${item.benchmark}
    deps: ["data/runs/${run.study}/${item.benchmark}", stages/collect.py, src/lifelong/collect.py,
      *config, *workspace]
    params:
      - scenarios.${item.benchmark}
      - settings.${item.benchmark}
      - ${run.file}: [run.retraining.methods]
    outs:
      - metrics/${run.study}/runs/${item.benchmark}.json: {cache: false}

  report:
    wdir: ${run.root}
    cmd: python -m stages.report ${run.study}
    deps: ["metrics/${run.study}/runs", stages/report.py, src/lifelong/report, src/lifelong/text.py]
    params:
      - ${run.file}: [run]
    outs:
      - metrics/${run.study}/tables: {cache: false}
      - plots/${run.study}: {cache: false}
    metrics:
      - metrics/${run.study}/summary.json: {cache: false}
    plots:
      - metrics/${run.study}/curves.csv: {cache: false, x: task, y: accuracy, template: stages/curves.json}
