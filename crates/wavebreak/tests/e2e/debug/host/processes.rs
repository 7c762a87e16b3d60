//! Threads, children, and how the program starts and ends.

use std::fs;

use anyhow::Result;
use wavebreak_testbed::Run;

use super::{ENDED, case};
use crate::debug::transcript::matches;
use crate::support::signal;

#[test]
fn threads_that_race_through_a_breakpoint_lose_no_hit() -> Result<()> {
    case("threads")?.check(&[
        ("break twice if value == 150 && own_number == 2", "Breakpoint 1 …"),
        ("break @WORK", "Breakpoint 2 …"),
        ("ignore 2 1000", "…"),
        ("run", "…Thread 4 \"cases\" hit Breakpoint 1, twice (value=150) …"),
        ("print calls_in_thread", "$1 = 103"),
        (
            "info threads",
            "…\n  1    Thread 0x… (LWP …) \"cases\" …\n* 4    Thread 0x…twice (value=150)…",
        ),
        ("thread apply 1 -q print own_number", "$2 = -1"),
        ("finish", "…Value returned is $3 = 300"),
        ("continue", "Continuing.\ntotal 159200\n…"),
        ("info breakpoints 2", "…already hit 800 times…"),
    ])
}

#[test]
fn memory_and_registers_can_be_changed_and_watched() -> Result<()> {
    case("steps")?.check(&[
        ("break @THIRD", "Breakpoint 1 …"),
        ("run", "…Breakpoint 1, steps () …"),
        ("set var value = 10", ""),
        ("watch total", "Hardware watchpoint 2: total"),
        ("continue", "…Old value = 0\nNew value = 20\n…"),
        ("delete 2", ""),
        ("set var total = 88", ""),
        ("break *steps + 0", "Breakpoint 3 …"),
        ("x/i steps", "…<steps>:\tpush   %rbp"),
        ("finish", "…Value returned is $1 = 0"),
        ("set var $rax = 5", ""),
        ("continue", "…exited with code 05]…"),
    ])
}

#[test]
fn children_run_free_of_breakpoints_unless_they_are_followed() -> Result<()> {
    case("forks")?.check(&[
        ("break twice", "Breakpoint 1 …"),
        ("run", "…children 2 4 6\n\nBreakpoint 1, twice (value=4) …"),
        ("set follow-fork-mode child", ""),
        ("run", "…fork to child process …Breakpoint 1, twice (value=1) …"),
        ("set var value = 7", ""),
        ("continue", "Continuing.\nchildren 14 4 6\n…exited normally]…"),
        ("set follow-fork-mode both", ""),
        ("run", "…twice (value=1) …"),
        ("continue", "…twice (value=2) …"),
        ("continue", "…children 2 4 6\n…Thread 1 \"cases\" hit Breakpoint 1, twice (value=4) …"),
        ("continue", ENDED),
    ])
}

#[test]
fn breakpoints_are_set_again_after_exec() -> Result<()> {
    case("exec")?.check(&[
        ("break twice", "Breakpoint 1 …"),
        ("run", "…twice (value=5) …"),
        ("next 9", "…is executing new program: …/cases\n\nBreakpoint 1, twice (value=44) …"),
        ("continue", ENDED),
    ])
}

#[test]
fn run_takes_arguments_redirections_and_an_environment() -> Result<()> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("my input"), "typed")?;
    let place = folder.path().canonicalize()?.display().to_string();
    case("unused")?.check(&[
        ("show args", "…is \"unused\"."),
        ("set environment GREETING = good day", ""),
        ("show environment GREETING", "GREETING = good day"),
        (&format!("set cwd {place}"), ""),
        ("run echo one 'two words' < 'my input' > output", ENDED),
        ("unset environment GREETING", ""),
        ("set args echo é < /dev/null", ""),
        ("run", "…\n<é> unset nothing in …"),
        ("run echo < absent", "…absent: No such file…exited with code …"),
    ])?;
    let written = fs::read_to_string(folder.path().join("output"))?;
    assert_eq!(written, format!("<one><two words> good day typed in {place}\n"));
    Ok(())
}

/// `finish` fails if any process is left.
#[test]
fn nothing_is_left_after_ctrl_c_and_quit_or_a_kill() -> Result<()> {
    for ending in [None, Some(libc::SIGKILL), Some(libc::SIGTERM)] {
        let mut running = case("wait")?.command([])?.start()?;
        running.send("run\n")?;
        running.wait_for("waiting")?;
        signal(-running.pid(), libc::SIGINT);
        running.wait_for("Program received signal SIGINT, Interrupt.")?;
        running.send("bt -2\nprint (int) getpid() > 0\n")?;
        running.wait_for("$1 = ")?;
        ending.into_iter().for_each(|number| signal(running.pid(), number));
        let done = running.finish()?;
        assert!(matches("…in wait_with_child () at …in main (…", &done.stdout), "{done}");
    }
    Ok(())
}
