//! Cores that are cut short, damaged, or no cores at all.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result};
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{LittleEndian, elf};
use wavebreak_corefile::{Content, Core};
use wavebreak_testbed::{Run, Stack};

use super::{AT_THE_FAULT, crash, save, session, text};
use crate::debug::transcript::Debuggee;
use crate::support::{says, wavebreak};

/// The places in the file that say where things are: its headers, its notes, each queue's packets
/// and pointers, and the headers, control stacks and last waves of the save areas.
fn structure(core: &Core, file: &[u8]) -> Result<Vec<std::ops::Range<usize>>> {
    let table = ElfFile64::<LittleEndian>::parse(file)?.elf_program_headers();
    let notes = table[0].p_offset(LittleEndian) as usize;
    let amds = file.windows(8).position(|name| name == b"AMDGPU\0\0").context("no note")?;
    let mut places = vec![0..notes, notes..amds, amds..amds + 1024];
    for queue in &core.notes.gpu.as_ref().context("no GPU")?.queues {
        let mut spans = vec![(queue.ring_address, 512), (queue.read_pointer_address - 128, 256)];
        if let Content::Bytes(area) = core.content_at(queue.save_area_address) {
            let word = |index: usize| {
                Ok::<_, anyhow::Error>(u64::from(u32::from_le_bytes(
                    area[4 * index..][..4].try_into()?,
                )))
            };
            let start = queue.save_area_address;
            spans.extend([
                (start, 40),
                (start + word(0)?, word(1)?),
                (start + word(2)? - word(3)?, word(3)?),
            ]);
        }
        for (address, size) in spans.into_iter().filter(|(_, size)| *size != 0) {
            let within = |it: &&elf::ProgramHeader64<_>| {
                address.wrapping_sub(it.p_vaddr(LittleEndian)) < it.p_filesz(LittleEndian)
            };
            let offset = table[1..]
                .iter()
                .find(within)
                .map(|it| it.p_offset(LittleEndian) + address - it.p_vaddr(LittleEndian));
            places.extend(offset.map(|offset| offset as usize..(offset + size) as usize));
        }
    }
    Ok(places)
}

#[test]
fn damage_gives_errors_and_a_cut_gives_what_is_there() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("core");
    save(
        &Debuggee::with_options(Stack::C, vec![text(&crash().build(Stack::C)?)], crash()),
        &["run"],
        &path,
    )?;
    let (intact, file) = (fs::read(&path)?, File::options().write(true).open(&path)?);
    let places = structure(&Core::open(&path)?, &intact)?;
    // With no library to read, each session is quick.
    let session = session(Stack::B, crash(), &path, &[]);
    let commands = [
        "info threads",
        "thread apply all bt 3",
        "up",
        "info locals",
        "info lanes",
        "print threadIdx",
        "info registers",
        "info queues",
        "info dispatches -full",
        "work-item 5",
        "echo survived",
    ];
    let look = || {
        session
            .command(commands.iter().flat_map(|command| ["-ex", command]).chain(["--batch"]))?
            .run()
    };

    let mut random = fastrand::Rng::with_seed(5);
    for place in places.iter().cycle().take(ROUNDS) {
        let mut damaged = intact[place.clone()].to_vec();
        for _ in 0..(place.len() >> random.usize(1..8)).max(1) {
            damaged[random.usize(..place.len())] = [0, 0xff, random.u8(..)][random.usize(..3)];
        }
        file.write_all_at(&damaged, place.start as u64)?;
        let done = look()?;
        let is_refused = done.status.code() == Some(125) && done.stdout.contains("Cannot read");
        assert!(
            is_refused || done.status.success() && done.stdout.ends_with("survived"),
            "{place:?}: {done}"
        );
        assert!(done.peak_memory < 1 << 30, "{place:?}: {done}");
        file.write_all_at(&intact[place.clone()], place.start as u64)?;
    }

    file.set_len(intact.len() as u64 * 2 / 3)?;
    session.check(&[("", "warning: … was cut short…")])?;
    session.check(&AT_THE_FAULT)?;
    file.set_len(places[2].end as u64)?;
    session.check(&[("info threads", "…cut short…the waves of queue … are lost…1    Thread 0x…")])
}

const ROUNDS: usize = 28;

#[test]
fn what_is_no_core_is_refused() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let [empty, absent] = ["empty", "absent"].map(|name| folder.path().join(name));
    fs::write(&empty, "")?;
    for (path, cause) in [
        (text(&empty), "not a core file"),
        (crate::support::WAVEBREAK.into(), "not a core file"),
        (text(&absent), "No such file"),
        ("/dev/zero".into(), "not a regular file"),
    ] {
        let done = wavebreak(Stack::A)?.args(["debug", "--core", &path]).run()?.exited_with(125)?;
        says(&done, &["Cannot read", &path, cause])?;
    }
    Ok(())
}
