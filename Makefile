PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
RUN_SEPARATELY := --ignore=tests/console --ignore=tests/frameworks
FRAMEWORKS := $(addprefix .venv/frameworks/,openai-agents pydantic-ai google-adk)

.PHONY: run test test-slow test-console test-frameworks test-all lint bench chaos constraints

run: .venv/.runtime
	@exec $(BIN)/finagent-memory serve

test: .venv/.dev
	$(BIN)/pytest -n 2 -m "not slow" $(RUN_SEPARATELY) $(ARGS)

test-slow: .venv/.dev
	$(BIN)/pytest -m slow $(RUN_SEPARATELY) $(ARGS)

# Drives the chromium on PATH, or the browser that MEMORY_TEST_BROWSER names.
test-console: .venv/.dev
	$(BIN)/pytest tests/console $(ARGS)

# TradingAgents is tested too if TRADINGAGENTS_PYTHON names the Python of an environment that has it.
test-frameworks: .venv/.dev $(FRAMEWORKS:=/.installed)
	@for python in $(FRAMEWORKS:=/bin/python) $(TRADINGAGENTS_PYTHON); do \
		$(BIN)/uv pip install --quiet --python $$python --reinstall-package finagent-memory-client ./client \
		|| exit; done
	MEMORY_TEST_FRAMEWORKS=.venv/frameworks TRADINGAGENTS_PYTHON=$(TRADINGAGENTS_PYTHON) \
		$(BIN)/pytest tests/frameworks $(ARGS)

test-all: test test-slow test-console
	$(BIN)/python -m tests.chaos --faults=10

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
constraints: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Python 3.11 or later is needed. Name one: make run PYTHON=python3.12" >&2; exit 2; }
	$(PYTHON) -m venv .venv

$(BIN)/uv: | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

.venv/frameworks/%/.installed: tests/frameworks/requirements/%.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(@D)
	$(BIN)/uv pip install --quiet --python $(@D)/bin/python --requirements $<
	@touch $@

.venv/.runtime: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing finagent-memory into .venv. This takes about a minute, once."
	@$(INSTALL) -e .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing finagent-memory and its development tools into .venv."
	@$(INSTALL) -e '.[dev]'
	@touch $@ .venv/.runtime
