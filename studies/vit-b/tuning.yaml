# The grids of `python -m stages.tune`; ../../docs/params.md explains them.
cifar100-vit-b:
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
    rec-plus: {expand.rate: [0.00001, 0.00004, 0.00015]}
    joint: {rate: [0.00001, 0.00003, 0.0001]}
