//! Signals that are sent to host threads.

use anyhow::Result;

use super::{ENDED, case};

const STOPPED: &str = "…\nProgram received signal SIGUSR1, User defined signal 1.\n…";

#[test]
fn a_signal_can_be_passed_dropped_or_replaced() -> Result<()> {
    case("signals")?.check(&[
        ("run", STOPPED),
        ("print received", "$1 = 14"),
        ("continue", "Continuing.\nreceived 10\n…"),
        ("run", STOPPED),
        ("signal 0", "Continuing with no signal.\nreceived 14\n…"),
        ("run", STOPPED),
        ("signal SIGUSR2", "Continuing with signal SIGUSR2.\nreceived 12\n…"),
        ("run", STOPPED),
        ("stepi", "0x…"),
        ("print received", "$2 = 10"),
        ("run", STOPPED),
        ("handle SIGUSR1 nopass", "Signal …\nSIGUSR1       Yes\tYes\tNo\t\tUser defined signal 1"),
        ("continue", "Continuing.\nreceived 14\n…"),
        ("handle SIGUSR1 nostop pass", "…SIGUSR1       No\tYes\tYes\t…"),
        ("run", "…received signal SIGUSR1, User defined signal 1.\n…"),
        ("handle SIGNONE stop", "Unknown signal \"SIGNONE\".…"),
        ("handle SIGUSR1 sometimes", "Unrecognized flag word: \"sometimes\"."),
        ("signal 9", "The program is not being run."),
    ])
}

#[test]
fn a_crash_stops_at_its_instruction_and_then_ends_the_program() -> Result<()> {
    let stop = "…Thread 2 \"cases\" received signal SIGSEGV, Segmentation fault.\n…by_weight (…";
    case("crash")?.check(&[
        ("run", stop),
        ("signal 0", stop),
        ("next", "\nProgram terminated with signal SIGSEGV, Segmentation fault.\n…"),
    ])
}

#[test]
fn a_stream_of_signals_fails_no_open_and_derails_no_step() -> Result<()> {
    case("opens")?.check(&[
        ("tbreak @OPENING if count == 50", "Temporary breakpoint 1 …"),
        ("run", "…Temporary breakpoint 1, opens () …"),
        ("next 40", "…@OPENING\t…"),
        ("print count", "$1 = 60"),
        ("continue", &format!("Continuing.\n0 failed\n{ENDED}")),
    ])
}

#[test]
fn a_very_deep_stack_is_followed_to_its_end() -> Result<()> {
    case("deep")?.check(&[
        ("run", "…SIGSEGV…"),
        ("bt -2", "#20003 0x… in deep () at …\n#20004 0x… in main (…"),
    ])
}
