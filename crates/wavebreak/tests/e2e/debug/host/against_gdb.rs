//! The same commands in gdb and in Wavebreak.

use anyhow::Result;
use wavebreak_testbed::{Run, Stack, gdb};

use super::{WITHOUT_SYSTEM_SYMBOLS, case, case_with, library};
use crate::debug::transcript::Debuggee;

/// Keeps the last three digits of a long address, which hold wherever the pages are placed. Those of
/// the main thread's stack depend on the size of the environment, and go altogether.
fn without_placement(line: &str) -> String {
    let mut parts = line.split("0x");
    let head = parts.next().unwrap_or_default().to_owned();
    parts.fold(head, |line, part| {
        let digits = part.find(|c: char| !c.is_ascii_hexdigit()).unwrap_or(part.len());
        let dropped = match digits {
            _ if line.ends_with("arguments=") => digits,
            12.. => digits - 3,
            _ => 0,
        };
        format!("{line}0x{}", &part[dropped..])
    })
}

/// Runs `setup`, and then compares all that the `commands` print.
pub(super) fn compare(debuggee: &Debuggee, setup: &[&str], commands: &[&str]) -> Result<String> {
    const START: &str = "=====";
    let mark = format!("echo {START}\\n");
    let all = [&[WITHOUT_SYSTEM_SYMBOLS.0], setup, &[&mark], commands].concat();
    let all = all.into_iter().map(|line| debuggee.expand(line)).collect::<Result<Vec<_>>>()?;
    let options = || all.iter().flat_map(|line| ["-ex", line]).chain(["--batch"]);
    let mut reference = gdb()?;
    reference
        .args(["-nx", "-iex", WITHOUT_SYSTEM_SYMBOLS.0])
        .args(options())
        .arg("--args")
        .args(&debuggee.options[2..]);
    let [theirs, ours] = [reference, debuggee.command(options())?].map(|mut command| {
        let output = command.run()?.success()?.stdout;
        let lines = output.lines().skip_while(|line| *line != START);
        // gdb leaves these out in batch mode.
        let lines = lines
            .filter(|line| !["Run till exit", "Continuing"].iter().any(|it| line.starts_with(it)));
        anyhow::Ok(lines.map(without_placement).collect::<Vec<_>>().join("\n"))
    });
    let (theirs, ours) = (theirs?, ours?);
    assert!(ours == theirs, "gdb printed\n{theirs}\n\nand we printed\n{ours}");
    Ok(ours)
}

#[test]
fn a_crash_in_a_library_under_a_thread_has_gdbs_backtrace_and_values() -> Result<()> {
    let commands = [
        "bt",
        "info args",
        "info locals",
        "print *compared",
        "print compared->sides[2] * second",
        "print calls_in_thread",
        "print $rax",
        "frame function weigh",
        "print order",
        "print shape->name",
        "up",
        "info locals",
        "print own_number",
    ];
    let shown = compare(&case("crash")?, &["run"], &commands)?;
    for expected in ["in by_weight (", "in qsort_r () from ", "in crash_in_thread (argument=0x10)"]
    {
        assert!(shown.contains(expected), "{shown}");
    }
    Ok(())
}

#[test]
fn stepping_stops_where_gdb_does() -> Result<()> {
    let commands = [
        "step", "bt", "finish", "next", "step", "next", "finish", "next", "step", "step", "stepi",
        "finish", "next", "nexti", "until", "next",
    ];
    for binding in ["-Wl,-z,lazy", "-Wl,-z,now", "-fno-plt"] {
        let debuggee = case_with("steps", &library("shapes").build(Stack::A)?, &[binding])?;
        let shown = compare(&debuggee, &["break steps", "run"], &commands)?;
        assert!(
            shown.contains("scaled (value=6, factor=7)") && shown.contains("is $3 = 88"),
            "{shown}"
        );
    }
    Ok(())
}

#[test]
fn backtraces_pass_signal_frames_and_null_calls_as_gdbs_do() -> Result<()> {
    let shown =
        compare(&case("signals")?, &["break note_signal", "run"], &["bt", "info signals SIGALRM"])?;
    assert!(shown.contains("#1  <signal handler called>"), "{shown}");
    let shown = compare(&case("wild")?, &["run"], &["bt"])?;
    assert!(shown.contains("in wild_call ()"), "{shown}");
    Ok(())
}

#[test]
fn optimised_frames_are_unwound_by_debug_frame_too() -> Result<()> {
    let flags = ["-O1", "-fomit-frame-pointer", "-fno-asynchronous-unwind-tables"];
    let debuggee = case_with("crash", &library("shapes").flags(&flags).build(Stack::A)?, &[])?;
    let shown = compare(&debuggee, &["run"], &["frame function crash_in_thread", "info locals"])?;
    assert!(shown.contains("sides = {3, 4, 5.5}"), "{shown}");
    Ok(())
}
