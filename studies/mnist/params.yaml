# REC's two MNIST benchmarks. ../../docs/params.md lists the keys.
# Use no YAML anchors in this file: `dvc exp run -S` silently loses a value behind one.
run:
  root: ../..
  report: false  # the root draws all studies together
  keep_results: true
  benchmarks: [mnist-permutation, mnist-variation]
  methods: [sn, net2net, ewc, net2net-ewc, ewc-l1, ewc-l21, mwc, mwc-long, den, rewc, lwf, gem, pgn, joint]
  chains: [rec, rec-plus]
  variants:
    benchmarks: [mnist-permutation]
    methods: [no-kronecker, no-old-outputs, with-search, random-search, literal-compression]

sources: {mnist: null}

benchmarks:
  mnist-permutation:
    data: {source: mnist, tasks: permutation, task_count: 10, validation: 0.1, seed: 0}
    network: {linears: [100, 100]}
    training: {optimizer: sgd, rate: 0.1, momentum: 0.9, clip: 1.0, epochs: 8, batch: 256}
    seeds: [0, 1, 2, 3, 4]
  mnist-variation:
    data: {source: mnist, tasks: rotation, task_count: 10, validation: 0.1, seed: 0}
    network: {linears: [100, 100]}
    training: {optimizer: sgd, rate: 0.1, momentum: 0.9, clip: 1.0, epochs: 8, batch: 256}
    seeds: [0, 1, 2, 3, 4]

settings:
  mnist-permutation:
    sn: {rate: 0.001, seeds: 3}
    net2net: {rate: 0.0005, units: 8, seeds: 3}
    ewc: {rate: 0.12, strength: 8}
    net2net-ewc: {rate: 0.1, strength: 10, units: 8, seeds: 3}
    ewc-l1: {rate: 0.1, strength: 10, l1: 1.0e-6, seeds: 3}
    ewc-l21: {rate: 0.1, strength: 10, l21: 1.0e-5, seeds: 3}
    mwc: {rate: 0.12, strength: 8, l1: 1.0e-7, l21: 1.0e-7}
    mwc-long: {rate: 0.1, strength: 10, l1: 1.0e-6, l21: 1.0e-5, seeds: 3}
    rewc: {rate: 0.2, strength: 6, seeds: 3}
    lwf: {rate: 0.001, weight: 0.03, seeds: 3}
    gem: {rate: 0.01, memory: 256, margin: 0, seeds: 1}
    pgn: {rate: 0.3, seeds: 1}
    den: {rate: 0.1, drift: 0.5, units: 10, seeds: 3}
    joint: {rate: 0.1, seeds: 1}
    rec:
      importance: {basis: diagonal, examples: null}
      regularize: {rate: 0.12, strength: 3, l1: 1.0e-7, l21: 1.0e-7, old_outputs: 0, rehearse: 0}
      expand: {rate: 0.1, search: controller, updates: 4, children: 5, child_epochs: 0.25, free: false, reward: new}
      compress: {rate: 0.0002, loss: mse, weight: 0.001, literal: false}
    rec-plus:
      importance: {basis: kronecker, examples: null}
      rehearsal: {clusters: 20}
      regularize: {rate: 0.2, strength: 9, l1: 0, l21: 0, old_outputs: 0, rehearse: 0.1}
      expand: {rate: 0.1, search: none, updates: 4, children: 5, child_epochs: 0.25, free: true, reward: new}
      compress: {rate: 0.2, loss: kl, weight: 1, literal: false}
      seeds: 3
    no-kronecker: {like: rec-plus, importance: {basis: diagonal}, regularize: {strength: 15}, seeds: 1}
    no-old-outputs: {like: rec-plus, regularize: {old_outputs: 0, rehearse: 0}, seeds: 1}
    with-search: {like: rec-plus, expand: {search: controller}, seeds: 1}
    random-search: {like: rec-plus, expand: {search: random}, seeds: 1}
    literal-compression: {like: rec-plus, compress: {literal: true}, seeds: 1}

  mnist-variation:
    sn: {rate: 0.0003, seeds: 3}
    net2net: {rate: 0.0003, units: 8, seeds: 3}
    ewc: {rate: 0.1, strength: 65}
    net2net-ewc: {rate: 0.03, strength: 80, units: 8, seeds: 3}
    ewc-l1: {rate: 0.03, strength: 60, l1: 0.0001, seeds: 3}
    ewc-l21: {rate: 0.03, strength: 80, l21: 0.0001, seeds: 3}
    mwc: {rate: 0.1, strength: 65, l1: 5.0e-8, l21: 5.0e-8}
    mwc-long: {rate: 0.03, strength: 100, l1: 1.0e-5, l21: 0.0003, seeds: 3}
    rewc: {rate: 0.2, strength: 5, seeds: 3}
    lwf: {rate: 0.001, weight: 1, seeds: 3}
    gem: {rate: 0.01, memory: 256, margin: 0.5, seeds: 1}
    pgn: {rate: 0.3, seeds: 1}
    den: {rate: 0.1, drift: 0.5, units: 10, seeds: 3}
    joint: {rate: 0.1, seeds: 1}
    rec:
      importance: {basis: diagonal, examples: null}
      regularize: {rate: 0.1, strength: 65, l1: 1.0e-6, l21: 1.0e-6, old_outputs: 0, rehearse: 0}
      expand: {rate: 0.1, search: controller, updates: 4, children: 5, child_epochs: 0.25, free: false, reward: new}
      compress: {rate: 0.2, loss: mse, weight: 0.01, literal: false}
    rec-plus:
      importance: {basis: kronecker, examples: null}
      rehearsal: {clusters: 20}
      regularize: {rate: 0.2, strength: 2.5, l1: 0, l21: 0, old_outputs: 0, rehearse: 1}
      expand: {rate: 0.1, search: none, updates: 4, children: 5, child_epochs: 0.25, free: true, reward: new}
      compress: {rate: 0.2, loss: kl, weight: 1, literal: false}
      seeds: 3
