PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmarks gpu

demo: .venv/installed
	rm -rf demo-results
	$(BIN)/harness run --demo --quick --out demo-results

test: .venv/installed
	$(BIN)/pytest -q -n 2 --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/installed
	$(BIN)/python -m benchmarks

gpu: .venv/installed
	$(BIN)/pytest -q tests/classifiers/test_gpu.py
	$(BIN)/python -m benchmarks gpu

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
