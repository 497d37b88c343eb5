PYTHON ?= python3
BIN := .venv/bin
# Given twice, --quiet leaves only errors.
INSTALL := $(BIN)/pip install --quiet --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: demo test test-slow lint gauntlet bench schemas messages pictures

demo: .venv/installed
	@$(BIN)/gee demo --gate
	@echo
	@$(BIN)/gee demo

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto --dist worksteal -m "not slow"

test-slow: .venv/installed-dev
	$(BIN)/pytest -q -n auto --dist worksteal -m slow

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

pictures: .venv/installed-dev
	$(BIN)/python -m tests.pictures

.venv/installed: pyproject.toml constraints.txt
	@echo "Installing into .venv ..."
	@$(PYTHON) -m venv .venv
	@$(INSTALL) .
	@touch $@

.venv/installed-dev: .venv/installed
	@$(INSTALL) '.[dev]'
	@touch $@
