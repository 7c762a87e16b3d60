//! Optimised code, and code without debug information.

use anyhow::Result;
use wavebreak_testbed::{Program, Stack};

use super::transcript::{Debuggee, EXITED, SETUPS};

#[test]
fn inlined_calls_are_frames() -> Result<()> {
    for setup in [SETUPS[2], SETUPS[5]] {
        Debuggee::case(setup, "-O2", "inlining")?.check(&[
            ("break outlined if value == 3", "Breakpoint 1 at …, line @OUTLINED."),
            ("run", "…with lane 3, outlined (value=3, …"),
            ("step", "twice (value=4, …"),
            ("bt", "#0  twice (value=4, …\n#1  outlined (…) at …:@OUTLINED\n#2  …inlining (…) at …:@INLINING"),
            ("finish", "Run till exit from #0  twice …outlined (…"),
            ("finish", "…inlining (…\nValue returned is $1 = 9"),
            ("continue", EXITED),
        ])?;
    }
    Ok(())
}

#[test]
fn without_debug_information_there_are_still_symbols_and_frames() -> Result<()> {
    let program = Program::new("tests/programs/debug/cases.hip").flags(&["-std=c++17", "-O0"]);
    Debuggee::new(Stack::A, "gfx90a", &program, "calls")?.check(&[
        ("break describe if threadIdx.x == 2", "Breakpoint 1 at 0x…"),
        ("run", "…with lane 2, 0x… in describe(int) ()"),
        ("bt", "#0  0x… in describe(int) ()\n#1  0x… in calls(int*) (arg1@entry=0x…)"),
        ("info locals", "No symbol table info available."),
        ("list", "No GPU code with debug information is loaded yet."),
        ("finish", "…\n0x… in calls(int*) (arg1@entry=0x…)"),
        ("continue", EXITED),
    ])
}
