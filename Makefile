PYTHON ?= python3
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := .venv/$(SCRIPTS)
BUNDLER := build/venv/$(SCRIPTS)/python
READY := .venv/.ready
PINS := --constraint packaging/constraints.txt
TORCH = $(shell grep ^torch== packaging/constraints.txt)

.PHONY: run test lint benchmark accuracy reference installer clean

run: $(READY)
	$(BIN)/halocline $(ARGS)

test: $(READY)
	@QT_QPA_PLATFORM=offscreen $(BIN)/python -m halocline_app.cli.system_libraries
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses logical --maxprocesses 4 --dist loadfile $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(READY)
	$(BIN)/python tests/benchmarks $(ARGS)

accuracy: $(READY)
	$(BIN)/python tests/benchmarks/accuracy $(ARGS)

reference: $(READY)
	$(BIN)/python packaging/api_reference.py

installer: build/venv/.ready
	$(BUNDLER) packaging/build.py $(ARGS)

clean:
	rm -rf build dist

$(READY): pyproject.toml packaging/constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install $(PINS) --editable ".[dev,cluster,notebook]"
	touch $@

# The bundle has an environment of its own: the CPU build of torch, and no tools for development.
build/venv/.ready: pyproject.toml packaging/constraints.txt
	$(PYTHON) -m venv --clear build/venv
	$(BUNDLER) -m pip install --quiet --no-compile --no-deps $(TORCH)+cpu || \
	$(BUNDLER) -m pip install --quiet --no-compile --no-deps $(TORCH) --index-url https://download.pytorch.org/whl/cpu
	$(BUNDLER) -m pip install --quiet --no-compile $(PINS) --editable . pyinstaller
	touch $@
