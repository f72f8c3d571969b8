# The grids of `python -m stages.tune`. On a benchmark every method gets at most `trials` trials; a
# larger grid is sampled. "a+b" gives two keys the same value. Other keys are as in params.yaml.
mnist-permutation:
  trials: 8
  grids:
    sn: &slow {rate: [0.0003, 0.0005, 0.001, 0.002, 0.003, 0.005, 0.01, 0.03]}
    net2net: *slow
    ewc: &permutation-ewc {rate: [0.03, 0.1], strength: [3, 10, 30, 100]}
    net2net-ewc: *permutation-ewc
    ewc-l1: {strength: [10, 30], l1: [1.0e-6, 1.0e-5, 3.0e-5, 1.0e-4]}
    ewc-l21: {strength: [10, 30], l21: [1.0e-5, 3.0e-5, 1.0e-4, 3.0e-4]}
    mwc: &permutation-mwc {strength: [10, 30], l1: [1.0e-6, 3.0e-5], l21: [1.0e-5, 1.0e-4]}
    mwc-long: *permutation-mwc
    rewc: {rate: [0.05, 0.2], strength: [1, 2.5, 6, 15]}
mnist-variation:
  trials: 8
  grids:
    sn: *slow
    net2net: *slow
    ewc: &variation-ewc {rate: [0.03, 0.1], strength: [10, 30, 100, 300]}
    net2net-ewc: *variation-ewc
    ewc-l1: {strength: [30, 100], l1: [1.0e-5, 3.0e-5, 1.0e-4, 3.0e-4]}
    ewc-l21: {strength: [30, 100], l21: [3.0e-5, 1.0e-4, 3.0e-4, 1.0e-3]}
    mwc: &variation-mwc {strength: [30, 100], l1: [1.0e-5, 1.0e-4], l21: [3.0e-5, 3.0e-4]}
    mwc-long: *variation-mwc
    rewc: {rate: [0.05, 0.2], strength: [2.5, 6, 15, 40]}
