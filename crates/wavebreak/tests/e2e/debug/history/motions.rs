//! The reverse commands, and going forwards again.

use anyhow::{Result, ensure};

use super::{SETUPS, built_with, case};
use crate::debug::transcript::EXITED;

#[test]
fn a_watchpoint_leads_back_to_the_work_item_that_overwrote_a_cell() -> Result<()> {
    let builds = [(SETUPS[0], "-O0"), (SETUPS[1], "-O0"), (SETUPS[0], "-O2")];
    for ((setup, optimization), size) in builds.into_iter().zip([64, 32, 64]) {
        let cell = if optimization == "-O0" { "cells[5]" } else { "cells@entry[5]" };
        let (lane, first) = (700 % size, "first (…) at …history.hip:@FILL\n@FILL\t…");
        let culprit = format!(
            "Continuing.\n[Switching to thread …, lane {lane} (AMDGPU Lane … (2,0,0)[188,0,0])]\n\n\
             Thread … \"second\" hit Hardware watchpoint 2: -location {cell}\n\n\
             Old value = -1\nNew value = 51\nAccessed by lane {lane} at 0x…history.hip:@CULPRIT.\n\
             …second (…) at …history.hip:@CULPRIT\n@CULPRIT\t        cells[5] = -1; // CULPRIT"
        );
        built_with(setup, optimization, "three")?.check(&[
            ("break third", "…"),
            ("run", "…hit Breakpoint 1, …"),
            (&format!("watch -l {cell}"), "Hardware watchpoint 2: -location …"),
            ("reverse-continue", &culprit),
            ("print blockIdx.x * blockDim.x + threadIdx.x", "$1 = 700"),
            ("reverse-continue", &format!("…Old value = 51\nNew value = 0\n…{first}")),
            ("reverse-continue", "Continuing.\n\nNo more reverse-execution history.\n…"),
            ("continue", "…\"first\" hit Hardware watchpoint 2…Old value = 0\nNew value = 51\n…"),
            ("continue", "…\"second\" hit Hardware watchpoint 2…Old value = 51\nNew value = -1\n…"),
            ("continue", "…\"third\" hit Breakpoint 1, …"),
            ("info record", "…with 3 launches.\n…You are in the present, …"),
            ("delete", ""),
            ("continue", "Continuing.\ntotal 15716300\n[Inferior 1 (process …) exited normally]"),
        ])?;
    }
    Ok(())
}

/// The line numbers that some steps print, in order.
fn lines(answers: &[String]) -> Vec<u32> {
    let numbers = answers.iter().flat_map(|answer| answer.lines());
    numbers.filter_map(|line| line.split_once('\t')?.0.parse().ok()).collect()
}

#[test]
fn steps_backwards_visit_the_lines_of_steps_forwards() -> Result<()> {
    for setup in SETUPS {
        for (motion, lane, count) in [("next", 1, 10), ("next", 66, 10), ("step", 3, 20)] {
            let (start, forth, back) = (
                format!("tbreak history.hip:@START if threadIdx.x == {lane}"),
                format!("{motion} {count}"),
                format!("reverse-{motion} {count}"),
            );
            let commands = [&start, "run", &forth, &back, &forth, "info record"];
            let answers = built_with(setup, "-O0", "calls")?.answers(&commands)?;
            let (mut forwards, backwards) = (lines(&answers[1..3]), lines(&answers[3..4]));
            ensure!(forwards.len() == count + 1, "{answers:#?}");
            ensure!(answers[4] == answers[2] && answers[5].contains("present"), "{answers:#?}");
            forwards.pop();
            forwards.reverse();
            ensure!(backwards == forwards, "on {setup:?}: {answers:#?}");
        }
    }
    Ok(())
}

#[test]
fn calls_are_left_at_their_start_and_breakpoints_in_them_count() -> Result<()> {
    case("calls")?.check(&[
        ("tbreak history.hip:@GIVE if threadIdx.x == 70", "…"),
        ("run", "…twice (n=70) at …"),
        (
            "reverse-finish",
            "Run back to call of #0  twice (n=70) …calls (…) at …history.hip:@INLINE\n…",
        ),
        ("reverse-next", "@INLINE\t…"),
        ("break history.hip:@BASE", "…"),
        ("reverse-next", "…hit Breakpoint 2, …factorial (n=1) at …history.hip:@BASE\n…"),
        ("print $_lane", "$1 = 6"),
        ("up", "#1 …factorial (n=2) …"),
        ("reverse-finish", "Run back to call of #1 …factorial (n=3) at …history.hip:@RECURSE\n…"),
        ("x/i $pc", "=> 0x…s_swappc_b64…"),
        ("stepi", "…int factorial(int n) {"),
        ("reverse-stepi", "…factorial (n=3) at …history.hip:@RECURSE\n…"),
        ("delete", ""),
        ("nexti", "…@RECURSE\t…"),
        ("reverse-nexti", "…@RECURSE\t…"),
        ("x/i $pc", "=> 0x…s_swappc_b64…"),
        ("finish", "…Value returned is $2 = 6"),
        ("reverse-finish", "\"finish\" not meaningful in the outermost frame."),
        ("reverse-next 5", "@CALL\t…\n@START\t…\nThe wave begins here.\ncalls (…"),
        ("continue", EXITED),
    ])
}

#[test]
fn breakpoints_and_conditions_hit_in_reverse_order_across_waves_and_launches() -> Result<()> {
    case("three")?.check(&[
        ("break history.hip:@HOST", "…"),
        ("run", "…three_kernels () at …history.hip:@HOST\n…"),
        ("reverse-next", "The host stays in the present. …"),
        ("break history.hip:@DOUBLE if i % 400 == 7", "…"),
        ("catch dispatch first", "…"),
        ("dprintf history.hip:@CULPRIT, \"culprit %d\\n\", i", "…"),
        ("reverse-continue", "…hit Breakpoint 2, with lane 39, …"),
        ("print i", "$1 = 807"),
        ("print cells[5]", "$2 = -1"),
        ("info dispatches", "…second…"),
        ("ignore 2 1", "…"),
        ("reverse-continue", "Continuing.\n[Switching to …hit Breakpoint 2, with lane 7, …"),
        ("print i + cells[5] + other[i]", "$3 = 58"),
        ("reverse-continue", "…\"first\" hit Catchpoint 3 (launch 1 of first), …"),
        ("print in[100]", "$4 = 1000"),
        ("continue", "…hit Breakpoint 2, with lane 7, …"),
        ("continue", "…hit Breakpoint 2, with lane 23, …"),
        ("continue", "Continuing.\nculprit 700\n…hit Breakpoint 2, with lane 39, …"),
        ("continue", "…hit Breakpoint 1, three_kernels () at …"),
        ("print sum", "$5 = 15716300"),
        ("continue", EXITED),
    ])
}

#[test]
fn watchpoints_on_lds_and_locals_work_backwards_through_a_barrier() -> Result<()> {
    case("tiles")?.check(&[
        ("tbreak history.hip:@STORE if blockIdx.x == 1 && me == 2", "…"),
        ("run", "…"),
        ("watch theirs", "Hardware watchpoint 2: theirs"),
        ("watch tile[253]", "Hardware watchpoint 3: tile[253]"),
        ("reverse-continue", "…watchpoint 2: theirs\n\nOld value = 759\n…@TAKE\t…"),
        ("delete 2", ""),
        (
            "reverse-continue",
            "…(1,0,0)[253,0,0])]…watchpoint 3: tile[253]\n\nOld value = 759\n…@PUT\t…",
        ),
        ("delete", ""),
        ("next 4", "…@TAKE\t…\n@STORE\t…"),
        ("print theirs", "$1 = 6"),
        ("reverse-next 2", "@TAKE\t…\n@BARRIER\t…"),
        ("continue", EXITED),
    ])
}

#[test]
fn a_condition_on_a_watchpoint_picks_the_write_that_it_would_forwards() -> Result<()> {
    case("churn")?.check(&[
        ("break churn launch 100", "…"),
        ("run", "…launch=100)…"),
        ("watch -l cells[2048] if launch % 40 == 0", "…"),
        ("delete 1", ""),
        ("reverse-continue", "…Old value = 3240\nNew value = 3160\n…launch=80)…"),
        ("break churn launch 60", "…"),
        ("reverse-continue", "…hit Breakpoint 3, …launch=60)…"),
        ("reverse-continue", "…Old value = 820\nNew value = 780\n…launch=40)…"),
        ("continue", "…Old value = 780\nNew value = 820\n…"),
        ("continue", "…hit Breakpoint 3, …launch=60)…"),
    ])
}

#[test]
fn a_fault_can_be_left_backwards_and_is_met_again() -> Result<()> {
    let fault = "…received signal SIGSEGV, …@FAULT\t…";
    case("wild")?.check(&[
        ("run", fault),
        (
            "origin target",
            "target was last written by work-item [3,0,0] …@CHOOSE\t…New value = 0x1230\n…",
        ),
        ("reverse-next 2", "@FAULT\t…\n@CHOOSE\t…"),
        ("continue", fault),
        ("reverse-next", "@FAULT\t…"),
        ("next", fault),
        ("info record", "…You are in the present, …"),
    ])
}
