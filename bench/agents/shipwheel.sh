# shellcheck shell=sh
# Every role, behind the command back end. An issue's script is one line: its seconds, those of each role's turn, how
# many of its reviews block, with what severity, its twist, and the files that it shares with other issues.
cat >/dev/null
script=$BENCH/script/$SHIPWHEEL_ITEM
[ -f "$script" ] || script=$BENCH/script/default
read -r _ dev predict review qa blocks severity twist shared <"$script"
file=work/$SHIPWHEEL_ITEM.txt

# A turn is logged whole when it starts, so one that is killed without warning still counts.
think() {
    planned=$1
    echo "$planned" >>"$BENCH/slept"
    [ "$planned" != 0 ] || return 0
    started=$(date +%s.%N)
    trap 'echo "$planned $started $(date +%s.%N)" >>"$BENCH/cancelled"; exit 130' INT TERM
    sleep "$planned"
}
print_test() { printf '\ntest_note_%s() {\n    grep -q round %s\n}\ntest_note_%s\n' "$SHIPWHEEL_ITEM" "$file" "$SHIPWHEEL_ITEM"; }
answer() { printf '{"verdict": {%s}}\n' "$1"; }

# Each review that blocks raises one finding, so the one to answer has the number of the round before.
dispositions='' rulings='' findings=''
if [ "$SHIPWHEEL_ROUND" -gt 1 ]; then
    dispositions="{\"finding\": \"F$((SHIPWHEEL_ROUND - 1))\", \"action\": \"fixed\"}"
    rulings="{\"finding\": \"F$((SHIPWHEEL_ROUND - 1))\", \"ruling\": \"fixed\"}"
fi
if [ "$SHIPWHEEL_ROUND" -le "$blocks" ]; then
    findings="{\"severity\": \"$severity\", \"category\": \"logic\", \"title\": \"Defect $SHIPWHEEL_ROUND\",
        \"problem\": \"It is wrong.\", \"file\": \"$file\", \"quote\": \"round $SHIPWHEEL_ROUND\"}"
    findings=$(echo "$findings" | tr -d '\n')
fi

case $SHIPWHEEL_ROLE in
dev)
    think "$dev"
    if [ -e "$file" ]; then turn=later; else turn=first; fi
    case $twist,$turn in
    Red,first) echo broken >"$file" ;;
    Red,later) sed -i /broken/d "$file" ;;
    Appends,first)
        print_test >>tests/notes_test.sh
        echo "- Add note $SHIPWHEEL_ITEM." >>CHANGELOG.md
        ;;
    # A conflict is resolved by keeping both sides.
    Appends,later) sed -i -E '/^[<|=>]{7}/d' tests/notes_test.sh CHANGELOG.md ;;
    esac
    echo "round $SHIPWHEEL_ROUND" >>"$file"
    for name in $shared; do echo "as $SHIPWHEEL_ITEM left it in turn $SHIPWHEEL_ROUND" >"work/$name"; done
    answer "\"status\": \"done\", \"summary\": \"Did it. ${PROSE:-}\", \"dispositions\": [$dispositions]"
    ;;
predict)
    think "$predict"
    answer '"predictions": [{"category": "logic", "text": "Empty input is mishandled."}]'
    ;;
review)
    think "$review"
    criteria="{\"criterion\": \"C1\", \"met\": true, \"why\": \"${PROSE:-}${PROSE:-}${PROSE:-}\"}"
    answer "\"findings\": [$findings], \"rulings\": [$rulings], \"criteria\": [$criteria], \"summary\": \"${PROSE:-}\""
    ;;
qa)
    think "$qa"
    [ "$twist" != QaAddsTest ] || print_test >"tests/${SHIPWHEEL_ITEM}_test.sh"
    answer '"findings": []'
    ;;
retro) answer '"report": "Nothing to learn."' ;;
note) answer '"summary": "Names the notes."' ;;
clarify | prd | spec) answer '"document": "# Notes\n\nAdd a note."' ;;
architect)
    options='## Viable Options Considered\n### A: one file\nIt is simple.\n### B: a folder\nIt can grow.\n'
    decisions='## Decision Log\n- D1: one file\n## Risk & Mitigation\n- R1: it grows\n'
    tests='## Test Strategy\n| Case | Owner |\n|---|---|\n| It is there | dev |\n'
    answer "\"document\": \"# Design\\n$options$decisions$tests## File & Responsibility Map\\n- $file: the note\""
    ;;
third_party) answer '"findings": []' ;;
issues) answer '"issues": [{"key": "a", "title": "Write a note", "description": "Add it.", "criteria": ["It is there"]}]' ;;
esac
