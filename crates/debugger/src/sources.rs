//! The text of source files, wherever it has to come from.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use wavebreak_symbols::{Position, SourceFile};

use crate::backend::BuiltSource;
use crate::data::{Listing, SourcePlace, SourceSearch};
use crate::error::{Error, Result};

const MAX_FILE_SIZE: u64 = 64 << 20;

/// Parts of the paths of the headers that make up the GPU languages themselves.
const LANGUAGE_HEADERS: [&str; 4] =
    ["/hip/amd_detail/", "/__clang_", "/opencl-c", "/hiprtc_runtime.h"];

pub(crate) struct Source {
    /// For a kernel built at run time, that of the file which the program read it from.
    pub name: String,
    pub path: PathBuf,
    /// Differs if the file has moved since it was compiled.
    pub found_at: PathBuf,
    lines: io::Result<Arc<[String]>>,
    /// Whether the lines came from the program or its debug information, and are in no file.
    is_only_copy: bool,
}

type SourceKey = (PathBuf, Option<[u8; 16]>);
/// As [`crate::backend::Backend::built_source`].
type FindBuilt = Box<dyn Fn(&Path, Option<[u8; 16]>) -> Option<BuiltSource> + Send + Sync>;

pub(crate) struct Sources {
    built_source: FindBuilt,
    pub search: SourceSearch,
    read: Mutex<FxHashMap<SourceKey, Arc<Source>>>,
}

/// Whether code in this file is the language's rather than the user's, such as `threadIdx.x`.
pub(crate) fn is_language_header(file: &SourceFile) -> bool {
    is_language_header_path(&file.path.to_string_lossy())
}

pub(crate) fn is_language_header_path(path: &str) -> bool {
    LANGUAGE_HEADERS.iter().any(|part| path.contains(part))
}

impl Sources {
    pub fn new(built_source: FindBuilt) -> Self {
        Self { built_source, search: SourceSearch::default(), read: Mutex::default() }
    }

    pub fn set_builder(&mut self, built_source: FindBuilt) {
        self.built_source = built_source;
        self.read.get_mut().clear();
    }

    pub fn set_search(&mut self, search: SourceSearch) {
        self.search = search;
        self.read.get_mut().clear();
    }

    /// As in gdb: under the user's folders, where it was compiled, or in the current directory.
    fn find(&self, file: &SourceFile) -> PathBuf {
        let mut rules = self.search.substitutions.iter();
        let moved = rules.find_map(|(from, to)| Some(to.join(file.path.strip_prefix(from).ok()?)));
        let own = moved.unwrap_or_else(|| file.path.clone());
        let base = Path::new(file.path.file_name().unwrap_or_default());
        let relative = Path::new(file.name.trim_start_matches('/'));
        let under = |name| self.search.folders.iter().map(move |folder| folder.join::<&Path>(name));
        let mut candidates =
            under(relative).chain([own.clone()]).chain(under(base)).chain([base.into()]);
        candidates.find(|path| path.exists()).unwrap_or(own)
    }

    /// As [`Source::path`], without reading the file.
    pub fn path_of(&self, file: &SourceFile) -> PathBuf {
        let built = (self.built_source)(&file.path, file.md5);
        built.and_then(|built| built.original).unwrap_or_else(|| file.path.clone())
    }

    pub fn get(&self, file: &SourceFile) -> Arc<Source> {
        let mut read = self.read.lock();
        read.entry((file.path.clone(), file.md5)).or_insert_with(|| self.load(file).into()).clone()
    }

    fn load(&self, file: &SourceFile) -> Source {
        let Some(built) = (self.built_source)(&file.path, file.md5) else {
            let found_at = self.find(file);
            let lines = file
                .text
                .as_ref()
                .map_or_else(|| read_lines(&found_at), |text| Ok(split_lines(text)));
            let (name, path) = (file.name.clone(), file.path.clone());
            let is_only_copy = file.text.is_some() && !found_at.is_file();
            return Source { name, path, found_at, lines, is_only_copy };
        };
        let is_only_copy = !built.original.as_ref().is_some_and(|path| path.is_file());
        let path = built.original.unwrap_or_else(|| file.path.clone());
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Source {
            name,
            found_at: path.clone(),
            path,
            lines: Ok(split_lines(&built.text)),
            is_only_copy,
        }
    }

    /// Whether a user who writes `wanted` may mean this file.
    pub fn is_named(&self, file: &SourceFile, wanted: &Path) -> bool {
        let is_it = |path: &Path| {
            let is_same_file = || {
                fs::canonicalize(wanted).is_ok_and(|w| fs::canonicalize(path).is_ok_and(|p| p == w))
            };
            path.file_name() == wanted.file_name() && (path.ends_with(wanted) || is_same_file())
        };
        let was_built = || (self.built_source)(&file.path, file.md5).is_some();
        let has_moved_there = || {
            wanted.is_absolute()
                && file.path.file_name() == wanted.file_name()
                && is_it(&self.find(file))
        };
        is_it(&file.path) || was_built() && is_it(&self.get(file).path) || has_moved_there()
    }

    pub fn place(&self, position: &Position) -> SourcePlace {
        let (source, line) = (self.get(&position.file), position.line);
        let text =
            source.list(line, line).map(|lines| lines.into_iter().map(|(_, text)| text).collect());
        SourcePlace {
            file: source.name.clone(),
            line,
            text: text.map_err(|error| error.to_string()),
            path: source.found_at.clone(),
            only_copy: source.lines.as_ref().ok().filter(|_| source.is_only_copy).cloned(),
        }
    }
}

impl Source {
    pub fn all_lines(&self) -> Result<Arc<[String]>> {
        self.list(0, 0).map(|_| self.lines.as_ref().cloned().unwrap_or_default())
    }

    /// Lines past the end of the file are left out, but the first must exist.
    pub fn list(&self, first: u32, last: u32) -> Result<Listing> {
        let name = || self.name.clone();
        let unreadable = |error: &io::Error| {
            let reason = error.to_string();
            Error::UnreadableSource {
                name: name(),
                reason: reason.split(" (os error").take(1).collect(),
            }
        };
        let lines = self.lines.as_ref().map_err(unreadable)?;
        let count = lines.len() as u32;
        if first > count {
            return Err(Error::LineOutOfRange { line: first, name: name(), count });
        }
        Ok((first.max(1)..=last.min(count))
            .map(|line| (line, lines[line as usize - 1].clone()))
            .collect())
    }
}

fn read_lines(path: &Path) -> io::Result<Arc<[String]>> {
    let file = fs::metadata(path)?;
    if !file.is_file() || file.len() > MAX_FILE_SIZE {
        return Err(io::Error::other("not a regular file of at most 64 MiB"));
    }
    // A file of the kernel's may claim to be empty, and then never end.
    let mut text = Vec::new();
    fs::File::open(path)?.take(file.len()).read_to_end(&mut text)?;
    Ok(split_lines(&text))
}

/// Counts lines as compilers do, for which a lone carriage return ends one too.
fn split_lines(text: &[u8]) -> Arc<[String]> {
    let text = String::from_utf8_lossy(text).replace("\r\n", "\n").replace('\r', "\n");
    text.trim_start_matches('\u{feff}').lines().map(str::to_owned).collect()
}
