PYTHON ?= python3
PORT ?= 5000
BIN := .venv/bin
PIP := $(BIN)/python -m pip
RUNTIME := .venv/.runtime
INSTALLED := .venv/.installed

export MLFLOW_DISABLE_TELEMETRY := true
export MLFLOW_MODEL_CATALOG_URI :=
export DO_NOT_TRACK := 1

.PHONY: install repro ui test unit lint bench lock

install: $(INSTALLED)

$(BIN)/python:
	$(PYTHON) -m venv .venv

# What `repro` and `ui` need, at the lock's versions. That spares them PyTorch, with its 3 GB of CUDA on Linux.
$(RUNTIME): requirements.lock pyproject.toml | $(BIN)/python
	$(PIP) install --quiet -c requirements.lock setuptools
	$(PIP) install --quiet -c requirements.lock --no-build-isolation -e ".[pipeline]"
	touch $@

# The whole lock: every extra, and the tools that check the code.
$(INSTALLED): requirements.lock pyproject.toml | $(BIN)/python
	$(PIP) install --quiet -r requirements.lock
	$(PIP) install --quiet --no-deps --no-build-isolation -e .
	touch $@ $(RUNTIME)

# A download without .git needs no_scm, and must lose it if it becomes a repository later.
repro: $(RUNTIME)
	if git rev-parse --git-dir >/dev/null 2>&1; then \
		$(BIN)/dvc config --local --unset core.no_scm 2>/dev/null || true; \
	else $(BIN)/dvc config --local core.no_scm true; fi
	$(BIN)/dvc repro
	$(BIN)/python -m fedbench.runs.pipeline answer

ui: $(RUNTIME)
	$(BIN)/python -m fedbench.runs.tracking.ui $(PORT)

# The linters use the core that would otherwise wait while the trainers compile. Benchmarks get the machine alone.
test: install
	$(MAKE) -j 2 lint unit
	$(MAKE) bench

# Tests start many processes, and where PYTHONDONTWRITEBYTECODE is set, each would compile the package anew.
unit: install
	$(BIN)/python -m compileall -q fedbench
	$(BIN)/pytest -q -n 2 tests

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/pytest -q benchmarks --benchmark-timer=time.process_time --benchmark-columns=min,median,rounds

# Pins what .venv holds, without what other machines lack: local version tags such as +cpu, and CUDA's packages.
lock:
	@test -f $(INSTALLED) || { echo "Run 'make install' first, or the lock would lose the extras and tools." >&2; exit 1; }
	$(PIP) freeze --all --exclude-editable --exclude pip | sed -E 's/\+.*//; /^(nvidia-|cuda-|triton=)/d' > requirements.lock
