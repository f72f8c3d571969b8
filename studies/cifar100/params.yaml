# REC's CIFAR-100 benchmark. ../../docs/params.md lists the keys.
# Use no YAML anchors in this file: `dvc exp run -S` silently loses a value behind one.
run:
  root: ../..
  report: false  # the root draws all studies together
  keep_results: true
  benchmarks: [cifar100]
  methods: [sn, net2net, ewc, net2net-ewc, mwc, mwc-long, rewc, lwf, gem, pgn, joint]
  chains: [rec, rec-plus]
  variants:
    benchmarks: [cifar100]
    methods: [no-kronecker, no-old-outputs, no-expansion, random-search, literal-compression]

sources: {cifar100: null}

benchmarks:
  cifar100:
    data: {source: cifar100, tasks: classes, task_count: 10, validation: 0.1, seed: 0, shift: 4, flip: true}
    network:
      convs: [64, 128, 256, 256, 128]
      kernel: 5
      pools: [1, 2, 5]
      linears: [384, 192]
      mean: [0.507, 0.487, 0.441]
      std: [0.267, 0.256, 0.276]
    training: {optimizer: sgd, rate: 0.1, momentum: 0.9, clip: 1.0, epochs: 20, batch: 128}
    seeds: [0, 1, 2]

settings:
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
      regularize: {rate: 0.1, strength: 60, l1: 1.0e-6, l21: 1.0e-6, old_outputs: 0, rehearse: 0}
      expand: {rate: 0.03, search: controller, updates: 4, children: 5, child_epochs: 0.5, free: false, reward: new, epochs: 10}
      compress: {rate: 0.01, loss: mse, weight: 0.01, literal: false, epochs: 10}
    rec-plus:  # with the search, as it ran on the GPU; no-expansion is the default form
      importance: {basis: kronecker, examples: 2000}
      regularize: {rate: 0.1, strength: 1.5, l1: 0, l21: 0, old_outputs: 1, rehearse: 0}
      expand: {rate: 0.05, search: controller, updates: 4, children: 5, child_epochs: 0.5, free: true, reward: new}
      compress: {rate: 0.1, loss: kl, weight: 1, literal: false}
    no-kronecker: {like: rec-plus, importance: {basis: diagonal}, regularize: {strength: 5}, seeds: 1}
    no-old-outputs: {like: rec-plus, regularize: {old_outputs: 0, rehearse: 0}, seeds: 1}
    no-expansion: {like: rec-plus, expand: {search: none}, seeds: 1}
    random-search: {like: rec-plus, expand: {search: random}, seeds: 1}
    literal-compression: {like: rec-plus, compress: {literal: true}, seeds: 1}
