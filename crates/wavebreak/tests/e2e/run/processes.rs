//! Input, output, statuses and signals. Every run also fails if it leaves a process behind.

use anyhow::Result;
use wavebreak_testbed::{Run, Running, Stack};

use super::{NO_KERNEL, program, run, runtime, says, shell};
use crate::support::{WAVEBREAK, signal};

/// A script with a grandchild in another session, whose kernel never ends.
fn hanging_tree() -> Result<Running> {
    let script = r#"(setsid "$0" hang &); read line"#;
    let running = shell(Stack::A, script)?.arg(runtime(Stack::A)?).start()?;
    running.wait_for("hanging")?;
    Ok(running)
}

#[test]
fn input_output_arguments_and_status_pass_through() -> Result<()> {
    let script = r#"cat; printf '[%s]' "$@"; echo oops >&2; exit 7"#;
    let mut running = shell(Stack::A, script)?.args(["sh", "--gpu", "", "é b"]).start()?;
    running.send("one\r\ntwo")?;
    let done = running.finish()?.exited_with(7)?;
    assert_eq!(done.stdout, "one\r\ntwo[--gpu][][é b]");
    assert_eq!(done.stderr, format!("oops\n{NO_KERNEL}"));
    let done = shell(Stack::A, "kill -SEGV $$")?.run()?.exited_with(128 + libc::SIGSEGV)?;
    says(&done, &["the program was ended by SIGSEGV"])
}

#[test]
fn the_program_inherits_just_the_descriptors_and_signal_settings_that_we_did() -> Result<()> {
    let inherited = |launcher: &[&str], program: &[&str]| -> Result<String> {
        let mut command = Stack::A.command("env")?;
        command.arg("--ignore-signal=HUP,CHLD").args(launcher);
        Ok(command.args(program).run()?.success()?.stdout)
    };
    for program in
        [&["grep", "-E", "^Sig(Ign|Blk)", "/proc/self/status"][..], &["ls", "/proc/self/fd"]]
    {
        assert_eq!(inherited(&[WAVEBREAK, "run"], program)?, inherited(&[], program)?);
    }
    Ok(())
}

#[test]
fn a_signal_reaches_a_program_that_waits_for_the_gpu() -> Result<()> {
    for (number, whole_group) in [(libc::SIGTERM, false), (libc::SIGINT, true)] {
        let running = run(Stack::A, runtime(Stack::A)?)?.arg("hang").start()?;
        running.wait_for("hanging")?;
        signal(if whole_group { -running.pid() } else { running.pid() }, number);
        running.finish()?.exited_with(128 + number)?;
    }
    Ok(())
}

#[test]
fn the_program_may_handle_a_signal() -> Result<()> {
    let script = "trap 'exit 3' TERM; echo ready; while :; do sleep 0.05; done";
    let running = shell(Stack::A, script)?.start()?;
    running.wait_for("ready")?;
    signal(running.pid(), libc::SIGTERM);
    running.finish()?.exited_with(3).map(drop)
}

#[test]
fn nothing_outlives_wavebreak_however_it_ends() -> Result<()> {
    for (number, sign) in [(libc::SIGTERM, 1), (libc::SIGKILL, 1), (libc::SIGKILL, -1)] {
        let running = hanging_tree()?;
        signal(sign * running.pid(), number);
        running.finish()?;
    }
    Ok(())
}

#[test]
fn descendants_are_served_after_the_program_has_ended() -> Result<()> {
    let script = r#"exec 3<&0; (read line <&3; "$0" lds) & exit 4"#;
    let mut running = shell(Stack::A, script)?.arg(runtime(Stack::A)?).start()?;
    running.wait_for("waiting for processes that it left running")?;
    running.send("go\n")?;
    assert_eq!(running.finish()?.exited_with(4)?.stdout, "lds ok\n");
    Ok(())
}

#[test]
fn signals_neither_repeat_an_ioctl_nor_spoil_a_wait() -> Result<()> {
    let done = run(Stack::B, program("ioctls.c").build(Stack::B)?)?.arg("signals").run()?;
    says(&done.success()?, &[NO_KERNEL])
}

#[test]
fn job_control_stops_a_process_until_it_is_continued() -> Result<()> {
    let script = r#"set -m; sh -c 'kill -STOP $$; echo resumed' & wait $!; echo $?
        sleep 0.1; echo continuing; kill -CONT $!; until wait $!; do sleep 0.01; done"#;
    let done = run(Stack::A, "bash")?.args(["-c", script]).run()?.success()?;
    assert_eq!(done.stdout, format!("{}\ncontinuing\nresumed\n", 128 + libc::SIGSTOP));
    Ok(())
}
