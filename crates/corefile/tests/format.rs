//! Writing cores and reading them back, whole and damaged.

use std::fs;
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use anyhow::{Context, Result};
use wavebreak_corefile::live::Process;
use wavebreak_corefile::notes::own::{self, Extras};
use wavebreak_corefile::notes::{CoreState, Host, HostThread, Notes};
use wavebreak_corefile::{Content, Core, Destination, Files, PAGE_SIZE, Search, Segment};

const LARGE: Segment = Segment { address: 0x10000, size: 0x9000, stored: 0x3000, rights: 6 };
const SMALL: Segment = Segment { address: 0x50000, size: 0x1000, stored: 0x1000, rights: 4 };

fn notes() -> Notes {
    let thread = HostThread { tid: 7, signal: 11, general: [3; _], float: Some([4; _]) };
    let host = Host { pid: 7, threads: vec![thread], ..Host::default() };
    let gpu = CoreState { queues: vec![Default::default(); 2], ..Default::default() };
    let code = own::CodeObject { uri: "memory://7".into(), load_bias: 8, bytes: vec![9; 10] };
    Notes::new(host, Some(gpu), Extras { code_objects: vec![code], ..Extras::default() })
}

fn byte_at(address: u64) -> u8 {
    (address % 251) as u8
}

fn write(path: &Path, segments: Vec<Segment>) -> Result<()> {
    let read = |address, out: &mut [u8]| {
        out.iter_mut().zip(address..).for_each(|(byte, at)| *byte = byte_at(at));
        Ok(out.len())
    };
    Ok(Destination::create(path)?.write(&notes(), segments, read)?)
}

fn read_byte(files: &Files, address: u64) -> Option<u8> {
    let mut byte = [0];
    (files.read(address, &mut byte) == 1).then_some(byte[0])
}

fn open(path: &Path) -> Result<Files> {
    Ok(Files::find(Core::open(path)?, &Search::default()))
}

#[test]
fn a_core_that_is_cut_short_gives_what_is_there_and_nothing_else() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("core");
    write(&path, vec![LARGE, SMALL])?;
    let whole = open(&path)?;
    assert!(whole.warnings.is_empty());
    assert_eq!(whole.core().notes.extras, notes().extras);
    let answers = [0xffff, 0x12fff, 0x13000, 0x19000].map(|address| read_byte(&whole, address));
    assert_eq!(answers, [None, Some(byte_at(0x12fff)), Some(0), None]);

    let file = fs::File::options().write(true).open(&path)?;
    file.set_len(file.metadata()?.len() - 0x2800)?;
    let cut = open(&path)?;
    assert!(cut.warnings[0].to_string().contains("cut short"));
    let answers = [0x107ff, 0x10800, 0x50fff].map(|address| read_byte(&cut, address));
    assert_eq!(answers, [Some(byte_at(0x107ff)), None, Some(byte_at(0x50fff))]);
    assert!(cut.core().segments().is_err());
    Ok(())
}

#[test]
fn only_halves_of_one_process_are_joined() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let half = |name: &str, notes: Notes, segments| {
        let path = folder.path().join(name);
        Destination::create(&path)?.write(&notes, segments, |_, out| Ok(out.len()))?;
        anyhow::Ok(Core::open(&path)?)
    };
    let mut state = CoreState::default();
    state.runtime.r_debug = LARGE.address;
    let gpu =
        half("gpu", Notes::new(Host::default(), Some(state), Extras::default()), vec![SMALL])?;
    let host =
        |name, segments| half(name, Notes::new(notes().host, None, Extras::default()), segments);
    let (own, other) = (host("own", vec![LARGE, SMALL])?, host("other", vec![LARGE])?);
    assert!(!gpu.pairs_with(&other) && !gpu.pairs_with(&gpu) && !own.pairs_with(&other));
    assert_eq!(own.join(gpu)?.segments()?, [LARGE, SMALL]);
    Ok(())
}

#[test]
fn more_segments_than_the_header_can_count() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("core");
    let blank = |page: u64| Segment { address: page * 2 * PAGE_SIZE, stored: 0, ..SMALL };
    write(&path, (0..70_000).map(blank).collect())?;
    assert_eq!(Core::open(&path)?.content_at(69_999 * 2 * PAGE_SIZE), Content::Zeros(PAGE_SIZE));
    Ok(())
}

#[test]
fn a_failure_leaves_the_earlier_file_and_no_other() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("core");
    fs::write(&path, "earlier")?;
    let read = |_, _: &mut [u8]| {
        // Being killed now would leave what is here.
        assert_eq!(fs::read_dir(folder.path())?.count(), 1);
        Err(io::ErrorKind::StorageFull.into())
    };
    assert!(Destination::create(&path)?.write(&notes(), vec![LARGE], read).is_err());
    assert_eq!(fs::read_to_string(&path)?, "earlier");
    assert_eq!(fs::read_dir(folder.path())?.count(), 1);
    Ok(())
}

#[test]
fn untouched_memory_is_neither_read_nor_stored() -> Result<()> {
    const SIZE: usize = 8 << 30;
    let mut private = memmap2::MmapOptions::new().len(SIZE).no_reserve_swap().map_anon()?;
    private[SIZE / 2] = 5;
    let file = tempfile::tempfile()?;
    file.set_len(SIZE as u64)?;
    file.write_all_at(&[6], SIZE as u64 - 1)?;
    let shared = memmap2::MmapRaw::map_raw(&file)?;
    let [private_start, shared_start] = [private.as_ptr(), shared.as_ptr()].map(|it| it as u64);

    let process = Process::open(std::process::id())?;
    let mut segments = process.segments(private_start..private_start + SIZE as u64)?;
    segments.extend(process.segments(shared_start..shared_start + SIZE as u64)?);
    let (folder, memory) = (tempfile::tempdir()?, fs::File::open("/proc/self/mem")?);
    let path = folder.path().join("core");
    let read = |address, out: &mut [u8]| memory.read_at(out, address);
    Destination::create(&path)?.write(&notes(), segments, read)?;

    assert!(path.metadata()?.len() < 8 << 20, "a huge page is the most that one byte may cost");
    assert!(path.metadata()?.blocks() * 512 < 64 << 10);
    let (core, size) = (open(&path)?, SIZE as u64);
    let places = [private_start, private_start + size / 2, shared_start, shared_start + size - 1];
    assert_eq!(places.map(|at| read_byte(&core, at)), [0, 5, 0, 6].map(Some));
    Ok(())
}

/// These bytes are in users' files, so this test must never need to change.
#[test]
fn our_note_of_version_1_keeps_its_meaning() -> Result<()> {
    let note: &[&[u8]] = &[
        b"\x8a\xa9libraries\x91\x83\xa3uri\xa1l\xa9load_bias\x03\xa5bytes\xc4\0",
        b"\xa4stop\x85\xa6thread\xc0\xa4wave\x83\xa8dispatch\x02\xa5group\x93\x01\0\0",
        b"\xaeindex_in_group\x03\xa4lane\x09\xa6signal\x0b\xa5cause\xa1c",
        b"\xacthread_names\x81\x07\xa1n\xa9checksums\x81\x10\x11",
        b"\xaccode_objects\x91\x83\xa3uri\xa1u\xa9load_bias\x08\xa5bytes\xc4\x01b",
        b"\xa7sources\x91\x84\xa4path\x81\xa4Unix\x91p\xa3md5\xc0\xa4text\xc4\x01t\xa8original\xc0",
        b"\xacdevice_names\x81\x01\xa1d\xadqueue_numbers\x81\0\x05",
        b"\xaadispatches\x91\x86\xa6number\x02\xa5queue\x05\xacpacket_index\x06",
        b"\xaewaiting_groups\x91\x82\xa5start\x01\xa3end\x04\xablaunched_by\x91\x20\xa5later\x01",
        b"\xaadepartures\x91\x84\xa4wave\x83\xa8dispatch\x02\xa5group\x93\x01\0\0",
        b"\xaeindex_in_group\x03\xa5lanes\x0c\xa2pc\x40\xadstack_pointer\x04",
    ];
    let wave = own::Wave { dispatch: 2, group: [1, 0, 0], index_in_group: 3 };
    let (signal, cause) = (Some(11), Some("c".into()));
    let (waiting_groups, launched_by) = (Vec::from_iter(Some(1..4)), vec![32]);
    let expected = Extras {
        stop: Some(own::Stop { thread: None, wave: Some(wave), lane: 9, signal, cause }),
        thread_names: [(7, "n".into())].into(),
        checksums: [(16, 17)].into(),
        code_objects: vec![own::CodeObject { uri: "u".into(), load_bias: 8, bytes: b"b".into() }],
        libraries: vec![own::CodeObject { uri: "l".into(), load_bias: 3, bytes: Vec::new() }],
        sources: vec![own::Source {
            path: "p".into(),
            md5: None,
            text: b"t".into(),
            original: None,
        }],
        device_names: [(1, "d".into())].into(),
        queue_numbers: [(0, 5)].into(),
        dispatches: vec![own::Dispatch {
            number: 2,
            queue: 5,
            packet_index: 6,
            waiting_groups,
            launched_by,
        }],
        departures: vec![own::Departure { wave, lanes: 12, pc: 64, stack_pointer: 4 }],
    };
    assert_eq!(rmp_serde::from_slice::<Extras>(&note.concat())?, expected);
    Ok(())
}

#[test]
fn damage_gives_an_error_or_a_core() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("core");
    write(&path, vec![LARGE, SMALL])?;
    let (whole, mut random) = (fs::read(&path)?, fastrand::Rng::with_seed(5));
    let notes_end =
        whole[..PAGE_SIZE as usize].iter().rposition(|byte| *byte != 0).context("blank")?;
    let mut refused = 0;
    for _ in 0..1000 {
        let mut bytes = whole.clone();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..notes_end);
            let value = random.choice([0, 0x7f, 0xdd, 0xff, random.clone().u8(..)]).unwrap_or(0);
            bytes[at..at + random.usize(1..9)].fill(value);
        }
        bytes.truncate(random.usize(..whole.len() * 3));
        fs::write(&path, bytes)?;
        let Ok(files) = open(&path) else {
            refused += 1;
            continue;
        };
        for segment in files.core().segments().unwrap_or_default() {
            let last = segment.address + (segment.size - 1);
            files.read(last, &mut [0; 64]);
        }
    }
    assert!((100..900).contains(&refused), "{refused}");
    Ok(())
}
