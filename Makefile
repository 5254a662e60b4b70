PYTHON ?= $(shell for python in python3.13 python3.12 python3.11 python3; do \
	$$python -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))' 2>/dev/null \
	&& echo $$python && break; done)
BIN := .venv/bin
INSTALLED := .venv/installed
DEMO := $(BIN)/partition-gate demo
SNOWFLAKE := .venv-snowflake
SNOWFLAKE_TESTS := tests/adapters/test_snowflake.py
PARALLEL := -n auto --maxprocesses 4

.PHONY: demo demo-trino ui stop reset test test-fast test-acceptance test-laws test-adapters test-trino lint schema bench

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

## The seven laws, on every history of the checker. `make test-laws LAWS=--sample` plays the seeded sample, as CI does.
test-laws: $(INSTALLED)
	$(BIN)/pytest $(PARALLEL) tests/laws $(LAWS)

## The late-row tools on PostgreSQL, DuckDB and an emulator of Snowflake.
test-adapters: $(INSTALLED) $(SNOWFLAKE)/installed
	$(BIN)/pytest $(PARALLEL) --dist loadfile tests/adapters --ignore $(SNOWFLAKE_TESTS)
	$(SNOWFLAKE)/bin/pytest $(SNOWFLAKE_TESTS)

## The gate and the late-row tools on a local Trino cluster.
test-trino: $(INSTALLED)
	$(BIN)/pytest tests/trino

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/sqlfluff lint

## Write ledger/schema.sql again, after adding a migration.
schema: $(INSTALLED)
	$(BIN)/python -m tests.ledger_schema

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks

$(INSTALLED): pyproject.toml constraints.txt
	@test -n "$(PYTHON)" || { echo "Partition Gate needs Python 3.11, 3.12 or 3.13. Name one: make PYTHON=..."; exit 2; }
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --constraint constraints.txt --editable '.[dev]'
	@touch $@

# The emulator needs an older sqlglot than the one in constraints.txt, so it has an environment of its own.
$(SNOWFLAKE)/installed: $(INSTALLED)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(SNOWFLAKE)
	grep -v '^sqlglot' constraints.txt >$(SNOWFLAKE)/constraints.txt
	$(BIN)/uv pip install --quiet --python $(SNOWFLAKE)/bin/python --constraint $(SNOWFLAKE)/constraints.txt \
		--editable '.[demo]' dbt-snowflake==1.11.6 'fakesnow[server]==0.12.1' hypothesis pytest
	@touch $@
