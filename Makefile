PYTHON ?= python3
BIN := .venv/bin

.PHONY: serve test soak lint check-install

serve: .venv/requirements.installed
	$(BIN)/vendostore serve $(ARGS)

test: .venv/requirements-dev.installed
	$(BIN)/pytest $(ARGS)

soak: .venv/requirements-dev.installed
	$(BIN)/python -m tests.faults.soak $(ARGS)

lint: .venv/requirements-dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run

# Installs from a wheel and from git, outside the checkout, with $(PYTHON), and runs the result.
check-install: .venv/requirements-dev.installed
	INSTALL_PYTHON="$(PYTHON)" $(BIN)/pytest tests/host/check_install.py $(ARGS)

.venv/%.installed: %.txt requirements.txt pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --requirement $< --editable .
	@touch $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv
