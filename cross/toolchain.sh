# shellcheck shell=bash
# Sourced. Chooses the compiler, linker and emulator for one ARM architecture.

# Sets TRIPLE (Rust), GNU (gcc's prefix), DEB_ARCH and QEMU.
# shellcheck disable=SC2034 # read by the scripts that source this file
select_arch() {
    case "$1" in
    aarch64) TRIPLE=aarch64-unknown-linux-gnu GNU=aarch64-linux-gnu DEB_ARCH=arm64 QEMU=qemu-aarch64 ;;
    armv7) TRIPLE=armv7-unknown-linux-gnueabihf GNU=arm-linux-gnueabihf DEB_ARCH=armhf QEMU=qemu-arm ;;
    *) die "the architecture is aarch64 or armv7, not '$1'" ;;
    esac
}

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

need() {
    command -v "$1" >/dev/null || die "$1 is missing: install $2"
}

has_std() {
    [ -d "$(rustc --print target-libdir --target "$TRIPLE")" ]
}

# conda-forge's build of the oldest Rust that the project supports, for machines where rustup cannot add a target.
use_conda_rust() {
    local version prefix
    version=$(sed -n 's/^rust-version = "\(.*\)"/\1.0/p' Cargo.toml)
    prefix=${XDG_CACHE_HOME:-$HOME/.cache}/cell-agent/rust-$version
    mkdir -p "${prefix%/*}"
    # Both architectures may be building at once.
    exec 9>"$prefix.lock"
    flock 9
    if [ ! -x "$prefix/bin/cargo" ]; then
        micromamba create --yes --quiet --no-deps --prefix "$prefix" --channel conda-forge \
            {rust,rust-src,rust-std-{"$(uname -m)",aarch64}-unknown-linux-gnu}="$version"
    fi
    exec 9>&-
    export PATH=$prefix/bin:$PATH
}

# Runs cargo with these arguments, for the selected architecture.
cross_cargo() (
    need "$GNU-gcc" "Debian's gcc-$GNU and libc6-dev-$DEB_ARCH-cross"
    if ! has_std; then
        command -v micromamba >/dev/null || die "Rust lacks the target: run 'rustup target add $TRIPLE'"
        use_conda_rust
    fi
    if ! has_std; then
        # conda-forge has no armv7 library. It must unwind, as the store check outlives a panic in sled.
        export RUSTC_BOOTSTRAP=1
        set -- "$@" -Zbuild-std=std,panic_unwind
    fi
    env "CC_${TRIPLE//-/_}=$GNU-gcc" cargo "$@" --target "$TRIPLE" --config "target.$TRIPLE.linker='$GNU-gcc'"
)

# Runs a binary of the selected architecture.
emulate() {
    "$QEMU" -L "/usr/$GNU" "$@"
}
