//! The driver's debug interface, used with no runtime or library in between.

use anyhow::Result;
use wavebreak_testbed::{Finished, Run, Stack};

use super::{NO_KERNEL, program};
use crate::support::{WAVEBREAK, says};

/// The case makes its own checks.
fn run_case(case: &str, options: &[&str]) -> Result<Finished> {
    let mut command = Stack::B.unprivileged_command(WAVEBREAK)?;
    command.arg("run").args(options).arg(program("debugging.c").build(Stack::B)?).arg(case);
    let done = command.run()?.success()?;
    assert_eq!(done.stdout, format!("{case} ok\n"), "{done}");
    Ok(done)
}

/// We must have said nothing of what the case did.
fn passes(case: &str, options: &[&str]) -> Result<()> {
    assert_eq!(run_case(case, options)?.stderr, NO_KERNEL);
    Ok(())
}

const GFX900: &[&str] = &["--gpu", "gfx900"];

#[test]
fn bad_arguments_and_wrong_states_give_linuxs_errors() -> Result<()> {
    passes("refusals", GFX900)
}

#[test]
fn queues_are_listed_suspended_and_kept_from_destruction() -> Result<()> {
    says(&run_case("queues", GFX900)?, &["AQL packet type 77"])
}

#[test]
fn waves_start_halted_or_stepping_and_trap_at_their_ends() -> Result<()> {
    passes("waves", &["--gpu", "gfx942"])
}

#[test]
fn exceptions_go_to_whoever_has_asked_for_them() -> Result<()> {
    passes("faults", GFX900)
}

#[test]
fn only_a_tracer_may_attach_and_the_runtime_waits_for_it() -> Result<()> {
    passes("tracer", GFX900)
}

#[test]
fn a_program_outlives_its_debugger() -> Result<()> {
    passes("orphan", GFX900)
}

#[test]
fn a_wave_that_a_debugger_holds_is_no_hang() -> Result<()> {
    passes("slow", &["--gpu", "gfx900", "--timeout", "0.1"])
}

#[test]
fn a_debugger_writes_to_vram_that_the_host_cannot() -> Result<()> {
    passes("vram", GFX900)
}
