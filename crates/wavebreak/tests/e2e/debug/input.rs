//! Where commands come from, and how a session ends. Any process that is left fails a test.

use anyhow::Result;
use wavebreak_testbed::{Run, Stack};

use super::transcript::{Debuggee, SETUPS, matches};
use crate::support::wavebreak;

#[test]
fn commands_and_files_run_in_order_however_they_were_saved() -> Result<()> {
    let debuggee = Debuggee::case(SETUPS[0], "-O0", "calls")?;
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("mes débogages.gdb");
    let script = debuggee.expand("\u{feff}break @CALLS if id == 4\r\n\r\n  # Go.\r\nrun\r\n\tprint id\r\nprint nothing\r\nprint 3")?;
    std::fs::write(&path, script)?;
    let file = path.to_string_lossy();

    let done = debuggee
        .command(["-ex", "print 1", "-x", &file, "-batch", "-ex=print 2"])?
        .run()?
        .success()?;
    let pattern = "$1 = 1\nBreakpoint 1 …$2 = 4\n…gdb:6: Error in sourced command file:\n\
                   No symbol \"nothing\" in current context.\n$3 = 2\n";
    assert!(matches(pattern, &done.stdout), "{done}");

    debuggee.command(["--batch", "-x", &file])?.run()?.exited_with(1)?;
    std::fs::write(&path, "# All of it would be a comment.\rprint 1\r")?;
    let refused = debuggee.command(["--batch", "-x", &file])?.run()?.exited_with(1)?;
    assert!(refused.to_string().contains("lines end in CR alone"), "{refused}");
    let done = debuggee.command(["--batch", "-x", "/dev/zero"])?.run()?.exited_with(1)?;
    assert_eq!(done.stdout, "/dev/zero: A line is longer than 65536 bytes.\n");
    Ok(())
}

#[test]
fn the_host_rests_during_a_stop_and_is_gone_after_the_end_of_input() -> Result<()> {
    let mut running = Debuggee::case(SETUPS[2], "-O0", "calls")?.command([])?.start()?;
    running.send("break calls\nrun\n")?;
    running.wait_for("hit Breakpoint 1")?;
    let is_stopped = |(pid, command): &(_, String)| {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status"));
        command.contains("cases") && status.is_ok_and(|status| status.contains("t (tracing stop)"))
    };
    running.wait_until("a stopped program", || running.processes().iter().any(is_stopped))?;
    let done = running.finish()?.success()?;
    assert!(done.stdout.ends_with("(wavebreak) quit\n"), "{done}");
    Ok(())
}

#[test]
fn the_program_keeps_its_arguments_and_its_status_is_told() -> Result<()> {
    let arguments =
        ["debug", "--batch", "-ex", "run", "sh", "-c", "echo $0 $1; exit 9", "-ex", "-batch"];
    let done = wavebreak(Stack::A)?.args(arguments).run()?.success()?;
    let pattern = "Starting program: …\n-ex -batch\n[Inferior 1 (process …) exited with code 011]\n\
                   warning: no kernel of the program ran on the GPU\n";
    assert!(matches(pattern, &done.stdout), "{done}");
    wavebreak(Stack::A)?.args(["debug", "--batch", "./missing"]).run()?.exited_with(127)?;
    Ok(())
}

#[test]
fn list_moves_through_the_source() -> Result<()> {
    Debuggee::case(SETUPS[0], "-O0", "")?.check(&[
        ("list cases.hip:20", "15\t…\n24\t…"),
        ("list", "25\t…\n34\t…"),
        ("list -", "15\t…\n24\t…"),
        ("list factorial", "…\t__device__ int factorial(int n) {\n…"),
        ("list @BASE,@BASE", "@BASE\t        return 1; // BASE"),
        ("help list", "list [PLACE…\nAlso: l\nPrint source lines…"),
    ])
}
