# New classes on a pretrained network, with no task label. ../../docs/params.md lists the keys.
# Use no YAML anchors in this file: `dvc exp run -S` silently loses a value behind one.
run:
  root: ../..
  report: false  # the root draws all studies together
  keep_results: true
  benchmarks: [cifar100-vit]
  methods: [sn, ewc, lwf, si, rec, er, derpp, icarl, refit, ranpac, slca, rec-plus, joint]
  others:
    benchmarks: [gtsrb-vit, pacs-vit]
    methods: [er, refit, ranpac, rec-plus, joint]
  checks:
    benchmarks: [cifar100-resnet, cub40-by-2, cub40-by-20, cifar100-vit-parts]
    methods: [refit, rec-plus]
  variants:
    benchmarks: [cifar100-vit-parts]
    methods: [no-merge, no-moments, no-weighting, no-carry]

sources: {cifar100: null, gtsrb: null, pacs: null, cub200: null}

benchmarks:
  cifar100-vit:
    data: {source: cifar100, tasks: classes, task_count: 10, setting: class, class_order: by_seed, limit: 30, test_limit: 20}
    network: {backbone: vit_tiny_patch16_224.augreg_in21k_ft_in1k, bfloat16: true}
    training: {optimizer: adam, rate: 0.0001, head_rate: 10, warmup: 0.15, epochs: 2, batch: 16}
    scoring: {timed: true}
    seeds: [0, 1, 2]
  gtsrb-vit:
    data: {source: gtsrb, tasks: classes, task_count: 10, setting: class, class_order: by_seed, limit: 40, test_limit: 25}
    network: {backbone: vit_tiny_patch16_224.augreg_in21k_ft_in1k, bfloat16: true}
    training: {optimizer: adam, rate: 0.0001, head_rate: 10, warmup: 0.15, epochs: 2, batch: 16}
    scoring: {timed: true}
    seeds: [0]
  pacs-vit:
    data: {source: pacs, tasks: styles, task_count: 4, limit: 50, test_limit: 40}
    network: {backbone: vit_tiny_patch16_224.augreg_in21k_ft_in1k, bfloat16: true}
    training: {optimizer: adam, rate: 0.0001, head_rate: 10, warmup: 0.15, epochs: 2, batch: 16}
    scoring: {timed: true}
    seeds: [0]
  cifar100-resnet:
    data: {source: cifar100, tasks: classes, task_count: 10, setting: class, class_order: by_seed, limit: 30, test_limit: 20}
    network: {backbone: resnet18.a1_in1k, bfloat16: true}
    training: {optimizer: adam, rate: 0.0001, head_rate: 10, warmup: 0.15, epochs: 2, batch: 16}
    scoring: {each_task: false}
    seeds: [0]
  cub40-by-2:
    data: {source: cub200, class_count: 40, tasks: classes, task_count: 20, setting: class}
    network: {backbone: vit_tiny_patch16_224.augreg_in21k_ft_in1k, bfloat16: true}
    training: {optimizer: adam, rate: 0.0001, head_rate: 10, warmup: 0.15, epochs: 2, batch: 16}
    scoring: {each_task: false}
    seeds: [0]
  cub40-by-20:
    data: {source: cub200, class_count: 40, tasks: classes, task_count: 2, setting: class}
    network: {backbone: vit_tiny_patch16_224.augreg_in21k_ft_in1k, bfloat16: true}
    training: {optimizer: adam, rate: 0.0001, head_rate: 10, warmup: 0.15, epochs: 2, batch: 16}
    scoring: {each_task: false}
    seeds: [0]
  # The ablation, on validation images and another order of the classes.
  cifar100-vit-parts:
    data: {source: cifar100, class_count: 50, tasks: classes, task_count: 5, setting: class, class_order: by_seed, limit: 20, test_limit: 40}
    network: {backbone: vit_tiny_patch16_224.augreg_in21k_ft_in1k, bfloat16: true}
    training: {optimizer: adam, rate: 0.0001, head_rate: 10, warmup: 0.15, epochs: 2, batch: 16}
    scoring: {split: validation, each_task: false}
    seeds: [100]

settings:
  cifar100-vit:
    sn: {rate: 0.00003, seeds: 1}
    ewc: {head: statistics, rate: 0.0001, strength: 100, examples: 64, seeds: 1}
    lwf: {head: statistics, rate: 0.0001, weight: 0.3, seeds: 1}
    si: {head: statistics, rate: 0.0001, strength: 30, seeds: 1}
    rec:
      head: statistics
      importance: {examples: 64}
      regularize: {rate: 0.0001, strength: 3000, l1: 1.0e-7, l21: 1.0e-6}
      expand: {rate: 0.0001, epochs: 1, updates: 2, children: 2, child_epochs: 0.1}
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
  # Every method keeps the settings that it had on CIFAR-100.
  gtsrb-vit:
    er: {rate: 0.00004, head_rate: 60, buffer: 500}
    refit: {}
    ranpac: {rate: 0.001}
    rec-plus: {}
    joint: {head: statistics, once: true, best_head: true, rate: 0.00007}
  pacs-vit:
    er: {rate: 0.00004, head_rate: 60, buffer: 500}
    refit: {}
    ranpac: {rate: 0.001}
    rec-plus: {}
    joint: {head: statistics, once: true, best_head: true, rate: 0.00007}
  cifar100-resnet:
    refit: {}
    rec-plus: {}
  cub40-by-2:
    refit: {}
    rec-plus: {}
  cub40-by-20:
    refit: {}
    rec-plus: {}
  cifar100-vit-parts:
    refit: {}
    rec-plus: {}
    no-merge: {like: rec-plus, compress: {importance: none}}
    no-moments: {like: rec-plus, compress: {importance: mean}}
    no-weighting: {like: rec-plus, compress: {importance: plain}}
    no-carry: {like: rec-plus, compress: {carry: 0}}
