# The steps of .ci/run, side by side.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  step:
    name: ${{ matrix.command }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      # ci/deps installs Debian's packages. A default container forbids perf and io_uring.
      image: debian:12
      options: --privileged --init
    env:
      CLEARFIBER_NO_SKIPS: "1"
    strategy:
      fail-fast: false
      matrix:
        command:
          - ci/lint
          - ci/demo
          - ci/test toolchains gcc-lto clang-O0 clang-hardened
          - ci/test aarch64
          - ci/test browser
          - ci/test install
          - ci/test released
          - ci/test
    steps:
      # Without git, the checkout is an archive with no history.
      - name: Install git and certificates
        run: apt-get update && apt-get install --yes --no-install-recommends git ca-certificates
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # ci/test released builds each release from its commit
          persist-credentials: false
      - name: Trust the checkout, which belongs to the runner's user
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - name: Install micromamba, with which ci/lint gets actionlint
        if: matrix.command == 'ci/lint'
        uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: ${{ matrix.command }}
