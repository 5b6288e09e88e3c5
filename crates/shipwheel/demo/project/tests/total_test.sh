. tests/assert.sh
assert_prints 20.59 total 12.50 8.09
assert_prints 20.00 total 12 8
