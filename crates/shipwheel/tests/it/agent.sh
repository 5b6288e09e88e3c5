# The start of every scripted agent. A test redefines the functions of the roles that it cares about.
# shellcheck disable=SC2120 # The tests pass the arguments.
INPUT=$(cat)
ITEM=$SHIPWHEEL_ITEM ROUND=$SHIPWHEEL_ROUND
# Which call this is to this role for this item, from 1.
CALL=$(($(grep -c "^$SHIPWHEEL_ROLE $ITEM " "$LOG/calls") + 1))
printf '%s' "$INPUT" >"$LOG/$SHIPWHEEL_ROLE-$ITEM-$CALL.json"
echo "$SHIPWHEEL_ROLE $ITEM $ROUND" >>"$LOG/calls"

verdict() { printf '{"verdict": %s, "cost_usd": %s}\n' "$1" "${COST:-0.01}"; }
failure() { printf '{"error": {"kind": "%s"%s}}\n' "$1" "${2:+, \"retry_after\": $2}"; }
joined() { (IFS=,; printf '%s' "$*"); }
# finished [DISPOSITION...]
finished() { verdict "{\"status\": \"done\", \"summary\": \"Did item $ITEM.\", \"dispositions\": [$(joined "$@")]}"; }
# disposition FINDING ACTION [REASON]
disposition() { printf '{"finding": "%s", "action": "%s", "reason": "%s"}' "$1" "$2" "${3:-}"; }
# finding SEVERITY TITLE [FILE QUOTE [LOW_RISK]]; by default it quotes what the default dev writes.
finding() {
    printf '{"severity": "%s", "category": "logic", "title": "%s", "problem": "It is wrong.", "file": "%s", "quote": "%s", "low_risk": %s}' \
        "$1" "$2" "${3:-item-$ITEM.txt}" "${4:-work on item $ITEM}" "${5:-false}"
}
# ruling FINDING RULING
ruling() { printf '{"finding": "%s", "ruling": "%s", "why": "The code shows it."}' "$1" "$2"; }
# judged FINDINGS [RULINGS]; every criterion is met unless MET=false.
judged() {
    criteria=$(printf '%s' "$INPUT" | grep -o '"id":"C[0-9]*"' | sed "s/\"id\":\(.*\)/{\"criterion\": \1, \"met\": ${MET:-true}}/" | paste -sd, -)
    verdict "{\"findings\": [${1:-}], \"rulings\": [${2:-}], \"criteria\": [$criteria], \"summary\": \"pass\"}"
}
work() { echo "work on item $ITEM, turn $CALL" >>"item-$ITEM.txt"; }
# Blocks until the test calls `release NAME`.
await() { until [ -e "$LOG/$1" ]; do sleep 0.02; done; }

dev() { work; finished; }
predict() { verdict '{"predictions": [{"category": "logic", "text": "Empty input is mishandled."}]}'; }
review() { judged; }
qa() { judged; }
diagnose() { verdict '{"cause": "implementation", "explanation": "The same defect keeps coming back."}'; }
retro() { verdict '{"report": "Nothing to learn."}'; }
