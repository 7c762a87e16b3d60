//! Kills, a full disk, and limits on memory and file size. Every run fails if it leaves a process.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use object::{Object, ObjectSegment};
use serde_json::Value;
use wavebreak_testbed::{Finished, Program, Run, Running, Stack};

use crate::support::{ABORTED, WAVEBREAK, says, wavebreak};

const RUN: &[&str] = &["run", "--report=report.json", "--dump-core=core", "--save-code-objects"];
const CHECK: &[&str] = &["check", "--report=report.json"];
const STOP: &[&str] = &["debug", "--batch", "--ex=break add", "--ex=run"];
const GO_ON: &[&str] = &["--ex=delete", "--ex=continue"];
const SAVE: &[&str] = &[
    "--ex=gcore core",
    "--ex=plot -o data.npy data, 1024",
    "--ex=plot -o data.png data, 32, 32",
    "--ex=dump memory data.bin data data+1024",
];
const ARRAY_BYTES: usize = 4096;

/// The words that run a kernel of `kernels.cl`.
fn program(kernel: &str) -> Result<[PathBuf; 3]> {
    let build = |name| {
        Program::new(format!("tests/programs/reports/{name}")).flags(&["-O0", "-g"]).build(Stack::A)
    };
    Ok([build("with_hsa.c")?, kernel.into(), build("kernels.cl")?])
}

fn command(folder: &Path, options: &[&[&str]], kernel: &str) -> Result<Command> {
    let mut command = wavebreak(Stack::A)?;
    command.args(options.concat()).args(program(kernel)?);
    command.current_dir(folder).env("TMPDIR", folder);
    Ok(command)
}

/// In the script, `"$@"` is wavebreak with its arguments.
fn in_shell(folder: &Path, script: &str, options: &[&[&str]], kernel: &str) -> Result<Finished> {
    let mut shell = Stack::A.command("bash")?;
    shell.args(["-c", script, "bash", WAVEBREAK]).args(options.concat()).args(program(kernel)?);
    shell.current_dir(folder).env_remove("WAVEBREAK_GPU").env_remove("RUST_BACKTRACE").run()
}

/// Fails if the folder has a file that nobody asked for, or one that is not whole.
fn check_files(folder: &Path) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let (bytes, name) = (fs::read(&path)?, path.file_name().unwrap_or_default().display());
        let is_whole = match name.to_string().rsplit('.').next().unwrap_or_default() {
            "json" => serde_json::from_slice::<Value>(&bytes).is_ok(),
            "core" | "co" => object::File::parse(&*bytes).is_ok_and(|elf| {
                elf.segments().count() > 0 && elf.segments().all(|it| it.data().is_ok())
            }),
            "png" => bytes.ends_with(b"IEND\xae\x42\x60\x82"),
            "npy" => bytes.len() == 128 + ARRAY_BYTES,
            "bin" => bytes.len() == ARRAY_BYTES,
            _ => bail!("{name} was left behind"),
        };
        ensure!(is_whole, "{name} is not whole");
    }
    Ok(())
}

fn program_id(running: &Running) -> Option<i32> {
    let mut processes = running.processes().into_iter();
    processes.find(|(_, name)| name == "with_hsa").map(|(id, _)| id.as_raw())
}

/// The moments fall in the runtime's start, or in the kernel and the writing of files.
#[test]
fn a_kill_at_any_moment_leaves_only_whole_files() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(10);
    let ways: [(&[&[&str]], _); 3] =
        [(&[RUN], "unmapped"), (&[CHECK], "unmapped"), (&[STOP, SAVE, GO_ON], "add")];
    for round in 0..24 {
        let (folder, (options, kernel)) = (tempfile::tempdir()?, ways[round % 3]);
        let (hits_program, is_late) = (round & 1 == 0, round & 2 == 0);
        let running = command(folder.path(), options, kernel)?.start()?;
        if is_late {
            running.wait_for("launched")?;
        }
        let victim = if hits_program { None } else { Some(running.pid()) };
        sleep(Duration::from_micros(random.u64(..40_000)));
        if let Some(id) = victim.or_else(|| program_id(&running)) {
            let signal = if random.u8(..3) == 0 { libc::SIGTERM } else { libc::SIGKILL };
            // SAFETY: the call takes no pointer. The process may have ended.
            unsafe { libc::kill(id, signal) };
        }
        let done = running.finish()?;
        check_files(folder.path()).with_context(|| done.to_string())?;
        let is_sane = !done.stderr.contains("panicked") && !done.stderr.contains("uninitialized");
        ensure!(is_sane && (!hits_program || done.status.code().is_some()), "{done}");
    }
    Ok(())
}

/// The program's memory can then no longer be probed, which must not make it look unwritten.
#[test]
fn a_program_that_is_killed_is_said_to_be() -> Result<()> {
    let folder = tempfile::tempdir()?;
    for (options, status) in [(RUN, 137), (CHECK, 137), (&["debug", "--batch", "--ex=run"], 0)] {
        let running = command(folder.path(), &[options], "endless")?.start()?;
        running.wait_for("launched")?;
        let id = program_id(&running).context("the program has gone")?;
        crate::support::signal(id, libc::SIGKILL);
        let done = running.finish()?;
        let output = format!("{}{}", done.stdout, done.stderr);
        ensure!(output.contains(" SIGKILL") && !output.contains("uninitialized"), "{done}");
        // Killed at once, it may have launched nothing.
        ensure!([Some(status), Some(125)].contains(&done.status.code()), "{done}");
    }
    Ok(())
}

/// The disk has `pages` free pages, and a `data.bin` from before. It is copied out at the end.
fn on_small_disk(pages: u32, options: &[&[&str]], kernel: &str) -> Result<(Finished, Vec<String>)> {
    let folder = tempfile::tempdir()?;
    let script = format!(
        r#"mkdir disk; exec unshare --map-root-user --mount sh -c '
            mount -t tmpfs -o nr_blocks=$((1 + {pages})) small disk; cd disk || exit
            yes old | head -c {ARRAY_BYTES} > data.bin
            "$@"; status=$?
            cp -r . ..; exit $status' sh "$@""#
    );
    let done = in_shell(folder.path(), &script, options, kernel)?;
    fs::remove_dir(folder.path().join("disk"))?;
    check_files(folder.path()).with_context(|| done.to_string())?;
    ensure!(fs::read(folder.path().join("data.bin"))?.starts_with(b"old"), "{done}");
    let names = fs::read_dir(&folder)?.flatten().map(|it| it.file_name().display().to_string());
    Ok((done, names.filter(|name| name != "data.bin").collect()))
}

#[test]
fn a_full_disk_is_named_and_old_files_are_kept() -> Result<()> {
    const FULL: &str = "No space left on device";
    let (done, files) = on_small_disk(0, &[CHECK], "add")?;
    says(&done.exited_with(125)?, &["cannot write", "report.json", FULL])?;
    assert!(files.is_empty(), "{files:?}");

    // The empty report fits, but not a second one beside it.
    let (done, files) = on_small_disk(1, &[RUN], "unmapped")?;
    let texts = ["GPU memory fault", "code objects", FULL, "no core", FULL, "report.json", FULL];
    says(&done.exited_with(125)?, &texts)?;
    assert_eq!(files, ["report.json"]);

    let (done, files) = on_small_disk(4, &[RUN], "unmapped")?;
    says(&done.exited_with(ABORTED)?, &["code objects", FULL, "no core", FULL])?;
    assert_eq!(files, ["report.json"]);

    let (done, files) = on_small_disk(0, &[STOP, SAVE], "add")?;
    let texts = ["core", "data.npy", "data.png", "data.bin"].map(|name| [name, FULL]).concat();
    says(&done.exited_with(1)?, &texts)?;
    assert!(files.is_empty(), "{files:?}");
    Ok(())
}

#[test]
fn output_that_cannot_be_written_is_a_failure() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let done = in_shell(folder.path(), r#""$@" > /dev/full"#, &[STOP], "add")?;
    says(&done.exited_with(125)?, &["cannot write the output: No space left"])
}

/// The limit comes late, as one that is so low at the start leaves no room for the GPU's memory.
#[test]
fn a_file_size_limit_refuses_each_file_and_ends_nothing() -> Result<()> {
    const LARGE: &str = "File too large";
    let folder = tempfile::tempdir()?;
    let limit = ["--ex=shell prlimit --fsize=100 --pid $PPID"];
    // Pipes have no such limit.
    let script = r#"set -o pipefail; "$@" 2>&1 | cat >&2"#;
    let done = in_shell(folder.path(), script, &[STOP, &limit, SAVE, GO_ON], "add")?;
    let texts = ["`ulimit -f`", "data.npy", LARGE, "data.png", LARGE, "data.bin", LARGE, "correct"];
    says(&done.success()?, &texts)?;

    let script = r#"set -o pipefail; (ulimit -f 0; "$@") 2>&1 | cat >&2"#;
    let done = in_shell(folder.path(), script, &[CHECK], "add")?;
    says(&done.exited_with(125)?, &["cannot write", "report.json", LARGE])?;
    assert_eq!(fs::read_dir(&folder)?.count(), 0);
    Ok(())
}

#[test]
fn a_limit_on_memory_is_named() -> Result<()> {
    let folder = tempfile::tempdir()?;
    for (letter, kibibytes) in [('v', 1 << 20), ('d', 8 << 10)] {
        let script = format!(r#"ulimit -{letter} {kibibytes}; "$@""#);
        for options in [&[RUN][..], &[CHECK], &[STOP, GO_ON]] {
            let done = in_shell(folder.path(), &script, options, "add")?;
            says(&done, &[&format!("`ulimit -{letter}` is"), "may be too little"])?;
            check_files(folder.path())?;
        }
    }
    let commands = ["--ex=shell prlimit --data=1000000 --pid $PPID", "--ex=gcore", "--ex=bt"];
    let hungry = ["--ex=disassemble $pc, +16000000", "--ex=plot data, 200000000"];
    let done = in_shell(folder.path(), r#""$@""#, &[STOP, &commands, &hungry], "add")?;
    says(&done.exited_with(125)?, &["wavebreak: out of memory"])
}
