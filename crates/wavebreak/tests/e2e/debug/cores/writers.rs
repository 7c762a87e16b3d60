//! Cores from each of their writers.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use anyhow::{Context, Result};
use wavebreak_testbed::{Run, Stack, TestGpu, gdb};

use super::{AT_THE_FAULT, crash, save, session, text};
use crate::debug::opencl::scale;
use crate::debug::transcript::{Debuggee, SETUPS, shell};
use crate::support::{ABORTED, WAVEBREAK, has_in_order, says, wavebreak};

const IN_THE_HOST: [(&str, &str); 3] = [
    ("thread 1", "…"),
    ("bt -1", "#… in main (count=…) at …crash.hip:…"),
    ("print own_number", "$… = 17"),
];

/// Compares what the commands print before the core is written, and in the core.
fn shows_the_same(debuggee: &Debuggee, setup: &[&str], commands: &[&str]) -> Result<String> {
    let folder = tempfile::tempdir()?;
    let core = folder.path().join("core");
    let gcore = format!("gcore {}", text(&core));
    let live = debuggee.answers(&[setup, &[&gcore], commands, &["delete", "continue"]].concat())?;
    let saved =
        session(debuggee.stack, crash(), &core, &[]).answers(&[&[""], commands].concat())?;
    for ((command, live), saved) in commands.iter().zip(&live[setup.len() + 1..]).zip(&saved[1..]) {
        assert!(live == saved, "`{command}` printed\n{live}\nand in the core\n{saved}");
    }
    let last = live.last().context("no answer")?;
    assert!(last.ends_with("exited normally]"), "{last}");
    Ok(saved.join("\n"))
}

#[test]
fn gcore_keeps_all_that_the_session_could_see() -> Result<()> {
    let commands = [
        "bt",
        "info locals",
        "info args",
        "print *to_private + *to_shared + *to_global + bias",
        "print weights",
        "lane apply 0-3 print id",
        "x/4xw local#0",
        "x/4xw private_lane#16",
        "info registers exec vcc pc scc m0 s0 s32 s33 v0 v5",
        "x/3i $pc",
        "info agents",
        "info queues",
        "info dispatches -full",
        "work-item (1,0,0)[3,2,0]",
        "frame function variables",
        "print id",
    ];
    for setup in [SETUPS[0], SETUPS[3], SETUPS[4]] {
        let debuggee = Debuggee::case(setup, "-O0", "variables")?;
        let seen = shows_the_same(&debuggee, &["break @VARIABLES if id == 101", "run"], &commands)?;
        assert!(
            seen.contains("matrix = {{101, 1, 2}, {3, 4, 106}}") && seen.ends_with(" = 163"),
            "{seen}"
        );
    }
    let debuggee = Debuggee::case(SETUPS[0], "-O0", "calls")?;
    let commands = ["info lanes 0-3", "lane 0", "bt"];
    let seen = shows_the_same(&debuggee, &["break @RECURSE if n == 2", "run"], &commands)?;
    assert!(seen.contains("left off"), "{seen}");
    Ok(())
}

#[test]
fn the_source_of_a_kernel_built_at_run_time_is_kept() -> Result<()> {
    let setup = ["break scale.cl:@SUM if get_global_id(0) == 90", "run"];
    let seen = shows_the_same(&scale("gfx90a")?, &setup, &["bt", "info locals", "list 1,2"])?;
    assert!(seen.contains("id = 90") && seen.contains("1\t// Built at run time"), "{seen}");
    Ok(())
}

#[test]
fn gcore_at_a_fault_and_again_from_that_core() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let [first, second] = ["first core", "second"].map(|name| folder.path().join(name));
    let live = Debuggee::with_options(Stack::C, vec![text(&crash().build(Stack::C)?)], crash());
    save(&live, &["run", "thread 1"], &first)?;
    save(&session(Stack::C, crash(), &first, &[]), &[""], &second)?;
    let refusal = "That needs a running program, and this is a core file.";
    let refused = ["continue", "next", "finish", "print id = 1", "advance 1", "signal 0", "kill"];
    let then = [
        ("reverse-continue", "History needs the software GPU."),
        ("catch finding", "Checking needs the software GPU."),
        ("origin id", "History needs the software GPU."),
        ("print *registered@4", "$3 = {11, 22, 33, 44}"),
        ("run", "Starting program: …received signal SIGSEGV…"),
        ("print value = 3", "$4 = 3"),
    ];
    let dialogue = [&AT_THE_FAULT[..], &refused.map(|command| (command, refusal)), &then].concat();
    session(Stack::C, crash(), &second, &[]).check(&dialogue)?;
    let open = format!("core-file {}", text(&first));
    let closing = [("core-file", "No core file now."), ("bt", "No stack.")];
    let opening = [("start", "…"), (open.as_str(), AT_THE_FAULT[0].1)];
    live.check(&[&opening[..], &AT_THE_FAULT[1..], &IN_THE_HOST, &closing].concat())
}

#[test]
fn run_dumps_a_core_without_the_memory_that_was_never_touched() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let done = (wavebreak(Stack::C)?.env("PMI_RANK", "3").args(["run", "--dump-core"]))
        .args([folder.path().join("rank%r.core"), crash().build(Stack::C)?])
        .arg("roomy")
        .run()?
        .exited_with(ABORTED)?;
    says(&done, &["GPU backtrace", "wrote the core", "rank3.core", "Memory access fault"])?;
    let core = folder.path().join("rank3.core");
    let file = core.metadata()?;
    assert!(file.len() < 256 << 20 && file.blocks() * 512 < file.len(), "{file:?}");
    assert!(done.peak_memory < 1 << 30);
    assert_eq!(file.permissions().mode() & 0o777, 0o600);
    let far =
        [("print roomy + (1 << 30)", "$3 = 0x… \"far\""), ("print roomy[77]", "$4 = 0 '\\000'")];
    let reserved = [("print reserved[(64ul << 30) - 1] + reserved[1 << 30]", "$… = 122")];
    let dialogue = [&AT_THE_FAULT[..], &far, &IN_THE_HOST, &reserved].concat();
    session(Stack::C, crash(), &core, &[]).check(&dialogue)?;

    let commands = ["-nx", "--batch", "-ex", reserved[0].0, "-ex", "info threads"];
    let done = gdb()?.args(commands).args([crash().build(Stack::C)?, core]).run()?.success()?;
    has_in_order(&done.stdout, &["terminated with signal SIGSEGV", "$1 = 122\n", "* 1 ", "  2 "])
}

#[test]
fn the_hardware_back_end_writes_them_too() -> Result<()> {
    let (folder, program) = (tempfile::tempdir()?, crash().build(Stack::C)?);
    let stop = format!("break crash.hip:{} if id == 201", crash().line("CALL")?);
    let script = r#"cd "$1"
        "$0" debug --gpu hardware --batch -ex "$3" -ex run -ex 'x/xw $pc' -ex 'gcore stopped' \
            -ex continue -ex 'gcore faulted' "$2"
        exec "$0" run --gpu hardware --dump-core dumped "$2""#;
    let mut command = shell(Stack::C, "gfx90a", TestGpu::VirtualDriver)?;
    let done = command.args([script, WAVEBREAK, &text(folder.path()), &text(&program), &stop]);
    let done = done.run()?.exited_with(ABORTED)?;
    for name in ["faulted", "dumped"] {
        let core = session(Stack::C, crash(), &folder.path().join(name), &[]);
        core.check(&[&AT_THE_FAULT[..], &IN_THE_HOST].concat())?;
    }
    let stopped = session(Stack::C, crash(), &folder.path().join("stopped"), &[]);
    let answers = stopped.answers(&["print triple", "x/xw $pc"])?;
    assert!(answers[0].ends_with("$1 = {201, 1201, 22}"), "{answers:?}");
    has_in_order(&done.stdout, &[&answers[1]]).context("the breakpoint was saved")
}

#[test]
fn run_dumps_a_hang_and_refuses_a_bad_path_at_once() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (core, spin) = (folder.path().join("core"), Debuggee::case(SETUPS[0], "-O0", "spin")?);
    let run = |path: &str| {
        let options = ["run", "--timeout", "0.5", "--dump-core", path];
        wavebreak(spin.stack)?.args(options).args(&spin.options).run()
    };
    run(&text(&core))?.exited_with(124)?;
    session(spin.stack, crash(), &core, &[]).check(&[("bt -1", "…in spin (flag=0x…")])?;
    says(&run("/dev/null")?.exited_with(125)?, &["cannot write", "not a regular file"])?;
    says(&run(&text(&core.join("below")))?.exited_with(125)?, &["cannot write", "Not a directory"])
}

#[test]
fn the_runtimes_own_core_opens_alone_and_with_the_hosts() -> Result<()> {
    let (folder, program) = (tempfile::tempdir()?, text(&crash().build(Stack::C)?));
    let script = r#"cd "$1"; ulimit -c unlimited; exec "$0" debug --batch -ex run -ex continue -ex 'gcore whole' "$2""#;
    let arguments = ["-c", script, WAVEBREAK, &text(folder.path()), &program];
    Stack::C.command("sh")?.args(arguments).run()?.success()?;
    let mut paths = fs::read_dir(folder.path())?.flatten().map(|entry| entry.path());
    let gpu =
        paths.find(|path| path.with_extension("").ends_with("gpucore")).context("no gpucore")?;
    session(Stack::C, crash(), &gpu, &[&program]).check(&AT_THE_FAULT)?;
    session(Stack::C, crash(), &gpu, &[])
        .check(&[("", "warning: …name the program…#0  0x… in ?? ()")])?;

    // Where Linux puts a core is up to the machine, so ours stands in, with only Linux's notes.
    let mut host = fs::read(folder.path().join("whole"))?;
    for name in [&b"AMDGPU\0\0\x01"[..], b"WAVEBREAK\0"] {
        let at = host.windows(name.len()).position(|found| found == name).context("no note")?;
        host[at] = b'_';
    }
    let beside = gpu.with_file_name("core").with_extension(gpu.extension().context("no pid")?);
    fs::write(&beside, host)?;
    for half in [&gpu, &beside] {
        session(Stack::C, crash(), half, &[]).check(&[&AT_THE_FAULT[..], &IN_THE_HOST].concat())?;
    }
    Ok(())
}
