PYTHON ?= python3
PORT ?= 5000
BIN := .venv/bin
INSTALLED := .venv/.installed

export MLFLOW_DISABLE_TELEMETRY := true
export MLFLOW_MODEL_CATALOG_URI :=
export DO_NOT_TRACK := 1

.PHONY: install repro ui test lint bench lock

install: $(INSTALLED)

$(INSTALLED): requirements.lock pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation -e .
	touch $@

# A download without .git needs no_scm, and must lose it if it becomes a repository later.
repro: install
	if git rev-parse --git-dir >/dev/null 2>&1; then \
		$(BIN)/dvc config --local --unset core.no_scm 2>/dev/null || true; \
	else $(BIN)/dvc config --local core.no_scm true; fi
	$(BIN)/dvc repro

# MLflow's defaults start 16 processes.
ui: install
	MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false $(BIN)/mlflow ui --workers 1 --host 127.0.0.1 --port $(PORT) \
		--backend-store-uri $(or $(MLFLOW_TRACKING_URI),sqlite:///mlflow.db)

test: lint
	$(BIN)/pytest -q -n 2 tests
	$(MAKE) bench

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/pytest -q benchmarks --benchmark-timer=time.process_time --benchmark-columns=min,median,rounds

# Pins what .venv holds. Local version tags such as +cpu go, since other machines lack those builds.
lock:
	$(BIN)/python -m pip freeze --all --exclude-editable --exclude pip | sed 's/+.*//' > requirements.lock
