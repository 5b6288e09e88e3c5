# All arithmetic is in whole cents. Only these two functions know about the decimal point.

to_cents() {
    case $1 in
        *.??) echo $((${1%.*} * 100 + 1${1#*.} - 100)) ;;
        *) echo $(($1 * 100)) ;;
    esac
}

to_amount() {
    printf '%d.%02d\n' $(($1 / 100)) $(($1 % 100))
}
