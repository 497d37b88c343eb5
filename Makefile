PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test quick lint gauntlet bench schemas messages

demo: .venv/installed
	@$(BIN)/gee demo

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto --dist worksteal

quick: .venv/installed-dev
	$(BIN)/pytest -q -n auto --dist worksteal --quick

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

gauntlet: .venv/installed-dev
	$(BIN)/python -m tests.gauntlet

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks

schemas: .venv/installed
	mkdir -p schemas
	for name in $$($(BIN)/geness schema); do $(BIN)/geness schema $$name >schemas/$$name.json; done

messages: .venv/installed-dev
	$(BIN)/python -m scripts.messages

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	@touch $@
