name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          # The last is the default; 3.10 is for the twin of the platform.
          python-version: |
            3.10
            3.11
      - run: bash .ci/run

  other-systems:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python -m pip install --quiet --editable ".[dev]"
      # In the system's own text encoding, as a user has it.
      - run: hybridwing demo --out demo
      - run: hybridwing predict sample_data/hybridwing_samples/val --out demo/photos.xlsx --report demo/photos.html
      - run: python -m pytest --numprocesses 2 --dist loadfile
        env:
          PYTHONUTF8: "1" # The tests read our files without naming their encoding.
