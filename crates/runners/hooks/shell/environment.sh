# Sourced by each shim, which has set `folder`.
# shellcheck disable=SC2154

node_option="--require \"$folder/node/preload.cjs\""

# Sets `replaced` to $1 with each $2 replaced by $3.
replace() {
    replaced=
    rest=$1
    while case $rest in *"$2"*) true ;; *) false ;; esac do
        replaced=$replaced${rest%%"$2"*}$3
        rest=${rest#*"$2"}
    done
    replaced=$replaced$rest
}

# Takes the item $3 out of the variable $1, whose value is $2 and whose separator is $4.
remove() {
    if [ "$2" = "$3" ]; then
        unset "$1"
    elif [ -n "$2" ]; then
        replace "$2" "$3$4" ""
        replace "$replaced" "$4$3" ""
        export "$1=$replaced"
    fi
}

# Gives tests the user's own environment, so that a runner which they start is left alone.
hide_hooks() {
    remove PATH "$PATH" "$folder/shims" :
    remove PYTHONPATH "${PYTHONPATH-}" "$folder/python" :
    unset SHIPWHEEL_PYTHON_HOOKS
    remove NODE_OPTIONS "${NODE_OPTIONS-}" "$node_option" " "
}
