for test in tests/*_test.sh; do
    sh -e "$test" || exit 1
done
