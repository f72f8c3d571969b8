# The quick study. docs/params.md lists the keys that keep their defaults here.
# Use no YAML anchors in this file: `dvc exp run -S` silently loses a value behind one.

# What `dvc repro` runs. The benchmarks of a group share their methods.
run:
  study: quick
  root: .
  studies: [mnist, cifar100, cub200, frosting, pretrained, vit-b]  # their results are drawn too
  domains:
    benchmarks: [sample-permutation]
    methods: [sn, net2net, ewc, net2net-ewc, ewc-l1, ewc-l21, mwc, mwc-long, den, rewc, lwf, gem, pgn, joint]
    chains: [rec, rec-plus]  # these get a stage for each task and step
  classes:
    benchmarks: [sample-classes]
    methods: [sn, ewc, mwc, rewc, lwf]
  incremental:
    benchmarks: [sample-incremental]
    methods: [sn, ewc, lwf, si, er, derpp, icarl, refit, ranpac, slca, rec-plus, joint]
  retraining:
    benchmarks: [sample-split]
    methods: [base, scratch, finetune, ewc, mas, selfless, boostnet, frostnet]
  variants:  # chains that run in one stage each, and may be `like` rec-plus
    benchmarks: [sample-classes]
    methods: [rec, rec-all, rec-plus, no-kronecker, no-old-outputs, with-search, random-search, literal-compression]

# A local archive or folder for a data set. null: data/raw, and failing that the official download.
sources: {mnist: null, cifar10: null, cifar100: null, cub200: null}

# `training.rate` is that of the first task; each method has its own for the later ones.
benchmarks:
  sample-permutation:
    data: {source: sample, tasks: permutation, task_count: 3, validation: 0.1, seed: 0}
    network: {linears: [100, 100]}
    training: {optimizer: sgd, rate: 0.1, momentum: 0.9, clip: 1.0, epochs: 4, batch: 128}
    seeds: [0, 1]
  sample-classes:
    data: {source: sample, tasks: classes, task_count: 3, validation: 0.1, seed: 0, limit: 160}
    network: {convs: [8, 16], kernel: 3, pools: [1, 2], linears: [32]}
    training: {optimizer: sgd, rate: 0.05, momentum: 0.9, clip: 1.0, epochs: 3, batch: 32}
    seeds: [0, 1]
  sample-incremental:
    data: {source: sample, tasks: classes, task_count: 5, setting: class, validation: 0.1, seed: 0}
    network: {linears: [256]}
    training: {optimizer: sgd, rate: 0.1, momentum: 0.9, clip: 1.0, epochs: 6, batch: 64}
    seeds: [0, 1]

# Retraining on old and new examples. These networks have BatchNorm before each ReLU.
scenarios:
  sample-split:
    data: {source: sample, change: split, validation: 0.1, seed: 0, limit: 160}
    network: {convs: [8, 16], kernel: 3, pools: [1, 2], linears: [32]}
    training: {optimizer: adam, rate: 0.003, schedule: constant, clip: null, epochs: 4, patience: 2, batch: 32}
    seeds: [0, 1]

# Each method's settings on each benchmark. `strength` is EWC's λ; `l1` and `l21` weigh the other
# two terms of Eq. 5. An ablation is `like` rec-plus but for the keys that it gives.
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
      expand: {rate: 0.1, search: none, updates: 2, children: 2, child_epochs: 0.5, free: true, reward: new}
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
      expand: {rate: 0.03, search: none, updates: 2, children: 2, child_epochs: 0.5, free: true, reward: new}
      compress: {rate: 0.03, loss: kl, weight: 1, literal: false}
    no-kronecker: {like: rec-plus, importance: {basis: diagonal}, regularize: {strength: 10}}
    no-old-outputs: {like: rec-plus, regularize: {old_outputs: 0, rehearse: 0}}
    with-search: {like: rec-plus, expand: {search: controller}}
    random-search: {like: rec-plus, expand: {search: random}}
    literal-compression: {like: rec-plus, compress: {literal: true}}

  sample-incremental:
    sn: {rate: 0.001}
    ewc: {head: statistics, rate: 0.01, strength: 100}
    lwf: {head: statistics, rate: 0.01, weight: 3}
    si: {head: statistics, rate: 0.01, strength: 0.3, damping: 0.1}
    er: {rate: 0.2, buffer: 200}
    derpp: {rate: 0.1, buffer: 200, alpha: 0.3, beta: 0.5}
    icarl: {rate: 0.2, buffer: 200}
    refit: {}
    ranpac: {width: 2048}
    slca: {rate: 0.05, backbone_share: 0.1, alignment_rate: 0.1}
    joint: {head: trained, rate: 0.2}
    rec-plus:
      head: trained
      importance: {basis: kronecker, examples: null}
      rehearsal: {clusters: 8}
      regularize: {rate: 0.05, strength: 2, old_outputs: 0, rehearse: 3}
      expand: {rate: 0.03, search: none, free: true}
      compress: {rate: 0.05, loss: kl, weight: 1}

  sample-split:
    base: {}
    scratch: {rate: 0.001}
    finetune: {rate: 0.001}
    ewc: {rate: 0.001, strength: 1}
    mas: {rate: 0.001, strength: 0.001}
    selfless: {rate: 0.001, strength: 0.001, inhibition: 1.0e-5}
    boostnet: {rate: 0.001, boosting: residual, width: 1}
    frostnet: {rate: 0.001, activation: none}
