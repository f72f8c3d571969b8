# The grids of `python -m stages.tune`. On a benchmark every method gets at most `trials` trials; a
# larger grid is sampled. "a+b" gives two keys the same value. A key with one value holds during the
# search only, and keys that are not named are as in params.yaml.
sample-incremental:  # searched with --seeds 2
  trials: 8
  grids:
    sn: {rate: [0.00001, 0.00003, 0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03]}
    ewc: {head: [trained, statistics], rate: [0.01, 0.05], strength: [3, 100]}
    lwf: {head: [trained, statistics], rate: [0.01, 0.05], weight: [0.5, 3]}
    si: {head: [trained, statistics], rate: [0.01, 0.05], strength: [0.3, 10]}
    er: {rate: [0.001, 0.003, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4]}
    derpp: {rate: [0.03, 0.1], alpha: [0.03, 0.3], beta: [0.5, 1]}
    icarl: {rate: [0.001, 0.003, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4]}
    ranpac: {width: [256, 384, 512, 768, 1024, 1280, 1536, 2048]}
    slca: {rate: [0.01, 0.05], backbone_share: [0.01, 0.1], alignment_rate: [0.01, 0.1]}
    rec-plus:
      head: [trained, statistics]
      regularize.rate+compress.rate: [0.01, 0.05]
      regularize.rehearse: [1, 3]
    joint: {head: [trained, statistics], rate: [0.03, 0.1, 0.2, 0.4]}
