PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: setup demo quick test lint benchmark twin wheel

setup: $(INSTALLED)

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

demo: setup
	$(BIN)/hybridwing demo

quick: setup
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile -m "not slow"

test: setup
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	npx --yes @biomejs/biome@2.6.12 ci .

benchmark: setup
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.screening_speed
	$(BIN)/python -m benchmarks.large_collection
	$(BIN)/python -m benchmarks.app_speed --out runs/app-speed

twin: setup
	$(BIN)/python .ci/twin.py

wheel: setup
	$(BIN)/python .ci/installed.py
