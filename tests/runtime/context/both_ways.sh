#!/bin/sh
# A program must print the same on libclearfiber-context as on the original, but for the one line
# that tells the two apart. Then a difference is planted, and must be caught.
# usage: both_ways.sh LIBRARY PROGRAM SHADOWED [LINKED...]
# LINKED is the same program with ours ahead of the original. So is SHADOWED, but there ours is
# told of a shadow stack, and must leave everything to the original.
set -eu
library=$1 program=$2 shadowed=$3
shift 3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
    echo "FAILED: $*"
    exit 1
}

"$program" >"$work/original"
cat "$work/original"
grep -qx 'stack: original' "$work/original" || fail "$program does not use the original"
! grep -q '^signal ' "$work/original" || fail "a scene crashes even on the original"
sed 's/^stack: original$/stack: terminated/' "$work/original" >"$work/expected"

agrees() {
    "$@" >"$work/ours" && diff -u "$work/expected" "$work/ours"
}

agrees env LD_PRELOAD="$library" "$program" || fail "it differs with the library preloaded"
for linked; do
    agrees "$linked" || fail "$linked differs"
done
"$shadowed" | diff -u "$work/original" - || fail "it does not stand aside for a shadow stack"
! agrees "$program" >/dev/null || fail "a run without the library passes for one with it"
echo "the same, preloaded and in $# linked programs"
