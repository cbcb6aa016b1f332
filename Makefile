PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: run test test-slow test-console test-all lint bench chaos constraints

run: .venv/.runtime
	@exec $(BIN)/finagent-memory serve

test: .venv/.dev
	$(BIN)/pytest -n 2 -m "not slow" --ignore=tests/console $(ARGS)

test-slow: .venv/.dev
	$(BIN)/pytest -m slow --ignore=tests/console $(ARGS)

# Drives the chromium on PATH, or the browser that MEMORY_TEST_BROWSER names.
test-console: .venv/.dev
	$(BIN)/pytest tests/console $(ARGS)

test-all: test test-slow test-console
	$(BIN)/python -m tests.chaos --faults=9

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright
	$(BIN)/lint-imports

bench: .venv/.dev
	@test -n "$(DATA)" || { echo "Name the folder of data sets: make bench DATA=FOLDER" >&2; exit 2; }
	$(BIN)/python -m tests.bench --data "$(DATA)" $(ARGS)

chaos: .venv/.dev
	$(BIN)/python -m tests.chaos $(ARGS)

# Keeps the present pins where they still fit; ARGS=--upgrade moves them all.
constraints: $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Python 3.11 or later is needed. Name one: make run PYTHON=python3.12" >&2; exit 2; }
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing finagent-memory into .venv. This takes about a minute, once."
	@$(INSTALL) -e .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing finagent-memory and its development tools into .venv."
	@$(INSTALL) -e '.[dev]'
	@touch $@ .venv/.runtime
