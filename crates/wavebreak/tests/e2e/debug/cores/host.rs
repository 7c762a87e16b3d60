//! The host's half of a core, against gdb's reading and writing.

use anyhow::Result;
use object::LittleEndian;
use object::read::elf::{ElfFile64, ProgramHeader};
use wavebreak_testbed::{Run, Stack, gdb};

use super::{crash, save, session, text};
use crate::debug::host::{WITHOUT_SYSTEM_SYMBOLS, case};
use crate::support::has_in_order;

#[test]
fn gdb_reads_our_core_and_we_read_gdbs() -> Result<()> {
    let (folder, live) = (tempfile::tempdir()?, case("crash")?);
    let ([ours, theirs], program) =
        (["ours", "theirs"].map(|name| folder.path().join(name)), &live.options[2]);
    save(&live, &["break twice", "run"], &ours)?;
    let gcore = format!("gcore {}", text(&theirs));
    gdb()?
        .args(["-nx", "--batch", "-ex", "run", "-ex", &gcore, "--args", program, "crash"])
        .run()?
        .success()?;

    const START: &str = "=====\n";
    let commands = [
        "echo =====\\n",
        "bt",
        "info locals",
        "print *compared",
        "print calls_in_thread",
        "print $xmm0.v4_float",
        "print/x $rsp",
        "print/x *(char *) twice@32",
        "frame function crash_in_thread",
        "info locals",
    ];
    let options =
        || Vec::from_iter(commands.iter().flat_map(|command| ["-ex", command]).chain(["--batch"]));
    for core in [ours, theirs] {
        let mut reference = gdb()?;
        reference
            .args(["-nx", "-iex", WITHOUT_SYSTEM_SYMBOLS.0])
            .args(options())
            .arg(program)
            .arg(&core);
        // Opening it anew leaves out the C library's debug file, as for gdb.
        let again = format!("core-file {}", text(&core));
        let first = ["-ex", WITHOUT_SYSTEM_SYMBOLS.0, "-ex", &again];
        let own =
            session(Stack::A, crash(), &core, &[]).command([&first[..], &options()].concat())?;
        let [expected, seen] =
            [reference, own].map(|mut command| anyhow::Ok(command.run()?.success()?.stdout));
        let (expected, seen) = (expected?, seen?);
        for output in [&expected, &seen] {
            has_in_order(
                output,
                &["cases crash'.", "terminated with signal SIGSEGV", START, "\"triangle\""],
            )?;
        }
        let [expected, seen] = [&expected, &seen].map(|it| it.split(START).last().unwrap_or(it));
        assert!(seen == expected, "gdb printed\n{expected}\n\nand we printed\n{seen}");
        assert!(!seen.contains("0xcc,"), "a breakpoint was saved: {seen}");
    }
    Ok(())
}

#[test]
fn libraries_are_known_even_when_all_memory_is_cut_off() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let core = folder.path().join("core");
    save(&case("crash")?, &["run"], &core)?;
    let bytes = std::fs::read(&core)?;
    let notes = ElfFile64::<LittleEndian>::parse(&*bytes)?.elf_program_headers()[0];
    let (offset, size) = notes.file_range(LittleEndian);
    std::fs::write(&core, &bytes[..(offset + size) as usize])?;
    session(Stack::A, crash(), &core, &[]).check(&[
        ("", "warning: … cut short…no build id…#0  0x… in by_weight (left=<…"),
        ("print total", "Cannot access memory at address 0x…"),
    ])
}
