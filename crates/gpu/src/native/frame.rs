//! What compiled code keeps on the stack, as offsets from its aligned stack pointer.

use super::fused::MAX_NODES;
use super::width::Width;

pub const ALIGNMENT: usize = 4 * Width::MOST_LANES;
/// Where the stack pointer was before it was aligned.
pub const OLD_STACK: usize = 0;
/// How many address registers can have something known about them.
pub const FINDINGS: usize = 7;
/// It has a dword for each lane of a scattered access.
pub const LANE_OFFSETS: usize = 8 * (1 + FINDINGS);
const SPILLS: usize = LANE_OFFSETS + 4 * 64;
/// Runs are interleaved only while they need few registers, so no more values are live than this.
pub const BYTES: usize = SPILLS + MAX_NODES * ALIGNMENT;

pub fn finding(number: usize) -> usize {
    8 * (1 + number)
}

pub fn spill(number: usize) -> usize {
    assert!(number < MAX_NODES, "each value has a place on the stack");
    SPILLS + number * ALIGNMENT
}
