PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
SERVER ?= $(BIN)/thinkserver --memory
SET ?= ../shared/cases/search/peps.json

.PHONY: demo test test-slow test-install test-browser test-team test-windows
.PHONY: lint conformance interop bundle
.PHONY: bench bench-scale bench-search bench-recall bench-replay bench-reasons bench-embedded bench-team bench-host

demo: $(VENV)/.run
	@$(BIN)/python -m conformance.demo

test: $(VENV)/.test
	$(BIN)/python -m pytest -q -n auto --dist worksteal

test-slow:
	.ci/slow

test-install: $(VENV)/.test
	$(BIN)/python -m pytest -q -n auto -m install

test-browser: $(VENV)/.test $(VENV)/.browser $(VENV)/.team
	$(BIN)/python -m pytest -q -m browser $(or $(TESTS),tests/web)

# The first line fetches what the workers would otherwise all install at once.
test-team: $(VENV)/.test $(VENV)/.team
	$(BIN)/python -m tests.team.fetch
	$(BIN)/python -m pytest -q -n auto --dist worksteal -m team $(TESTS)

test-windows: $(VENV)/.test
	UV=$(BIN)/uv .ci/windows $(TESTS)

lint: $(VENV)/.lint $(VENV)/.test $(VENV)/.team
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

conformance: $(VENV)/.test
	$(BIN)/python -m conformance $(OPTIONS) -- $(SERVER)

interop: $(VENV)/.test
	$(BIN)/python -m conformance.interop $(CHECKS)

bundle: $(VENV)/.run
	$(BIN)/python .mcpb/build.py dist

bench: $(VENV)/.run
	$(BIN)/python -m compileall -q thinkserver
	$(BIN)/python -m conformance.bench.compare

bench-scale: $(VENV)/.run
	$(BIN)/python -m compileall -q thinkserver
	$(BIN)/python -m conformance.bench.scale $(PARTS)

bench-search: $(VENV)/.run
	$(BIN)/python -m conformance.bench.search $(SET)

bench-recall: $(VENV)/.run
	$(BIN)/python -m compileall -q thinkserver
	$(BIN)/python -m conformance.bench.recall $(CLONE) $(FLAGS)

bench-replay bench-reasons: bench-%: $(VENV)/.run
	$(BIN)/python -m compileall -q thinkserver
	$(BIN)/python -m conformance.bench.$* $(CLONE) $(FLAGS)

bench-host: $(VENV)/.run
	$(BIN)/python -m compileall -q thinkserver
	$(BIN)/python -m conformance.bench.host

bench-embedded: $(VENV)/.test
	$(BIN)/python -m conformance.bench.embedded

bench-team: $(VENV)/.team
	$(BIN)/python -m conformance.bench.team

# An editable install is not compiled, and a host may start it where it cannot write bytecode.
$(VENV)/.run: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[http]'
	$(BIN)/python -m compileall -q thinkserver
	@touch $@

$(VENV)/.team: $(VENV)/.run
	$(BIN)/python -m pip install --quiet --editable '.[team]'
	@touch $@

$(VENV)/.test $(VENV)/.lint $(VENV)/.browser: $(VENV)/.%: $(VENV)/.run
	$(BIN)/python -m pip install --quiet 'pip>=25.1'
	$(BIN)/python -m pip install --quiet --group $*
	@touch $@
