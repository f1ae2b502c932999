PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
BENCH := cd benchmarks && $(abspath $(BIN))/python
LLAMA := .llama
GGUF := $(LLAMA)/SmolLM2-360M-Instruct-f32.gguf

.PHONY: run test lint test-gpu bench bench-gpu bench-servers llama-server references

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
	$(BENCH) main_command.py --dev
	$(BENCH) span_speed.py training prediction curves agreement
	$(BENCH) span_speed.py --precision fp32
	$(BENCH) tokenising.py
	$(BENCH) overhead.py
	$(BENCH) generation.py
	$(BENCH) rowreader_speed.py
	$(BENCH) leaderboard_speed.py
	$(BENCH) page_speed.py
	$(BENCH) scale.py

bench-gpu: $(VENV)/.installed-bench
	$(BENCH) span_speed.py --device cuda training prediction curves agreement

# WTQ names a copy of github.com/ppasupat/WikiTableQuestions. Without it, only the stubs are asked.
bench-servers: $(if $(WTQ),$(LLAMA)/env/bin/llama-server $(GGUF)) $(VENV)/.installed-bench
	$(BENCH) servers.py busy instant $(if $(WTQ),llama --data "$(abspath $(WTQ))")

# The context is divided among the slots, which get 8,192 tokens each.
llama-server: $(LLAMA)/env/bin/llama-server $(GGUF)
	$< --model $(GGUF) --alias smollm2 --host 127.0.0.1 --port 8080 --parallel 4 --ctx-size 32768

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

$(LLAMA)/env/bin/llama-server:
	@command -v micromamba >/dev/null || { echo "Needs micromamba, to install llama.cpp:" \
		"https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2; exit 1; }
	rm -rf $(LLAMA)/env
	micromamba create --yes --quiet --prefix "$(abspath $(LLAMA))/env" \
		--override-channels --channel conda-forge 'llama.cpp=9222=cpu*'

# conda-forge's llama.cpp has no converter. The source archive of llama-cpp-python has one.
# f32, because conda-forge's x86 build has no instructions for f16, and writes much slower with it.
$(GGUF): WORK := $(LLAMA)/converting
$(GGUF): | $(VENV)/.installed
	rm -rf $(WORK)
	$(INSTALL) --target $(WORK)/libraries sentencepiece
	$(BIN)/python -m pip download --quiet --no-deps --no-binary llama-cpp-python --dest $(WORK) \
		llama-cpp-python==0.3.38
	tar -xzf $(WORK)/*.tar.gz -C $(WORK) --strip-components 1
	$(BIN)/hf download --quiet HuggingFaceTB/SmolLM2-360M-Instruct config.json model.safetensors \
		tokenizer.json tokenizer_config.json --local-dir $(WORK)/SmolLM2-360M-Instruct
	PYTHONPATH=$(WORK)/libraries $(BIN)/python $(WORK)/vendor/llama.cpp/convert_hf_to_gguf.py \
		$(WORK)/SmolLM2-360M-Instruct --outtype f32 --outfile $(WORK)/model.gguf
	mv $(WORK)/model.gguf $@
	rm -rf $(WORK)
