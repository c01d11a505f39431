PYTHON ?= python3
EXTRAS ?= dev
BIN := .venv/bin

CORE := tests/api tests/cli tests/logs tests/media tests/shards/align \
	tests/shards/builder/test_build.py tests/shards/test_verify.py tests/test_formats.py

SIDE_BY_SIDE := --numprocesses auto --maxprocesses 4 --dist loadfile
# Beside busy processes, a pool of BLAS threads only spins.
test test-long test-wheel: export OPENBLAS_NUM_THREADS = 1

.PHONY: demo test test-long compiled test-wheel lint bench docs

demo: .venv/installed
	$(BIN)/playshard demo

test: compiled
	$(BIN)/pytest $(SIDE_BY_SIDE) -m "not long"

test-long: compiled
	$(BIN)/pytest $(SIDE_BY_SIDE) -m long

# The tests start hundreds of processes. Where Python keeps no bytecode, each would compile again.
compiled: .venv/installed-$(EXTRAS)
	$(BIN)/python -m compileall -q playshard

# The demo and the core tests, on a wheel that is installed for $(PYTHON). A warning is a failure.
test-wheel:
	rm -rf build && $(PYTHON) -m venv build/venv
	build/venv/bin/pip wheel --quiet --no-deps --wheel-dir build .
	build/venv/bin/pip install --quiet "$$(echo build/*.whl)[dev]"
	mkdir build/work && cp -r tests benchmarks docs examples pyproject.toml build/work
	ln -s "$(CURDIR)/../shared" build/shared
	cd build/work && PYTHONWARNINGS=error ../venv/bin/playshard demo
	cd build/work && ../venv/bin/pytest -W error::DeprecationWarning:playshard -W error::FutureWarning \
		$(SIDE_BY_SIDE) -m "not long" $(CORE)

lint: .venv/installed-$(EXTRAS)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-all-tests
	$(BIN)/python -m benchmarks

docs: .venv/installed
	$(BIN)/python docs/make_commands.py

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
