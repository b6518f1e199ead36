# Each target sets up what it needs in a virtual environment of its own, inside this folder.
PYTHON ?= python3
TORCH ?= torch==2.13.0
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test lint docs bench test-oldest test-recipes test-install clean
.DELETE_ON_ERROR:

demo: $(VENV)/.core
	$(BIN)/python examples/demo.py build/demo

test: $(VENV)/.test
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.docs
	$(BIN)/sphinx-build -q -W --keep-going docs build/docs
	$(BIN)/python .ci/check_notebook.py examples/pdp_versus_ale.ipynb
	@echo "The manual is at $(CURDIR)/build/docs/index.html"

bench: $(BIN)/uv
	$(BIN)/uv venv -q --allow-existing -p $(BIN)/python .venv-bench
	$(BIN)/uv pip install -q -p .venv-bench --compile-bytecode -e '.[dask]' --group bench
	.venv-bench/bin/python benchmarks/run.py $(ARGS)

test-oldest: $(BIN)/uv
	$(BIN)/uv venv -q --allow-existing -p $(BIN)/python .venv-oldest
	$(BIN)/uv pip install -q -p .venv-oldest --resolution lowest-direct -c .ci/oldest.txt \
		-e '.[dask]' --group core-test --group survival
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 .venv-oldest/bin/pytest -q -n auto --maxprocesses 4 \
		-m 'not simulation' --hypothesis-profile brief tests

# The recipes of docs/other_models.md, with the libraries that are too large for CI.
test-recipes: $(BIN)/uv
	$(PYTHON) -m venv .venv-recipes
	.venv-recipes/bin/python -m pip install -q --no-compile '$(TORCH)'
	$(BIN)/uv pip install -q -p .venv-recipes -e . --group recipes
	KERAS_BACKEND=torch .venv-recipes/bin/pytest -q -rs tests/models/test_recipes.py

test-install: $(BIN)/uv
	bash .ci/check_install.sh $(CURDIR)/$(BIN)

clean:
	rm -rf .venv .venv-* build dist docs/gallery

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q uv

$(VENV)/.core: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install -q -p $(VENV) -e .
	touch $@

$(VENV)/.%: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install -q -p $(VENV) -e '.[dask]' --group $*
	touch $@
