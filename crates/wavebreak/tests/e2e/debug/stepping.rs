//! `next`, `step` and `finish`.

use anyhow::Result;
use wavebreak_testbed::TestGpu;

use super::transcript::{Debuggee, EXITED, SETUPS};

/// The markers of the lines that a work-item of `branches` steps through, and all that was printed.
fn path(debuggee: &Debuggee, work_item: u32) -> Result<(String, String)> {
    let stop = format!("break branches if threadIdx.x == {work_item}");
    let answers = debuggee.answers(&[&stop, "run", "next 30", "continue"])?;
    let mut markers: Vec<_> =
        answers[2].lines().filter_map(|line| Some(line.rsplit_once("// ")?.1)).collect();
    // Some compilers give the end of an `if` to the line of its condition.
    if let Some(at) = markers.windows(2).position(|pair| pair == ["PRINT", "CHOOSE"]) {
        markers.remove(at + 1);
    }
    Ok((markers.join(" "), answers[2..].join("\n")))
}

#[test]
fn next_follows_one_lane_through_branches_barriers_and_printf() -> Result<()> {
    for setup in SETUPS {
        let debuggee = Debuggee::case(setup, "-O0", "branches")?;
        let (markers, printed) = path(&debuggee, 70)?;
        assert_eq!(
            markers, "SUM IF EVEN JOIN LOOP BODY LOOP SWAP CHOOSE PRINT LAST END",
            "{setup:?}"
        );
        let end = "…// PRINT\nwork-item 70 has 100\n…// END\n[AMDGPU Wave … exited]\nCommand aborted, thread exited.\n";
        assert!(super::transcript::matches(&format!("{end}{EXITED}"), &printed), "{printed}");
        let (markers, _) = path(&debuggee, 69)?;
        assert_eq!(markers, "SUM IF ODD JOIN LOOP SWAP CHOOSE LAST END", "{setup:?}");
    }
    Ok(())
}

#[test]
fn a_breakpoint_after_a_branch_has_all_lanes_and_does_not_derail_a_step() -> Result<()> {
    for setup in SETUPS {
        let lanes = format!("[0-{}]", TestGpu::lanes(setup.1) - 1);
        Debuggee::case(setup, "-O0", "branches")?.check(&[
            ("break @JOIN", "Breakpoint 1 …"),
            ("run", &format!("…hit Breakpoint 1, with lanes {lanes}, branches (…")),
            ("break @SWAP", "Breakpoint 2 …"),
            (
                "continue",
                &format!(
                    "Continuing.\n\nThread … hit Breakpoint 2, with lanes {lanes}, branches (…"
                ),
            ),
            // The other waves have to pass both breakpoints to reach the barrier.
            ("next", "@CHOOSE\t…"),
            ("print other == 100 + (127 - id) % 3", "$1 = true"),
        ])?;
    }
    Ok(())
}

#[test]
fn calls_are_entered_unwound_and_finished() -> Result<()> {
    let frame = |level, n| format!("#{level}  0x… in factorial (n={n}) at …cases.hip:@RECURSE");
    let backtrace = format!(
        "#0  factorial (n=1) at …:@BASE\n{}\n{}\n{}\n#4  0x… in calls (out=0x…) at …:@CALLS",
        frame(1, 2),
        frame(2, 3),
        frame(3, 4),
    );
    for setup in SETUPS {
        Debuggee::case(setup, "-O0", "calls")?.check(&[
            ("break @BASE if threadIdx.x == 7", "Breakpoint 1 …"),
            ("run", "…with lane 7, factorial (n=1) at …"),
            ("bt", &backtrace),
            ("delete 1", ""),
            ("frame 2", &format!("{}\n…", frame(2, 3))),
            ("finish", "Run till exit from #2 …factorial (n=4) at …\nValue returned is $1 = 6"),
            ("finish", "…calls (out=0x…\nValue returned is $2 = 24"),
            ("finish", "\"finish\" not meaningful in the outermost frame."),
            ("break describe", "Breakpoint 2 at …, line @DESCRIBE."),
            ("next 2", "…hit Breakpoint 2, with lanes [0-15], describe (id=7) at …"),
            (
                "finish",
                "…\nValue returned is $3 = {letter = 113 'q', ratio = 1.75, steps = {1, 2, 7}}",
            ),
            ("break @FILL if id == 7", "Breakpoint 3 …"),
            ("continue", "…fill (id=7) at …"),
            ("finish", "…\nValue returned is $4 = <unavailable: it was returned in memory…>"),
            ("print large.cells", "$5 = {0 <repeats 19 times>, 7}"),
        ])?;
        Debuggee::case(setup, "-O0", "calls")?.check(&[
            ("break @QUARTER if id == 7", "Breakpoint 1 …"),
            ("run", "…"),
            ("step", "aligned (id=7) at …"),
            ("step", "@ALIGNED\t…"),
            ("step", "factorial (n=2) at …"),
            ("up", "#1  0x… in aligned (id=7) at …:@ALIGNED\n…"),
            ("info locals", "buffer = {7, 0, 0, 0}"),
            ("finish", "…\nValue returned is $1 = 0.5"),
            ("continue", EXITED),
        ])?;
    }
    Ok(())
}

#[test]
fn step_passes_over_the_hip_headers() -> Result<()> {
    Debuggee::case(SETUPS[0], "-O0", "branches")?.check(&[
        ("break branches", "Breakpoint 1 at …, line @FIRST."),
        ("run", "…"),
        ("step", "@SUM\t…"),
    ])
}

#[test]
fn next_lets_other_work_groups_run_when_it_waits_for_them() -> Result<()> {
    Debuggee::case(SETUPS[0], "-O0", "relay")?.check(&[
        ("tbreak relay", "Temporary breakpoint 1 …"),
        ("run", "…(0,0,0)[0,0,0])]…hit Temporary breakpoint 1, …"),
        ("next", "@WAIT\t…"),
        ("print *flag", "$1 = 0"),
        ("next", "@WOKEN\t…"),
        ("print *flag", "$2 = 42"),
        ("continue", EXITED),
    ])
}
