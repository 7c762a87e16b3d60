//! `wavebreak doctor`, on copies of topologies and on the stacks.

use std::fs;

use anyhow::Result;
use wavebreak_testbed::{Finished, Run, Stack};

use crate::support::{WAVEBREAK, has_in_order, says, wavebreak};

const CPU: &str = "cpu_cores_count 8\nsimd_count 0\ngfx_target_version 0\n";
/// The bits for debug support in the driver and in the firmware.
const DEBUGGABLE: u64 = 1 << 15 | 1 << 29;

fn gpu(version: u32, capability: u64) -> String {
    format!(
        "simd_count 96\ngfx_target_version {version}\nvendor_id 4098\ncapability {capability}\n"
    )
}

/// Each text is a node's properties. An empty one leaves out the file.
fn examine(nodes: &[&str]) -> Result<Finished> {
    let folder = tempfile::Builder::new().prefix("copie é ").tempdir()?;
    for (number, properties) in nodes.iter().enumerate() {
        let node = folder.path().join(format!("nodes/{number}"));
        fs::create_dir_all(&node)?;
        if !properties.is_empty() {
            fs::write(node.join("properties"), properties)?;
        }
    }
    wavebreak(Stack::A)?.args(["doctor", "--topology"]).arg(folder.path()).run()
}

#[test]
fn an_old_apu_is_unsupported_and_is_offered_the_software_gpu() -> Result<()> {
    let apu = "cpu_cores_count 4\nsimd_count 40\nvendor_id 0\ndevice_id 0\n";
    let done = examine(&[apu])?.exited_with(1)?;
    let texts =
        ["unsupported", "no gfx_target_version", "hsa_init", "software GPU", "wavebreak run"];
    has_in_order(&done.stdout, &texts)?;
    let untidy = format!(
        "\u{feff}{}\r\nnew_key 3\r\nwords with no number\r\n\0\0",
        apu.replace('\n', " \r\n")
    );
    assert_eq!(examine(&[&untidy])?.exited_with(1)?.stdout, done.stdout);
    Ok(())
}

#[test]
fn each_gpu_gets_both_verdicts_with_their_causes() -> Result<()> {
    for (properties, status, texts) in [
        (gpu(90010, DEBUGGABLE), 0, ["1: gfx90a", "ROCm can run", "it can be debugged"]),
        (gpu(120001, DEBUGGABLE), 0, ["1: gfx1201", "arch=gfx1201", "arch=gfx1201"]),
        (gpu(100100, DEBUGGABLE), 0, ["1: gfx1010", "arch=gfx1010", "arch=gfx90a"]),
        (gpu(110000, 1 << 15), 1, ["ROCm can run", "firmware lacks", "arch=gfx1100"]),
        (gpu(100300, 0), 1, ["ROCm can run", "no debug support", "Linux 6.5"]),
        (gpu(80003, 0), 1, ["1: gfx803", "unsupported", "cannot be debugged"]),
        ("simd_count 8\ndevice_id 26751".into(), 1, ["in doubt", "0x687f", "target is unknown"]),
    ] {
        has_in_order(&examine(&[CPU, &properties])?.exited_with(status)?.stdout, &texts)?;
    }
    Ok(())
}

#[test]
fn no_gpu_is_no_problem_and_a_missing_file_stops_nothing() -> Result<()> {
    has_in_order(&examine(&[CPU])?.success()?.stdout, &["no AMD GPU", "No problem found"])?;
    let done = examine(&[CPU, "", &gpu(90006, DEBUGGABLE)])?.success()?;
    has_in_order(&done.stdout, &["Node 1", "missing or unreadable", "node 2: gfx906"])?;
    let done = wavebreak(Stack::A)?.args(["doctor", "--topology", "/no/such"]).run()?;
    says(&done.exited_with(125)?, &["cannot read \"/no/such\""])
}

#[test]
fn it_names_what_is_installed_and_what_is_untested() -> Result<()> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("libamdhip64.so.9.1.77"), "")?;
    let done = wavebreak(Stack::B)?.arg("doctor").env("LD_LIBRARY_PATH", folder.path()).run()?;
    has_in_order(
        &done.stdout,
        &[
            "ok       it can start programs",
            "ok       HSA runtime 1.13.0",
            "note     HIP runtime 9.1.77",
            "not tested",
            "ok       HIP runtime 5.7.",
            "ok       AMD's OpenCL driver",
            "clang version 17",
        ],
    )
}

/// The virtual driver stands in for a machine with a GPU, and for a container with a supervisor.
#[test]
fn it_reads_a_live_driver_and_sees_what_keeps_the_launcher_from_working() -> Result<()> {
    let inside = |stack, target| -> Result<String> {
        let done = wavebreak(stack)?.args(["run", "--gpu", target, WAVEBREAK, "doctor"]).run()?;
        Ok(done.exited_with(1)?.stdout)
    };
    let texts =
        ["another supervisor", "KFD 1.15", "node 1: gfx1100", "ok       ROCm can run on it"];
    has_in_order(&inside(Stack::B, "gfx1100")?, &texts)?;
    has_in_order(&inside(Stack::A, "gfx1100")?, &["HSA runtime 1.5.0 does not know gfx1100"])
}
