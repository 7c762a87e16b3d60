//! Sessions that go back and forth between the host and the GPU.

use anyhow::Result;
use wavebreak_testbed::{Program, Stack};

use super::ENDED;
use crate::debug::transcript::Debuggee;

fn debuggee(stack: Stack) -> Result<Debuggee> {
    let program = Program::new("tests/programs/host/both_sides.hip").flags(&["-g", "-O0"]);
    Debuggee::new(stack, "gfx90a", &program, "unused")
}

#[test]
fn a_session_stops_on_the_host_in_a_kernel_and_on_the_host_again() -> Result<()> {
    Stack::ROCM.into_iter().try_for_each(|stack| {
        debuggee(stack)?.check(&[
            ("break square", "Breakpoint 1 at …: square. (2 locations)"),
            ("break @AFTER", "Breakpoint 2 at …, line @AFTER."),
            ("run", "…Breakpoint 1, square (value=9) at …:@SQUARE\n…"),
            ("bt", "#0  square (value=9) …\n#1  0x… in main () at …:@BEFORE"),
            ("continue", "…\"fill\" hit Breakpoint 1, with lanes [0-63], square (value=0) …"),
            (
                "info threads",
                "…\n  1    Thread 0x… (LWP …\n* … AMDGPU Wave 1:…:1 (0,0,0)/0 \"fill\" …",
            ),
            ("thread apply 1 -q bt -1", "#… in main () at …"),
            ("continue", "…Thread 1 \"both_sides\" hit Breakpoint 2, main () …"),
            ("print results[9] + device[8]", "$1 = 145"),
            ("set var device[8] = 5", ""),
            ("print device[7]@3", "$2 = {49, 5, 81}"),
            ("continue", ENDED),
        ])
    })
}

/// The standard library and LLVM, which the runtimes load, have functions called `fill` too.
#[test]
fn a_kernels_breakpoints_never_stop_the_host() -> Result<()> {
    const STOP: &str = "…\"fill\" hit Breakpoint …with lanes [0-63], fill (out=…:@KERNEL\n…";
    Stack::ROCM.into_iter().try_for_each(|stack| {
        debuggee(stack)?.check(&[
            ("break fill", "Breakpoint 1 at …, line @KERNEL."),
            ("break @INSIDE", "Breakpoint 2 at …, line @KERNEL."),
            ("break @LAUNCH", "Breakpoint 3 at …, line @LAUNCH."),
            ("run", "…Breakpoint 3, main () …"),
            ("next 2", STOP),
            ("continue", ENDED),
        ])
    })
}

#[test]
fn a_program_under_a_script_has_its_kernels_debugged_and_its_host_code_on_request() -> Result<()> {
    let mut debuggee = debuggee(Stack::A)?;
    debuggee.options.splice(2..2, ["sh", "-c", "\"$0\"; echo status $?"].map(String::from));
    debuggee.check(&[
        ("break square", "…pending."),
        ("run", "…with lanes [0-63], square (value=0) …"),
        ("continue", "Continuing.\n81\nstatus 0\n…"),
        ("set follow-fork-mode both", ""),
        ("run", "…hit Breakpoint 1, square (value=9) …"),
        ("continue", "…with lanes [0-63], square (value=0) …"),
        ("continue", ENDED),
    ])
}
