//! On every instruction set, kernels give the results that the same source gives on the CPU.

mod random;

use std::fs;
use std::path::Path;

use anyhow::Result;
use tempfile::NamedTempFile;
use wavebreak_testbed::{Program, Run, Stack, checkout, target_folder};

use crate::support::wavebreak;

const HOST_FLAGS: [&str; 4] =
    ["-frounding-math", "-ffp-contract=off", "-fwrapv", "-fno-strict-aliasing"];
const GPU_FLAGS: [&str; 2] = ["-cl-fp32-correctly-rounded-divide-sqrt", "-fno-strict-aliasing"];

/// Compiles `source`.c for the CPU and `source`.cl for `gpu`.
fn compare(source: &Path, gpu: &str, both: &[&str], device: &[&str]) -> Result<()> {
    let program = |extension| Program::new(source.with_extension(extension)).flags(both);
    let host = program("c").flags(&HOST_FLAGS).build(Stack::C)?;
    let mut code = program("cl").target(gpu).flags(&GPU_FLAGS).flags(device).build(Stack::C)?;
    let (mut command, relabelled) = (wavebreak(Stack::C)?, NamedTempFile::new()?);
    command.args(["run", "--gpu", gpu]);
    if gpu == "gfx950" {
        // No runtime at hand knows it, so both it and its code pass for gfx942.
        fs::write(&relabelled, as_gfx942(fs::read(code)?))?;
        code = relabelled.path().into();
        command.args(["env", "HSA_OVERRIDE_GFX_VERSION=9.4.2"]);
    }
    let best = command.args([host, code]).run()?.success()?;
    let portable = command.env("WAVEBREAK_SIMD", "portable").run()?.success()?;
    for done in [best, portable] {
        assert!(done.stdout.ends_with(" cases, 0 wrong\n"), "{done}");
    }
    Ok(())
}

fn as_gfx942(mut code: Vec<u8>) -> Vec<u8> {
    const MACHINE_IN_FLAGS: usize = 48;
    code[MACHINE_IN_FLAGS] = 0x4c;
    while let Some(start) = code.windows(6).position(|name| name == b"gfx950") {
        code[start..start + 6].copy_from_slice(b"gfx942");
    }
    code
}

fn wave_flag(lanes: u32) -> &'static str {
    if lanes == 64 { "-mwavefrontsize64" } else { "-mno-wavefrontsize64" }
}

fn rare_instructions(gpu: &str, lanes: u32) -> Result<()> {
    let source = checkout().join("tests/programs/mirrored/cases");
    let (number, size) = (gpu.replace("gfx", "-DGFX=0x"), format!("-DLANES={lanes}"));
    // Targets that cannot preload arguments ignore the request.
    let flags = ["-O2", wave_flag(lanes), "-mllvm", "-amdgpu-kernarg-preload-count=2"];
    compare(&source, gpu, &[&number, &size], &flags)
}

fn random_kernels(gpu: &str, lanes: u32, level: &str) -> Result<()> {
    let seed = format!("{gpu} {lanes} {level}")
        .bytes()
        .fold(0, |sum: u64, byte| sum.rotate_left(5) ^ u64::from(byte));
    let folder = target_folder()?.join("testbed/random");
    fs::create_dir_all(&folder)?;
    let (source, header) =
        (folder.join(format!("{seed:x}")), checkout().join("tests/programs/mirrored/mirror.h"));
    // Optimised code has more kinds of instruction, and less bulk.
    let kernels = random::kernels(seed, if level == "-O0" { 2 } else { 4 });
    for extension in ["c", "cl"] {
        fs::write(source.with_extension(extension), format!("#include {header:?}\n{kernels}"))?;
    }
    compare(&source, gpu, &["-DLANES=64", "-w"], &[level, wave_flag(lanes)])
}

macro_rules! tests {
    ($($name:ident: $gpu:literal $lanes:literal),* $(,)?) => {$(
        #[test]
        fn $name() -> Result<()> {
            rare_instructions($gpu, $lanes)?;
            ["-O0", "-O3"].iter().try_for_each(|level| random_kernels($gpu, $lanes, level))
        }
    )*};
}

tests! {
    gfx900: "gfx900" 64, gfx906: "gfx906" 64, gfx908: "gfx908" 64, gfx90a: "gfx90a" 64,
    gfx942: "gfx942" 64, gfx950: "gfx950" 64,
    gfx1030: "gfx1030" 32, gfx1030_wave64: "gfx1030" 64,
    gfx1100: "gfx1100" 32, gfx1151: "gfx1151" 32, gfx1151_wave64: "gfx1151" 64,
    gfx1201: "gfx1201" 32, gfx1201_wave64: "gfx1201" 64,
}
