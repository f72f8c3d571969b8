# The scenarios of "Frosting Weights". ../../docs/params.md lists the keys.
# Use no YAML anchors in this file: `dvc exp run -S` silently loses a value behind one.
run:
  root: ../..
  report: false  # the root draws all studies together
  keep_results: true
  benchmarks: [variational-mnist, variational-cifar10, split-mnist, split-cifar10]
  methods: [base, scratch, finetune, ewc, mas, selfless, boostnet, frostnet]

sources: {mnist: null, cifar10: null}

scenarios:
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

settings:
  variational-mnist:
    base: {}
    scratch: {rate: 0.001}
    finetune: {rate: 0.001}
    ewc: {rate: 0.001, strength: 0.01, examples: 4000}
    mas: {rate: 0.001, strength: 1.0e-5, examples: 4000}
    selfless: {rate: 0.001, strength: 3.0e-5, inhibition: 3.0e-5, examples: 4000}
    boostnet: {rate: 0.001, boosting: residual, width: 1}
    frostnet: {rate: 0.001, activation: none}

  variational-cifar10:
    base: {}
    scratch: {rate: 0.003}
    finetune: {rate: 0.003}
    ewc: {rate: 0.003, strength: 0.01, examples: 4000}
    mas: {rate: 0.003, strength: 1.0e-5, examples: 4000}
    selfless: {rate: 0.003, strength: 3.0e-5, inhibition: 3.0e-5, examples: 4000}
    boostnet: {rate: 0.003, boosting: residual, width: 1}
    frostnet: {rate: 0.003, activation: none}

  split-mnist:
    base: {}
    scratch: {rate: 0.001}
    finetune: {rate: 0.001}
    ewc: {rate: 0.001, strength: 0.01, examples: 4000}
    mas: {rate: 0.001, strength: 1.0e-5, examples: 4000}
    selfless: {rate: 0.001, strength: 3.0e-5, inhibition: 3.0e-5, examples: 4000}
    boostnet: {rate: 0.001, boosting: residual, width: 1}
    frostnet: {rate: 0.001, activation: none}

  split-cifar10:
    base: {}
    scratch: {rate: 0.003}
    finetune: {rate: 0.003}
    ewc: {rate: 0.003, strength: 0.01, examples: 4000}
    mas: {rate: 0.003, strength: 1.0e-5, examples: 4000}
    selfless: {rate: 0.003, strength: 3.0e-5, inhibition: 3.0e-5, examples: 4000}
    boostnet: {rate: 0.003, boosting: residual, width: 1}
    frostnet: {rate: 0.003, activation: none}
