# Use no YAML anchors in this file: `dvc exp run -S` silently loses a value behind one.
run:
  benchmarks: [main]
  methods: [sn, ewc, lwf, refit, rec-plus, joint]

benchmarks:
  main:
    data: $data
    network: $network
    training: $training
    seeds: [0]

# These are starting values. With `head: statistics` the last layer comes from class means and a
# covariance; a trained one soon names only the newest classes.
settings:
  main:
    sn: {rate: $rate}
    ewc: {rate: $rate, strength: 100, examples: 256, head: statistics}
    lwf: {rate: $rate, weight: 1, head: statistics}
    refit: {}
    rec-plus: $chain
    joint: {rate: $rate, head: statistics}
