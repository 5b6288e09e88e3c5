# Copies the output of `cargo test` to `log`, and prints it as the user's own flags would have. Sourced by cargo.sh.
# shellcheck disable=SC2154

# Which source a test program was built from. Cargo names the program alone, and packages may use the same names.
log_sources() {
    program=${1##*\(}
    [ -r "${program%\)}.d" ] && IFS= read -r rule <"${program%\)}.d" && printf 'built from %s\n' "${rule#*: }" >&3
}

print_dot() {
    printf %s "$1"
    finished=$((finished + 1))
    column=$((column + 1))
    [ "$column" -lt 87 ] || end_dots
}

end_dots() {
    [ "$column" = 0 ] || printf ' %s/%s\n' "$finished" "$total"
    column=0
}

print_quietly() {
    case $is_listing_failures$1 in
    failures:)
        is_listing_failures=" "
        printf '%s\n' "$1"
        ;;
    "test "*" ... ok") print_dot . ;;
    "test "*" ... ignored"*) print_dot i ;;
    "test "*" ... FAILED")
        end_dots
        name=${1#test }
        name=${name% ... FAILED}
        printf '%s --- FAILED\n' "${name% - should panic}"
        finished=$((finished + 1))
        ;;
    *) printf '%s\n' "$1" ;;
    esac
}

print_cargos() {
    case $is_quiet in
    -*)
        case $1 in
        *"   Compiling"* | *"    Finished"* | *"     Running"* | *"   Doc-tests"* | *"    Updating"* | *"     Locking"* | \
            *"      Adding"* | *" Downloading"* | *"  Downloaded"* | *"    Blocking"*) return ;;
        esac
        ;;
    esac
    case $1 in
    '{"reason":'*) printf '%s\n' "$1" ;;
    *) printf '%s\n' "$1" >&2 ;;
    esac
}

exec 3>>"$log"
finished=0
column=0
is_listing_failures=
in_tests=
while IFS= read -r line; do
    case $line in
    *"$end"*)
        printf %s "${line%"$end"*}"
        exit "${line##*:}"
        ;;
    esac
    printf '%s\n' "$line" >&3
    case $line in
    *"     Running"*\) | *"   Doc-tests"*)
        in_tests=1
        is_listing_failures=
        log_sources "$line"
        print_cargos "$line"
        continue
        ;;
    "running "[0-9]*" test" | "running "[0-9]*" tests")
        finished=0
        column=0
        total=${line#running }
        total=${total% *}
        ;;
    "error: test failed"* | "error: doctest failed"*) in_tests= ;;
    esac
    if [ -z "$in_tests" ]; then
        print_cargos "$line"
    elif [ -n "$is_quiet" ]; then
        print_quietly "$line"
    else
        printf '%s\n' "$line"
    fi
done
exit 1
