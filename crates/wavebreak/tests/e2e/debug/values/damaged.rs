//! Debug information with random bytes in it.

use std::fs;

use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSection};

use crate::debug::transcript::{Debuggee, SETUPS, matches};

/// Where the debug sections of a program's GPU code lie in its file.
fn debug_sections(file: &[u8]) -> Result<Vec<std::ops::Range<usize>>> {
    let contents = wavebreak_object::bundles(file)?.first().context("no bundle")?.contents()?;
    let (_, code) = contents.entries().next().context("no code object")?;
    let start = file.windows(code.len()).position(|found| found == code).context("compressed")?;
    let code = object::File::parse(code)?;
    let sections =
        code.sections().filter(|found| found.name().is_ok_and(|n| n.starts_with(".debug")));
    let ranges = sections.filter_map(|section| section.file_range()).filter(|(_, size)| *size > 0);
    Ok(ranges
        .map(|(offset, size)| start + offset as usize..start + (offset + size) as usize)
        .collect())
}

#[test]
fn symbols_frame_zero_and_disassembly_survive() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(5);
    let mut debuggee = Debuggee::case(SETUPS[0], "-O0", "wild")?;
    let folder = tempfile::tempdir()?;
    let copy = folder.path().join("damaged");
    let original = std::mem::replace(&mut debuggee.options[2], copy.display().to_string());
    fs::copy(&original, &copy)?;
    let intact = fs::read(original)?;
    for section in debug_sections(&intact)?.into_iter().cycle().take(24) {
        let mut damaged = intact.clone();
        for _ in 0..section.len() >> random.usize(1..8) {
            damaged[random.usize(section.clone())] = random.u8(..);
        }
        fs::write(&copy, damaged)?;
        let answers = debuggee.answers(&[
            "run",
            "bt",
            "info symbol $pc",
            "disassemble",
            "info locals",
            "info args",
            "list",
            "ptype shapes::Tagged",
            "print *(Settings *) out",
            "print *(Packed *) out",
            "break factorial",
        ])?;
        let expected = ["…SIGSEGV…", "#0 …", "wild(int*, int*) + …", "…=> 0x…flat_store_dword…"];
        ensure!(
            expected.iter().zip(&answers).all(|(wanted, got)| matches(wanted, got)),
            "{answers:#?}"
        );
    }
    Ok(())
}
