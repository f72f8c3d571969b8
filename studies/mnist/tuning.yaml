# The grids of `python -m stages.tune`; ../../docs/params.md explains them.
mnist-permutation:
  trials: 16
  seeds: [100]
  grids:
    sn: &slow {rate: [0.0003, 0.0005, 0.001, 0.002, 0.003, 0.005, 0.01, 0.03]}
    net2net: *slow
    ewc: {rate: [0.05, 0.12, 0.3], strength: [3, 8, 20]}
    net2net-ewc: {rate: [0.15, 0.3], strength: [2.5, 4, 6, 10]}
    ewc-l1: {rate: [0.15, 0.3], strength: [4, 6], l1: [1.0e-6, 1.0e-5]}
    ewc-l21: {rate: [0.15, 0.3], strength: [4, 6], l21: [2.0e-6, 2.0e-5]}
    mwc: {strength: [3, 8, 20], l1+l21: [5.0e-9, 1.0e-7, 2.0e-6, 4.0e-5]}
    mwc-long: {rate: [0.15, 0.3], strength: [4, 6], l1+l21: [1.0e-6, 1.0e-5]}
    rewc: {rate: [0.05, 0.2], strength: [1, 2.5, 6, 15]}
    lwf: &lwf {rate: [0.001, 0.005], weight: [0.03, 0.3, 1]}
    gem: &gem {rate: [0.01, 0.1], margin: [0, 0.5]}
    pgn: &free {rate: [0.1, 0.3]}
    den: &den {drift: [0.05, 0.5], group: [0.001, 0.01]}
    joint: *free
    rec:  # it takes ewc's rate, as mwc does
      expand.updates+expand.children: [1]  # one child: an expanded teacher, at little cost
      regularize.strength: [1.2, 3, 8, 20]
      compress.rate: [0.00002, 0.0002, 0.002, 0.02]
    rec-plus:
      regularize.strength: [2, 4, 9, 18]
      regularize.rehearse: [0.1, 0.4]
mnist-variation:
  trials: 16
  seeds: [100, 101]
  grids:
    sn: *slow
    net2net: *slow
    # One seed misjudges the quadratic penalties here: search these and rec with --seeds 2.
    ewc: {rate: [0.01, 0.03, 0.1, 0.3], strength: [25, 65, 170]}
    net2net-ewc: &variation-strength {strength: [45, 60, 80]}
    ewc-l1: *variation-strength
    ewc-l21: *variation-strength
    mwc: {strength: [25, 65, 170], l1+l21: [0, 5.0e-8, 1.0e-6, 2.0e-5, 4.0e-4]}
    mwc-long: {strength: [30, 100], l1: [1.0e-5, 1.0e-4], l21: [3.0e-5, 3.0e-4]}
    rewc: {rate: [0.05, 0.2], strength: [3, 5, 8, 13]}
    lwf: *lwf
    gem: *gem
    pgn: *free
    den: *den
    joint: *free
    rec:
      expand.updates+expand.children: [1]
      regularize.strength: [25, 65, 170]
      compress.rate: [0.0002, 0.002, 0.02, 0.2, 2]
    rec-plus:
      regularize.strength: [2.5, 6]
      regularize.rehearse: [0.3, 1]
