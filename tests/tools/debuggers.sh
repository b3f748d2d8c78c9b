#!/bin/sh
# Every unwinder and debugger must see the same stack in unwinders.c, and end it cleanly.
# usage: debuggers.sh PROGRAM                      runs it under gdb, which writes the core
#        debuggers.sh PROGRAM OUTPUT CORE SYSROOT  judges a run on another architecture
# With CONTEXT set, PROGRAM is that of unwinders_context.c.
set -eu

program=$1 gdb=gdb${2:+-multiarch}
start=clf_coro_start
[ -z "${CONTEXT-}" ] || start=clf_context_start
expected="innermost middle outermost $start clf_fiber_root"
for tool in "$gdb" eu-stack; do
    if ! command -v "$tool" >/dev/null; then
        echo "skipped: $tool is not installed"
        exit 77
    fi
done
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
output=${2:-$work/output} core=${3:-$work/core}
unset DEBUGINFOD_URLS

# Makes one line of a backtrace's function names, keeping any complaint.
names() {
    sed -nE 's/^#[0-9]+ +(0x[0-9a-f]+ +(in )?)?([^ .]*).*/\3/p; /Backtrace stopped|^eu-stack:/p' |
        tr '\n' ' ' | sed "s/^/$1: /; s/ \$/\n/"
}

{
    if [ $# = 1 ]; then
        gdb -nx -batch -ex "run >$output" -ex bt -ex "gcore $core" "$program" 2>&1 | names gdb
    fi
    cat "$output"
    # gdb shows the innermost frame as it loads a core.
    "$gdb" -nx -batch -iex "set sysroot ${4:-/}" -ex 'echo begin\n' -ex bt "$program" "$core" 2>&1 |
        sed '1,/^begin$/d' | names gdb-core
    eu-stack --core "$core" --executable "$program" 2>&1 | names eu-stack
} | tee "$work/all"

for unwinder in libgcc glibc gdb-core eu-stack; do
    grep -q "^$unwinder: " "$work/all" || echo "$unwinder: no answer" >>"$work/all"
done
if grep -vx "[a-z-]*: $expected" "$work/all" >"$work/wrong"; then
    sed 's/^/FAILED: /' "$work/wrong"
    exit 1
fi
