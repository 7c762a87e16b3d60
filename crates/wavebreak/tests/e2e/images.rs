//! OpenCL's images and HIP's textures.

use std::path::PathBuf;

use anyhow::Result;
use tempfile::NamedTempFile;
use wavebreak_testbed::{Finished, Program, Run, Stack, checkout};

use crate::support::{ABORTED, says, wavebreak};

#[test]
fn opencl_images_agree_with_pocl() -> Result<()> {
    let host = Program::new("tests/programs/images/images.c");
    let (source, results) =
        (checkout().join("tests/programs/images/images.cl"), NamedTempFile::new()?);
    let files = [results.path(), &source];
    Stack::Pocl.command(host.build(Stack::Pocl)?)?.arg("save").args(files).run()?.success()?;
    for subcommand in ["run --gpu gfx900", "check --gpu gfx1030", "run --gpu gfx1100"] {
        let mut command = wavebreak(Stack::B)?;
        command.args(subcommand.split(' ')).arg(host.build(Stack::B)?);
        let done = command.arg("compare").args(files).run()?.success()?;
        assert!(done.stdout.ends_with(" cases, 0 wrong\n"), "{done}");
    }
    Ok(())
}

fn textures() -> Program {
    Program::new("tests/programs/images/textures.hip").flags(&["-O2", "-g"])
}

fn built(stack: Stack, target: &str) -> Result<PathBuf> {
    textures().target(target).build(stack)
}

#[test]
fn hip_textures_agree_with_the_host() -> Result<()> {
    for (stack, target) in [(Stack::B, "gfx90a"), (Stack::B, "gfx1100"), (Stack::C, "gfx1201")] {
        let done = wavebreak(stack)?.arg("run").arg(built(stack, target)?).run()?.success()?;
        assert!(done.stdout.ends_with(" cases, 0 wrong\n"), "{done}");
    }
    Ok(())
}

fn misuse(subcommand: &str, how: &str) -> Result<Finished> {
    wavebreak(Stack::B)?.arg(subcommand).arg(built(Stack::B, "gfx1100")?).arg(how).run()
}

#[test]
fn a_texel_is_checked_and_faults_like_any_memory() -> Result<()> {
    let place = format!("textures.hip:{}", textures().line("SAMPLE")?);
    says(&misuse("check", "unset")?.exited_with(66)?, &["uninitialized", &place])?;
    says(&misuse("check", "tall")?.exited_with(66)?, &["out-of-bounds", &place])?;
    says(&misuse("run", "wild")?.exited_with(ABORTED)?, &["GPU memory fault", &place])
}

#[test]
fn what_only_graphics_has_is_refused_by_name() -> Result<()> {
    says(&misuse("run", "mipmaps")?.exited_with(125)?, &["image_sample", "with mipmaps"])
}
