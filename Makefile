PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)
BENCHMARKS ?= mnist-permutation mnist-variation cifar100 \
	variational-mnist variational-cifar10 split-mnist split-cifar10 cub200-frozen cub200 \
	cifar100-vit gtsrb-vit pacs-vit cifar100-resnet cub40-by-2 cub40-by-20 cifar100-vit-parts

.PHONY: repro paper report test lint bench

# The quick study, and the full-size studies' tables and figures.
repro: .venv/installed
	dvc repro

# The full-size studies, or some benchmarks: make paper BENCHMARKS="mnist-permutation split-mnist"
paper: .venv/installed
	@set -e; for name in $(BENCHMARKS); do \
		params=$$(grep -l "^  $$name:" studies/*/params.yaml) || { echo "no study has $$name"; exit 1; }; \
		study="dvc --cd $$(dirname $$params)"; \
		$$study repro $$($$study stage list --name-only | grep "^collect.*@$$name$$"); \
		$$study repro --single-item report; \
	done
	$(MAKE) report

# Their tables and figures from the results in git, with no training.
report: .venv/installed
	dvc repro --force paper

# Tiny tensors gain nothing from threads, and lose much when another process has a core.
test: .venv/installed
	OMP_NUM_THREADS=1 pytest --numprocesses 2 --dist loadfile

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
