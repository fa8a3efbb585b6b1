PYTHON ?= python3
BIN := .venv/bin
# Holds Node only on a machine that has none new enough.
export PATH := $(CURDIR)/.venv-node/bin:$(PATH)
STREAM_TESTS := tests/streams/conformance
TYPESCRIPT := clients/typescript
STREAM_PEER := benchmarks/contenders/reference_streams

.PHONY: serve test test-js build-js generate-js soak bench sweep lint lint-js check-install node

serve: .venv/requirements.installed
	$(BIN)/vendostore serve $(ARGS)

test: .venv/requirements-dev.installed
	$(BIN)/pytest --numprocesses=3 --dist=loadfile $(ARGS)

# What needs Node, against a real server. The suite waits out several long polls, and sends a preflight.
# The package's tests wait out the leases of workers that they kill.
test-js: $(STREAM_TESTS)/node_modules/.installed build-js
	$(BIN)/python -m tests.support.with_server --in $(STREAM_TESTS) \
		--set VENDOSTORE_MAX_WAIT_SECONDS=2 --set VENDOSTORE_CORS_ORIGINS=https://example.com npm test
	$(BIN)/python -m tests.support.with_server --in $(TYPESCRIPT) \
		--set VENDOSTORE_MAX_WAIT_SECONDS=10 --set VENDOSTORE_LEASE_SECONDS=5 npm test

build-js: $(TYPESCRIPT)/node_modules/.installed
	cd $(TYPESCRIPT) && npm run build

# After a route changes: the TypeScript client's types and methods, from the OpenAPI schema.
generate-js: $(TYPESCRIPT)/node_modules/.installed
	$(BIN)/python -m tests.support.with_server --in $(TYPESCRIPT) npm run generate

soak: .venv/requirements-dev.installed
	$(BIN)/python -m tests.faults.soak $(ARGS)

# Side by side with the peers. ARGS names some of the comparisons.
bench: .venv/requirements-dev.installed .venv-peers/installed $(STREAM_PEER)/node_modules/.installed
	$(BIN)/python -m benchmarks $(ARGS)

sweep: .venv/requirements-dev.installed
	$(BIN)/python -m benchmarks.sweep

# So that loading the settings never touches a real store.
lint: export VENDOSTORE_HOME = $(CURDIR)/.venv/lint-home
lint: .venv/requirements-dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run

lint-js: build-js
	cd $(TYPESCRIPT) && npm run lint

# Installs both packages from a wheel and from git, outside the checkout, with $(PYTHON), and runs the result.
check-install: .venv/requirements-dev.installed
	INSTALL_PYTHON="$(PYTHON)" $(BIN)/pytest tests/host/check_install.py $(ARGS)

.venv/%.installed: %.txt requirements.txt pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --requirement $< --editable .
	@touch $@

.venv-peers/installed: benchmarks/requirements-peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement $<
	@touch $@

%/node_modules/.installed: %/package.json | node
	cd $* && npm install --no-package-lock --no-audit --no-fund --loglevel=error
	@touch $@

# It must be 22.18 or later, which runs TypeScript.
node: .venv/requirements-dev.installed
	@node --eval 'process.exit(+!process.features.typescript)' 2>/dev/null \
		|| $(BIN)/python .ci/get_node.py .venv-node

$(BIN)/pip:
	$(PYTHON) -m venv .venv
