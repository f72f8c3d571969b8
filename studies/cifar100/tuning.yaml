# The grids of `python -m stages.tune`; ../../docs/params.md explains them.
cifar100:
  trials: 5
  grids:
    sn: {rate: [0.001, 0.003, 0.02]}
    ewc: {strength: [5, 20, 60]}
    rewc: {strength: [1.5, 5, 15, 40, 100]}
    lwf: {rate: [0.05], weight: [1, 4, 16]}
    rec-plus: {expand.search: [none], regularize.strength: [0.3, 1.5]}
