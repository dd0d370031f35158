PYTHON ?= python3
CUDA ?= cuda
BIN := .venv/bin
# The workers fill the cores already, so further threads would only wait for each other.
PYTEST := OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 8 --dist loadgroup
# Between them, these reach every dependency.
FLOOR_TESTS ?= tests/cli tests/corpus tests/exports tests/report tests/test_sklearn.py \
	tests/test_storage.py tests/contract/test_saved_runs.py
# Python compiles the modules that the tests import, which is far quicker than pip compiling all.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint test-quick test-all test-long test-cuda test-floors docs gpu

demo: .venv/installed
	$(BIN)/python -m experiments.demo

test: .venv/installed-dev
	$(MAKE) --no-print-directory --jobs 2 lint test-quick

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test-quick: .venv/installed-dev
	$(PYTEST) -m "not slow" --compile barely

test-all: test
	$(PYTEST) -m "slow and not many_draws and not long" --compile barely
	$(PYTEST) -m "slow and many_draws and not long" --compile lightly

test-long: .venv/installed-dev
	$(PYTEST) -m "long and not many_draws" --compile barely
	$(PYTEST) -m "long and many_draws" --compile lightly

docs: .venv/installed-docs
	$(BIN)/mkdocs build --strict

test-cuda: .venv-cuda/installed
	JAX_PLATFORMS=cpu JAX_ENABLE_COMPILATION_CACHE=false \
		.venv-cuda/bin/pytest -q -n auto --maxprocesses 8 tests/samplers/sweep/cuda/compiled.py

test-floors: .venv-floors/installed
	JAXTEXT_TEST_CACHE=.venv-floors/cache .venv-floors/bin/pytest -q -m "not slow" --compile barely \
		$(FLOOR_TESTS)

gpu: .venv/installed-gpu
	$(BIN)/python -m experiments.benchmarks.gpu

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[demo]"
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable ".[dev]"
	touch $@

.venv/installed-docs: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[docs]"
	touch $@

.venv/installed-gpu: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$(CUDA)]"
	touch $@

# Apart from .venv, where JAX would look for a GPU in every process.
.venv-cuda/installed: pyproject.toml
	$(PYTHON) -m venv .venv-cuda
	.venv-cuda/bin/python -m pip install --quiet --editable ".[test-cuda]"
	touch $@

# The oldest release that pyproject.toml allows of each direct dependency, and the newest of theirs.
.venv-floors/installed: pyproject.toml
	$(PYTHON) -m venv --clear .venv-floors
	.venv-floors/bin/python -m pip install --quiet uv
	.venv-floors/bin/uv pip install --quiet --python .venv-floors --resolution lowest-direct \
		--only-binary :all: --editable ".[test-floors]"
	touch $@
