# Every setting of both studies. docs/params.md lists the keys that keep their defaults here.
# Use no YAML anchors in this file: `dvc exp run -S` silently loses a value behind one.

# What `dvc repro` runs. paper/params.yaml has the same section for the full study.
run:
  study: quick
  root: .
  file: params.yaml
  images: data/images  # where the folders of your own benchmarks lie
  # Each benchmark and its group. A group's benchmarks share their methods and number of tasks.
  benchmarks: {sample-permutation: domains, sample-classes: classes}
  domains:
    benchmarks: [sample-permutation]
    methods: [sn, net2net, ewc, net2net-ewc, ewc-l1, ewc-l21, mwc, mwc-long, den, rewc, lwf, gem, pgn, joint]
    chains: [rec, rec-plus]  # these get a stage for each task and step
    # The tasks after the first, and so the number of tasks.
    steps: [{task: 2, previous: 1}, {task: 3, previous: 2}]
  classes:
    benchmarks: [sample-classes]
    methods: [sn, ewc, mwc, rewc, lwf]
    chains: []
    steps: [{task: 2, previous: 1}, {task: 3, previous: 2}]
  extra:
    benchmarks: []
    methods: [sn, ewc, lwf, joint]
    chains: [rec-plus]
    steps: [{task: 2, previous: 1}]
  # Chains that run in one stage each and keep no checkpoints.
  variants:
    benchmarks: [sample-classes]
    methods: [rec, rec-all, rec-plus, no-kronecker, no-old-outputs, no-expansion, random-search, literal-compression]
  retraining:
    benchmarks: [sample-split]
    methods: [scratch, finetune, ewc, mas, selfless, boostnet, frostnet]

# A local archive or folder for a data set. null: data/raw, and failing that the official download.
sources: {mnist: null, cifar10: null, cifar100: null, cub200: null}

# `data.tasks` is permutation, rotation or classes. For your own images it lists a folder for each
# task, under run.images:  data: {source: folders, tasks: [january, february], size: 32}
# `training.rate` is that of the first task; each method has its own for the later ones.
benchmarks:
  sample-permutation:
    data: {source: sample, tasks: permutation, validation: 0.1, seed: 0}
    network: {linears: [100, 100]}
    training: {optimizer: sgd, rate: 0.1, momentum: 0.9, clip: 1.0, epochs: 4, batch: 128}
    seeds: [0, 1]
  sample-classes:
    data: {source: sample, tasks: classes, validation: 0.1, seed: 0, limit: 160}
    network: {convs: [8, 16], kernel: 3, pools: [1, 2], linears: [32]}
    training: {optimizer: sgd, rate: 0.05, momentum: 0.9, clip: 1.0, epochs: 3, batch: 32}
    seeds: [0, 1]
  mnist-permutation:
    data: {source: mnist, tasks: permutation, validation: 0.1, seed: 0}
    network: {linears: [100, 100]}
    training: {optimizer: sgd, rate: 0.1, momentum: 0.9, clip: 1.0, epochs: 8, batch: 256}
    seeds: [0, 1, 2]
  mnist-variation:
    data: {source: mnist, tasks: rotation, validation: 0.1, seed: 0}
    network: {linears: [100, 100]}
    training: {optimizer: sgd, rate: 0.1, momentum: 0.9, clip: 1.0, epochs: 8, batch: 256}
    seeds: [0, 1, 2]
  cifar100:
    data: {source: cifar100, tasks: classes, validation: 0.1, seed: 0, shift: 4, flip: true}
    network:
      convs: [64, 128, 256, 256, 128]
      kernel: 5
      pools: [1, 2, 5]
      linears: [384, 192]
      mean: [0.507, 0.487, 0.441]
      std: [0.267, 0.256, 0.276]
    training: {optimizer: sgd, rate: 0.1, momentum: 0.9, clip: 1.0, epochs: 20, batch: 128}
    seeds: [0, 1, 2]
  cub200:
    data: {source: cub200, tasks: classes, validation: 0.1, seed: 0, size: 224, flip: true}
    network:
      pretrained: vgg16.tv_in1k
      convs: [64, 64, 128, 128, 256, 256, 256, 512, 512, 512, 512, 512, 512]
      kernel: 3
      pools: [2, 4, 7, 10, 13]
      global_pool: true
      linears: [512, 512]
      mean: [0.485, 0.456, 0.406]
      std: [0.229, 0.224, 0.225]
    training: {optimizer: adam, rate: 0.001, conv_rate: 0.01, clip: null, epochs: 4, batch: 32}
    seeds: [0]
    shortened: 4 epochs a task in place of 50, 8 children in place of 20, and settings not tuned

# The retraining study. Its networks have BatchNorm before each ReLU.
scenarios:
  sample-split:
    data: {source: sample, change: split, validation: 0.1, seed: 0, limit: 160}
    network: {convs: [8, 16], kernel: 3, pools: [1, 2], linears: [32]}
    training: {optimizer: adam, rate: 0.003, schedule: constant, clip: null, epochs: 4, patience: 2, batch: 32}
    seeds: [0, 1]
  variational-mnist:
    data: {source: mnist, change: variation, shear: 0.2, vertical_shift: true, validation: 0.1, seed: 0}
    network: {convs: [32, 64], kernel: 5, pools: [1, 2], linears: [1024]}
    training: {optimizer: adam, rate: 0.001, schedule: constant, clip: null, epochs: 50, patience: 10, batch: 128}
    seeds: [0]
  variational-cifar10:
    data: {source: cifar10, change: variation, shear: 0.2, vertical_shift: true, validation: 0.1, seed: 0}
    network: {convs: [32, 64], kernel: 5, pools: [1, 2], linears: [1024]}
    training: {optimizer: adam, rate: 0.001, schedule: constant, clip: null, epochs: 50, patience: 10, batch: 128}
    seeds: [0]
  split-mnist:
    data: {source: mnist, change: split, validation: 0.1, seed: 0}
    network: {convs: [32, 64], kernel: 5, pools: [1, 2], linears: [1024]}
    training: {optimizer: adam, rate: 0.001, schedule: constant, clip: null, epochs: 50, patience: 10, batch: 128}
    seeds: [0, 1, 2]
  split-cifar10:
    data: {source: cifar10, change: split, validation: 0.1, seed: 0}
    network: {convs: [32, 64], kernel: 5, pools: [1, 2], linears: [1024]}
    training: {optimizer: adam, rate: 0.001, schedule: constant, clip: null, epochs: 50, patience: 10, batch: 128}
    seeds: [0]

# Each method's settings on each benchmark. `strength` is EWC's λ; `l1` and `l21` weigh the other
# two terms of Eq. 5; `examples` is how many the Fisher is taken on. An ablation is `like` rec-plus
# but for the keys that it gives. `seeds: 1` runs a method on the first of the benchmark's seeds
# only. The trials behind the values are in metrics/tuning.
settings:
  sample-permutation:
    sn: {rate: 0.03}
    net2net: {rate: 0.03, units: 8}
    ewc: {rate: 0.1, strength: 10}
    net2net-ewc: {rate: 0.1, strength: 10, units: 8}
    ewc-l1: {rate: 0.1, strength: 10, l1: 1.0e-5}
    ewc-l21: {rate: 0.1, strength: 10, l21: 1.0e-5}
    mwc: {rate: 0.1, strength: 10, l1: 1.0e-5, l21: 1.0e-5}
    mwc-long: {rate: 0.1, strength: 10, l1: 1.0e-5, l21: 1.0e-5}
    rewc: {rate: 0.1, strength: 5}
    lwf: {rate: 0.03, weight: 1}
    gem: {rate: 0.0333, memory: 64, margin: 0.5}
    pgn: {rate: 0.1}
    den: {rate: 0.1, drift: 0.5, units: 10}
    joint: {rate: 0.1}
    rec:
      importance: {basis: diagonal, examples: null}
      rehearsal: {clusters: 0}
      regularize: {rate: 0.1, strength: 10, l1: 1.0e-5, l21: 1.0e-5, old_outputs: 0, rehearse: 0}
      expand: {rate: 0.1, search: controller, updates: 2, children: 2, child_epochs: 0.5, free: false, reward: new}
      compress: {rate: 0.1, loss: mse, weight: 0.01, literal: false}
    rec-plus:
      importance: {basis: kronecker, examples: null}
      rehearsal: {clusters: 20}
      regularize: {rate: 0.1, strength: 3, l1: 0, l21: 0, old_outputs: 0, rehearse: 0.3}
      expand: {rate: 0.1, search: controller, updates: 2, children: 2, child_epochs: 0.5, free: true, reward: new}
      compress: {rate: 0.1, loss: kl, weight: 1, literal: false}

  sample-classes:
    sn: {rate: 0.01}
    ewc: {rate: 0.03, strength: 30}
    mwc: {rate: 0.03, strength: 30, l1: 1.0e-5, l21: 1.0e-5}
    rewc: {rate: 0.03, strength: 10}
    lwf: {rate: 0.01, weight: 1}
    rec:
      importance: {basis: diagonal, examples: null}
      rehearsal: {clusters: 0}
      regularize: {rate: 0.03, strength: 30, l1: 1.0e-5, l21: 1.0e-5, old_outputs: 0, rehearse: 0}
      expand: {rate: 0.03, search: controller, updates: 2, children: 2, child_epochs: 0.5, free: false, reward: new}
      compress: {rate: 0.03, loss: mse, weight: 0.01, literal: false}
    rec-all:
      importance: {basis: diagonal, examples: null}
      rehearsal: {clusters: 0}
      regularize: {rate: 0.03, strength: 30, l1: 1.0e-5, l21: 1.0e-5, old_outputs: 0, rehearse: 0}
      expand: {rate: 0.03, search: controller, updates: 2, children: 2, child_epochs: 0.5, free: false, reward: all}
      compress: {rate: 0.03, loss: mse, weight: 0.01, literal: false}
    rec-plus:
      importance: {basis: kronecker, examples: null}
      rehearsal: {clusters: 0}
      regularize: {rate: 0.03, strength: 2, l1: 0, l21: 0, old_outputs: 1, rehearse: 0}
      expand: {rate: 0.03, search: controller, updates: 2, children: 2, child_epochs: 0.5, free: true, reward: new}
      compress: {rate: 0.03, loss: kl, weight: 1, literal: false}
    no-kronecker: {like: rec-plus, importance: {basis: diagonal}, regularize: {strength: 10}}
    no-old-outputs: {like: rec-plus, regularize: {old_outputs: 0, rehearse: 0}}
    no-expansion: {like: rec-plus, expand: {search: none}}
    random-search: {like: rec-plus, expand: {search: random}}
    literal-compression: {like: rec-plus, compress: {literal: true}}

  sample-split:
    scratch: {rate: 0.001}
    finetune: {rate: 0.001}
    ewc: {rate: 0.001, strength: 1}
    mas: {rate: 0.001, strength: 0.001}
    selfless: {rate: 0.001, strength: 0.001, inhibition: 1.0e-5}
    boostnet: {rate: 0.001, boosting: residual, width: 1}
    frostnet: {rate: 0.001, activation: none}

  mnist-permutation:
    sn: {rate: 0.001}
    net2net: {rate: 0.0005, units: 8}
    ewc: {rate: 0.1, strength: 10}
    net2net-ewc: {rate: 0.1, strength: 10, units: 8}
    ewc-l1: {rate: 0.1, strength: 10, l1: 1.0e-6}
    ewc-l21: {rate: 0.1, strength: 10, l21: 1.0e-5}
    mwc: {rate: 0.1, strength: 10, l1: 1.0e-6, l21: 1.0e-5}
    mwc-long: {rate: 0.1, strength: 10, l1: 1.0e-6, l21: 1.0e-5}
    rewc: {rate: 0.2, strength: 6}
    lwf: {rate: 0.001, weight: 0.03}
    gem: {rate: 0.01, memory: 256, margin: 0, seeds: 1}
    pgn: {rate: 0.3, seeds: 1}
    den: {rate: 0.1, drift: 0.5, units: 10}
    joint: {rate: 0.1, seeds: 1}
    rec:
      importance: {basis: diagonal, examples: null}
      rehearsal: {clusters: 0}
      regularize: {rate: 0.2, strength: 7, l1: 1.0e-6, l21: 1.0e-6, old_outputs: 0, rehearse: 0}
      expand: {rate: 0.1, search: controller, updates: 4, children: 5, child_epochs: 0.25, free: false, reward: new}
      compress: {rate: 0.002, loss: mse, weight: 0.001, literal: false}
    rec-plus:
      importance: {basis: kronecker, examples: null}
      rehearsal: {clusters: 20}
      regularize: {rate: 0.2, strength: 9, l1: 0, l21: 0, old_outputs: 0, rehearse: 0.1}
      expand: {rate: 0.1, search: controller, updates: 4, children: 5, child_epochs: 0.25, free: true, reward: new}
      compress: {rate: 0.2, loss: kl, weight: 1, literal: false}
    no-kronecker: {like: rec-plus, importance: {basis: diagonal}, regularize: {strength: 15}, seeds: 1}
    no-old-outputs: {like: rec-plus, regularize: {old_outputs: 0, rehearse: 0}, seeds: 1}
    no-expansion: {like: rec-plus, expand: {search: none}, seeds: 1}
    random-search: {like: rec-plus, expand: {search: random}, seeds: 1}
    literal-compression: {like: rec-plus, compress: {literal: true}, seeds: 1}

  mnist-variation:
    sn: {rate: 0.0003}
    net2net: {rate: 0.0003, units: 8}
    ewc: {rate: 0.03, strength: 60}
    net2net-ewc: {rate: 0.03, strength: 80, units: 8}
    ewc-l1: {rate: 0.03, strength: 60, l1: 0.0001}
    ewc-l21: {rate: 0.03, strength: 80, l21: 0.0001}
    mwc: {rate: 0.03, strength: 80, l1: 1.0e-6, l21: 1.0e-6}
    mwc-long: {rate: 0.03, strength: 100, l1: 1.0e-5, l21: 0.0003}
    rewc: {rate: 0.2, strength: 5}
    lwf: {rate: 0.001, weight: 1}
    gem: {rate: 0.01, memory: 256, margin: 0.5, seeds: 1}
    pgn: {rate: 0.3, seeds: 1}
    den: {rate: 0.1, drift: 0.5, units: 10}
    joint: {rate: 0.1, seeds: 1}
    rec:
      importance: {basis: diagonal, examples: null}
      rehearsal: {clusters: 0}
      regularize: {rate: 0.1, strength: 100, l1: 1.0e-5, l21: 3.0e-5, old_outputs: 0, rehearse: 0}
      expand: {rate: 0.1, search: controller, updates: 4, children: 5, child_epochs: 0.25, free: false, reward: new}
      compress: {rate: 0.002, loss: mse, weight: 0.01, literal: false}
    rec-plus:
      importance: {basis: kronecker, examples: null}
      rehearsal: {clusters: 20}
      regularize: {rate: 0.2, strength: 2.5, l1: 0, l21: 0, old_outputs: 0, rehearse: 1}
      expand: {rate: 0.1, search: controller, updates: 4, children: 5, child_epochs: 0.25, free: true, reward: new}
      compress: {rate: 0.2, loss: kl, weight: 1, literal: false}

  cifar100:
    sn: {rate: 0.02, seeds: 1}
    net2net: {rate: 0.02, units: 8, seeds: 1}
    ewc: {rate: 0.1, strength: 60, examples: 2000}
    net2net-ewc: {rate: 0.1, strength: 60, units: 8, examples: 2000, seeds: 1}
    mwc: {rate: 0.1, strength: 60, l1: 1.0e-6, l21: 1.0e-6, examples: 2000}
    mwc-long: {rate: 0.1, strength: 60, l1: 1.0e-6, l21: 1.0e-6, examples: 2000, seeds: 1}
    rewc: {rate: 0.1, strength: 40, examples: 2000}
    lwf: {rate: 0.05, weight: 1}
    gem: {rate: 0.03, memory: 128, margin: 0.5, seeds: 1}
    pgn: {rate: 0.1, seeds: 1}
    joint: {rate: 0.1, epochs: 10, seeds: 1}
    rec:
      importance: {basis: diagonal, examples: 2000}
      rehearsal: {clusters: 0}
      regularize: {rate: 0.1, strength: 60, l1: 1.0e-6, l21: 1.0e-6, old_outputs: 0, rehearse: 0}
      expand: {rate: 0.03, search: controller, updates: 4, children: 5, child_epochs: 0.5, free: false, reward: new, epochs: 10}
      compress: {rate: 0.01, loss: mse, weight: 0.01, literal: false, epochs: 10}
    rec-plus:
      importance: {basis: kronecker, examples: 2000}
      rehearsal: {clusters: 0}
      regularize: {rate: 0.1, strength: 1.5, l1: 0, l21: 0, old_outputs: 1, rehearse: 0}
      expand: {rate: 0.05, search: controller, updates: 4, children: 5, child_epochs: 0.5, free: true, reward: new}
      compress: {rate: 0.1, loss: kl, weight: 1, literal: false}
    no-kronecker: {like: rec-plus, importance: {basis: diagonal}, regularize: {strength: 5}, seeds: 1}
    no-old-outputs: {like: rec-plus, regularize: {old_outputs: 0, rehearse: 0}, seeds: 1}
    no-expansion: {like: rec-plus, expand: {search: none}, seeds: 1}
    random-search: {like: rec-plus, expand: {search: random}, seeds: 1}
    literal-compression: {like: rec-plus, compress: {literal: true}, seeds: 1}

  cub200:
    ewc: {rate: 0.001, strength: 100, examples: 200}
    rewc: {rate: 0.001, strength: 100, examples: 200}
    mwc: {rate: 0.001, strength: 100, l1: 1.0e-7, l21: 1.0e-6, examples: 200}
    rec:
      importance: {basis: diagonal, examples: 200}
      rehearsal: {clusters: 0}
      regularize: {rate: 0.001, strength: 100, l1: 1.0e-7, l21: 1.0e-6, old_outputs: 0, rehearse: 0}
      expand: {rate: 0.001, search: controller, updates: 4, children: 2, child_epochs: 0.2, free: false, reward: new}
      compress: {rate: 0.0002, loss: mse, weight: 0.01, literal: false}
    rec-all:
      importance: {basis: diagonal, examples: 200}
      rehearsal: {clusters: 0}
      regularize: {rate: 0.001, strength: 100, l1: 1.0e-7, l21: 1.0e-6, old_outputs: 0, rehearse: 0}
      expand: {rate: 0.001, search: controller, updates: 4, children: 2, child_epochs: 0.2, free: false, reward: all}
      compress: {rate: 0.0002, loss: mse, weight: 0.01, literal: false}
    rec-plus:
      importance: {basis: kronecker, examples: 200}
      rehearsal: {clusters: 0}
      regularize: {rate: 0.001, strength: 10, l1: 0, l21: 0, old_outputs: 1, rehearse: 0}
      expand: {rate: 0.001, search: controller, updates: 4, children: 2, child_epochs: 0.2, free: true, reward: new}
      compress: {rate: 0.001, loss: kl, weight: 1, literal: false}

  variational-mnist:
    scratch: {rate: 0.001}
    finetune: {rate: 0.001}
    ewc: {rate: 0.001, strength: 0.01, examples: 4000}
    mas: {rate: 0.001, strength: 1.0e-5, examples: 4000}
    selfless: {rate: 0.001, strength: 3.0e-5, inhibition: 3.0e-5, examples: 4000}
    boostnet: {rate: 0.001, boosting: residual, width: 1}
    frostnet: {rate: 0.001, activation: none}

  variational-cifar10:
    scratch: {rate: 0.003}
    finetune: {rate: 0.003}
    ewc: {rate: 0.003, strength: 0.01, examples: 4000}
    mas: {rate: 0.003, strength: 1.0e-5, examples: 4000}
    selfless: {rate: 0.003, strength: 3.0e-5, inhibition: 3.0e-5, examples: 4000}
    boostnet: {rate: 0.003, boosting: residual, width: 1}
    frostnet: {rate: 0.003, activation: none}

  split-mnist:
    scratch: {rate: 0.001}
    finetune: {rate: 0.001}
    ewc: {rate: 0.001, strength: 0.01, examples: 4000}
    mas: {rate: 0.001, strength: 1.0e-5, examples: 4000}
    selfless: {rate: 0.001, strength: 3.0e-5, inhibition: 3.0e-5, examples: 4000}
    boostnet: {rate: 0.001, boosting: residual, width: 1}
    frostnet: {rate: 0.001, activation: none}

  split-cifar10:
    scratch: {rate: 0.003}
    finetune: {rate: 0.003}
    ewc: {rate: 0.003, strength: 0.01, examples: 4000}
    mas: {rate: 0.003, strength: 1.0e-5, examples: 4000}
    selfless: {rate: 0.003, strength: 3.0e-5, inhibition: 3.0e-5, examples: 4000}
    boostnet: {rate: 0.003, boosting: residual, width: 1}
    frostnet: {rate: 0.003, activation: none}
