# shellcheck shell=bash
# What the scripts here share. Their arguments are the directories of name_addresses and clearfiber.
set -eEuo pipefail
sources=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'echo "FAILED at line $LINENO of ${BASH_SOURCE[0]}: $BASH_COMMAND" >&2' ERR
cd "$scratch"
export PATH=$1:$2:$PATH HOME=$scratch LC_ALL=C
unset DEBUGINFOD_URLS XDG_CACHE_HOME

needs() {
    for tool; do
        command -v "$tool" >/dev/null || { echo "skipped: there is no $tool" && exit 77; }
    done
}

# has FILE TEXT, and lacks FILE TEXT
has() {
    grep -qF -- "$2" "$1" || { echo "'$2' is not in $1:" && head -n 30 "$1" && false; }
}
lacks() {
    if grep -m 5 -F -- "$2" "$1"; then
        echo "'$2' is in $1" && false
    fi
}

id_of() {
    readelf -n "$1" 2>/dev/null | awk '/Build ID/ { print $3 }'
}

# offsets OBJECT SECTIONS STEP: every STEPth file offset in the sections that the pattern matches.
offsets() {
    local start size
    readelf -SW "$1" | sed 's/^.*\] *//' | awk -v names="^($2)\$" '$1 ~ names { print $4, $5 }' |
        while read -r start size; do
            seq $((16#$start)) "$3" $((16#$start + 16#$size - 1))
        done | awk '{ printf "%x\n", $1 }'
}

# agrees OBJECT CHAINS: whether llvm-symbolizer gives the chains that name_addresses did.
agrees() {
    local id debug
    id=$(id_of "$1") debug=/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug
    [[ -f $debug ]] || debug=$1
    nm --defined-only "$debug" >nm.out
    cut -f 1 "$2" | llvm-symbolizer --obj="$1" -a -i --no-demangle --output-style=GNU |
        sed -E '/^[^/]*$/ s/\.(constprop|isra|part|cold|lto_priv|localalias).*//; s/^_Z/@ &/' |
        c++filt -i --no-recurse-limit |
        awk -v ours="$2" -v symbols=nm.out -f "$sources/compare.awk"
}
