//! The code objects that a process has loaded.
//!
//! ROCr lists them for debuggers in structures laid out like the dynamic linker's `r_debug` and
//! `link_map`. Each has a URI that says where its ELF file is: in a file, or in the host's memory.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use bytemuck::{Pod, Zeroable};
use wavebreak_object::{CodeObject, Uri};
use wavebreak_symbols::Module;

use super::variables::Layout;
use crate::remote::Remote;

/// Bounds on what a damaged list can cost us.
const MAX_OBJECTS: usize = 1 << 16;
const MAX_URI_LENGTH: usize = 16 << 10;

const R_MAP_OFFSET: u64 = 8;
const L_NEXT_OFFSET: u64 = std::mem::offset_of!(LinkMap, next) as u64;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct LinkMap {
    load_bias: u64,
    name: u64,
    dynamic_section: u64,
    next: u64,
}

pub struct LoadedObject {
    pub uri: String,
    /// What to add to an address in the ELF file to get the GPU's.
    pub load_bias: u64,
    process: Remote,
    bytes: OnceLock<Option<Arc<[u8]>>>,
    /// Mangled names, by the address of the descriptor in the ELF file.
    kernels: OnceLock<HashMap<u64, String>>,
    layout: OnceLock<Layout>,
}

impl LoadedObject {
    /// The ELF file, if it can still be read.
    pub fn bytes(&self) -> Option<Arc<[u8]>> {
        self.bytes.get_or_init(|| read_file(&self.uri, self.process)).clone()
    }

    /// The name of the kernel whose descriptor the GPU has at this address.
    pub(super) fn kernel_name(&self, kernel_object: u64) -> Option<&str> {
        let address = kernel_object.checked_sub(self.load_bias)?;
        let kernels = self.kernels.get_or_init(|| self.read_kernels().unwrap_or_default());
        kernels.get(&address).map(String::as_str)
    }

    pub(super) fn layout(&self) -> &Layout {
        let read = || Some(Layout::read(&Module::parse(self.bytes()?).ok()?, self.load_bias));
        self.layout.get_or_init(|| read().unwrap_or_default())
    }

    fn read_kernels(&self) -> Option<HashMap<u64, String>> {
        let bytes = self.bytes()?;
        let kernels = CodeObject::parse(&bytes).ok()?.kernels().ok()?;
        Some(kernels.into_iter().map(|kernel| (kernel.descriptor_address, kernel.name)).collect())
    }
}

fn read_file(uri: &str, process: Remote) -> Option<Arc<[u8]>> {
    let read_memory = |address, out: &mut [u8]| process.read(address, out).is_ok();
    uri.parse::<Uri>().ok()?.read(&process.resolve("".as_ref()), read_memory)
}

/// The list as it was last read.
#[derive(Default)]
pub struct CodeObjects {
    objects: Arc<[Arc<LoadedObject>]>,
    /// The count of loads then, and the address of the null pointer that ended the list.
    read_at: Option<(u64, u64)>,
    /// Whether we hear of every change, so that an entry which looks the same is the same.
    is_told_of_changes: bool,
}

impl CodeObjects {
    pub fn note_change(&mut self) {
        (self.read_at, self.is_told_of_changes) = (None, true);
    }

    /// `loads` counts the times that the runtime has flushed the instruction caches.
    pub fn get(&mut self, process: Remote, r_debug: u64, loads: u64) -> Arc<[Arc<LoadedObject>]> {
        // An object joins the list a moment after its flush, so the list's end is watched too.
        let current = |(then, end)| then == loads && process.read_pod(end) == Ok(0u64);
        if !self.read_at.is_some_and(current) {
            // The list can change under us, and an unloaded entry may then be unreadable.
            let end = (0..3).find_map(|_| self.read(process, r_debug).ok());
            self.read_at = end.map(|end| (loads, end));
        }
        self.objects.clone()
    }

    fn read(&mut self, process: Remote, r_debug: u64) -> nix::Result<u64> {
        let known: HashMap<_, _> = self.objects.iter().map(|old| (old.load_bias, old)).collect();
        let mut objects = Vec::new();
        let mut link = r_debug.wrapping_add(R_MAP_OFFSET);
        let mut next: u64 = process.read_pod(link)?;
        while next != 0 && objects.len() < MAX_OBJECTS {
            let entry: LinkMap = process.read_pod(next)?;
            let uri = process.read_string(entry.name, MAX_URI_LENGTH)?;
            let uri = String::from_utf8_lossy(&uri).into_owned();
            let (load_bias, (bytes, kernels, layout)) = (entry.load_bias, Default::default());
            let new = LoadedObject { uri, load_bias, process, bytes, kernels, layout };
            // Memory is read now, since the program may free it or load other code from it.
            let old = known.get(&new.load_bias).filter(|old| old.uri == new.uri);
            let is_in_doubt = old.is_none() || !self.is_told_of_changes;
            let is_in_memory = matches!(new.uri.parse(), Ok(Uri::Memory { .. }));
            let fresh = (is_in_doubt && is_in_memory).then(|| new.bytes()).flatten();
            objects.push(match old {
                Some(&old) if fresh.is_none() || fresh == old.bytes() => old.clone(),
                _ => Arc::new(new),
            });
            (link, next) = (next.wrapping_add(L_NEXT_OFFSET), entry.next);
        }
        if !objects.iter().map(Arc::as_ptr).eq(self.objects.iter().map(Arc::as_ptr)) {
            self.objects = objects.into();
        }
        Ok(link)
    }
}
