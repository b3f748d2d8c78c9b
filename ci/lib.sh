# Sourced by every script here. Moves to the top of the source tree.
# shellcheck shell=bash

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

# Progress goes to standard error, so that results can be piped.
say() {
    printf '==> %s\n' "$*" >&2
}

die() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
    exit 2
}

# Reports what could not be checked here. Fails with CLEARFIBER_NO_SKIPS=1.
skip() {
    echo "Skipped: $*"
    if [[ ${CLEARFIBER_NO_SKIPS-} == 1 ]]; then
        echo "FAILED: CLEARFIBER_NO_SKIPS=1 requires that to run" >&2
        return 1
    fi
}

# Prints the comment that opens the running script, if the first argument asks for it.
help_if_asked() {
    case ${1-} in
    -h | --help)
        sed -n '2,/^$/s/^# \?//p' "ci/${0##*/}"
        exit 0
        ;;
    esac
}

build_targets=(all)

# build PRESET DIRECTORY [CMAKE_OPTION...]. It builds `build_targets`.
build() {
    local preset=$1 directory=$2
    shift 2
    say "Building in $directory"
    cmake --preset "$preset" -B "$directory" --log-level=WARNING "$@" >&2 || return
    cmake --build "$directory" --parallel "$jobs" --target "${build_targets[@]}" >&2
}
