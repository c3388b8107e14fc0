PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test quick lint bench

demo: .venv/profkit
	$(BIN)/python examples/demo.py

test: lint .venv/export
	$(BIN)/pytest

quick: lint
	$(BIN)/pytest -q -m "not phone and not slow" tests/unit

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/dev
	$(BIN)/python -m tests.benchmarks $(ONLY)

# Each of these files marks a set of packages as installed.
.venv/profkit: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/dev .venv/export: .venv/%: .venv/profkit
	$(BIN)/pip install -q -e ".[$*]"
	touch $@
