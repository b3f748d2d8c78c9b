#!/bin/sh
# The library asks for no executable stack, needs no C++ runtime, and takes the IBT and
# shadow-stack marks off whatever links it, since the switch honours neither.
# usage: elf_marks.sh COMPILER SHARED_LIBRARY SWITCH_OBJECT
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
    echo "FAILED: $*"
    exit 1
}

readelf -lW "$2" | grep -q 'GNU_STACK.* RW ' || fail "$2 asks for an executable stack"
readelf -dW "$2" | grep -E 'NEEDED.*c\+\+' && fail "$2 needs a C++ runtime"
readelf -nW "$2" | grep -E 'IBT|SHSTK' && fail "$2 claims control-flow protection"

echo 'int marked(void) { return 0; }' | "$1" -fcf-protection=full -x c -c -o "$work/marked.o" -
ld -r -o "$work/alone.o" "$work/marked.o"
ld -r -o "$work/linked.o" "$work/marked.o" "$3"
readelf -nW "$work/alone.o" | grep -q 'IBT, SHSTK' || fail "the control carries no marks"
readelf -nW "$work/linked.o" | grep -E 'IBT|SHSTK' && fail "the marks survive linking the switch"
echo "no executable stack, no C++ runtime, no IBT or SHSTK mark"
