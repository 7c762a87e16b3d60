//! Machines without seccomp notification, where the driver catches calls by tracing.

use anyhow::Result;
use wavebreak_testbed::{Run, Stack};

use super::program;
use crate::support::{WAVEBREAK, has_in_order};

/// Runs other tests of this binary again, on one kind of machine of `confined.c`.
fn pass_when(machine: &str, doctor_says: &str, tests: &[&str]) -> Result<()> {
    let confined = program("confined.c").build(Stack::A)?;
    let done = Stack::A.command(&confined)?.args([machine, WAVEBREAK, "doctor"]).run()?;
    has_in_order(&done.stdout, &["it can start programs", "by tracing", doctor_says])?;
    let mut command = std::process::Command::new(confined);
    command.arg(machine).arg(std::env::current_exe()?).arg("--test-threads=1").args(tests);
    has_in_order(&command.run()?.success()?.stdout, &[&format!("ok. {} passed", tests.len())])
}

#[test]
fn the_calls_of_linux_4_18_are_enough() -> Result<()> {
    let tests = [
        "a_program_that_cannot_start_gets_a_shells_status",
        "the_program_inherits_just_the_descriptors_and_signal_settings_that_we_did",
        "a_signal_reaches_a_program_that_waits_for_the_gpu",
        "nothing_outlives_wavebreak_however_it_ends",
        "job_control_stops_a_process_until_it_is_continued",
        "memory_is_shared_through_dma_bufs_too",
        "a_program_under_a_script_has_its_kernels_debugged_and_its_host_code_on_request",
    ];
    pass_when("old-kernel", "lacks the seccomp notification", &tests)
}

#[test]
fn another_supervisor_may_have_the_listener() -> Result<()> {
    let tests = [
        "signals_neither_repeat_an_ioctl_nor_spoil_a_wait",
        "run_dumps_a_core_without_the_memory_that_was_never_touched",
        "races_are_found_between_gpus_and_past_a_grid_barrier",
        "a_stream_of_signals_fails_no_open_and_derails_no_step",
        "wavebreak_within_wavebreak_is_refused",
    ];
    pass_when("supervised", "another supervisor", &tests)
}
