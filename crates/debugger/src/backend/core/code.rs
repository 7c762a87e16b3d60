//! The code objects of a core.
//!
//! Ours hold their files. In others, GPU memory has each one's headers and instructions, but not its debug information.
//! So a file is looked for, and taken only if it is what was loaded.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use object::read::elf::{FileHeader, ProgramHeader};
use object::{LittleEndian, elf};
use wavebreak_corefile::{Content, Files, PAGE_SIZE, Search};
use wavebreak_hardware::{CodeObject, Process};
use wavebreak_object::{MappedFile, Uri, bundles, needed_libraries};

use crate::backend::host::Readable;

pub(super) struct Code {
    pub name: String,
    pub load_bias: u64,
    pub bytes: Arc<[u8]>,
}

pub(super) fn find(
    files: &Files,
    search: &Search,
    process: &Process,
    warnings: &mut Vec<String>,
) -> Vec<Code> {
    let held = files.core().notes.extras.iter().flat_map(|extras| &extras.code_objects);
    let mut all: BTreeMap<_, _> = held
        .map(|it| {
            (
                it.load_bias,
                Code { name: it.uri.clone(), load_bias: it.load_bias, bytes: it.bytes[..].into() },
            )
        })
        .collect();
    let mut tried: BTreeSet<_> = all.keys().copied().collect();
    for object in process.code_objects().iter().filter(|object| tried.insert(object.load_bias)) {
        match listed(files, search, object) {
            Some(code) => _ = all.insert(code.load_bias, code),
            None => {
                warnings.push(format!("the code object {:?} is missing or has changed", object.uri))
            }
        }
    }
    if tried.is_empty() {
        let starts = starts_below(files, process.waves().map(|wave| wave.pc()));
        let found = search.program.iter().flat_map(|program| embedded(files, program, &starts));
        all.extend(found.map(|code| (code.load_bias, code)));
        let advice = match &search.program {
            Some(program) => format!("is not in {program:?}"),
            None => "is unknown; name the program after the core".into(),
        };
        let unknown = starts.iter().filter(|start| !all.contains_key(start));
        warnings.extend(unknown.map(|start| format!("the code object at {start:#x} {advice}")));
    }
    all.into_values().collect()
}

/// Compares what no program changes, as far as the core has it.
fn is_loaded_at(files: &Files, load_bias: u64, file: &[u8]) -> bool {
    let header = elf::FileHeader64::<LittleEndian>::parse(file);
    let Ok(table) = header.and_then(|header| header.program_headers(LittleEndian, file)) else {
        return false;
    };
    let is_constant = |segment: &&elf::ProgramHeader64<LittleEndian>| {
        segment.p_type(LittleEndian) == elf::PT_LOAD
            && segment.p_flags(LittleEndian).0 & elf::PF_W.0 == 0
    };
    table.iter().filter(is_constant).all(|segment| {
        let bytes = segment.data(LittleEndian, file).unwrap_or_default();
        let mut loaded = vec![0; bytes.len()];
        let length = files.read(load_bias.wrapping_add(segment.p_vaddr(LittleEndian)), &mut loaded);
        loaded[..length] == bytes[..length]
    })
}

/// One from the runtime's list.
fn listed(files: &Files, search: &Search, object: &CodeObject) -> Option<Code> {
    let places = match object.uri.parse().ok()? {
        Uri::File { path, offset, size } => {
            let paths = files.places_of(&path, search).into_iter();
            paths.map(|path| Uri::File { path, offset, size }).collect()
        }
        Uri::Memory { size, .. } if size > files.core().size() => return None,
        in_memory => vec![in_memory],
    };
    let read = |place: &Uri| place.read(Path::new(""), |at, out| Readable::read(files, at, out));
    let bytes = places
        .iter()
        .filter_map(read)
        .find(|bytes| is_loaded_at(files, object.load_bias, bytes))?;
    Some(Code { name: object.uri.clone(), load_bias: object.load_bias, bytes })
}

/// Where the code objects start that these instructions are in.
fn starts_below(files: &Files, addresses: impl Iterator<Item = u64>) -> BTreeSet<u64> {
    let (mut starts, mut seen) = (BTreeSet::new(), BTreeSet::new());
    for address in addresses {
        for page in (0..=address / PAGE_SIZE).rev().map(|page| page * PAGE_SIZE) {
            match files.core().content_at(page) {
                Content::Bytes(bytes) if bytes.starts_with(&elf::ELFMAG) => _ = starts.insert(page),
                Content::Bytes(_) if seen.insert(page) => continue,
                _ => {}
            }
            break;
        }
    }
    starts
}

/// For a core that lacks the runtime's list: those in a program and its libraries that are at `starts`.
fn embedded(files: &Files, program: &Path, starts: &BTreeSet<u64>) -> Vec<Code> {
    let mut found = Vec::new();
    for path in [program.into()].into_iter().chain(needed_libraries(program).unwrap_or_default()) {
        let Ok(file) = MappedFile::open(&path) else { continue };
        for contents in bundles(&file).iter().flatten().filter_map(|bundle| bundle.contents().ok())
        {
            for (_, bytes) in contents.entries() {
                let biases = starts.iter().filter(|start| is_loaded_at(files, **start, bytes));
                let name = format!("file://{}", path.display());
                found.extend(biases.map(|&load_bias| Code {
                    name: name.clone(),
                    load_bias,
                    bytes: bytes.into(),
                }));
            }
        }
    }
    found
}
