# Turns the events of `go test -json` back into the text that `go test` prints. `format` is brief, verbose or json.

function field(name) {
    if (!match($0, "\"" name "\":\"([^\"\\\\]|\\\\.)*\"")) return ""
    return substr($0, RSTART + length(name) + 4, RLENGTH - length(name) - 5)
}

function unescaped(rest,    text, at, letter) {
    while ((at = index(rest, "\\")) > 0) {
        letter = substr(rest, at + 1, 1)
        text = text substr(rest, 1, at - 1)
        if (letter == "u") text = text character(substr(rest, at + 2, 4))
        else text = text (letter in ESCAPES ? ESCAPES[letter] : letter)
        rest = substr(rest, at + (letter == "u" ? 6 : 2))
    }
    return text rest
}

function character(hex,    code, at) {
    for (at = 1; at <= 4; at++) code = code * 16 + index("0123456789abcdef", substr(hex, at, 1)) - 1
    if (code < 128) return sprintf("%c", code)
    return sprintf("%c%c%c", 224 + int(code / 4096), 128 + int(code / 64) % 64, 128 + code % 64)
}

function indented(text) {
    gsub(/\n/, "\n    ", text)
    return "    " substr(text, 1, length(text) - 4)
}

function add(package, text) {
    if (text != "") pieces[package, ++piece_count[package]] = text
}

# Without -v, a test's log is held back, and printed under its name only if it fails.
function add_brief(package, test, text) {
    if (text ~ /^=== (RUN|PAUSE|CONT|NAME|ATTR)/ || text ~ /^ *--- (PASS|SKIP): /) return
    if (test != "" && text ~ /^ *--- FAIL: /) {
        sub(/^ +/, "", text)
        report_failure(package, test, text logs[package, test])
    } else if (test != "" && (is_unfinished[package, test] || text ~ /^    +[^ ]+\.go:[0-9]+: / || (text ~ /^        / && logs[package, test] != ""))) {
        logs[package, test] = logs[package, test] text
        is_unfinished[package, test] = text !~ /\n$/
    } else {
        add(package, text)
    }
}

function report_failure(package, test, text) {
    delete logs[package, test]
    delete is_running[package, test]
    while (sub(/\/[^\/]*$/, "", test)) {
        if ((package, test) in is_running) {
            logs[package, test] = logs[package, test] indented(text)
            return
        }
    }
    add(package, text)
}

function print_package(package,    at) {
    # Of a listed package that passes, only the last line is printed.
    at = format == "brief" && has_packages && outcome[package] != "fail" ? piece_count[package] : 1
    for (; at <= piece_count[package]; at++) {
        printf "%s", pieces[package, at]
        delete pieces[package, at]
    }
    fflush()
}

BEGIN {
    ESCAPES["n"] = "\n"
    ESCAPES["t"] = "\t"
    ESCAPES["r"] = "\r"
    ESCAPES["b"] = "\b"
    ESCAPES["f"] = "\f"
}

format == "json" || !/^\{"(Time|Action|ImportPath)"/ {
    print
    next
}

{
    action = field("Action")
    package = field("Package")
    test = field("Test")
    if (package != "" && !(package in outcome)) {
        packages[++package_count] = package
        outcome[package] = ""
    }
}

action == "build-output" { printf "%s", unescaped(field("Output")) | "cat >&2" }
action == "build-fail" { close("cat >&2") }
action == "run" { is_running[package, test] = 1 }
action == "output" && format == "brief" { add_brief(package, test, unescaped(field("Output"))) }
action == "output" && format == "verbose" { add(package, unescaped(field("Output"))) }

action ~ /^(pass|fail|skip)$/ && test != "" {
    delete logs[package, test]
    delete is_running[package, test]
}

action ~ /^(pass|fail|skip)$/ && test == "" {
    outcome[package] = action
    has_failure = has_failure || action == "fail"
    while (printed < package_count && outcome[packages[printed + 1]] != "") print_package(packages[++printed])
}

END {
    while (printed < package_count) print_package(packages[++printed])
    if (has_failure && has_packages) print "FAIL"
}
