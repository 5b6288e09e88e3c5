#!/bin/sh
# Stands in for `go`. It runs `go test` with -json, keeps that, and prints what the user's own flags would have.
# shellcheck disable=SC2154
folder=${0%/shims/*}
. "$folder/shell/environment.sh"
hide_hooks

directory=.
if [ "${1-}" = -C ] && [ "${3-}" = test ]; then
    directory=$2
    shift 2
fi
[ "${1-}" = test ] || exec go "$@"
shift

format=brief
has_packages=
is_value=
for word in ${GOFLAGS-} "$@"; do
    case $is_value${word#-} in
    args | -args) break ;;
    esac
    case $is_value$word in
    -c | -n | -h | -help | --help | -list* | -bench | -bench=* | -fuzz | -fuzz=*) format=other ;;
    -json | --json | -json=true) [ "$format" = other ] || format=json ;;
    -v | --v | -v=true | -test.v) [ "$format" != brief ] || format=verbose ;;
    [!-\ ]*) has_packages=1 ;;
    esac
    case $is_value$word in
    -run | -skip | -count | -timeout | -tags | -p | -parallel | -cpu | -shuffle | -vet | -mod | -cover[mp]*[!=] | -*flags)
        is_value=" "
        case $word in *=*) is_value= ;; esac
        ;;
    *) is_value= ;;
    esac
done

if [ "$format" != other ] && [ -e "$folder/partial" ]; then
    for word; do
        shift
        case $word in -failfast | --failfast | -failfast=*) ;; *) set -- "$@" "$word" ;; esac
    done
    # A result from Go's cache would hide a flaky test.
    set -- -count=1 "$@"
    if [ -e "$folder/go-filter" ]; then
        [ -s "$folder/go-filter" ] || exit 0
        # A `-run` of the user's comes later, and wins.
        set -- -run "$(cat "$folder/go-filter")" "$@"
    fi
fi

case $format in brief | verbose) set -- -json "$@" ;; esac
set -- test "$@"
[ "$directory" = . ] || set -- -C "$directory" "$@"
[ "$format" != other ] || exec go "$@"

log=$(mktemp "$folder/records/go.XXXXXX")
{
    go "$@"
    echo $? >"$folder/status.$$"
} | tee "$log" | LC_ALL=C awk -v format="$format" -v has_packages="$has_packages" -f "$folder/shell/go.awk"
exit "$(cat "$folder/status.$$")"
