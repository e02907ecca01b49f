PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.lock --editable

.PHONY: demo test lint lock

demo: $(VENV)/.base
	$(BIN)/python examples/demo.py

test: $(VENV)/.dev $(VENV)/tokenizers
	TWINSEEK_TEST_TOKENIZERS=$(abspath $(VENV)/tokenizers) \
	scripts/with-servers $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: $(VENV)/.dev
	$(BIN)/uv pip compile --quiet --universal --all-extras --no-header --no-annotate pyproject.toml -o requirements.lock

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) .
	touch $@

$(VENV)/.dev: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) '.[dev]'
	touch $@

# The base install gets tokenizers 1.x, while sentence-transformers holds the tests to 0.x. Some tests run on both.
$(VENV)/tokenizers: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps --target $@ 'tokenizers>=1'
