//! `wavebreak run --gpu hardware`, with the virtual driver of an outer `run` for the kernel's.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use wavebreak_testbed::{Finished, Run, Running, Stack};

use super::{
    CRASHES, DEBUG, Subject, check_against_software, grid_index, line_in, program, read_json,
    related, report_lines, unattended,
};
use crate::support::{ABORTED, WAVEBREAK, has_in_order, says, signal, wavebreak};

fn on_hardware(stack: Stack, options: &[&str]) -> Result<Command> {
    let mut command = wavebreak(stack)?;
    command.args(["run", "--", WAVEBREAK, "run", "--gpu", "hardware"]).args(options);
    Ok(command)
}

fn text(path: &Path) -> Result<&str> {
    path.to_str().context("not Unicode")
}

/// `before` goes between wavebreak's options and the program.
fn run(
    subject: &Subject,
    before: &[&str],
    kernel: &str,
    meanwhile: impl FnOnce(&Running) -> Result<()>,
) -> Result<(Finished, Value)> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("report.json");
    let mut command = on_hardware(subject.stack, &[&["--report", text(&path)?], before].concat())?;
    command.arg(subject.host.build(subject.stack)?).arg(kernel).args(&subject.arguments);
    let running = command.start()?;
    meanwhile(&running)?;
    let finished = running.finish()?;
    let report = read_json(&path).with_context(|| finished.to_string())?;
    Ok((finished, report))
}

#[test]
fn a_correct_program_gets_no_report() -> Result<()> {
    for subject in [Subject::hip(DEBUG)?, Subject::opencl(&["-O3"])?, Subject::hsa(DEBUG)?] {
        let (done, report) = run(&subject, &["--timeout", "100"], "add", unattended)?;
        let done = done.success()?;
        let expected = ("launched\ncorrect\n", "wavebreak: using this machine's gfx90a\n");
        assert_eq!((&*done.stdout, &*done.stderr), expected);
        let clean = json!({"version": 1, "gpu": "gfx90a", "seed": null, "dispatches": null,
            "complete": true, "findings": []});
        assert_eq!(report, clean);
    }
    Ok(())
}

#[test]
fn each_crash_is_told_as_on_the_software_gpu() -> Result<()> {
    for subject in [Subject::hip(&["-O3", "-g"])?, Subject::hsa(DEBUG)?] {
        for kernel in CRASHES {
            let (done, report) = run(&subject, &["--precise-memory"], kernel, unattended)?;
            let done = done.exited_with(ABORTED)?;
            check_against_software(&subject, kernel, &report).with_context(|| done.to_string())?;
            assert!(report["complete"] == true && report_lines(&done) <= 60, "{done}");
            assert_eq!(done.stderr.matches("wavebreak: GPU").count(), 1, "{done}");
        }
    }
    Ok(())
}

#[test]
fn waves_whose_pages_the_driver_does_not_name_and_a_stray_breakpoint_are_understood() -> Result<()>
{
    let subject = Subject::hsa(DEBUG)?;
    let (done, report) = run(&subject, &[], "host_pointer", unattended)?;
    check_against_software(&subject, "host_pointer", &report).with_context(|| done.to_string())?;
    says(&done, &["the host's own memory"])?;
    let (done, _) = run(&subject, &[], "stray_breakpoint", unattended)?;
    let current = done.stderr.lines().find(|line| line.starts_with("  => 0x"));
    assert!(current.is_some_and(|line| line.contains("s_trap 1")), "{done}");
    done.exited_with(ABORTED).map(drop)
}

#[test]
fn a_kernel_built_at_run_time_gets_its_line() -> Result<()> {
    let (done, report) = run(&Subject::opencl(&["-O3"])?, &[], "unmapped", unattended)?;
    let (done, finding) = (done.exited_with(ABORTED)?, &report["findings"][0]);
    assert_eq!(finding["frames"][0]["line"], program("kernels.cl").line("STORE")?, "{done}");
    assert!(grid_index(finding) >= Some(700), "{done}");
    says(&done, &["past the end of the 4096-byte allocation", "allocated by main"])
}

#[test]
fn each_process_of_a_script_is_watched() -> Result<()> {
    let script = r#""$0" trap "$2"; "$0" add "$2" && "$0" "$@"; exit 7"#;
    let before = ["--registers", "--", "sh", "-c", script];
    let (done, report) = run(&Subject::hsa(DEBUG)?, &before, "unmapped", unattended)?;
    let done = done.exited_with(7)?;
    says(
        &done,
        &["GPU trap", "reason: ASSERT_TRAP", "GPU memory fault", "reason: MEMORY_VIOLATION"],
    )?;
    assert_eq!(
        [&report["findings"][0]["kind"], &report["findings"][1]["kind"]],
        ["trap", "memory-fault"]
    );
    Ok(())
}

#[test]
fn a_timeout_lists_the_waves_and_what_the_host_waits_for() -> Result<()> {
    let (done, report) = run(&Subject::hsa(DEBUG)?, &["--timeout", "2"], "spin", unattended)?;
    let done = done.exited_with(124)?;
    let late = "yet to arrive: wave 1 (from work-item (64, 0, 0))";
    says(&done, &["at the timeout of 2 s:", "still running", "waiting at a barrier", late])?;
    says(&done, &["Host thread ", "to be 0 (it is 1)", "holds 1 unfinished packet"])?;
    let findings = report["findings"].as_array().context("no findings")?;
    let waiting = findings.last().context("no finding")?;
    assert_eq!(
        line_in(&waiting["frames"], "kernels.cl"),
        Some(program("kernels.cl").line("BARRIER")?)
    );
    assert_eq!(related(&findings[0], "awaited")[0]["line"], program("with_hsa.c").line("WAIT")?);
    assert_eq!([&waiting["count"], &report["complete"]], [&json!(768), &json!(false)]);

    let idle = Subject { arguments: Vec::new(), ..Subject::hsa(DEBUG)? };
    let (done, _) = run(&idle, &["--timeout", "0.3"], "blocked", unattended)?;
    says(&done.exited_with(124)?, &["no wave is on the GPU, while the host waits"])
}

#[test]
fn ctrl_c_gets_a_report_before_it_ends_the_program() -> Result<()> {
    let (done, report) = run(&Subject::hip(DEBUG)?, &[], "speak_then_spin", |running| {
        running.wait_for("spinning")?;
        signal(-running.pid(), libc::SIGINT);
        Ok(())
    })?;
    let done = done.exited_with(128 + libc::SIGINT)?;
    says(&done, &["at SIGINT:", "in kernel speak_then_spin", "(gfx90a)", "launched by main"])?;
    assert_eq!(
        [&report["findings"][0]["kind"], &report["complete"]],
        [&json!("hang"), &json!(false)]
    );
    Ok(())
}

#[test]
fn a_core_opens_in_the_lane_that_failed() -> Result<()> {
    let (subject, folder) = (Subject::hsa(DEBUG)?, tempfile::tempdir()?);
    let core = folder.path().join("core");
    let (done, report) = run(&subject, &["--dump-core", text(&core)?], "unmapped", unattended)?;
    says(&done.exited_with(ABORTED)?, &["wrote the core", "Memory access fault"])?;
    let mut debug = wavebreak(subject.stack)?;
    debug.args(["debug", "--batch", "-ex", "bt", "-ex", "thread 1", "-ex", "bt", "--core"]);
    let seen = debug.arg(&core).arg(subject.host.build(subject.stack)?).run()?.success()?;
    let value = format!("value={})", grid_index(&report["findings"][0]).context("no work-item")?);
    has_in_order(&seen.stdout, &["SIGSEGV", "#0  store (", &value, "unmapped (", "main ("])
}

#[test]
fn a_process_that_another_debugger_traces_runs_unwatched() -> Result<()> {
    let before = ["--", WAVEBREAK, "debug", "--batch", "--gpu", "hardware", "-ex", "run"];
    let (done, report) = run(&Subject::hsa(DEBUG)?, &before, "add", unattended)?;
    says(&done, &["is not being watched: it cannot be traced"])?;
    assert!(done.stdout.contains("correct") && report["complete"] == false, "{done}");
    Ok(())
}

#[test]
fn what_cannot_be_done_is_said() -> Result<()> {
    let done = on_hardware(Stack::A, &["--seed", "1", "true"])?.run()?.exited_with(125)?;
    says(&done, &["--seed", "need the software GPU"])?;
    let done = on_hardware(Stack::A, &["sh", "-c", "exit 3"])?.run()?.exited_with(3)?;
    says(&done, &["no process of the program was seen to start the ROCm runtime"])?;
    on_hardware(Stack::A, &["no such program"])?.run()?.exited_with(127)?;
    let done = wavebreak(Stack::B)?.args(["run", "--gpu", "hardware", "true"]).run()?;
    says(&done.exited_with(125)?, &["no GPU that can be debugged", "Kernel driver"])
}
