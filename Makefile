PYTHON ?= $(shell for python in python3.13 python3.12 python3.11 python3; do \
	$$python -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))' 2>/dev/null \
	&& echo $$python && break; done)
BIN := .venv/bin
INSTALLED := .venv/installed
DEMO := $(BIN)/partition-gate demo
PARALLEL := -n auto --maxprocesses 4

.PHONY: demo demo-trino ui stop reset test test-fast test-acceptance test-laws test-adapters test-trino lint bench

## Gate a missing tenant and a year of real data through Dagster, on a local PostgreSQL.
demo: $(INSTALLED)
	@$(DEMO) --project dbt_project

## Gate the year of real data as Iceberg tables, on a local Trino cluster that is installed on first use.
demo-trino: $(INSTALLED)
	@$(DEMO) trino

## Show the demo in Dagster at http://127.0.0.1:3000.
ui: $(INSTALLED)
	@test -d .demo || $(DEMO) --project dbt_project
	@$(DEMO) ui --project dbt_project

stop reset: $(INSTALLED)
	@$(DEMO) $@
	@test ! -d .demo-trino || $(DEMO) $@ --dir .demo-trino

## Everything that needs no more than PostgreSQL.
test: $(INSTALLED)
	$(BIN)/pytest $(PARALLEL) --dist loadfile -m 'not acceptance'

## The logic that needs no database.
test-fast: $(INSTALLED)
	$(BIN)/pytest tests/unit

## The installed demo, the pages in a browser, Dagster's daemon and Celery.
test-acceptance: $(INSTALLED)
	$(BIN)/pytest $(PARALLEL) --dist loadfile -m acceptance

## The seven laws, on every history that the checker knows.
test-laws: $(INSTALLED)
	$(BIN)/pytest $(PARALLEL) tests/laws

## The late-row tools on dbt's other adapters.
test-adapters: $(INSTALLED)
	$(BIN)/pytest tests/adapters

test-trino: $(INSTALLED)
	$(BIN)/pytest tests/trino

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/sqlfluff lint

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks

$(INSTALLED): pyproject.toml constraints.txt
	@test -n "$(PYTHON)" || { echo "Partition Gate needs Python 3.11, 3.12 or 3.13. Name one: make PYTHON=..."; exit 2; }
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --constraint constraints.txt --editable '.[dev]'
	@touch $@
