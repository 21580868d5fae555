name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    name: ${{ matrix.task }}, Python ${{ matrix.python }}, ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { task: test, python: "3.11", os: ubuntu-24.04 }
          - { task: test, python: "3.11", os: ubuntu-24.04-arm }
          - { task: oldest, python: "3.10", os: ubuntu-24.04 }
          - { task: lint, python: "3.11", os: ubuntu-24.04 }
          - { task: docs, python: "3.11", os: ubuntu-24.04 }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - if: matrix.task == 'test'
        uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: "17"
      - if: matrix.task == 'test'
        name: Install the databases
        run: |
          sudo apt-get update -q
          sudo apt-get install -qy --no-install-recommends postgresql mariadb-server maven sqlite3
      - run: python3 dev.py ${{ matrix.task }}
