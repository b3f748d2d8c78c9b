#!/bin/sh
# Checks, without running it, that AVX-512 code keeps nothing in zmm16-31 or a mask
# register across an inline switch; and that the check notices when it does.
# usage: wide_across_jump.sh COMPILER COMPILER_ARGUMENT...
set -eu

for tool in "$1" objdump; do
    if ! command -v "$tool" >/dev/null; then
        echo "skipped: $tool is not installed"
        exit 77
    fi
done
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Linked, so that jumps between hot and cold sections have their targets.
expect_status() {
    expected=$1
    shift
    "$@" -O2 -DHOLD_WIDE -fPIC -shared -o "$work/hold.so"
    objdump -d --no-show-raw-insn "$work/hold.so" >"$work/listing"
    status=0
    awk -f "$(dirname "$0")/wide_across_jump.awk" "$work/listing" >"$work/report" || status=$?
    if [ "$status" -ne "$expected" ]; then
        cat "$work/report"
        echo "FAILED: the check gave status $status, not $expected"
        exit 1
    fi
    tail -n 1 "$work/report"
}

printf 'AVX-512 by attribute: '
expect_status 0 "$@"
printf 'AVX-512 by flag:      '
expect_status 0 "$@" -mavx512f
printf 'a careless switch:    '
expect_status 1 "$@" -DHOLD_CARELESSLY
