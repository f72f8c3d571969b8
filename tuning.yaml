# The grids of `python -m stages.tune`. On a benchmark every method gets at most `trials` trials; a
# larger grid is sampled. "a+b" gives two keys the same value. A key with one value holds during the
# search only, and keys that are not named are as in params.yaml.
