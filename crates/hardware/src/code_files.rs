//! The ELF files of a live process's code objects.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use wavebreak_object::Uri;

use crate::{CodeObject, CodeObjectId, Process};

/// Without bytes if it could not be read.
type File = (CodeObject, Option<Arc<[u8]>>);

/// A file is read once, when it is first seen, since the program may then free or delete it.
pub struct CodeFiles {
    working_folder: PathBuf,
    files: BTreeMap<CodeObjectId, File>,
}

impl CodeFiles {
    pub fn new(pid: u32) -> Self {
        Self { working_folder: format!("/proc/{pid}/cwd").into(), files: BTreeMap::new() }
    }

    /// To be called whenever the process's list has changed.
    pub fn update(&mut self, process: &Process) {
        self.update_only(process, |_| true);
    }

    /// Leaves the new files that are not wanted yet for a later call.
    pub fn update_only(&mut self, process: &Process, is_wanted: impl Fn(&Uri) -> bool) {
        let read_memory = |address, out: &mut [u8]| process.memory().read_all(address, out).is_ok();
        let mut old = std::mem::take(&mut self.files);
        for object in process.code_objects() {
            let file = old.remove(&object.id).or_else(|| {
                let uri = object.uri.parse().ok().filter(&is_wanted)?;
                Some((object.clone(), uri.read(&self.working_folder, read_memory)))
            });
            self.files.extend(file.map(|file| (object.id, file)));
        }
    }

    /// Those that could be read, oldest first.
    pub fn iter(&self) -> impl Iterator<Item = (&CodeObject, &Arc<[u8]>)> {
        self.files.values().filter_map(|(object, bytes)| Some((object, bytes.as_ref()?)))
    }
}
