# Each target sets up what it needs in .venv. Pass arguments with ARGS, as in
#   make train ARGS="--rules classic"
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
TORCH := $(shell grep '^torch==' constraints.txt)
CPU_TORCH_INDEX ?= https://download.pytorch.org/whl/cpu

.PHONY: train test lint benchmark

train: $(VENV)/.train
	$(BIN)/python train.py $(ARGS)

test: $(VENV)/.dev
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.peers
	$(BIN)/python -m benchmarks.speed $(ARGS)

# Linux's default torch brings gigabytes of CUDA, so ask for the CPU build by name: from the
# indexes that pip already has, or else from PyTorch's own. Elsewhere the default has no CUDA.
$(VENV)/.torch: constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "casino-env needs Python 3.11 or later: try make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
ifeq ($(shell uname -s),Linux)
	$(INSTALL) --no-deps '$(TORCH)+cpu' 2>/dev/null || $(INSTALL) --no-deps --index-url $(CPU_TORCH_INDEX) '$(TORCH)+cpu'
endif
	@touch $@

$(VENV)/.train: $(VENV)/.torch pyproject.toml
	$(INSTALL) --editable '.[train]'
	@touch $@

$(VENV)/.dev: $(VENV)/.train
	$(INSTALL) --editable '.[train,openspiel,dev]'
	@touch $@

$(VENV)/.peers: $(VENV)/.train
	$(INSTALL) --editable '.[train,peers]'
	@touch $@
