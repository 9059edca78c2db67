PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint site

demo: .venv/has-package
	$(BIN)/latentia demo --out demo

test: .venv/has-tools
	$(BIN)/pytest -n auto

lint: .venv/has-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

site: .venv/has-tools
	rm -rf site
	$(BIN)/sphinx-build -q --fail-on-warning -c docs -d .site_cache -E . site

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-package: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q $(PIP_OPTIONS) -e .
	touch $@

.venv/has-tools: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q $(PIP_OPTIONS) -e ".[dev]"
	touch $@ .venv/has-package
