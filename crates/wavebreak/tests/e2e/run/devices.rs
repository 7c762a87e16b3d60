//! Several GPUs, and the kinds of memory and of launch beyond the plain ones.

use std::process::Command;

use anyhow::Result;
use wavebreak_testbed::{Program, Run, Stack, TestGpu};

use super::{all_ok, program, says};
use crate::debug::transcript::{Debuggee, EXITED};
use crate::support::{ABORTED, WAVEBREAK, has_in_order, wavebreak};

fn source() -> Program {
    program("devices.hip")
}

fn cases(stack: Stack) -> Vec<&'static str> {
    let mut cases = vec![
        "each-gpu",
        "peer-copies",
        "peer-access",
        "managed",
        "registered",
        "graphs",
        "cooperative",
        "share-by-name",
    ];
    if stack == Stack::C {
        cases.extend(["virtual-memory", "share-by-descriptor"]);
    }
    cases
}

fn on_two_gpus(stack: Stack, words: &str, cases: &[&str]) -> Result<Command> {
    let mut command = wavebreak(stack)?;
    command.args(words.split(' ')).args(["--gpus", "2"]).arg(source().build(stack)?).args(cases);
    Ok(command)
}

fn debuggee(case: &str) -> Result<Debuggee> {
    let path = source().build(Stack::C)?.display().to_string();
    let options = ["--gpus", "2", &path, case].map(String::from).into();
    Ok(Debuggee::with_options(Stack::C, options, source()).on(TestGpu::Software))
}

#[test]
fn every_case_runs_and_passes_the_checkers() -> Result<()> {
    for stack in Stack::ROCM {
        let cases = cases(stack);
        let done = on_two_gpus(stack, "run", &cases)?.run()?.success()?;
        assert_eq!((done.stdout, done.stderr), (all_ok(&cases), String::new()), "{stack:?}");
        let done = on_two_gpus(stack, "check", &cases)?.run()?.success()?;
        assert_eq!(done.stdout, all_ok(&cases), "{stack:?}");
    }
    Ok(())
}

#[test]
fn every_case_runs_while_it_is_recorded() -> Result<()> {
    let cases = cases(Stack::C);
    let done = on_two_gpus(Stack::C, "debug --batch -ex run", &cases)?.run()?.success()?;
    has_in_order(&done.stdout, &[&all_ok(&cases), "exited normally"])
}

#[test]
fn memory_is_shared_through_dma_bufs_too() -> Result<()> {
    let mut command = on_two_gpus(Stack::C, "run", &["share-by-name"])?;
    let done = command.env("HSA_ENABLE_IPC_MODE_LEGACY", "0").run()?.success()?;
    assert_eq!((&*done.stdout, &*done.stderr), ("share-by-name ok\n", ""));
    Ok(())
}

#[test]
fn opencl_shares_virtual_memory_and_buffers_between_gpus() -> Result<()> {
    let program = program("svm.c").build(Stack::B)?;
    for subcommand in ["run", "check"] {
        let mut command = wavebreak(Stack::B)?;
        let done = command.args([subcommand, "--gpus", "2"]).arg(&program).run()?.success()?;
        assert_eq!(done.stdout, "right\n");
    }
    Ok(())
}

#[test]
fn the_options_set_the_size_of_each_gpu() -> Result<()> {
    let cases = ["describe", "exhaust", "cooperative"];
    let words = "run --compute-units 104 --vram 1GiB";
    let done = on_two_gpus(Stack::C, words, &cases)?.run()?.success()?;
    let described = "bus 0: 104 units, 1024 MiB\nbus 1: 104 units, 1024 MiB\n";
    assert_eq!(done.stdout, described.to_owned() + &all_ok(&cases));
    for (words, complaint) in [
        ("--gpus 0", "1..=16"),
        ("--compute-units 121", "2..=120"),
        ("--vram 16", "from 256.0 MiB to 1.0 TiB"),
        ("--vram much", "--vram"),
        ("--gpu hardware --gpus 2", "need the software GPU"),
    ] {
        let done = Command::new(WAVEBREAK).arg("run").args(words.split(' ')).arg("true").run()?;
        says(&done.exited_with(125)?, &[complaint])?;
    }
    Ok(())
}

#[test]
fn memory_that_a_gpu_has_not_been_given_faults() -> Result<()> {
    let done = on_two_gpus(Stack::C, "run", &["no-peer-access"])?.run()?.exited_with(ABORTED)?;
    let texts = ["agent 2", "is peer access enabled?", "0 bytes into the 4000-byte", "node-2"];
    says(&done, &texts)?;
    let done = on_two_gpus(Stack::C, "run", &["unmapped-piece"])?.run()?.exited_with(ABORTED)?;
    says(&done, &["which is not mapped for the GPU", "in kernel add"])
}

#[test]
fn races_are_found_between_gpus_and_past_a_grid_barrier() -> Result<()> {
    for (case, between) in [("peer-race", "two streams"), ("one-sync-too-few", "two work-groups")] {
        let done = on_two_gpus(Stack::C, "check", &[case])?.run()?;
        assert!(!done.status.success(), "{done}");
        says(&done, &["GPU race", between])?;
    }
    Ok(())
}

/// The second GPU, at the first work-item of `each-gpu`.
const ON_THE_SECOND: [(&str, &str); 3] = [
    ("info agents", "…\n  1 …gfx90a…00:00.0…\n* 2 …gfx90a…01:00.0…"),
    ("thread", "[Current thread is …AMDGPU Lane 2:…"),
    ("print bias", "$… = 1"),
];

#[test]
fn the_debugger_and_its_cores_tell_the_gpus_apart() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let core = folder.path().join("core").display().to_string();
    let gcore = format!("gcore {core}");
    let start = [("tbreak devices.hip:@STORE launch 2", "…"), ("run", "…")];
    let end = [(&*gcore, "Saved corefile …"), ("continue", EXITED)];
    debuggee("each-gpu")?.check(&[&start[..], &ON_THE_SECOND, &end].concat())?;
    let options = vec!["--core".into(), core];
    let saved = Debuggee::with_options(Stack::C, options, source()).on(TestGpu::Software);
    saved.check(&[&[("", "…")][..], &ON_THE_SECOND].concat())
}

#[test]
fn history_goes_back_over_a_peers_memory() -> Result<()> {
    debuggee("peer-access")?.check(&[
        ("tbreak devices.hip:@STORE launch 1", "…"),
        ("run", "…"),
        ("set $first = values@entry", ""),
        ("tbreak devices.hip:@STORE launch 3", "…"),
        ("continue", "…"),
        ("watch -l $first[1]", "…"),
        ("reverse-continue", "…AMDGPU Lane 2:…Old value = 4\nNew value = 2…"),
        ("reverse-continue", "…AMDGPU Lane 1:…Old value = 2\nNew value = 1…"),
    ])
}

#[test]
fn the_debug_interface_has_every_gpu() -> Result<()> {
    let line = format!("tbreak devices.hip:{} if bias == 1", source().line("STORE")?);
    let watch = "watch -l (values@entry)[999]";
    let commands = [&line, "run", watch, "continue", "delete", "continue", "info agents"];
    let mut command = wavebreak(Stack::C)?;
    command.args(["run", "--gpus", "2", WAVEBREAK, "debug", "--gpu", "hardware", "--batch"]);
    command.args(commands.iter().flat_map(|command| ["-ex", command]));
    let done = command.arg(source().build(Stack::C)?).args(["each-gpu", "no-peer-access"]).run()?;
    let watched = "Old value = 999\nNew value = 1010";
    let texts = ["Lane 2:", watched, "each-gpu ok", "SIGSEGV", "Lane 2:", "\n  1 ", "\n* 2 "];
    has_in_order(&done.stdout, &texts)
}
