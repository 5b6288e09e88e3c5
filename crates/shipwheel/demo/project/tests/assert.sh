# assert_prints EXPECTED COMMAND ARGUMENT...
assert_prints() {
    expected=$1
    shift
    actual=$(sh tab.sh "$@" 2>&1) || true
    [ "$actual" = "$expected" ] || { echo "$*: expected $expected, got $actual"; exit 1; }
}
