//! The one clock behind timestamps and the GPU's counters.

use std::sync::LazyLock;
use std::time::Instant;

/// How fast the counter that kernels read as wall time runs.
pub const WALL_CLOCK_HERTZ: u64 = 100_000_000;

/// Never zero, which the runtimes take for a missing timestamp.
pub fn nanoseconds() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64 + 1
}
