#!/usr/bin/env bash
# No compiled function of a build without frame pointers has one all the same. A builtin, a
# variable-length array or an over-aligned local would force one, and perf's DWARF mode would then
# lose the stack in the epilogue of each callee that saved %rbp. Sampling finds that only by chance.
# usage: frameless_test.sh FRAMELESS_PROGRAM FRAMED_PROGRAM
set -euo pipefail

assembly='jump_fcontext|ontop_fcontext|clf_context_call|clf_ucontext_detour'
under_tools_only='jump_watched|clf__tools_leave'

# The functions whose CFI finds the frame by %rbp. The PLT's rule is an expression, and has no name.
framed_functions() {
    readelf --debug-dump=frames-interp "$1" |
        awk '$4 == "FDE" { split($NF, range, /[=.]+/); start = range[2] }
             start && $2 ~ /^(rbp\+|exp)/ { print start; start = "" }' |
        awk 'NR == FNR { framed[$1]; next } $1 in framed && $2 ~ /^[tT]$/ { print $3 }' - <(nm "$1") |
        sed -E "s/\\..*//; /^($assembly|$under_tools_only)\$/d" | sort -u
}

if ! grep -qw resume_in_c <<<"$(nm "$1")"; then
    echo "FAILED: $1 has no symbols to name its functions by"
    exit 1
fi
forced=$(framed_functions "$1")
if [[ -n $forced ]]; then
    printf 'FAILED: these keep a frame pointer:\n%s\n' "$forced"
    exit 1
fi
# Its address is taken, so no compiler inlines it away.
if ! grep -qx resume_in_c <<<"$(framed_functions "$2")"; then
    echo "FAILED: the frame pointers of the build that has them went unnoticed"
    exit 1
fi
