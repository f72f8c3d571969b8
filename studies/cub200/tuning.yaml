# The grids of `python -m stages.tune`; ../../docs/params.md explains them.
cub200-frozen:
  trials: 9
  seeds: [100]
  grids:
    ewc: &penalty {rate: [0.0001, 0.0003, 0.001], strength: [100, 10000, 1000000]}
    rewc: *penalty
    mwc: {strength: [100, 10000, 1000000], l1+l21: [1.0e-7, 1.0e-6, 1.0e-5]}
    # The chains start from the rate and strength of mwc and of rewc.
    rec:  # with one child, rec-all is the same
      expand.updates+expand.children: [1]
      compress.rate: [0.000003, 0.00003, 0.0003, 0.001]
    rec-plus: {regularize.rehearse: [0, 0.3, 3]}
    joint: {rate: [0.00003, 0.0001, 0.0003]}
