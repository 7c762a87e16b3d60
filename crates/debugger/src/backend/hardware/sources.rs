//! The texts of kernels built at run time, read as the program hands them to AMD's compiler library.

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use parking_lot::Mutex;
use wavebreak_driver::{BuiltSources, Purpose};
use wavebreak_symbols::location::{AddressSpace, Register};

use crate::backend::host::{Tracer, symbol_addresses};
use crate::backend::{
    BuiltSource, Contents, LoadedCode, ProcessKey, Report, Thread, building_notice,
};

const LIBRARY: &str = "libamd_comgr";
/// It takes a handle, a size and the bytes.
const FUNCTION: &str = "amd_comgr_set_data";
/// `rsi` and `rdx`, by their DWARF numbers.
const SIZE: Register = Register(4);
const BYTES: Register = Register(1);

#[derive(Default)]
pub(super) struct Sources {
    shared: Arc<Mutex<Shared>>,
    /// The libraries that have been looked at, by process and load bias.
    watched: Mutex<Vec<(ProcessKey, u64)>>,
}

#[derive(Default)]
struct Shared {
    texts: BuiltSources,
    /// What to say when the first of the program's kernels is built.
    notice: Option<(Sender<Report>, Report)>,
}

fn capture(shared: &Mutex<Shared>, thread: &dyn Thread) -> Option<()> {
    let [size, address] =
        [SIZE, BYTES].map(|register| thread.register(register).map(|it| it.get(0)));
    let read =
        |out: &mut [u8]| address.is_some_and(|at| thread.read(AddressSpace::DEFAULT, at, 0, out));
    let mut shared = shared.lock();
    shared.texts.capture_handed(thread.host()?.pid, size?, read).then_some(())?;
    let (reports, notice) = shared.notice.take()?;
    reports.send(notice).ok()
}

impl Sources {
    pub fn begin(&self, reports: Sender<Report>, purpose: Purpose) {
        self.shared.lock().notice = Some((reports, building_notice(purpose)));
        self.watched.lock().clear();
    }

    /// `code` is all that a host process has loaded.
    pub fn watch_compiler(&self, tracer: &Tracer, process: ProcessKey, code: &[LoadedCode]) {
        let mut watched = self.watched.lock();
        for library in code.iter().filter(|library| library.name.contains(LIBRARY)) {
            if let Contents::HostFile(path) = &library.contents
                && !watched.contains(&(process, library.load_bias))
                && let Some([function]) = symbol_addresses(path, [FUNCTION])
            {
                watched.push((process, library.load_bias));
                let shared = self.shared.clone();
                let hook = move |thread: &(dyn Thread + '_)| {
                    capture(&shared, thread);
                    false
                };
                tracer.set_hook(process, function.wrapping_add(library.load_bias), Arc::new(hook));
            }
        }
    }

    pub fn find(&self, path: &Path, md5: Option<[u8; 16]>) -> Option<BuiltSource> {
        let texts = &self.shared.lock().texts;
        let text = texts.get(path, md5)?;
        Some(BuiltSource { original: texts.original(&text), text })
    }
}
