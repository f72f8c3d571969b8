# The grids of `python -m stages.tune`; ../../docs/params.md explains them.
cifar100-vit:
  trials: 3
  tasks: 2
  seeds: [100]
  grids:
    sn: {rate: [0.000003, 0.00001, 0.00003]}
    ewc: {strength: [100, 3000, 100000]}
    lwf: {weight: [0.3, 1, 3]}
    si: {strength: [1, 30, 1000]}
    rec: {regularize.strength: [100, 3000, 100000]}
    er: &replay {rate: [0.00001, 0.00003, 0.0001]}
    derpp: *replay
    icarl: *replay
    ranpac: {rate: [0.0003, 0.001, 0.003]}
    slca: {backbone_share: [0.03, 0.1, 0.3]}
    joint: {rate: [0.00007, 0.00015, 0.0003]}
gtsrb-vit:  # what the decision not to train is worth
  tasks: 5
  seeds: [100]
  grids:
    rec-plus: {regularize.always: [false, true]}
