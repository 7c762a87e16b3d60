//! A failing kernel gets a short explanation, and its program ends as its runtime decides.

use anyhow::Result;
use wavebreak_testbed::{Finished, Run, Stack};

use super::{ABORTED, clrun, hiprtc, program, run, runtime, says};

fn fail(stack: Stack, case: &str) -> Result<Finished> {
    run(stack, runtime(stack)?)?.arg(case).run()?.exited_with(ABORTED)
}

/// How a marked line of the HIP program appears.
fn at(marker: &str) -> Result<String> {
    Ok(format!("runtime.hip:{}", program("runtime.hip").line(marker)?))
}

#[test]
fn a_wild_pointer_names_the_nearest_allocation_exactly() -> Result<()> {
    for stack in Stack::ROCM {
        says(
            &fail(stack, "wild-pointer")?,
            &[
                "wavebreak: GPU memory fault: write to 0x",
                "in kernel store(int*, long), work-group (2, 0, 0), work-item (0, 0, 0)",
                "100 bytes past the end of the 67108764-byte allocation",
                &at("STORE")?,
                "launched by wild_pointer",
                &at("LAUNCH")?,
                "allocated by wild_pointer",
                &at("ALLOCATE")?,
                "Memory access fault by GPU node-1",
                "Page not present",
            ],
        )?;
    }
    Ok(())
}

#[test]
fn a_freed_pointer_names_who_freed_it() -> Result<()> {
    let texts = ["40 bytes into the freed 4194304-byte allocation", "freed by", &at("FREE")?];
    says(&fail(Stack::C, "freed-pointer")?, &texts)
}

#[test]
fn a_host_pointer_is_recognised_and_the_runtimes_buffers_are_passed_over() -> Result<()> {
    for stack in Stack::ROCM {
        let texts = ["the host's own memory", "the 4004-byte allocation", "allocated by upload"];
        says(&fail(stack, "host-pointer")?, &texts)?;
    }
    Ok(())
}

#[test]
fn a_failed_assertion_is_printed_and_aborts() -> Result<()> {
    for stack in Stack::ROCM {
        let done = fail(stack, "assertion")?;
        says(&done, &["Device-side assertion `(int)threadIdx.x < limit' failed"])?;
        says(
            &done,
            &[
                "GPU trap: an assertion failed",
                "in kernel insist(int)",
                "HSA_STATUS_ERROR_EXCEPTION",
            ],
        )?;
    }
    Ok(())
}

#[test]
fn an_illegal_instruction_is_the_programs_failure() -> Result<()> {
    let texts = ["illegal instruction", &at("ILLEGAL")?, "HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION"];
    says(&fail(Stack::B, "illegal-instruction")?, &texts)
}

#[test]
fn an_unimplemented_instruction_is_ours() -> Result<()> {
    let done = run(Stack::B, runtime(Stack::B)?)?.arg("unimplemented-instruction").run()?;
    says(&done.exited_with(125)?, &["s_cbranch_g_fork", "not implemented", "odd_instruction"])
}

#[test]
fn kernels_built_at_run_time_have_lines() -> Result<()> {
    let kernel = program("wild.cl");
    let done = run(Stack::B, clrun()?)?.arg(kernel.source()).run()?.exited_with(ABORTED)?;
    let (path, line) = (kernel.source().display().to_string(), kernel.line("STORE")?);
    says(&done, &["16777216-byte allocation", &path, &format!("at wild.cl:{line}")])?;
    let done = run(Stack::C, hiprtc(Stack::C)?)?.arg("null").run()?.exited_with(ABORTED)?;
    says(&done, &["probably null", "the 400-byte allocation", "square.hip:2"])
}
