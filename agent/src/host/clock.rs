//! Whether the wall clock can be believed.

use std::path::PathBuf;
use std::sync::LazyLock;

use nix::unistd::{AccessFlags, access};

/// Names the file whose existence says that the clock is set, for boxes without systemd-timesyncd.
const MARKER_VARIABLE: &str = "CELL_AGENT_CLOCK_MARKER";
const TIMESYNCD_MARKER: &str = "/run/systemd/timesync/synchronized";

/// Whether a time server has set the clock since this boot.
///
/// It looks for a file because the unit forbids `adjtimex`, even to read.
pub fn clock_synced() -> bool {
    static MARKER: LazyLock<PathBuf> =
        LazyLock::new(|| std::env::var_os(MARKER_VARIABLE).map_or_else(|| TIMESYNCD_MARKER.into(), PathBuf::from));
    access(MARKER.as_path(), AccessFlags::F_OK).is_ok()
}
