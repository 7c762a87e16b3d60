//! Time limits, and signals at any time.

use anyhow::{Context, Result};
use serde_json::json;
use wavebreak_testbed::Run;

use super::{DEBUG, Subject, line_in, program, related, unattended};
use crate::support::{says, signal};

const TIMED_OUT: i32 = 124;
/// Long enough that no wait of a runtime that is starting lasts as long.
const TIMEOUT: &[&str] = &["--timeout", "2"];

#[test]
fn a_timeout_says_what_waves_queue_and_host_wait_for() -> Result<()> {
    let (done, report) = Subject::hip(DEBUG)?.report(TIMEOUT, "spin", unattended)?;
    let wait = program("with_hip.hip").line("WAIT")?;
    says(
        &done.exited_with(TIMED_OUT)?,
        &[
            "at the timeout of 2 s",
            "it polls the 4 bytes at 0x",
            "which hold 0",
            "20 bytes into the 4096-byte allocation",
            &format!("awaited by main (with_hip.hip:{wait})"),
            "1 wave of its work-group yet to arrive: wave 1 (from work-item (64, 0, 0))",
            "Host thread",
            "0 of 4 work-groups finished",
        ],
    )?;
    assert_eq!(report["complete"], false);
    Ok(())
}

#[test]
fn a_long_loop_is_slow_and_not_stuck() -> Result<()> {
    for flags in [DEBUG, &["-O3"]] {
        let (done, _) = Subject::hip(flags)?.report(TIMEOUT, "slow", unattended)?;
        assert!(!done.stderr.contains("stuck"), "{done}");
        says(&done.exited_with(TIMED_OUT)?, &["GPU hang: slow but progressing"])?;
    }
    Ok(())
}

#[test]
fn an_idle_gpu_names_the_signal_or_the_doorbell_that_its_queue_waits_for() -> Result<()> {
    let subject = Subject { arguments: Vec::new(), ..Subject::hsa(DEBUG)? };
    let (done, report) = subject.report(TIMEOUT, "blocked", unattended)?;
    let handles = done.stdout.lines().next().and_then(|line| line.split_once(", done "));
    let (never, completion) = handles.context("no handles")?;
    let host = format!("for signal {completion} to be 0 (it is 1)");
    let queue = format!("waits for {} to be 0 (it is 3)", never.replace("never", "signal"));
    says(&done.exited_with(TIMED_OUT)?, &["stuck, with the GPU idle", &host, &queue])?;
    let waiter = related(&report["findings"][0], "awaited");
    assert_eq!(line_in(waiter, "with_hsa.c"), Some(subject.host.line("WAIT")?));

    let (done, _) = subject.report(TIMEOUT, "unrung", unattended)?;
    says(&done.exited_with(TIMED_OUT)?, &["GPU idle while the host waits", "ring the doorbell"])
}

#[test]
fn ctrl_c_gets_a_whole_report_though_it_ends_the_program_at_once() -> Result<()> {
    let (done, report) = Subject::hip(DEBUG)?.report(&[], "speak_then_spin", |running| {
        running.wait_for("spinning")?;
        signal(-running.pid(), libc::SIGINT);
        Ok(())
    })?;
    let done = done.exited_with(128 + libc::SIGINT)?;
    says(&done, &["at SIGINT:", "in kernel speak_then_spin", "launched by main (with_hip.hip:"])?;
    let line = program("with_hip.hip").line("SPIN_AFTER_SPEAKING")?;
    let findings = report["findings"].as_array().context("no findings")?;
    assert!(
        findings.iter().any(|it| line_in(&it["frames"], "with_hip.hip") == Some(line)),
        "{done}"
    );
    Ok(())
}

#[test]
fn a_correct_program_that_idles_is_no_hang() -> Result<()> {
    // It has printed from a kernel, so a thread of the runtime waits for more of that.
    let (done, report) = Subject::hip(DEBUG)?.report(TIMEOUT, "greet", |running| {
        running.wait_for("correct")?;
        std::thread::sleep(std::time::Duration::from_secs(3));
        signal(running.pid(), libc::SIGQUIT);
        running.wait_for("nothing waits")
    })?;
    assert_eq!(
        done.success()?.stderr,
        "wavebreak: at SIGQUIT, the GPU is idle and nothing waits for it\n"
    );
    assert!(report["findings"] == json!([]) && report["complete"] == true, "{report}");
    Ok(())
}

#[test]
fn a_timeout_must_be_a_positive_number() -> Result<()> {
    for text in ["--timeout=0", "--timeout=-1", "--timeout=nan", "--timeout=1e99", "--timeout=5s"] {
        let done = Subject::hip(DEBUG)?.command(&[text], "add")?.run()?.exited_with(125)?;
        says(&done, &["a number of seconds above 0"])?;
    }
    Ok(())
}
