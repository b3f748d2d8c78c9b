#!/usr/bin/env bash
# A shared library's SONAME and symbols are those of a committed list, and its clf_ symbols are
# those that its headers declare. Then each kind of fault is planted, and must be caught.
# HEADER is `none` for a library that supplies only others' interfaces, and has no versions.
# usage: exports_test.sh LIBRARY LIST HEADER COMPILER [INCLUDE_FLAG...]
set -euo pipefail
export LC_ALL=C
library=$1 list=$2 header=$3 compiler=("${@:4}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
    echo "FAILED: $*"
    exit 1
}

# Leaves out the names of versions, what only our own libraries use, and the section bounds that
# some linkers export.
exports_of() {
    readelf -dW "$1" | sed -n 's/.*(SONAME).*\[\(.*\)\]/SONAME \1/p'
    readelf --dyn-syms -W "$1" | sed 's/\[[^]]*\]//' |
        awk '$5 ~ /GLOBAL|WEAK|UNIQUE/ && $7 != "UND" && $8 !~ /^(CLF_|GLIBC_|(_end|_edata|__bss_start)$)|CLF_PRIVATE$/ {
                 print $8 }' | sort
}

# The functions that are declared public in the header's own directory, or below it. A header in
# clearfiber/ stands alone, since its neighbours may be another library's.
declared_by() {
    [[ $1 != none ]] || return 0
    local own=${1%/*}/
    [[ $own != */clearfiber/ ]] || own=$1
    "${compiler[@]}" -E -x c "$1" |
        awk -v own="\"$own" '/^# [0-9]+ "/ { ours = index($0, own); next } ours' | tr '\n' ' ' |
        grep -oE 'visibility\("default"\)[^;{]*' | sed -E 's/clf_[a-z0-9_]+ *\(/\n&\n/' |
        sed -nE 's/^(clf_[a-z0-9_]+) *\($/\1/p' | sort -u
}

# judge LIBRARY HEADER
judge() {
    diff -u --label "$list" --label library <(grep -v '^#' "$list") <(exports_of "$1") &&
        diff -u --label headers --label library <(declared_by "$2") \
            <(exports_of "$1" | sed -n '/^clf_/s/@.*//p' | sort -u)
}

# Makes a library with the list's exports, after the edit SED_SCRIPT.
make_stub() {
    sed -e '/^#/d' -e "$1" "$list" >"$work/list"
    sed -E '/^SONAME/d; s/([^@]*).*/void \1(void) {}/' "$work/list" >"$work/stub.c"
    awk -F @@ 'NF == 2 { names[$2] = names[$2] $1 "; " }
               END { for (version in names) print version " { global: " names[version] "};" }' \
        "$work/list" >"$work/stub.map"
    [[ -s $work/stub.map ]] || echo '{ global: *; };' >"$work/stub.map"
    "${compiler[@]}" -w -fno-builtin -shared -nostdlib -fPIC -o "$work/stub.so" "$work/stub.c" \
        -Wl,--version-script="$work/stub.map" -Wl,-soname,"$(sed -n 's/^SONAME //p' "$work/list")"
}

# caught FAULT PATTERN LIBRARY HEADER
caught() {
    ! judge "$3" "$4" >"$work/log" || fail "$1 went unnoticed"
    grep -qE "$2" "$work/log" || fail "$1 was not named: $(<"$work/log")"
    echo "caught: $1"
}

judge "$library" "$header" ||
    fail "the exports differ. A new function goes in a header, a new node of the version script" \
        "and the list. To remove or change a released one takes a new SONAME."

first=$(sed -nE '/^(clf_|jump_)/{s/@.*//;p;q}' "$list")
make_stub ''
judge "$work/stub.so" "$header" || fail "the stub is refused even without a fault"
while IFS='|' read -r fault edit pattern; do
    make_stub "$edit"
    caught "$fault" "$pattern" "$work/stub.so" "$header"
done <<FAULTS
another SONAME|/^SONAME/s/$/0/|^\+SONAME
a lost function|/^$first\\b/d|^-$first\\b
a leaked function|\$a clf__leaked|^\+clf__leaked
another version|s/^$first\\b.*/$first@@CLF_9/|^\+$first@
FAULTS

[[ $header != none ]] || exit 0
cp -R "${header%/*}" "$work/include"
compiler=("${compiler[0]}" -I"$work/include" "${compiler[@]:1}")
copy=$work/include/${header##*/}
judge "$library" "$copy" || fail "the headers' copy is refused even without a fault"
echo 'CLF_API int clf_planted(void);' >>"$copy"
caught "a function that is only declared" '^-clf_planted' "$library" "$copy"
