PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP_INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
LIST_TOOL_EXTRAS := import tomllib; \
	print(*sorted(tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"].keys() - {"all", "dev"}))
# With another version of Python, an environment that this file created is replaced.
STAMP := $(VENV)/python-$(shell $(PYTHON) -c 'import sys; print(*sys.version_info[:2], sep=".")')

.PHONY: run test lint install environment

run: $(STAMP)-tools
	$(BIN)/benchkit run --plugins all --trials 3

test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(STAMP)-dev

environment: $(STAMP)

$(STAMP):
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 14) or sys.exit("benchkit needs Python 3.14 or later: make PYTHON=python3.14")'
	$(PYTHON) -m venv $(if $(wildcard $(VENV)/python-3.* $(VENV)/installed-*),--clear) $(VENV)
	@touch $@

# A tool that cannot be installed, such as one that needs a compiler, is left out. Only the base package is required.
$(STAMP)-tools: pyproject.toml constraints.txt | $(STAMP)
	@echo "Installing benchkit and its optional tools into $(VENV)."
	@$(PIP_INSTALL) '.[all]' >$(VENV)/install.log 2>&1 || { \
		$(PIP_INSTALL) . || exit; \
		for extra in $$($(BIN)/python -c '$(LIST_TOOL_EXTRAS)'); do \
			$(PIP_INSTALL) ".[$$extra]" >>$(VENV)/install.log 2>&1 \
				|| echo "The optional tool $$extra could not be installed and is left out. See $(VENV)/install.log."; \
		done; \
	}
	@touch $@

$(STAMP)-dev: $(STAMP)-tools
	$(PIP_INSTALL) '.[dev]'
	@touch $@
