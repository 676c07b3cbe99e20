# SPDX-License-Identifier: MIT
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        debian: [12, 13]
    container: debian:${{ matrix.debian }}
    steps:
      # Without git, the checkout would be an archive, and lint lists the files with git.
      - run: apt-get -qq update && apt-get -qq install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run

  action:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: ./
        with:
          packages: g++ pkgconf
          set-up: c++ -std=c++20 examples/command_stream.cpp $(pkg-config --cflags --libs npu-umd) -o program
          run: |
            npu doctor
            ./program | grep "12 MACs on /dev/accel/accel0"
      # A second use has the first one's packages and the job's files.
      - uses: ./
        with:
          run: ./program | grep "12 MACs on /dev/accel/accel0"
