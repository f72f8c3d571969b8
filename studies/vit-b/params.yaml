# ../pretrained on ViT-B/16 and all the images, for a GPU. ../../docs/params.md lists the keys.
# The settings are those found for ViT-tiny; `python -m stages.tune vit-b BENCHMARK` searches anew.
# Use no YAML anchors in this file: `dvc exp run -S` silently loses a value behind one.
run:
  root: ../..
  report: false  # the root draws all studies together
  keep_results: true
  benchmarks: [cifar100-vit-b]
  methods: [sn, ewc, lwf, si, rec, er, derpp, icarl, refit, ranpac, slca, rec-plus, joint]
  others:
    benchmarks: [gtsrb-vit-b, pacs-vit-b]
    methods: [er, refit, ranpac, rec-plus, joint]

sources: {cifar100: null, gtsrb: null, pacs: null}

benchmarks:
  cifar100-vit-b:
    data: {source: cifar100, tasks: classes, task_count: 10, setting: class, class_order: by_seed}
    network: {backbone: vit_base_patch16_224.augreg_in21k, bfloat16: true}
    training: {optimizer: adam, rate: 0.0001, head_rate: 10, warmup: 0.15, epochs: 5, batch: 64}
    scoring: {timed: true}
    seeds: [0, 1, 2]
  gtsrb-vit-b:
    data: {source: gtsrb, tasks: classes, task_count: 10, setting: class, class_order: by_seed}
    network: {backbone: vit_base_patch16_224.augreg_in21k, bfloat16: true}
    training: {optimizer: adam, rate: 0.0001, head_rate: 10, warmup: 0.15, epochs: 5, batch: 64}
    scoring: {timed: true}
    seeds: [0]
  pacs-vit-b:
    data: {source: pacs, tasks: styles, task_count: 4}
    network: {backbone: vit_base_patch16_224.augreg_in21k, bfloat16: true}
    training: {optimizer: adam, rate: 0.0001, head_rate: 10, warmup: 0.15, epochs: 5, batch: 64}
    scoring: {timed: true}
    seeds: [0]

settings:
  cifar100-vit-b:
    sn: {rate: 0.00003, seeds: 1}
    ewc: {head: statistics, rate: 0.0001, strength: 100, examples: 1000, seeds: 1}
    lwf: {head: statistics, rate: 0.0001, weight: 0.3, seeds: 1}
    si: {head: statistics, rate: 0.0001, strength: 30, seeds: 1}
    rec:
      head: statistics
      importance: {examples: 1000}
      regularize: {rate: 0.0001, strength: 3000, l1: 1.0e-7, l21: 1.0e-6}
      expand: {rate: 0.0001, epochs: 1, updates: 2, children: 2, child_epochs: 0.25}
      compress: {rate: 0.00003, epochs: 1, weight: 0.01}
      seeds: 1
    er: {rate: 0.00004, head_rate: 60, buffer: 500, seeds: 1}
    derpp: {rate: 0.00003, buffer: 500, alpha: 0.1, beta: 0.5, seeds: 1}
    icarl: {rate: 0.0001, buffer: 500, seeds: 1}
    refit: {seeds: 1}
    ranpac: {rate: 0.001}
    slca: {rate: 0.0001, backbone_share: 0.03, seeds: 1}
    rec-plus: {}
    joint: {head: statistics, once: true, best_head: true, rate: 0.00007, seeds: 1}
  gtsrb-vit-b:
    er: {rate: 0.00004, head_rate: 60, buffer: 500}
    refit: {}
    ranpac: {rate: 0.001}
    rec-plus: {}
    joint: {head: statistics, once: true, best_head: true, rate: 0.00007}
  pacs-vit-b:
    er: {rate: 0.00004, head_rate: 60, buffer: 500}
    refit: {}
    ranpac: {rate: 0.001}
    rec-plus: {}
    joint: {head: statistics, once: true, best_head: true, rate: 0.00007}
