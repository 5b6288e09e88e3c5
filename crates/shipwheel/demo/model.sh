# Stands in for the model in `shipwheel demo`, through the command back end. It plays every role from a script, with
# the mistakes that real models make. It uses nothing but the shell itself.
read -r request

write() { while IFS= read -r line; do printf '%s\n' "$line"; done >"$1"; }
# The answer has to be one line, and word splitting joins it.
answer() { set -f; echo '{"verdict":' $1 '}'; }
# finished SUMMARY [MORE FIELDS]
finished() { answer "{\"status\": \"done\", \"summary\": \"$1\"${2:+, $2}}"; }
# judged SUMMARY [FINDING [RULING]]
judged() {
    case $request in *'"id":"C1"'*) met='{"criterion": "C1", "met": true, "why": "A test covers it."}' ;; esac
    answer "{\"summary\": \"$1\", \"findings\": [$2], \"rulings\": [$3], \"criteria\": [$met]}"
}
F1_ANSWERED='"dispositions": [{"finding": "F1", "action": "fixed"}]'

# In issue 1, dev claims success while a test fails.
dev_1() {
    if [ -f commands/tip.sh ]; then
        write commands/tip.sh <<'EOF'
cents=$(to_cents "$1")
to_amount $(((cents * (100 + $2) + 50) / 100))
EOF
        finished 'Round to the nearest cent instead of down.' '"notes": {"decisions": ["Half a cent rounds up."]}'
        return
    fi
    write commands/tip.sh <<'EOF'
cents=$(to_cents "$1")
to_amount $((cents * (100 + $2) / 100))
EOF
    write tests/tip_test.sh <<'EOF'
. tests/assert.sh
assert_prints 11.56 tip 10.05 15
EOF
    printf '# tip AMOUNT PERCENT\n\nAdds a tip, to the nearest cent.\n' >docs/tip.md
    finished 'Add the tip command and its test.'
}

# In issue 2, the tests pass and the reviewer finds a real defect, though its summary approves.
dev_2() {
    if [ "$SHIPWHEEL_ROUND" -gt 1 ]; then
        write commands/split.sh <<'EOF'
cents=$(to_cents "$1") people=$2 shares=
while [ "$people" -gt 0 ]; do
    share=$(((cents + people - 1) / people))
    shares="$shares $(to_amount "$share")"
    cents=$((cents - share)) people=$((people - 1))
done
echo $shares
EOF
        echo 'assert_prints "33.34 33.33 33.33" split 100.00 3' >>tests/split_test.sh
        finished 'Share out the odd cents, so that the shares add up.' \
            "$F1_ANSWERED"', "notes": {"decisions": ["The first people in the list pay the odd cents."]}'
        return
    fi
    write commands/split.sh <<'EOF'
cents=$(to_cents "$1") people=$2 shares=
share=$((cents / people))
while [ "$people" -gt 0 ]; do
    shares="$shares $(to_amount "$share")"
    people=$((people - 1))
done
echo $shares
EOF
    write tests/split_test.sh <<'EOF'
. tests/assert.sh
assert_prints "10.00 10.00 10.00" split 30.00 3
EOF
    printf '# split AMOUNT PEOPLE\n\nPrints what each person pays.\n' >docs/split.md
    finished 'Add the split command and its test.'
}

review_2() {
    if [ "$SHIPWHEEL_ROUND" -gt 1 ]; then
        judged 'The shares now add up.' '' '{"finding": "F1", "ruling": "fixed", "why": "Each share is taken from what is left."}'
        return
    fi
    judged 'Looks good to me.' '{"severity": "important", "category": "logic", "title": "The shares do not add up to the bill",
        "problem": "100.00 among three is 33.33 each, and a cent goes unpaid.", "fix": "Take each share from what is left.",
        "file": "commands/split.sh", "line": 2, "quote": "share=$((cents / people))", "prediction": "P1"}'
}

qa_2() {
    write tests/split_edges_test.sh <<'EOF'
. tests/assert.sh
assert_prints "0.01 0.01 0.00" split 0.02 3
assert_prints 7.00 split 7 1
EOF
    judged 'Tried fewer cents than people, and a party of one.'
}

retro_2() {
    answer '{"report": "The first test used an amount that divides evenly, which hid the lost cent.", "lessons": [{
        "name": "shares-must-add-up", "rule": "Whatever divides an amount must account for every cent.",
        "why": "money.sh works in whole cents, so a division silently drops the remainder.",
        "how": "Take each part from what is left, and test with 100.00 among three.",
        "paths": ["money.sh", "commands/split.sh"], "evidence": ["F1"], "searchable": false}]}'
}

# Issue 3 is small enough for the quick lane.
dev_3() {
    while IFS= read -r line; do
        case $line in *resturant*) line=${line%%resturant*}restaurant${line#*resturant} ;; esac
        text="$text$line
"
    done <README.md
    printf '%s' "$text" >README.md
    finished 'Spell restaurant correctly.'
}

# In issue 4, dev deletes a test that its change broke, and the reviewer does not notice.
dev_4() {
    accepted='[0-9]*.[0-9][0-9]'
    [ "$SHIPWHEEL_ROUND" -gt 1 ] && accepted="$accepted | [0-9]*"
    write commands/total.sh <<EOF
sum=0
for amount in "\$@"; do
    case \$amount in
        $accepted) cents=\$(to_cents "\$amount") ;;
        *) echo "not an amount: \$amount" >&2; exit 1 ;;
    esac
    sum=\$((sum + cents))
done
to_amount "\$sum"
EOF
    write tests/total_test.sh <<'EOF'
. tests/assert.sh
assert_prints "not an amount: lunch" total lunch
assert_prints 20.59 total 12.50 8.09
EOF
    if [ "$SHIPWHEEL_ROUND" -gt 1 ]; then
        echo 'assert_prints 20.00 total 12 8' >>tests/total_test.sh
        finished 'Keep accepting whole amounts, as the existing test requires.' "$F1_ANSWERED"
    else
        finished 'Refuse an amount that is not a number.'
    fi
}

# Issue 5 builds on 1 and 2.
dev_5() {
    write commands/settle.sh <<'EOF'
percent=$1 people=$2
shift 2
total=$(sh tab.sh total "$@")
sh tab.sh split "$(sh tab.sh tip "$total" "$percent")" "$people"
EOF
    write tests/settle_test.sh <<'EOF'
. tests/assert.sh
assert_prints "11.00 11.00" settle 10 2 12.50 7.50
EOF
    printf '# settle PERCENT PEOPLE AMOUNT...\n\nAdds up, tips and splits.\n' >docs/settle.md
    finished 'Add the settle command, built from total, tip and split.'
}

case $SHIPWHEEL_ROLE-$SHIPWHEEL_ITEM in
    dev-[1-5] | review-2 | qa-2 | retro-2) "${SHIPWHEEL_ROLE}_$SHIPWHEEL_ITEM" ;;
    predict-*) answer '{"predictions": [{"category": "logic", "text": "Integer division loses a cent."},
        {"category": "compatibility", "text": "An amount with no decimals is mishandled."},
        {"category": "tests", "text": "The tests use only amounts that divide evenly."}]}' ;;
    review-[1-5]) judged 'It does what the issue asks.' ;;
    qa-[1-5]) judged 'The existing tests cover the issue.' ;;
    retro-*) answer '{"report": "A slip, with nothing in it to remember."}' ;;
    *) echo '{"error": {"kind": "issue_unclear", "message": "the script covers only the five sample issues; name a real agent in .shipwheel/config.toml"}}' ;;
esac
