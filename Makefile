PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install test lint bench lock

install: $(INSTALLED)

$(INSTALLED): requirements.lock pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation -e .
	touch $@

test: lint
	$(BIN)/pytest -q -n 2 tests
	$(MAKE) bench

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/pytest -q benchmarks

# Pins what .venv holds. Local version tags such as +cpu go, since other machines lack those builds.
lock:
	$(BIN)/python -m pip freeze --all --exclude-editable --exclude pip | sed 's/+.*//' > requirements.lock
