# Each target builds what it needs inside .venv, from Python 3.11 or newer alone.

PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs clean

demo: .venv/installed
	mkdir -p demo
	$(BIN)/minrisk example breast-cancer -o demo/tumours.csv
	$(BIN)/minrisk fit demo/tumours.csv --target diagnosis --cost malignant benign 20 -o demo/model.json
	$(BIN)/minrisk decide demo/model.json demo/tumours.csv --reasons 3 -o demo/decided.csv
	$(BIN)/minrisk evaluate demo/tumours.csv --target diagnosis --cost malignant benign 20 --report demo/report.html

test: .venv/installed-test
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

lint: .venv/installed-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed-docs
	$(BIN)/python -m mkdocs build

clean:
	rm -rf .venv demo site

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "minrisk needs Python 3.11 or newer. Name one: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/installed-test: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[test]'
	touch $@ .venv/installed

.venv/installed-docs: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[docs]'
	touch $@ .venv/installed
