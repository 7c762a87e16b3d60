//! The files of code that are known, and where they are loaded.

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use wavebreak_isa::Target;
use wavebreak_object::MappedFile;
use wavebreak_symbols::Module;

use crate::architecture::{Amdgpu, Architecture};
use crate::backend::{LoadedCode, ProcessKey};

/// A file of code. It outlives a run, and so does all that is bound to it.
pub(crate) struct Image {
    pub module: Arc<Module>,
    pub architecture: Box<dyn Architecture>,
}

#[derive(Clone)]
pub(crate) struct Loaded {
    /// A path, or the URI of a code object.
    pub name: String,
    pub image: Arc<Image>,
    pub load_bias: u64,
}

pub(crate) struct Images {
    target: Target,
    /// Never shrinks, so a position in it says which images someone has seen.
    known: Vec<Arc<Image>>,
    loaded: FxHashMap<ProcessKey, Vec<Loaded>>,
}

impl Images {
    /// Starts with the GPU code that is embedded in the program, which may have none.
    pub fn new(program: &Path, target: Target) -> Self {
        let mut images = Self { target, known: Vec::new(), loaded: FxHashMap::default() };
        let Ok(file) = MappedFile::open(program) else { return images };
        let bundles = wavebreak_object::bundles(&file).unwrap_or_default();
        for contents in bundles.iter().filter_map(|bundle| bundle.contents().ok()) {
            for (_, bytes) in contents.entries().filter(|(id, _)| id.target() == Ok(target)) {
                images.intern(bytes.into());
            }
        }
        images
    }

    fn intern(&mut self, bytes: Arc<[u8]>) -> Option<Arc<Image>> {
        if let Some(image) = self.known.iter().find(|image| *image.module.image() == *bytes) {
            return Some(image.clone());
        }
        let module = Arc::new(Module::parse(bytes).ok()?);
        let architecture = Box::new(Amdgpu::new(module.clone(), self.target));
        Some(self.known.push_mut(Arc::new(Image { module, architecture })).clone())
    }

    pub fn known(&self) -> &[Arc<Image>] {
        &self.known
    }

    pub fn set_loaded(&mut self, process: ProcessKey, code: Vec<LoadedCode>) {
        let load = |code: LoadedCode| {
            let LoadedCode { name, bytes, load_bias } = code;
            Some(Loaded { name, image: self.intern(bytes)?, load_bias })
        };
        let loaded = code.into_iter().filter_map(load).collect();
        self.loaded.insert(process, loaded);
    }

    /// Everything that is loaded, in any process.
    pub fn all_loaded(&self) -> impl Iterator<Item = &Loaded> {
        self.loaded.values().flatten()
    }

    pub fn unload_all(&mut self) {
        self.loaded.clear();
    }

    /// Each place where an image is loaded.
    pub fn instances<'a>(
        &'a self,
        image: &'a Arc<Image>,
    ) -> impl Iterator<Item = (ProcessKey, &'a Loaded)> {
        (self.loaded.iter())
            .flat_map(|(process, all)| all.iter().map(move |loaded| (*process, loaded)))
            .filter(move |(_, loaded)| Arc::ptr_eq(&loaded.image, image))
    }

    pub fn at(&self, process: ProcessKey, address: u64) -> Option<&Loaded> {
        self.loaded.get(&process)?.iter().find(|loaded| {
            loaded.image.module.extent().contains(&address.wrapping_sub(loaded.load_bias))
        })
    }
}
