#!/bin/sh
# Stands in for `cargo`. It keeps what `cargo test` prints, and has nextest write a report.
# shellcheck disable=SC2154
folder=${0%/shims/*}
. "$folder/shell/environment.sh"
hide_hooks

subcommand=
toolchain=
manifest=
is_quiet=
has_separator=
previous=
for word; do
    case $has_separator$previous in
    --manifest-path) manifest=$word ;;
    --color | --config | -Z | -C) ;;
    *)
        case $has_separator$word in
        --) has_separator=" " ;;
        --manifest-path=*) manifest=${word#*=} ;;
        -q | --quiet | " -q" | " --quiet" | " --format=terse") is_quiet=$is_quiet$word ;;
        --no-run | --help | -h | " --list" | " --help") subcommand=other ;;
        +*) toolchain=$word ;;
        run | r) [ "$subcommand" != nextest ] || subcommand=nextest-run ;;
        esac
        case $word in [!+-]*) subcommand=${subcommand:-$word} ;; esac
        ;;
    esac
    previous=$word
done

case $subcommand in test | t | nextest-run) ;; *) exec cargo "$@" ;; esac
[ ! -e "$folder/cargo-filter" ] || [ -s "$folder/cargo-filter" ] || exit 0

log=$(mktemp "$folder/records/cargo.XXXXXX")
cargo ${toolchain:+"$toolchain"} metadata --no-deps --offline --format-version 1 \
    ${manifest:+--manifest-path "$manifest"} >"$log.metadata" 2>/dev/null

is_partial=
[ ! -e "$folder/partial" ] || is_partial=1
is_after_subcommand=
is_after_separator=
for word; do
    shift
    case $is_after_separator$word in
    --) is_after_separator=" " ;;
    --fail-fast | --no-fail-fast | --max-fail=*) [ -z "$is_partial" ] || continue ;;
    esac
    # The quiet format does not name the tests that pass, so it is made below from the usual one.
    case $word in -q | --quiet | --format=terse) [ "$subcommand" = nextest-run ] || continue ;; esac
    set -- "$@" "$word"
    case $is_after_subcommand$subcommand:$word in
    test:test | t:t) ;;
    nextest-run:run | nextest-run:r) set -- "$@" --tool-config-file "shipwheel:$log.toml" ;;
    *) continue ;;
    esac
    is_after_subcommand=1
    [ -z "$is_partial" ] || set -- "$@" --no-fail-fast
done

if [ "$subcommand" = nextest-run ]; then
    printf '[profile.default.junit]\npath = "%s.xml"\n' "$log" >"$log.toml"
    exec cargo "$@"
fi

if [ -s "$folder/cargo-filter" ]; then
    [ -n "$has_separator" ] || set -- "$@" --
    while IFS= read -r name; do
        [ -z "$name" ] || set -- "$@" "$name"
    done <"$folder/cargo-filter"
fi

# One pipe keeps Cargo's lines and the tests' in order. Its last line ends the reading, even if a test has left a
# process that holds the pipe open.
end="end of $log:"
{
    CARGO_TERM_QUIET=false cargo "$@" 2>&1
    echo "$end$?"
} | {
    . "$folder/shell/cargo-output.sh"
}
