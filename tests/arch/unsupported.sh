#!/bin/sh
# A CPU or an OS that we do not support stops the configure step, with one error that names it.
# usage: unsupported.sh CMAKE SOURCE_DIRECTORY [CMAKE_OPTION...]
set -eu

cmake=$1 source=$2
shift 2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# expect_refusal MESSAGE CMAKE_OPTION...
expect_refusal() {
    message=$1
    shift
    rm -rf "$work/build"
    if "$cmake" -S "$source" -B "$work/build" -DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY "$@" \
        >"$work/log" 2>&1 ||
        [ "$(grep -c '^CMake Error' "$work/log")" -ne 1 ] ||
        ! tr -s '\n ' ' ' <"$work/log" | grep -qF "$message"; then
        cat "$work/log"
        echo "FAILED: expected just this error: $message"
        exit 1
    fi
    echo "refused: $message"
}

expect_refusal 'supports x86_64 and aarch64 only, not riscv64' \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=riscv64 "$@"
expect_refusal 'supports Linux only, not FreeBSD' \
    -DCMAKE_SYSTEM_NAME=FreeBSD -DCMAKE_SYSTEM_PROCESSOR=amd64 "$@"
if [ "$(uname -m)" = x86_64 ]; then
    expect_refusal 'not x86_64 with 4-byte pointers' -DCMAKE_C_FLAGS=-m32 "$@"
fi
