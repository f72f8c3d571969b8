# REC's CUB-200 benchmark. ../../docs/params.md lists the keys.
# Use no YAML anchors in this file: `dvc exp run -S` silently loses a value behind one.
run:
  root: ../..
  report: false  # the root draws all studies together
  keep_results: true
  benchmarks: [cub200]
  methods: [ewc, rewc, mwc]
  chains: [rec, rec-all, rec-plus]
  frozen:
    benchmarks: [cub200-frozen]
    methods: [ewc, rewc, mwc, rec, rec-all, rec-plus, joint]

sources: {cub200: null}

benchmarks:
  cub200:
    data: {source: cub200, tasks: classes, task_count: 4, validation: 0.1, seed: 0, size: 224, flip: true}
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
  cub200-frozen:
    data:
      source: cub200
      tasks: classes
      task_count: 4
      size: 224
      features:
        pretrained: vgg16.tv_in1k
        convs: [64, 64, 128, 128, 256, 256, 256, 512, 512, 512, 512, 512, 512]
        kernel: 3
        pools: [2, 4, 7, 10, 13]
        global_pool: true
        mean: [0.485, 0.456, 0.406]
        std: [0.229, 0.224, 0.225]
    network: {linears: [512, 512]}
    training: {optimizer: adam, rate: 0.001, clip: null, epochs: 50, batch: 32}
    seeds: [0, 1, 2]
    shortened: VGG-16's convs are frozen and no image is flipped, while the paper trains all layers

settings:
  cub200:
    ewc: {rate: 0.001, strength: 100, examples: 200}
    rewc: {rate: 0.001, strength: 100, examples: 200}
    mwc: {rate: 0.001, strength: 100, l1: 1.0e-7, l21: 1.0e-6, examples: 200}
    rec:
      importance: {basis: diagonal, examples: 200}
      regularize: {rate: 0.001, strength: 100, l1: 1.0e-7, l21: 1.0e-6, old_outputs: 0, rehearse: 0}
      expand: {rate: 0.001, search: controller, updates: 4, children: 2, child_epochs: 0.2, free: false, reward: new}
      compress: {rate: 0.0002, loss: mse, weight: 0.01, literal: false}
    rec-all:
      importance: {basis: diagonal, examples: 200}
      regularize: {rate: 0.001, strength: 100, l1: 1.0e-7, l21: 1.0e-6, old_outputs: 0, rehearse: 0}
      expand: {rate: 0.001, search: controller, updates: 4, children: 2, child_epochs: 0.2, free: false, reward: all}
      compress: {rate: 0.0002, loss: mse, weight: 0.01, literal: false}
    rec-plus:
      importance: {basis: kronecker, examples: 200}
      regularize: {rate: 0.001, strength: 10, l1: 0, l21: 0, old_outputs: 1, rehearse: 0}
      expand: {rate: 0.001, search: none, updates: 4, children: 2, child_epochs: 0.2, free: true, reward: new}
      compress: {rate: 0.001, loss: kl, weight: 1, literal: false}

  cub200-frozen:
    ewc: {rate: 0.0003, strength: 10000}
    rewc: {rate: 0.0001, strength: 10000}
    mwc: {rate: 0.0003, strength: 10000, l1: 1.0e-6, l21: 1.0e-6}
    rec:
      importance: {basis: diagonal}
      regularize: {rate: 0.0003, strength: 10000, l1: 1.0e-6, l21: 1.0e-6}
      expand: {rate: 0.0003, search: controller, updates: 4, children: 5, child_epochs: 2, reward: new}
      compress: {rate: 0.0003, loss: mse, weight: 0.01}
    rec-all:
      importance: {basis: diagonal}
      regularize: {rate: 0.0003, strength: 10000, l1: 1.0e-6, l21: 1.0e-6}
      expand: {rate: 0.0003, search: controller, updates: 4, children: 5, child_epochs: 2, reward: all}
      compress: {rate: 0.0003, loss: mse, weight: 0.01}
    rec-plus:
      rehearsal: {clusters: 1}
      regularize: {rate: 0.0001, strength: 10000, old_outputs: 1, rehearse: 0.3}
      expand: {rate: 0.0001}
      compress: {rate: 0.0001, weight: 1}
    joint: {rate: 0.0003}
