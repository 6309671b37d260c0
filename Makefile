PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALLED := .venv/installed
TESTS := orders_platform_tests
EMBEDDED_TESTS := $(TESTS) $(foreach folder,live cluster install databases_live,--ignore $(TESTS)/$(folder))
# Dagster flushes each event to disk, which is a quarter of a test's time. So tests work in memory where 4 GB are free.
IN_MEMORY := $(shell df -Pk /dev/shm 2>/dev/null | awk 'NR == 2 && $$4 > 4000000 { print "TMPDIR=/dev/shm" }')
DEMO := --source data/raw/orders --warehouse data/warehouse

.PHONY: install demo ui test test-slow test-jvm test-live test-cluster test-cluster-slow test-install test-databases soak lint bench constraints

install: $(INSTALLED)

# Compiled bytecode halves the time of a small run.
$(INSTALLED): pyproject.toml constraints.txt .python-version
	$(BIN)/python -V 2>/dev/null | grep -qF " $$(cat .python-version)." || $(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -c constraints.txt -e '.[dev,s3,postgresql,mysql]'
	$(BIN)/python -m compileall -q orders_platform
	touch $@

# Names its folders, so that it cannot touch those in your settings.
demo: install
	$(BIN)/python -m orders_platform.demo data/raw/orders
	$(BIN)/orders run $(DEMO)
	$(BIN)/orders run $(DEMO) --promote
	$(BIN)/python -m orders_platform.demo data/raw/orders --redrop
	$(BIN)/orders run $(DEMO) --promote
	$(BIN)/orders sql $(DEMO) "SELECT order_date, currency, count(*) AS orders, sum(net_amount) AS net FROM fact_orders GROUP BY 1, 2 ORDER BY 1, 2"

ui: install
	$(BIN)/orders ui

test: install
	$(IN_MEMORY) $(BIN)/pytest -q -n 2 $(EMBEDDED_TESTS) -m "not slow"

# Killed processes, a full disk and longer stories, on the embedded engine.
test-slow: install
	$(IN_MEMORY) $(BIN)/pytest -q -n 2 $(EMBEDDED_TESTS) -m slow

# The reader and the rules on Apache Spark. Needs Java 25.
test-jvm: install
	TEST_ENGINE=jvm $(BIN)/pytest -q $(TESTS)/intake $(TESTS)/rules

# The real webserver and daemon. Needs Chromium.
test-live: install
	$(IN_MEMORY) $(BIN)/pytest -q $(TESTS)/live

# A Spark cluster, a catalog and S3. Needs Java 25, Maven and micromamba.
test-cluster: install
	.ci/install-services
	$(BIN)/pytest -q $(TESTS)/cluster -m "not slow"

# The longer stories on Apache Spark, which CI has no time for.
test-cluster-slow: install
	.ci/install-services
	$(BIN)/pytest -q $(TESTS)/cluster -m slow

# The package, from a wheel and from git, outside the checkout.
test-install: install
	$(BIN)/pytest -q $(TESTS)/install

# Syncs with real PostgreSQL and MariaDB servers on loopback.
test-databases: install
	.ci/install-databases
	$(IN_MEMORY) $(BIN)/pytest -q $(TESTS)/databases_live

# Kills and overlaps commands at random, and compares the tables with a model. ARGS="--operations 100 --seed 2"
soak: install
	$(BIN)/python -m $(TESTS).soak $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: install
	$(BIN)/python -m benchmarks $(ARGS)
	$(BIN)/python -m benchmarks --report

constraints:
	$(BIN)/uv pip compile --quiet --upgrade pyproject.toml --all-extras --no-header --no-annotate -o constraints.txt
