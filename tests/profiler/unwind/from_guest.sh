#!/usr/bin/env bash
# Usage: from_guest.sh CLEARFIBER
# Records a build that signs its return addresses in the aarch64 guest, in both modes, and reads the
# recordings on this machine. It runs at the top of the source tree, once the guest is prepared.
set -euo pipefail

clearfiber=$1
work=build/aarch64/unwind
rm -rf $work
mkdir -p "$work/root$PWD/$work"
aarch64-linux-gnu-gcc --sysroot=build/guest/root -O2 -mbranch-protection=pac-ret \
    -o $work/program tests/profiler/unwind/program.c
cp $work/program "$work/root$PWD/$work"
ln -s "$PWD/build/guest/root/usr" "$PWD/build/guest/root/lib" $work/root

record="perf record -q -e cpu-clock:u -F 2000 --no-buildid --no-bpf-event"
GUEST_CPU=max,sve=off,pauth-impdef=on GUEST_QEMU_ARGS="-icount shift=2" GUEST_KALLSYMS='_text|_stext|_etext' \
    ci/arm64-guest run build/guest . sh -ec "cd $work
        $record -o fp.data -g ./program
        $record -o dwarf.data --call-graph dwarf ./program"

for mode in fp dwarf; do
    "$clearfiber" report --format folded --no-inline --sysroot $work/root $work/$mode.data >$work/$mode.folded
    # Wherever a sample lands in these two short functions, its whole chain must be there.
    awk -v mode=$mode '
        { total += $NF }
        /(^|;)(parent|leaf) / {
            if ($0 ~ /(^|;)_start;.*;main;realigned;calls;parent(;leaf)? / && $0 !~ /truncated/) exact += $NF
            else { print "Wrong: " $0; wrong = 1 }
        }
        END {
            printf "%s: %.1f%% of the weight is in the known chain\n", mode, 100 * exact / total
            exit wrong || exact < total / 2
        }' $work/$mode.folded
done
