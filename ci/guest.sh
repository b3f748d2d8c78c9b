# Sourced, after lib.sh, by the scripts that build for the aarch64 guest and run in it.
# shellcheck shell=bash

guest=build/guest
guest_packages=(cmake libcmocka-dev libunwind-dev libdw-dev libelf-dev libjansson-dev libzstd-dev
    zlib1g-dev liblzma-dev libiberty-dev libboost-context-dev liburing-dev libgoogle-perftools4)

# Put before a command, runs it in the guest, at the top of the source tree.
# shellcheck disable=SC2034 # for the scripts that source this
in_guest=(ci/arm64-guest run "$guest" .)

prepare_guest() {
    ci/deps build aarch64
    if [[ $(cat "$guest/packages" 2>/dev/null) != "${guest_packages[*]}" ]]; then
        say "Preparing the guest in $guest"
        rm -f "$guest/packages"
        ci/arm64-guest prepare "$guest" "${guest_packages[@]}" >&2
        echo "${guest_packages[*]}" >"$guest/packages"
    fi
}

# cross_build PRESET DIRECTORY [CMAKE_OPTION...]
cross_build() {
    build "$@" --toolchain "$PWD/ci/aarch64.cmake" -DCMAKE_SYSROOT="$PWD/$guest/root" \
        --no-warn-unused-cli
}
