# Each target sets up what it needs in .venv. Pass arguments with ARGS, as in
#   make train ARGS="--rules classic"
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt
TORCH := $(shell grep '^torch==' constraints.txt)
PARALLEL := --numprocesses auto --maxprocesses 4 --dist worksteal
# Compiling only the modules that get imported is much quicker than having pip compile them all.
CACHING := PYTHONDONTWRITEBYTECODE=
# The tests that need neither torch nor OpenSpiel.
BASE_TESTS := -m 'not slow' tests/engine tests/envs --ignore tests/envs/test_open_spiel.py \
	tests/agents/ui --ignore tests/agents/ui/browser --ignore tests/agents/ui/test_web.py \
	$(addprefix tests/agents/, test_baselines.py test_parallel.py search/test_beliefs.py \
	search/test_search.py evaluation/test_evaluation.py evaluation/test_tournament.py)
OLDEST_TESTS := -m 'not slow' tests/engine tests/envs tests/test_samples.py tests/agents/training \
	tests/agents/test_parallel.py tests/agents/evaluation/test_tournament.py
CPU_TORCH_INDEX ?= https://download.pytorch.org/whl/cpu

KERNELS := $(shell find casino_env/engine casino_env/rules agents/casino_agents/*/kernels -name '*.py')

.PHONY: warm train ready-to-train test test-slow test-newest test-integrations test-oldest test-notebooks test-package docs lint benchmark notebooks dist

# The kernels need no torch, so they compile while it is installed and first imported.
train:
	@$(MAKE) --no-print-directory --jobs 2 ready-to-train
	$(CACHING) $(BIN)/python train.py $(ARGS)

ready-to-train: $(VENV)/.training-modules $(VENV)/.training-kernels
	@:

warm: $(VENV)/.warm

test: $(VENV)/.warm
	$(CACHING) $(BIN)/python -m pytest $(PARALLEL) -m 'not slow' $(ARGS)

test-slow: $(VENV)/.warm
	$(CACHING) $(BIN)/python -m pytest $(PARALLEL) -m slow $(ARGS)

# These three have environments of their own. The first runs where only loopback exists.
test-integrations:
	$(MAKE) VENV=$(VENV)-integrations $(VENV)-integrations/.integrations
	$(CACHING) $(PYTHON) tests/integrations/loopback.py $(VENV)-integrations/bin/python -m pytest \
		$(or $(ARGS),tests/integrations tests/envs/test_aec.py tests/envs/test_gymnasium.py)

test-oldest: $(VENV)-oldest/.oldest
	$(CACHING) $(VENV)-oldest/bin/python -m pytest $(PARALLEL) \
		$(or $(ARGS),$(OLDEST_TESTS))

# The base install, without extras, on the newest Python that conda-forge has. It needs micromamba.
test-newest: $(VENV)-newest/.newest
	$(CACHING) $(VENV)-newest/bin/python -m pytest $(PARALLEL) $(or $(ARGS),$(BASE_TESTS))

test-notebooks: $(VENV)/.dev
	$(CACHING) $(BIN)/python -m pytest tests/notebooks $(ARGS)

# Installs the wheel outside the checkout. ARGS may name another source, such as git+file://$PWD.
test-package: dist
	PYTHON=$(PYTHON) $(CACHING) tests/package/run $(BIN)/python $(ARGS)

notebooks: $(VENV)/.dev
	$(BIN)/python -m tests.notebooks.running $(ARGS)

# The wheel is built from the source archive, so that checks both.
dist: $(VENV)/.dev
	rm -rf dist
	$(BIN)/python -m build --quiet

# The site, in build/site. A warning fails it.
docs: $(VENV)/.dev
	$(CACHING) $(BIN)/python -m sphinx --quiet --fail-on-warning --fresh-env docs build/site

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.peers
	$(BIN)/python -m benchmarks.speed $(ARGS)

$(VENV)/.python: constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "casino-env needs Python 3.11 or later: try make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	@touch $@

# torch may be installed at the same time, without its dependencies, which pip would warn of.
$(VENV)/.base: $(VENV)/.python pyproject.toml
	$(INSTALL) --no-warn-conflicts --editable .
	@touch $@

$(VENV)/.training-kernels: $(VENV)/.base
	$(CACHING) $(BIN)/casino warm --training
	@touch $@

$(VENV)/.training-modules: $(VENV)/.train
	$(CACHING) $(BIN)/python -c 'import casino_agents.training.trainer, sb3_contrib'
	@touch $@

# Linux's default torch brings gigabytes of CUDA, so ask for the CPU build by name: from the
# indexes that pip already has, or else from PyTorch's own. Elsewhere the default has no CUDA.
$(VENV)/.torch: $(VENV)/.python
ifeq ($(shell uname -s),Linux)
	$(INSTALL) --no-deps '$(TORCH)+cpu' 2>/dev/null || $(INSTALL) --no-deps --index-url $(CPU_TORCH_INDEX) '$(TORCH)+cpu'
endif
	@touch $@

# Naming the extras' packages saves pip from building ours again.
$(VENV)/.train: $(VENV)/.base $(VENV)/.torch
	$(INSTALL) $$($(BIN)/python -c 'import tomllib; \
		extras = tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]; \
		print(*extras["train"], *extras["web"])')
	@touch $@

$(VENV)/.dev: $(VENV)/.train
	$(INSTALL) --editable '.[train,onnx,openspiel,jax,llm,textarena,web,dev]'
	@touch $@

$(VENV)/.warm: $(VENV)/.dev $(KERNELS)
	$(CACHING) $(BIN)/casino warm
	@touch $@

$(VENV)/.peers: $(VENV)/.train
	$(INSTALL) --editable '.[train,peers]'
	@touch $@

# RLlib pins an older gymnasium, and Tianshou needs an older filelock.
$(VENV)/.integrations: $(VENV)/.torch pyproject.toml
	grep -v -e '^gymnasium==' -e '^filelock==' constraints.txt > $(VENV)/constraints.txt
	$(BIN)/python -m pip install --quiet --no-compile --constraint $(VENV)/constraints.txt \
		--editable '.[examples]' hypothesis pytest
	@touch $@

# conda-forge has the old torch without CUDA, which PyPI has not. So this needs micromamba.
$(VENV)-oldest/.oldest: pyproject.toml constraints.txt
	rm -rf $(@D)
	micromamba create --yes --quiet --prefix $(abspath $(@D)) --override-channels --channel conda-forge \
		python=3.11 pip "py$$($(PYTHON) tests/oldest.py | grep '^torch==' | sed 's/==/=/; s/\.\*/=cpu_generic*/')"
	{ $(PYTHON) tests/oldest.py && grep -E '^(hypothesis|moviepy|pytest)' constraints.txt; } \
		> $(@D)/constraints.txt
	$(@D)/bin/python -m pip install --quiet --no-compile --constraint $(@D)/constraints.txt \
		--editable '.[openspiel,train]' hypothesis moviepy pytest pytest-xdist
	@touch $@

# PettingZoo's metadata rules out each new Python until its next release, so that is overridden.
$(VENV)-newest/.newest: pyproject.toml
	rm -rf $(@D)
	micromamba create --yes --quiet --prefix $(abspath $(@D)) --override-channels --channel conda-forge python pip
	$(@D)/bin/python -m pip install --quiet --no-compile --prefer-binary --ignore-requires-python \
		--editable . hypothesis $(shell grep '^moviepy==' constraints.txt) pytest pytest-xdist
	@touch $@
