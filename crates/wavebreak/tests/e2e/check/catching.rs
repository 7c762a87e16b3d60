//! `catch finding`.

use anyhow::Result;
use wavebreak_testbed::Stack;

use super::hip;
use crate::debug::transcript::{Debuggee, EXITED};

fn debuggee(stack: Stack, target: &str, cases: &[&str]) -> Result<Debuggee> {
    let mut debuggee = Debuggee::new(stack, target, &hip(stack, "-O0"), cases[0])?;
    debuggee.options.extend(cases[1..].iter().map(|&case| case.into()));
    Ok(debuggee)
}

#[test]
fn each_finding_is_one_stop_in_its_work_item() -> Result<()> {
    for (stack, target) in [(Stack::A, "gfx90a"), (Stack::C, "gfx1100")] {
        let cases =
            ["clean_reduce", "overrun_by_one", "use_after_free", "global_race", "shared_overrun"];
        debuggee(stack, target, &cases)?.check(&[
            ("catch finding", "Catchpoint 1 (finding)"),
            (
                "run",
                "…GPU out of bounds: 4-byte write 0 bytes past a 4000-byte allocation\n…\
                 allocated by allocate<int> (gpu.h:18)…\
                 hit Catchpoint 1 (out-of-bounds), with lane …overrun_by_one.hip:6\n6\t…",
            ),
            ("print i", "$1 = 1000"),
            ("continue", "…GPU use after free…freed by…use_after_free.hip:5\n5\t…"),
            ("continue", "…GPU race…It races with the write by…global_race.hip:5\n5\t…"),
            ("continue", "…Catchpoint 1 (out-of-bounds)…shared_overrun.hip:6\n6\t…"),
            ("print threadIdx.x >= 64", "$2 = true"),
            ("info breakpoints", "…catchpoint…finding\n\tbreakpoint already hit 4 times"),
            ("continue", EXITED),
            ("run", "…Catchpoint 1 (out-of-bounds)…overrun_by_one.hip:6\n6\t…"),
        ])?;
    }
    Ok(())
}

#[test]
fn kinds_can_be_chosen_and_a_barrier_selects_a_lane_that_skipped_it() -> Result<()> {
    debuggee(Stack::A, "gfx90a", &["unset_global", "split_barrier", "global_race"])?.check(&[
        (
            "catch finding races",
            "Unknown kind of finding \"races\". The kinds are out-of-bounds, …",
        ),
        ("catch finding if 1", "A catchpoint for findings takes no condition, thread or launch."),
        ("tcatch finding race, barrier-divergence", "Temporary catchpoint 1 (finding: race, …)"),
        ("run", "…GPU barrier divergence…=>     8 |…Temporary catchpoint 1 (barrier-divergence)…"),
        ("print threadIdx.x % 2", "$1 = 1"),
        ("continue", EXITED),
    ])
}

#[test]
fn checking_can_begin_late_and_a_step_stops_at_a_finding() -> Result<()> {
    debuggee(Stack::A, "gfx90a", &["clean_reduce", "unset_global", "use_after_free"])?.check(&[
        ("tbreak clean_reduce.hip:9", "Temporary breakpoint 1…"),
        ("run", "…clean_reduce.hip:9…"),
        ("catch finding", "Catchpoint 2 (finding)\nChecking starts with the next launch…"),
        ("tbreak unset_global.hip:5", "Temporary breakpoint 3…"),
        ("continue", "…Temporary breakpoint 3…"),
        ("next", "…GPU uninitialized…Catchpoint 2 (uninitialized)…unset_global.hip:5…"),
        ("continue", "…Catchpoint 2 (use-after-free)…"),
        ("continue", EXITED),
    ])
}
