PYTHON ?= python3
BIN := $(if $(filter Windows_NT,$(OS)),.venv/Scripts,.venv/bin)
READY := .venv/.ready
PINS := --constraint packaging/constraints.txt

.PHONY: run test lint benchmark installer clean

run: $(READY)
	$(BIN)/halocline $(ARGS)

test: $(READY)
	@QT_QPA_PLATFORM=offscreen $(BIN)/python -m halocline_app.cli.system_libraries
	$(BIN)/python -m pytest $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(READY)
	$(BIN)/python tests/benchmarks $(ARGS)

installer: $(READY)
	$(BIN)/python -m pip install --quiet $(PINS) pyinstaller
	$(BIN)/python packaging/build.py $(ARGS)

clean:
	rm -rf build dist

$(READY): pyproject.toml packaging/constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install $(PINS) --editable ".[dev,cluster]"
	touch $@
