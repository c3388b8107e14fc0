PYTHON ?= python3
BIN := .venv/bin
# The tests start Python many times, and would compile profkit and torch each time.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-phone test-host quick lint bench fuzz

demo: .venv/profkit
	$(BIN)/python examples/demo.py

# The phone's tests mostly wait for it, so the others run beside them.
test: lint .venv/export
	$(MAKE) -j2 --keep-going --output-sync test-phone test-host

test-phone: .venv/dev
	$(BIN)/pytest -q --durations=10 -m phone

test-host: .venv/dev
	$(BIN)/pytest -q --durations=10 -m "not phone"

quick: lint
	$(BIN)/pytest -q -m "not phone and not slow" tests/unit

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/dev
	$(BIN)/python -m tests.benchmarks $(ONLY)

fuzz: .venv/dev
	$(BIN)/pip install -q atheris
	$(BIN)/python -m tests.fuzz --jobs 2 $(ONLY)

# Each of these files marks a set of packages as installed.
.venv/profkit: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/dev: .venv/profkit
	$(BIN)/pip install -q -e ".[dev]"
	touch $@

.venv/export: .venv/dev
	$(BIN)/pip install -q --no-compile -e ".[export]"
	touch $@
