//! Stops that the user did not plan: faults, traps and Ctrl-C.

use anyhow::Result;
use wavebreak_testbed::Run;

use super::transcript::{Debuggee, SETUPS, matches};

/// The runtime's answer to a fault that is passed on.
const ABORTING: &str =
    "Continuing.\n…received signal SIGABRT, Aborted.\n[Switching to thread … (LWP …";
const ABORTED: &str =
    "Continuing.\n…Program terminated with signal SIGABRT, Aborted.\nThe program no longer exists.";

#[test]
fn a_wild_pointer_stops_in_the_lane_that_used_it() -> Result<()> {
    for (setup, optimization) in [(SETUPS[0], "-O0"), (SETUPS[3], "-O0"), (SETUPS[5], "-O2")] {
        let stop = "…Thread … \"wild\" received signal SIGSEGV, Segmentation fault.\n\
                    Cause: write to 0x1230, which is not mapped for the GPU.\n\
                    [Switching to thread …, lane 9 …wild (…) at …:@WILD\n…";
        Debuggee::case(setup, optimization, "wild")?.check(&[
            ("run", stop),
            ("print threadIdx.x", "$1 = 9"),
            ("print *(int *) 0x1230", "Cannot access memory at address 0x1230"),
            ("signal 0", "…received signal SIGSEGV…"),
            ("continue", ABORTING),
            ("continue", ABORTED),
            ("run", stop),
        ])?;
    }
    Ok(())
}

#[test]
fn a_failed_assertion_stops_at_its_trap() -> Result<()> {
    for setup in [SETUPS[2], SETUPS[4]] {
        Debuggee::case(setup, "-O0", "failing")?.check(&[
            ("run", "…received signal SIGABRT, Aborted.\n…[Switching to thread …, lane 15 …"),
            ("bt -1", "#… in failing (limit=15) at …:@ASSERT"),
            ("continue", ABORTING),
            ("continue", ABORTED),
        ])?;
    }
    Ok(())
}

#[test]
fn ctrl_c_stops_a_kernel_a_step_and_the_host() -> Result<()> {
    let debuggee = Debuggee::case(SETUPS[0], "-O0", "spin")?;
    let mut running = debuggee.command([])?.start()?;
    let interrupt = |pid| {
        // SAFETY: it only sends a signal, to the debugger that this test started.
        assert_eq!(unsafe { libc::kill(pid, libc::SIGINT) }, 0);
    };
    running.send("run\n")?;
    running.wait_for("spinning")?;
    // The whole group, so the program gets it too.
    interrupt(-running.pid());
    running.wait_for("\"spin\" received signal SIGINT, Interrupt.")?;

    running.send("print 1\nnext 1000\nprint 2\n")?;
    running.wait_for("$1 = 1\n(wavebreak) ")?;
    // A Ctrl-C that comes before the command has begun is rightly ignored.
    running.wait_until("the end of the step", || {
        interrupt(running.pid());
        running.has_printed("$2 = 2")
    })?;
    running.send("quit 7\n")?;
    let done = running.finish()?.exited_with(7)?;
    let pattern = "…$1 = 1\n…\nThread … \"spin\" received signal SIGINT, Interrupt.\n…$2 = 2…";
    assert!(matches(pattern, &done.stdout), "{done}");
    Ok(())
}

#[test]
fn a_condition_that_cannot_be_tested_stops_and_says_why() -> Result<()> {
    Debuggee::case(SETUPS[0], "-O0", "calls")?.check(&[
        ("break @CALLS if id != 5 && 10 / (id - 5) == 99", "Breakpoint 1 …"),
        ("break @QUARTER if 10 / (id - 5) == 99", "Breakpoint 2 …"),
        ("run", "…Error in testing condition for breakpoint 2:\nDivision by zero\n…Breakpoint 2, with lane 5, …"),
    ])
}
