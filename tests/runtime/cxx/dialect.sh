#!/usr/bin/env bash
# Usage: dialect.sh CPU LIBRARY COMPILER STANDARD [SANITIZERS]
# Compiles the tests of <clearfiber.hpp> as one unit, with more warnings than the project's own.
# With sanitizers it also links and runs them; without, it checks only the syntax.
set -euo pipefail

cpu=$1 library=$2 compiler=$3 standard=$4 sanitizers=${5-}
here=$(cd "$(dirname "$0")" && pwd)
top=$here/../../..
if ! command -v "$compiler" >/dev/null; then
    echo "skipped: $compiler is not installed"
    exit 77
fi

flags=(-std="$standard" -Werror -Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wshadow
    -Wundef -Wcast-qual -Wcast-align -Wold-style-cast -Wzero-as-null-pointer-constant -Wextra-semi
    -Wnon-virtual-dtor -Woverloaded-virtual -Wdouble-promotion -Wdeprecated
    -I"$top/runtime/include" -I"$top/arch/$cpu/include" -I"$top/tests"
    -include "$here/fibers_test.cc" -include "$here/waits_test.cc" "$here/main.cc")
if [[ -z $sanitizers ]]; then
    exec "$compiler" "${flags[@]}" -fsyntax-only
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"${compiler/g++/gcc}" -D_GNU_SOURCE -I"$top/tests" -c "$top/tests/support/child.c" -o "$work/child.o"
"$compiler" "${flags[@]}" -fsanitize="$sanitizers" -fno-sanitize-recover=all -g1 -o "$work/test" \
    "$work/child.o" "$library" -Wl,-rpath,"${library%/*}" -lcmocka
ASAN_OPTIONS=detect_stack_use_after_return=1 "$work/test"
