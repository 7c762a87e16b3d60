//! The texts of kernels built at run time.
//!
//! AMD's compiler library writes them to `comgr-*/input`, and their headers to `comgr-*/include`,
//! reads them back, and deletes them. We see it open them, and keep a copy.

use std::collections::{HashMap, VecDeque};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use md5::{Digest, Md5};

use super::process::RUNTIME_KERNEL_PREFIX;
use crate::remote::Remote;

const MAX_SIZE: u64 = 64 << 20;
/// So many bytes of any other input hold a zero.
const BINARY_SHOWS_WITHIN: u64 = 256;
const BINARY_EXTENSIONS: [&str; 5] = ["bc", "o", "so", "a", "pch"];
/// Files that a program may have read a kernel's text from, and how many are remembered.
const SOURCE_EXTENSIONS: [&str; 7] = ["cl", "ocl", "hip", "cu", "cpp", "c", "txt"];
const MAX_CANDIDATES: usize = 256;

#[derive(Default)]
pub struct Sources {
    by_md5: HashMap<[u8; 16], Arc<[u8]>>,
    by_path: HashMap<PathBuf, Arc<[u8]>>,
    /// The latest first.
    candidates: VecDeque<PathBuf>,
}

impl Sources {
    pub fn get(&self, path: &Path, md5: Option<[u8; 16]>) -> Option<Arc<[u8]>> {
        md5.and_then(|md5| self.by_md5.get(&md5)).or_else(|| self.by_path.get(path)).cloned()
    }

    pub fn original(&self, text: &[u8]) -> Option<PathBuf> {
        let same_size =
            |path: &&PathBuf| path.metadata().is_ok_and(|file| file.len() == text.len() as u64);
        self.candidates
            .iter()
            .filter(same_size)
            .find(|path| read_text(path).as_deref() == Some(text))
            .cloned()
    }

    /// Returns true if the file is new, and the main source of one of the program's kernels.
    pub(crate) fn capture(&mut self, path: &Path, reader: Remote) -> bool {
        let mut below = path.iter().skip_while(|part| !part.as_bytes().starts_with(b"comgr-"));
        let Some(folder) = below.nth(1).filter(|&name| name == "input" || name == "include") else {
            if has_extension(path, &SOURCE_EXTENSIONS)
                && let Ok(path) = reader.resolve(path).canonicalize()
            {
                self.candidates.push_front(path);
                self.candidates.truncate(MAX_CANDIDATES);
            }
            return false;
        };
        if self.by_path.contains_key(path) {
            return false;
        }
        let Some(text) = read_text(&reader.resolve(path)) else {
            return false;
        };
        let is_programs =
            folder == "input" && !String::from_utf8_lossy(&text).contains(RUNTIME_KERNEL_PREFIX);
        self.keep(path, &text);
        is_programs
    }

    /// For what a process hands to the compiler, if no driver of ours sees it open files. `read` fills
    /// a buffer from its start. Returns true if it is the text of one of the program's kernels.
    pub fn capture_handed(
        &mut self,
        pid: u32,
        size: u64,
        read: impl Fn(&mut [u8]) -> bool,
    ) -> bool {
        let read_text = |size: u64| {
            let mut text = vec![0; size as usize];
            (read(&mut text) && !text.contains(&0)).then_some(text)
        };
        let start = read_text(size.min(BINARY_SHOWS_WITHIN)).filter(|_| size <= MAX_SIZE);
        let Some(text) = start.and_then(|_| read_text(size)) else { return false };
        let is_programs = !String::from_utf8_lossy(&text).contains(RUNTIME_KERNEL_PREFIX);
        self.by_md5.insert(Md5::digest(&text).into(), text.into());
        self.candidates = nearby_files(Path::new(&format!("/proc/{pid}")));
        is_programs
    }

    fn keep(&mut self, path: &Path, text: &[u8]) {
        let text = self.by_md5.entry(Md5::digest(text).into()).or_insert_with(|| text.into());
        self.by_path.insert(path.into(), text.clone());
    }
}

/// The source files that a process's arguments name, and those in its folder and beside its program.
fn nearby_files(process: &Path) -> VecDeque<PathBuf> {
    let (arguments, folder) =
        (fs::read(process.join("cmdline")).unwrap_or_default(), process.join("cwd"));
    let named = arguments.split(|byte| *byte == 0).map(|word| folder.join(OsStr::from_bytes(word)));
    let program = fs::read_link(process.join("exe")).unwrap_or_default();
    let folders = [Some(&*folder), program.parent()].into_iter().flatten().flat_map(fs::read_dir);
    let paths = named.chain(folders.flatten().flatten().map(|entry| entry.path()));
    let sources = paths.filter(|path| has_extension(path, &SOURCE_EXTENSIONS));
    sources.flat_map(|path| path.canonicalize()).take(MAX_CANDIDATES).collect()
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|&extension| own == extension))
}

/// The file's bytes, unless it is one of the compiler's binary inputs.
fn read_text(path: &Path) -> Option<Vec<u8>> {
    let binary = has_extension(path, &BINARY_EXTENSIONS);
    if binary || !path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_SIZE) {
        return None;
    }
    fs::read(path).ok().filter(|bytes| !bytes.contains(&0))
}
