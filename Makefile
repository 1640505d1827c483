PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo serve test lint format docs gallery wheel bench accuracy reproduce

demo: .venv/.base
	$(BIN)/occamkit demo

serve: .venv/.serve
	$(BIN)/occamkit serve $(MODEL)

# One thread for each test process: more would only fight over the cores.
# glibc keeps freed memory, so that each new array need not fault its pages in again.
# The tests start dozens of interpreters, which should not each compile the source.
test: .venv/.test
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 NUMBA_NUM_THREADS=1 POLARS_MAX_THREADS=1 \
		MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 \
		PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.lint
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

docs: .venv/.docs
	$(BIN)/zensical build --clean --strict
	$(BIN)/python -m scripts.check_site build/site

gallery: .venv/.test
	$(BIN)/python -m examples.gallery

wheel: | $(BIN)/python
	$(BIN)/python scripts/check_wheel.py

# ONLY="gp linear" picks suites. OpenBLAS chooses its own kernel, as it does for users.
bench: .venv/.peers
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks $(ONLY)

accuracy: .venv/.bench
	$(BIN)/python -m benchmarks.accuracy $(ONLY)

reproduce: .venv/.bench
	$(BIN)/python -m benchmarks.reproduce $(ONLY)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "occamkit needs Python 3.11 or newer: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

# MushroomRL pins old versions of numpy, scipy and torch, but runs with the present ones.
.venv/.peers: .venv/.bench
	$(BIN)/python -m pip install --quiet --no-deps mushroom-rl opencv-python-headless pygame tqdm
	@touch $@

.venv/.serve .venv/.test .venv/.lint .venv/.docs .venv/.bench: .venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[$*]'
	@touch $@
