#!/usr/bin/env bash
# Usage: check.sh build [MODEL]          makes the verifier, ./pan
#        check.sh SCENE SOUND            passes if a whole search finds nothing
#        check.sh SCENE FAULT FINDING    passes if the search reports FINDING
# After a failure, `scene=SCENE fault=FAULT ./pan -r scheduler.pml.SCENE-FAULT` replays it.
set -euo pipefail

if ! command -v spin >/dev/null; then
    echo "skipped: spin is not installed"
    exit 77
fi

if [[ $1 == build ]]; then
    spin -a "${2:-$(dirname "$0")/scheduler.pml}"
    # Optimising would take longer than it saves.
    exec cc -O0 -w -DSAFETY -DNOFAIR -DMEMLIM=1024 -o pan pan.c
fi

report=$(scene=$1 fault=$2 ./pan -n -m100000 -w21 "-t$1-$2")
echo "$report"
if [[ $2 == SOUND ]]; then
    [[ $report == *"errors: 0"* ]] && ! grep -qE 'too small|not completed|MEMLIM' <<<"$report"
else
    grep '^pan:1: ' <<<"$report" | grep -qF "$3"
fi
