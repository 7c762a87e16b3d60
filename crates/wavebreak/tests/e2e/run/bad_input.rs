//! What cannot run gets a clear error, and harms nothing.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use wavebreak_testbed::{Program, Run, Stack};

use super::{ABORTED, program, run, runtime, says};
use crate::support::{WAVEBREAK, wavebreak};

fn write(folder: &Path, name: &str, bytes: impl AsRef<[u8]>, mode: u32) -> Result<PathBuf> {
    let path = folder.join(name);
    fs::write(&path, bytes)?;
    fs::set_permissions(&path, Permissions::from_mode(mode))?;
    Ok(path)
}

#[test]
fn a_program_that_cannot_start_gets_a_shells_status() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    for (program, status, text) in [
        ("no-such-program\x1b[2J".into(), 127, r#""no-such-program\u{1b}[2J": no such program"#),
        (folder.join("missing"), 127, "no such program"),
        (write(folder, "script", "#!/no/such/shell\n", 0o755)?, 127, "interpreter does not exist"),
        (write(folder, "text", "echo\n", 0o644)?, 126, "cannot be run: Permission denied"),
        (folder.into(), 126, "it is not a file"),
    ] {
        says(&run(Stack::A, program)?.run()?.exited_with(status)?, &[text])?;
    }
    Ok(())
}

#[test]
fn bad_options_are_refused() -> Result<()> {
    for (option, text) in [("--gpu=gfx1", "the known ones are gfx900"), ("--threads=0", "1..=")] {
        let done = wavebreak(Stack::A)?.args(["run", option, "true"]).run()?;
        says(&done.exited_with(125)?, &[text])?;
    }
    let done = run(Stack::A, "true")?.env("WAVEBREAK_SIMD", "mmx").run()?;
    says(&done.exited_with(125)?, &["WAVEBREAK_SIMD", "mmx"])
}

#[test]
fn a_program_for_other_gpus_has_them_named() -> Result<()> {
    let other = program("library.hip").target("gfx803").target("gfx90a:xnack+").build(Stack::A)?;
    let done = run(Stack::A, other)?.run()?.exited_with(125)?;
    says(&done, &["holds GPU code only for gfx803, gfx90a:xnack+", "--offload-arch=gfx90a"])?;
    let done = run(Stack::A, runtime(Stack::A)?)?.env("WAVEBREAK_GPU", "gfx900").run()?;
    says(&done.exited_with(125)?, &["holds no GPU code for gfx900, only for gfx90a"])
}

#[test]
fn a_truncated_code_object_in_the_program_is_refused() -> Result<()> {
    let mut bytes = fs::read(runtime(Stack::A)?)?;
    let name = b"hipv4-amdgcn-amd-amdhsa--gfx90a";
    // A bundle's entry is its offset, its size, the length of its name, and its name.
    let entry = [&(name.len() as u64).to_le_bytes()[..], name].concat();
    let length = bytes.windows(entry.len()).position(|found| found == entry).context("no entry")?;
    bytes[length - 8..length].copy_from_slice(&1000u64.to_le_bytes());
    let folder = tempfile::tempdir()?;
    let damaged = write(folder.path(), "damaged", bytes, 0o755)?;
    says(&run(Stack::A, damaged)?.run()?.exited_with(125)?, &["is damaged", "truncated"])
}

#[test]
fn a_truncated_code_object_file_is_named_before_the_runtime_fails() -> Result<()> {
    let code = Program::new("tests/programs/driver/wild.cl").build(Stack::B)?;
    let code = fs::read(code)?;
    let folder = tempfile::tempdir()?;
    let load = |bytes: &[u8]| {
        write(folder.path(), "kernel.co", bytes, 0o644)?;
        let mut command = Stack::B.command("env")?;
        command.arg("-C").arg(folder.path()).args([WAVEBREAK, "run"]).arg(runtime(Stack::B)?);
        command.args(["load-module", "vector-add"]).run()
    };
    assert_eq!(load(&code)?.success()?.stderr, "");
    says(&load(&code[..code.len() / 2])?, &[r#"reading "kernel.co", but"#, "truncated"])
}

#[test]
fn malformed_packets_stop_their_queue_with_the_runtimes_error() -> Result<()> {
    for stack in Stack::ROCM {
        let hsa = program("hsa.c").build(stack)?;
        let done = run(stack, &hsa)?.arg("packets").run()?.success()?;
        let texts =
            ["type 77", "format 0", "0 dimensions", "2000 work-items", "bytes of LDS", "0x0,"];
        says(&done, &texts)?;
        let done = run(stack, &hsa)?.arg("wild-kernel").run()?.exited_with(ABORTED)?;
        says(&done, &["read from 0x20000, which is not mapped", "Memory access fault"])?;
    }
    Ok(())
}

#[test]
fn malformed_ioctls_fail_and_are_explained() -> Result<()> {
    let ioctls = program("ioctls.c").build(Stack::B)?;
    let done = run(Stack::B, &ioctls)?.arg("malformed").run()?.success()?;
    says(
        &done,
        &[
            "bad GET_VERSION ioctl: a pointer leads outside",
            "unknown ioctl 0xc0044b70, which the virtual driver does not support",
            "the SMI_EVENTS ioctl 0xc0084b1f, which the virtual driver does not support",
            "bad FREE_MEMORY_OF_GPU ioctl: no allocation has that handle",
            "bad DESTROY_QUEUE ioctl",
            "bad ALLOC_MEMORY_OF_GPU ioctl",
            "bad CREATE_QUEUE ioctl",
            "bad WAIT_EVENTS ioctl",
        ],
    )?;
    let done = run(Stack::B, &ioctls)?.arg("random").run()?.success()?;
    assert!(!done.stderr.contains("panicked"), "{done}");
    Ok(())
}

#[test]
fn a_file_size_limit_gives_an_error_and_not_a_signal() -> Result<()> {
    let limited = |blocks: u32, case: &str| {
        let script = format!(r#"ulimit -f {blocks}; exec "$0" run "$1" {case}"#);
        Stack::B.command("sh")?.args(["-c", &script, WAVEBREAK]).arg(runtime(Stack::B)?).run()
    };
    says(&limited(16, "lds")?.exited_with(125)?, &["limit is 8192", "ulimit -f"])?;
    let done = limited(1 << 20, "lds large-allocation")?.exited_with(125)?;
    assert_eq!(done.stdout, "lds ok\nlarge-allocation ok\n");
    says(&done, &["an allocation failed", "limit is 536870912", "ulimit -f"])
}

#[test]
fn wavebreak_within_wavebreak_is_refused() -> Result<()> {
    let done = run(Stack::A, WAVEBREAK)?.args(["run", "true"]).run()?;
    says(&done.exited_with(125)?, &["already answered by another supervisor"])
}
