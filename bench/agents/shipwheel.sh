# Every role, behind the command back end. An issue's script is one line: its seconds, half of them, an eighth of them,
# how many of its reviews block, with what severity, and the files that it shares with other issues.
cat >/dev/null
read -r _ half eighth blocks severity shared <"$BENCH/script/$SHIPWHEEL_ITEM"
file=work/$SHIPWHEEL_ITEM.txt

think() {
    echo "$1" >>"$BENCH/slept"
    [ "$1" = 0 ] || sleep "$1"
}
answer() { echo "{\"verdict\": {$1}}"; }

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
    think "$half"
    echo "round $SHIPWHEEL_ROUND" >>"$file"
    for name in $shared; do echo "as $SHIPWHEEL_ITEM left it in turn $SHIPWHEEL_ROUND" >"work/$name"; done
    answer "\"status\": \"done\", \"summary\": \"Did it. ${PROSE:-}\", \"dispositions\": [$dispositions]"
    ;;
predict)
    think "$eighth"
    answer '"predictions": [{"category": "logic", "text": "Empty input is mishandled."}]'
    ;;
review)
    think "$half"
    criteria="{\"criterion\": \"C1\", \"met\": true, \"why\": \"${PROSE:-}${PROSE:-}${PROSE:-}\"}"
    answer "\"findings\": [$findings], \"rulings\": [$rulings], \"criteria\": [$criteria], \"summary\": \"${PROSE:-}\""
    ;;
qa)
    think "$half"
    answer '"findings": []'
    ;;
retro) answer '"report": "Nothing to learn."' ;;
esac
