#!/bin/sh
# The test that clearfiber_add_check() adds. Exits as the check does, or 77 if perf cannot be used.
# usage: run-check.sh CLEARFIBER [OPTION...] -- COMMAND...
clearfiber=$1
shift
if ! command -v "$clearfiber" >/dev/null; then
    echo "cannot find $clearfiber: install the command, or build with CLEARFIBER_PROFILER=ON" >&2
    exit 2
fi

"$clearfiber" check "$@"
status=$?
[ "$status" -eq 2 ] || exit "$status"

# Unjudged. A program that crashes or ends too soon must fail, so ask about perf without it.
case $("$clearfiber" check --json --call-graph fp -- /bin/sh -c : 2>/dev/null) in
*'"no_perf"'* | *'"no_permission"'*) exit 77 ;;
*) exit 2 ;;
esac
