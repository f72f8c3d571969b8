# What the full study runs. Its settings are in ../params.yaml, which also explains these keys.
run:
  study: paper
  root: ..
  file: paper/params.yaml
  images: data/images
  benchmarks: {mnist-permutation: domains, mnist-variation: domains, cifar100: classes, cub200: extra}
  domains:
    benchmarks: [mnist-permutation, mnist-variation]
    methods: [sn, net2net, ewc, net2net-ewc, ewc-l1, ewc-l21, mwc, mwc-long, den, rewc, lwf, gem, pgn, joint]
    chains: [rec, rec-plus]
    steps: [{task: 2, previous: 1}, {task: 3, previous: 2}, {task: 4, previous: 3},
      {task: 5, previous: 4}, {task: 6, previous: 5}, {task: 7, previous: 6},
      {task: 8, previous: 7}, {task: 9, previous: 8}, {task: 10, previous: 9}]
  classes:
    benchmarks: [cifar100]
    methods: [sn, net2net, ewc, net2net-ewc, mwc, mwc-long, rewc, lwf, gem, pgn, joint]
    chains: [rec, rec-plus]
    steps: [{task: 2, previous: 1}, {task: 3, previous: 2}, {task: 4, previous: 3},
      {task: 5, previous: 4}, {task: 6, previous: 5}, {task: 7, previous: 6},
      {task: 8, previous: 7}, {task: 9, previous: 8}, {task: 10, previous: 9}]
  extra:
    benchmarks: [cub200]
    methods: [ewc, rewc, mwc]
    chains: [rec, rec-all, rec-plus]
    steps: [{task: 2, previous: 1}, {task: 3, previous: 2}, {task: 4, previous: 3}]
  variants:
    benchmarks: [mnist-permutation, cifar100]
    methods: [no-kronecker, no-old-outputs, no-expansion, random-search, literal-compression]
  retraining:
    benchmarks: [variational-mnist, variational-cifar10, split-mnist, split-cifar10]
    methods: [scratch, finetune, ewc, mas, selfless, boostnet, frostnet]
