PYTHON ?= python3
EXTRAS ?= dev
BIN := .venv/bin

CORE := tests/api tests/cli tests/logs tests/media tests/shards/align tests/shards/build \
	tests/shards/test_verify.py tests/test_formats.py tests/test_main_job.py

.PHONY: demo test test-wheel lint bench

demo: .venv/installed
	$(BIN)/playshard demo

# The tests start hundreds of processes, and each would compile the package where Python keeps no bytecode.
test: .venv/installed-$(EXTRAS)
	$(BIN)/python -m compileall -q playshard
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# The demo and the core tests, on a wheel that is installed for $(PYTHON). A warning is a failure.
test-wheel:
	rm -rf build && $(PYTHON) -m venv build/venv
	build/venv/bin/pip wheel --quiet --no-deps --wheel-dir build .
	build/venv/bin/pip install --quiet "$$(echo build/*.whl)[dev]"
	mkdir build/work && cp -r tests benchmarks examples pyproject.toml build/work
	ln -s "$(CURDIR)/../shared" build/shared
	cd build/work && PYTHONWARNINGS=error ../venv/bin/playshard demo
	cd build/work && ../venv/bin/pytest -W error::DeprecationWarning:playshard -W error::FutureWarning \
		--numprocesses auto --maxprocesses 4 --dist loadfile $(CORE)

lint: .venv/installed-$(EXTRAS)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-all-tests
	$(BIN)/python -m benchmarks

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
