PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)
BENCHMARKS ?= mnist-permutation mnist-variation cifar100 \
	variational-mnist variational-cifar10 split-mnist split-cifar10 cub200

.PHONY: repro paper report test lint bench

# The quick study.
repro: .venv/installed
	dvc repro

# The full study, or a part of it: make paper BENCHMARKS="mnist-permutation split-mnist"
paper: .venv/installed
	dvc repro $(foreach name,$(BENCHMARKS),paper/dvc.yaml:$(if $(filter split-% variational-%,$(name)),collect-retraining,collect)@$(name))
	$(MAKE) report

# The full study's tables and figures from the results in git, with no training.
report: .venv/installed
	dvc repro --single-item --force paper/dvc.yaml:report

# Tiny tensors gain nothing from threads, and lose much when another process has a core.
test: .venv/installed
	OMP_NUM_THREADS=1 pytest

lint: .venv/installed
	ruff check .
	ruff format --check .
	mypy

bench: .venv/installed
	python tests/speed/bench.py

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --constraint constraints.txt --editable ".[dev,ray]"
	touch $@
