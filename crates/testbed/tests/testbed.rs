//! Other tests rest on these checks, so each is shown to be able to fail.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use wavebreak_testbed::{Measurement, Program, Run, Stack, Workload, checkout};

fn shell(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]);
    command
}

fn failure<T>(result: Result<T>) -> String {
    format!("{:#}", result.err().expect("this should have failed"))
}

/// Whether the process whose id the script printed is gone, or waits only to be reaped.
fn is_dead(transcript: &str) -> Result<bool> {
    let pid =
        transcript.lines().find(|line| line.parse::<u32>().is_ok()).context("no process id")?;
    Ok(!fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z ")))
}

#[test]
fn a_run_gives_its_status_and_output() -> Result<()> {
    let mut running = shell("echo ready; read word; echo $word >&2; exit 3").start()?;
    running.wait_for("ready")?;
    running.send("go\n")?;
    let finished = running.finish()?.exited_with(3)?;
    assert_eq!((&*finished.stdout, &*finished.stderr), ("ready\n", "go\n"));
    assert!(failure(finished.success()).contains("exit status: 3"));
    Ok(())
}

#[test]
fn a_hang_fails_and_its_processes_are_killed() -> Result<()> {
    let running = shell("env -i sleep 600 & echo $!; wait").start()?;
    running.wait_for("\n")?;
    let message = failure(running.finish_within(Duration::from_millis(10)));
    assert!(message.contains("still running") && is_dead(&message)?, "{message}");
    Ok(())
}

#[test]
fn a_process_left_in_another_group_fails_and_is_killed() -> Result<()> {
    let message = failure(shell("setsid sleep 600 & echo $!").run());
    assert!(message.contains(r#"left behind ["sleep"]"#) && is_dead(&message)?, "{message}");
    Ok(())
}

#[test]
fn each_stack_is_its_own_system_for_an_ordinary_user() -> Result<()> {
    for (stack, release) in [(Stack::A, "12."), (Stack::B, "13."), (Stack::C, "12.")] {
        let script = "cat /etc/debian_version && test $(id -u) != 0 && ls crates/testbed";
        let mut command = stack.unprivileged_command("sh")?;
        let finished = command.args(["-c", script]).current_dir(checkout()).run()?.success()?;
        assert!(finished.stdout.starts_with(release), "{finished}");
    }
    Ok(())
}

#[test]
fn a_program_is_compiled_again_when_a_header_changes_and_not_with_a_warning() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let source = folder.path().join("é x.c");
    fs::write(&source, "#include \"status.h\"\nint main(void) { STATUS; }\n")?;
    let build = |status: &str| {
        fs::write(folder.path().join("status.h"), format!("#define STATUS {status}\n"))?;
        Program::new(&source).build(Stack::B)
    };
    let age = |path: &Path| path.metadata()?.modified();
    let first = build("return 4")?;
    let built = age(&first)?;
    Stack::B.command(build("return 5")?)?.run()?.exited_with(5)?;
    assert_eq!(age(&build("return 4")?)?, built);
    Stack::B.command(first)?.run()?.exited_with(4)?;
    assert!(failure(build("int unused")).contains("-Werror=unused-variable"));
    Ok(())
}

#[test]
fn checksums_may_differ_only_for_floating_point_kernels() -> Result<()> {
    let workloads = Workload::all()?;
    let agrees = |name: &str, checksum, expected| {
        let measured = |checksum| Measurement { groups: 1, seconds: 1.0, checksum, peak_memory: 0 };
        let workload = workloads.iter().find(|workload| workload.name == name).expect(name);
        workload.verify(&measured(checksum), &measured(expected)).is_ok()
    };
    assert!(agrees("mix", 1e9, 1e9) && !agrees("mix", 1e9 + 1.0, 1e9));
    assert!(agrees("saxpy", 1.00009, 1.0) && !agrees("saxpy", 1.00011, 1.0));
    assert!(!agrees("saxpy", f64::NAN, 1.0) && !agrees("saxpy", 0.0, 0.0));
    Ok(())
}
