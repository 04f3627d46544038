PYTHON ?= python3
BIN := .venv/bin
NATIVE := CMakeLists.txt $(shell find kernels -type f)
CXX_FILES := $(shell find examples kernels tests -name '*.h' -o -name '*.cpp')

.PHONY: reproduce test lint lab bench clean

reproduce: .venv/.built
	$(BIN)/mhclab reproduce $(ARGS)

# The tests start hundreds of processes. Where Python may not write bytecode, each would compile the package again.
test: .venv/.built .venv/.with-test
	$(BIN)/python -m compileall -q mhclab
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: .venv/.built .venv/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(CXX_FILES)

# On a copy, so that saving a notebook with its outputs leaves the checkout clean.
lab: .venv/.built
	test -d results/lab || $(BIN)/mhclab init results/lab
	PATH="$(CURDIR)/$(BIN):$$PATH" jupyter lab --ip=127.0.0.1 --allow-root --ServerApp.root_dir=results/lab results/lab/notebooks/01_tour.ipynb $(ARGS)

bench: .venv/.built .venv/.with-bench
	$(BIN)/python tests/benchmarks $(ARGS)

clean:
	rm -rf .venv build

# The build tools live in .venv, so that a rebuild compiles only what changed.
.venv/.tools: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "scikit-build-core>=0.10" "pybind11>=2.13" cmake ninja
	touch $@

INSTALL = PATH="$(CURDIR)/$(BIN):$$PATH" python -m pip install --quiet --no-build-isolation --editable

.venv/.built: .venv/.tools $(NATIVE)
	$(INSTALL) .
	touch $@

.venv/.with-%: .venv/.tools | .venv/.built
	$(INSTALL) ".[$*]"
	touch $@
