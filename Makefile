PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
BENCH := cd benchmarks && $(abspath $(BIN))/python

.PHONY: run test lint test-gpu bench bench-gpu references

run: $(VENV)/.installed
	$(BIN)/tabqa-bench run --model inmtm --split 1 --perturb random_words

# One thread for each test process: threads that share a core slow each other tenfold.
test: $(VENV)/.installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --quiet -rfEs --numprocesses 2 --dist loadfile

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-gpu: $(VENV)/.installed-dev
	$(BIN)/pytest -m gpu tests/harness/running/test_gpu.py

bench: $(VENV)/.installed-bench
	$(BENCH) span_speed.py training prediction curves agreement
	$(BENCH) span_speed.py --precision fp32
	export ONEDNN_MAX_CPU_ISA=AVX2 ATEN_CPU_CAPABILITY=avx2 MKL_ENABLE_INSTRUCTIONS=AVX2; \
		$(BENCH) span_speed.py --precision fp32
	$(BENCH) tokenising.py
	$(BENCH) overhead.py
	$(BENCH) generation.py
	$(BENCH) rowreader_speed.py
	$(BENCH) leaderboard_speed.py
	$(BENCH) scale.py

bench-gpu: $(VENV)/.installed-bench
	$(BENCH) span_speed.py --device cuda training prediction curves agreement

references: $(VENV)/.installed-dev
	PATH="$(abspath $(BIN)):$$PATH" bash benchmarks/references.sh

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV) || { rm -f $@; exit 1; }

$(VENV)/.installed: setup.cfg constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

$(VENV)/.installed-dev: setup.cfg constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev,corpus,workers]'
	touch $@

$(VENV)/.installed-bench: setup.cfg constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[bench]'
	touch $@
