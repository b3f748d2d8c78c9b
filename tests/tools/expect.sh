#!/bin/sh
# usage: expect.sh silent COMMAND...        it succeeds, and prints nothing
#        expect.sh says PATTERN COMMAND...  it succeeds, and its output matches
#        expect.sh fails PATTERN COMMAND... it fails, and its output matches
# PATTERN is an extended regular expression over the output, taken as one line.
set -u

mode=$1 pattern='^ *$'
shift
if [ "$mode" != silent ]; then
    pattern=$1
    shift
fi
if ! command -v "$1" >/dev/null; then
    echo "skipped: $1 is not installed"
    exit 77
fi

output=$("$@" 2>&1)
status=$?
printf '%s\n' "$output"
[ "$status" = 77 ] && exit 77
case $mode,$status in
fails,0 | silent,[!0]* | says,[!0]*)
    echo "FAILED: the exit status was $status"
    exit 1
    ;;
esac
if ! printf '%s\n' "$output" | tr '\n' ' ' | grep -qE -- "$pattern"; then
    echo "FAILED: the output does not match: $pattern"
    exit 1
fi
