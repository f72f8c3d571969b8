# The grids of `python -m stages.tune`; ../../docs/params.md explains them.
split-cifar10:
  trials: 3
  grids:
    scratch: &adam {rate: [0.0003, 0.001, 0.003]}
    finetune: *adam
    ewc: {strength: [0.01, 0.3, 10]}
    mas: {strength: [1.0e-5, 3.0e-4, 0.01]}
    selfless: {strength+inhibition: [1.0e-6, 3.0e-5, 0.001]}
    boostnet: *adam
    frostnet: *adam
