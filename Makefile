PYTHON ?= python3
SEED ?= 1
BIN := .venv/bin
PYTEST := $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: demo quick schema test

# Evolve the example skill in a scratch repository.
demo: .venv/has-local
	@$(BIN)/python examples/demo.py $(SEED)

# Publish the JSON Schema of the settings, after a change to them or to their table in the manual.
schema: .venv/has-dev
	$(BIN)/python -m budwood.config.schema docs/reference/settings.md docs/budwood.schema.json

# The library's lower layers, one whole search, and the handlers' client and tables.
QUICK := $(addprefix tests/library/,analysis base casegen cases catalog config gates ledger models repository \
	search traces harnesses/test_harnesses.py harnesses/test_judge.py pipeline/test_evolve.py) \
	tests/handlers/github tests/handlers/store tests/project/test_docs.py

quick: .venv/has-dev
	$(PYTEST) $(QUICK) --ignore tests/library/models/test_local_model.py \
		--ignore tests/library/gates/test_target_statistics.py

# Without npm or a network GitHub's API description is not fetched, and the test that needs it is skipped.
test: .venv/has-local .venv/has-dev
	-$(BIN)/python tests/fake_github/contract.py
	$(PYTEST)

.venv/has-%: pyproject.toml | $(BIN)/pip
	@echo "Installing budwood[$*] in .venv"
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "budwood needs Python 3.11 or later. Name one with: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
