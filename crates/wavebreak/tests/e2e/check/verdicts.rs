//! Faulty and correct programs, in each language and with each compiler.

use std::fs;

use anyhow::{Context, Result, ensure};
use wavebreak_testbed::{Stack, files};

use super::{Checked, FOUND, bug, check, front, hip, opencl_host, program, related};
use crate::support::OPENCL_UNOPTIMIZED;

/// Each of `tests/programs/bugs` has its verdict in its first line. One run takes them all.
fn check_bugs(stack: Stack, target: &str, optimization: &str) -> Result<()> {
    let (mut names, mut expected) = (Vec::new(), Vec::new());
    for path in files("tests/programs/bugs".as_ref(), &["hip"])? {
        let name = path.file_stem().context("no name")?.to_string_lossy().into_owned();
        let text = fs::read_to_string(path)?;
        let verdict = text.lines().next().and_then(|line| line.strip_prefix("// expect: "));
        let verdict = verdict.context("no verdict")?.to_owned();
        if verdict != "clean" {
            expected.push((verdict, format!("{name}.hip"), bug(&name).line("HERE")?));
        }
        names.push(name);
    }
    let built = hip(stack, optimization).build(stack)?;
    let mut arguments: Vec<&dyn AsRef<_>> = vec![&"--gpu", &target, &built];
    arguments.extend(names.iter().map(|name| name as &dyn AsRef<_>));
    let checked = check(stack, &arguments)?;
    let expected =
        Vec::from_iter(expected.iter().map(|(kind, file, line)| (&**kind, &**file, *line)));
    ensure!(checked.places() == expected && expected.len() == 8, "{}", checked.finished);
    ensure!(checked.report["checked"] == names.len());
    checked.finished.exited_with(FOUND).map(drop)
}

fn check_hip(stack: Stack, optimization: &str) -> Result<()> {
    let built = hip(stack, optimization).build(stack)?;
    for target in if stack == Stack::A { &["gfx90a"][..] } else { &["gfx90a", "gfx1100"] } {
        // HIP 5.2 serves printf only on the last queue that it has made ready for it.
        let cases = check(
            stack,
            &[&"--gpu", target, &built, &"kernels", &"memory", &"runtime", &"streams"],
        )?;
        let cases = cases.agrees_with(&["kernels.cl", "memory.h", "streams.h"]).context(*target)?;
        ensure!(cases.finished.stdout == "spoke\nspoke\ndone\n", "{}", cases.finished);
        check_bugs(stack, target, optimization).context(*target)?;
    }
    Ok(())
}

/// The first finding in an allocation must lead to the line of the host that made it.
fn names_the_allocation(checked: &Checked, host: &'static str) -> Result<()> {
    let mut stacks = checked.findings().iter().map(|finding| related(finding, "allocated"));
    let allocated = stacks.find(|stack| !stack.is_null()).context("no allocation is named")?;
    ensure!(front(allocated) == (host, program(host).line("ALLOCATE")?), "{}", checked.finished);
    Ok(())
}

fn check_opencl(options: &str) -> Result<()> {
    let (host, options) = (opencl_host(Stack::B)?, format!("-cl-std=CL2.0 {options}"));
    let [kernels, buffers] = ["kernels.cl", "buffers.cl"].map(program);
    for target in ["gfx90a", "gfx1100"] {
        let checked = check(Stack::B, &[&"--gpu", &target, &host, &kernels.source(), &options])?;
        names_the_allocation(
            &checked.agrees_with(&["kernels.cl"]).context(target)?,
            "with_opencl.c",
        )?;
    }
    let checked = check(Stack::B, &[&host, &buffers.source(), &options, &"buffers"])?;
    checked.agrees_with(&["buffers.cl"]).map(drop)
}

fn check_hsa(stack: Stack, target: &str, optimization: &str) -> Result<()> {
    let kernels =
        program("kernels.cl").target(target).flags(&["-g", "-cl-std=CL2.0", optimization]);
    let host = program("with_hsa.c").flags(&["-g"]).build(stack)?;
    let checked = check(stack, &[&"--gpu", &target, &host, &kernels.build(stack)?, &"allocating"])?;
    names_the_allocation(&checked.agrees_with(&["kernels.cl"])?, "with_hsa.c")
}

macro_rules! tests {
    ($($name:ident: $body:expr;)*) => {$(
        #[test]
        fn $name() -> Result<()> {
            $body
        }
    )*};
}

tests! {
    hip_a_unoptimized: check_hip(Stack::A, "-O0");
    hip_a_optimized: check_hip(Stack::A, "-O2");
    hip_b_unoptimized: check_hip(Stack::B, "-O0");
    hip_b_optimized: check_hip(Stack::B, "-O2");
    hip_c_unoptimized: check_hip(Stack::C, "-O0");
    hip_c_optimized: check_hip(Stack::C, "-O2");
    opencl_unoptimized: check_opencl(&format!("-O0 {OPENCL_UNOPTIMIZED}"));
    opencl_optimized: check_opencl("");
    hsa_a: check_hsa(Stack::A, "gfx900", "-O2");
    hsa_b: check_hsa(Stack::B, "gfx1100", "-O2");
    hsa_c: check_hsa(Stack::C, "gfx90a", "-O0");
}

/// ROCr then copies with a kernel of its own.
#[test]
fn copies_are_followed_without_the_dma_engine() -> Result<()> {
    let built = hip(Stack::B, "-O2").build(Stack::B)?;
    let checked =
        check(Stack::B, &[&"--gpu=gfx90a", &"env", &"HSA_ENABLE_SDMA=0", &built, &"memory"])?;
    checked.agrees_with(&["memory.h"]).map(drop)
}
