//! Ordinary kernels give the results that the same source gives on the host's CPU.

use std::path::PathBuf;

use anyhow::Result;
use tempfile::NamedTempFile;
use wavebreak_testbed::{Program, Run, Stack, checkout};

use crate::support::wavebreak;

/// Every compiler, at both ends of optimisation. `mirrored` has every instruction set.
pub const SAMPLE: [(Stack, &str, &str); 7] = [
    (Stack::A, "gfx900", "-O0"),
    (Stack::B, "gfx90a", "-O0"),
    (Stack::B, "gfx1100", "-O3"),
    (Stack::C, "gfx90a", "-O3"),
    (Stack::C, "gfx1100", "-O0"),
    (Stack::C, "gfx942", "-O3"),
    (Stack::C, "gfx1201", "-O3"),
];

pub fn ordinary(stack: Stack, target: &str, level: &str) -> Result<PathBuf> {
    let flags = [level, "-std=c++17", "-fwrapv", "-fno-strict-aliasing"];
    Program::new("tests/programs/kernels/ordinary.hip").target(target).flags(&flags).build(stack)
}

#[test]
fn hip_kernels_agree_with_the_host() -> Result<()> {
    for (stack, target, level) in SAMPLE {
        let program = ordinary(stack, target, level)?;
        let done =
            wavebreak(stack)?.args(["run", "--gpu", target]).arg(program).run()?.success()?;
        assert!(done.stdout.ends_with(" cases, 0 wrong results\n"), "{done}");
    }
    Ok(())
}

#[test]
fn opencl_built_ins_agree_with_pocl() -> Result<()> {
    let host = Program::new("tests/programs/kernels/builtins.c");
    let (source, results) =
        (checkout().join("tests/programs/kernels/builtins.cl"), NamedTempFile::new()?);
    let files = [results.path(), &source];
    Stack::Pocl.command(host.build(Stack::Pocl)?)?.arg("save").args(files).run()?.success()?;
    // The debugger has the kernels built without optimisation.
    for subcommand in ["run --gpu gfx906", "debug --gpu gfx1100 --batch -ex run"] {
        let mut command = wavebreak(Stack::B)?;
        command.args(subcommand.split(' ')).arg(host.build(Stack::B)?);
        let done = command.arg("compare").args(files).run()?.success()?;
        assert!(done.stdout.contains(" expressions, 0 wrong\n"), "{done}");
    }
    Ok(())
}
