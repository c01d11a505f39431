name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install ".[dev,gym,http,multiverse]"
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y ffmpeg openbox umockdev xdotool xvfb
          ruff check
          ruff format --check
          lint-imports
      # These machines lack the test footage and some programs. With CI set, their tests would
      # fail where they should skip.
      - run: CI= python -m pytest --numprocesses 2 --dist loadfile
        shell: bash
