PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready

.PHONY: demo test lint format golden e2e corpus crosscheck interop bench context soak stress risks paging operations pairing

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@

demo: $(READY)
	$(BIN)/python -m samples.demo

# Many images turn bytecode off, and each process of the tests would then compile our source.
# There are more workers than a small machine has cores, since the tests often wait for servers.
test: $(READY)
	PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest --numprocesses 6 --dist worksteal

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

format: $(READY)
	$(BIN)/ruff check --fix --quiet .
	$(BIN)/ruff format .

golden: $(READY)
	$(BIN)/toolnexus-gen samples/depot.yaml -o samples/depot_tools

e2e: $(READY)
	$(BIN)/python -m pytest tests/e2e

corpus: $(READY)
	$(BIN)/python -m tests.benchmarks.corpus $(CORPUS)

crosscheck: $(READY)
	$(BIN)/python -m tests.benchmarks.crosscheck $(CORPUS)

interop: $(READY)
	$(BIN)/python -m tests.interop $(if $(CORPUS),--corpus $(CORPUS))

bench: $(READY)
	$(BIN)/python -m tests.benchmarks.speed $(CORPUS)

context: $(READY)
	$(BIN)/python -m tests.benchmarks.context $(CORPUS) $(RESTBENCH)

soak: $(READY)
	$(BIN)/python -m tests.benchmarks.soak

stress: $(READY)
	$(BIN)/python -m tests.benchmarks.stress $(ONLY)

risks: $(READY)
	$(BIN)/python -m tests.benchmarks.risks $(CORPUS)

operations: $(READY)
	$(BIN)/python -m tests.benchmarks.operations $(CORPUS)

pairing: $(READY)
	$(BIN)/python -m tests.benchmarks.pairing $(CORPUS)

paging: $(READY)
	$(BIN)/python -m tests.benchmarks.paging $(CORPUS) $(LABELS)
