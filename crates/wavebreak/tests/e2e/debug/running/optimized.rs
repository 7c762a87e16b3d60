//! Stops in code whose lines the compiler has interleaved.

use anyhow::Result;
use wavebreak_testbed::{Program, Stack};

use super::super::transcript::Debuggee;

fn reordered() -> Result<Debuggee> {
    let program = Program::new("tests/programs/debug/reordered.hip").target("gfx90a");
    Debuggee::new(Stack::A, "gfx90a", &program.flags(&["-g", "-O2"]), "")
}

#[test]
fn a_line_that_begins_in_the_branch_before_it_stops_all_its_lanes() -> Result<()> {
    reordered()?.check(&[
        ("break @AFTER", "…"),
        ("run", "…hit Breakpoint 1, with lanes [0-2 4-63], reordered (…reordered.hip:@AFTER\n…"),
    ])
}

#[test]
fn on_the_software_gpu_a_lane_left_off_at_its_test_though_a_barrier_lies_between() -> Result<()> {
    reordered()?.check(&[
        ("break @AFTER", "…"),
        ("run", "…"),
        ("lane 3", "…It left off in reordered at …reordered.hip:@LEAVE.\n…"),
    ])
}
