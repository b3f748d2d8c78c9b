#!/bin/sh
# Usage: in_guest.sh CLEARFIBER SUBJECT
# The part of the recorder's tests that depends on the processor, for a machine with few tools.
set -eu

clearfiber=$1 subject=$2
HOME=$(mktemp -d)
trap 'rm -rf "$HOME"' EXIT
cd "$HOME"

# expect EVENT PART WHOLE: some stacks match PART, and all of those match WHOLE.
expect() {
    "$clearfiber" report --event "$1" --format folded --no-inline --no-kernel | grep -E "$2" >stacks
    echo "$(wc -l <stacks) distinct stacks match $2"
    ! grep -vE "$3" stacks
}

"$clearfiber" record --event cpu-clock -- "$subject" known
expect cpu-clock ';compare' '^_start;.*;main;known;sort_texts;[^;]*sort[^;]*;.*compare'
expect cpu-clock 'clock_gettime' '^_start;.*;main;known;ask_the_time;'

"$clearfiber" record --event cpu-clock --stack-size 4096 -- "$subject" deep 100
expect cpu-clock ';burn ' '^fiber:deep;.*;deep_fiber;(even_level;odd_level;){50}even_level;burn '

"$clearfiber" record --event cpu-clock --off-cpu -- "$subject" blocking
expect off-cpu ';slow_wait;.*sleep' '^fiber:careless;clf_fiber_root;.*;blocking_fiber;slow_wait;'
expect off-cpu-idle . 'clf__worker_idle'
