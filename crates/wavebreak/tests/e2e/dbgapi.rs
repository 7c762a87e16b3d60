//! librocm-dbgapi: one C client must see the same through ours as through AMD's.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use wavebreak_isa::Target;
use wavebreak_object::elf_machine;
use wavebreak_testbed::{Library, Program, Run, Stack, amd_dbgapi, tool};

use crate::support::{has_in_order, wavebreak};

/// Each case of the client, its kernel, and some of what it must print.
const CASES: [(&str, &str, &[&str]); 14] = [
    ("state", "state", &["s40 = 1234\n", "local, lane -1: status 0, c304 c305", CORRECT]),
    ("step", "walk", &["s_call_b64", "s_swappc_b64", "s_endpgm\n", CORRECT]),
    ("displace", "walk", &["s_call_b64", "s_swappc_b64", "s_endpgm\n", CORRECT]),
    ("breakpoint", "walk", &["item 960: state 3, reasons 0x1,", "reasons 0x4,", CORRECT]),
    ("watch", "watched", &["number 0; the word is 0\n", "number 1; the word is 332\n", CORRECT]),
    ("interrupt", "spin", &["reasons 0\n", CORRECT]),
    ("trap", "trap", &["item 320: state 3, reasons 0x800,", ABORTED]),
    ("illegal", "illegal", &["item 320: state 3, reasons 0x8000,", ABORTED]),
    ("fault", "fault", &["item 320: state 3, reasons 0x2000,", "global_store", ABORTED]),
    ("detach", "walk", &[CORRECT]),
    ("attach", "spin", &["runtime state 1\n", "runtime state 1\n", CORRECT]),
    ("hold", "walk", &["reasons 0x400,", CORRECT]),
    ("killed", "walk", &["0 waves, 0 queues\n", "signal 9\n"]),
    ("refusals", "walk", &["changed 0, with no array\n", CORRECT]),
];
/// The program checks its results.
const CORRECT: &str = "exit status 0\n";
const ABORTED: &str = "signal 6\n";
/// AMD's 0.70 does not know them.
const NEWEST: [&str; 2] = ["gfx942", "gfx1201"];

#[derive(Clone, Copy)]
enum Maker {
    Amd,
    Wavebreak,
}

fn build(source: &str, maker: Maker) -> Result<PathBuf> {
    let (prefix, folder) = match maker {
        Maker::Amd => (amd_dbgapi()?, "lib/x86_64-linux-gnu"),
        Maker::Wavebreak => (Library::Dbgapi.prefix()?, "lib"),
    };
    Program::new(Path::new("tests/programs/dbgapi").join(source))
        .with_dbgapi(&prefix, folder)?
        .build(Stack::B)
}

fn debug(maker: Maker, target: &str, case: &str, kernel: &str) -> Result<String> {
    // Stack B's compiler and runtime do not know the newest GPUs.
    let stack = if NEWEST.contains(&target) { Stack::C } else { Stack::B };
    let kernels = Program::new("tests/programs/dbgapi/kernels.cl").target(target).flags(&["-O2"]);
    let host = Program::new("tests/programs/reports/with_hsa.c").flags(&["-g"]);
    let mut command = wavebreak(Stack::B)?;
    command.args(["run", "--gpu", target]).arg(build("client.c", maker)?).arg(case);
    command.arg(host.build(stack)?).arg(kernel).arg(kernels.build(stack)?).arg("plane");
    Ok(command.run()?.success()?.stdout)
}

fn same_lines(expected: &str, found: &str) -> Result<()> {
    let difference = expected.lines().zip(found.lines()).find(|(one, other)| one != other);
    ensure!(expected == found, "the first difference is {difference:#?}, in\n{found}");
    Ok(())
}

fn sees_what_amds_library_sees(target: &str) -> Result<()> {
    CASES.into_iter().try_for_each(|(case, kernel, texts)| {
        let ours = debug(Maker::Wavebreak, target, case, kernel)?;
        has_in_order(&ours, texts).context(case)?;
        same_lines(&debug(Maker::Amd, target, case, kernel)?, &ours).context(case)
    })
}

#[test]
fn sees_what_amds_library_sees_on_gfx900() -> Result<()> {
    sees_what_amds_library_sees("gfx900")
}

#[test]
fn sees_what_amds_library_sees_on_gfx90a() -> Result<()> {
    sees_what_amds_library_sees("gfx90a")
}

#[test]
fn sees_what_amds_library_sees_on_gfx1100() -> Result<()> {
    sees_what_amds_library_sees("gfx1100")
}

#[test]
fn debugs_the_newest_gpus() -> Result<()> {
    for target in NEWEST {
        for (case, kernel, texts) in CASES {
            let output = debug(Maker::Wavebreak, target, case, kernel)?;
            has_in_order(&output, texts).with_context(|| format!("{case} on {target}"))?;
        }
    }
    Ok(())
}

#[test]
fn a_core_note_shows_what_the_live_process_does() -> Result<()> {
    for target in ["gfx900", "gfx1100"] {
        let live = debug(Maker::Amd, target, "state", "state")?;
        let core = debug(Maker::Wavebreak, target, "core", "state")?;
        let from_agents = |text: &str| text.find("agent ").map(|start| text[start..].to_owned());
        same_lines(&from_agents(&live).context(live)?, &from_agents(&core).context(core)?)?;
    }
    Ok(())
}

#[test]
fn an_exception_that_is_passed_on_puts_its_queue_in_error() -> Result<()> {
    let output = debug(Maker::Wavebreak, "gfx90a", "queue_error", "walk")?;
    has_in_order(&output, &["queue state 1, errors 0\n", "queue state 2, errors 0x2\n", ABORTED])
}

fn tables(maker: Maker, target: Target) -> Result<String> {
    let machine = elf_machine(target).context("the target has no ELF number")?;
    let mut command = Stack::B.command(build("tables.c", maker)?)?;
    Ok(command.arg(machine.to_string()).run()?.success()?.stdout)
}

#[test]
fn describes_architectures_as_amds_library_does() -> Result<()> {
    use Target::*;
    [Gfx900, Gfx906, Gfx908, Gfx90a, Gfx1030, Gfx1100].into_iter().try_for_each(|target| {
        same_lines(&tables(Maker::Amd, target)?, &tables(Maker::Wavebreak, target)?).context(target)
    })
}

#[test]
fn knows_every_target() -> Result<()> {
    for target in Target::ALL {
        let heading = format!("\n{target}, machine ");
        has_in_order(&tables(Maker::Wavebreak, target)?, &[&heading, "\npc: 8 bytes", "s_endpgm"])?;
    }
    Ok(())
}

/// As `name@VERSION`, with two `@` for the version that programs link.
fn exports(library: &Path) -> Result<BTreeSet<String>> {
    let mut nm = tool("llvm-nm-22")?;
    let names =
        nm.args(["--dynamic", "--defined-only", "--just-symbol-name"]).arg(library).run()?;
    Ok(names.success()?.stdout.lines().map(String::from).collect())
}

#[test]
fn exports_the_interface_with_amds_versions_and_nothing_else() -> Result<()> {
    let prefix = Library::Dbgapi.prefix()?;
    let ours = exports(&prefix.join("lib/librocm-dbgapi.so.0"))?;
    let (linked, later): (Vec<_>, Vec<_>) = ours.iter().partition(|name| name.contains("@@"));
    assert_eq!(linked.len(), 67);
    assert_eq!(
        later,
        ["read", "write"]
            .map(|verb| format!("amd_dbgapi_{verb}_memory@AMD_DBGAPI_0.78"))
            .each_ref()
    );

    // A function has the version that it had in 0.70, unless it has changed since.
    let amds = exports(&amd_dbgapi()?.join("lib/x86_64-linux-gnu/librocm-dbgapi.so.0"))?;
    let header = fs::read_to_string(prefix.join("include/amd-dbgapi/amd-dbgapi.h"))?;
    for symbol in linked {
        let (name, version) = symbol.split_once("@@AMD_DBGAPI_0.").context("no version")?;
        assert!(amds.contains(symbol) || ["76", "77"].contains(&version), "{symbol}");
        assert!(header.contains(&format!("{name}(")), "{name}");
    }
    Ok(())
}
