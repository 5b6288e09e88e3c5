sum=0
for amount in "$@"; do
    cents=$(to_cents "$amount")
    sum=$((sum + cents))
done
to_amount "$sum"
