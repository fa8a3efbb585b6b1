PYTHON ?= python3
BIN := .venv/bin

.PHONY: serve test soak bench sweep lint check-install

serve: .venv/requirements.installed
	$(BIN)/vendostore serve $(ARGS)

test: .venv/requirements-dev.installed
	$(BIN)/pytest --numprocesses=3 --dist=loadfile $(ARGS)

soak: .venv/requirements-dev.installed
	$(BIN)/python -m tests.faults.soak $(ARGS)

# Side by side with the peers. ARGS names some of the comparisons.
bench: .venv/requirements-dev.installed .venv-peers/installed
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

$(BIN)/pip:
	$(PYTHON) -m venv .venv
