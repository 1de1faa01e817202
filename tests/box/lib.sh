# shellcheck shell=bash
# Sourced by each test here. It moves to the top of the checkout and gives the test a folder, $scratch.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
. cross/toolchain.sh

scratch=$(mktemp -d)
trap 'rm -rf --one-file-system "$scratch"' EXIT

# expect "what should be true" COMMAND...
expect() {
    "${@:2}" || die "FAILED: $1"
    echo "ok: $1"
}

not() {
    ! "$@"
}
