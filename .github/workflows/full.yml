name: Full tests

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    strategy:
      fail-fast: false
      matrix:
        options: ["--full", "--matrix --only matrix:"]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          # The upgrade tests build the previous release.
          fetch-depth: 0
      - uses: ./.github/actions/tools
      - run: cargo xtask test ${{ matrix.options }}
