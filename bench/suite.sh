#!/bin/sh
# A test suite that fills the machine for $1 seconds: it sleeps under a lock, so running two at once gains nothing.
set -eu
echo run >>"$BENCH/suite-runs"
flock "$BENCH/${MACHINE:-only}.lock" sleep "$1"
for test in tests/*_test.sh; do
    sh -e "$test"
done
