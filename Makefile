PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench accuracy test-model

demo: $(VENV)/.base
	$(BIN)/python example_project/demo.py

test: $(VENV)/.dev
	$(BIN)/python -m pytest -n auto $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.dev
	$(BIN)/python -m benchmarks.speed $(if $(CORPUS),--corpus $(CORPUS)) $(ARGS)

accuracy: $(VENV)/.dev
	$(if $(CORPUS),,$(error Name a corpus folder: make accuracy CORPUS=path/to/corpus))
	$(BIN)/python -m benchmarks.accuracy $(CORPUS) $(ARGS)

test-model: $(VENV)/.dev
	$(if $(EXTRACT_LLM_MODEL),,$(error Set EXTRACT_LLM_MODEL, and EXTRACT_LLM_BASE_URL or EXTRACT_LLM_API_KEY))
	$(BIN)/python -m pytest -m real_model -s $(ARGS)

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.base
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
