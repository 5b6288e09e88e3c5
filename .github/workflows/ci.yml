name: CI

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - name: Lint and test
        if: runner.os == 'Linux'
        # The scripts install system packages, and the sandbox needs user namespaces.
        run: |
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          sudo --preserve-env env "PATH=$PATH" "HOME=$HOME" .ci/run
      - name: Test
        if: runner.os == 'macOS'
        # Without CI set, a test that lacks a tool such as Gitea is skipped.
        run: env -u CI tests/run --no-fail-fast

  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-15, target: aarch64-apple-darwin }
          - { os: macos-15, target: x86_64-apple-darwin }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - run: cargo build --release --locked --package shipwheel --target "$TARGET"
      - run: tar -czf "shipwheel-$TARGET.tar.gz" LICENSE README.md -C "target/$TARGET/release" shipwheel
      - uses: actions/upload-artifact@v4
        with:
          name: shipwheel-${{ matrix.target }}
          path: shipwheel-${{ matrix.target }}.tar.gz
