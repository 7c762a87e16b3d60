//! The files of code that are known, and where they are loaded.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use wavebreak_isa::Target;
use wavebreak_object::MappedFile;
use wavebreak_symbols::{Module, find_debug_file};

use crate::architecture::{Amdgpu, Architecture, X86_64};
use crate::backend::{Contents, LoadedCode, ProcessKey};

/// A file up to this size is copied, so that it does no harm to overwrite it between runs.
const MAX_COPIED_BYTES: usize = 4 << 20;
/// Libraries that come with a compiler, and that some distributions ship with debug information.
const TOOLCHAIN: [&str; 13] = [
    "ld-linux-x86-64",
    "libLLVM",
    "libatomic",
    "libc",
    "libc++",
    "libc++abi",
    "libgcc_s",
    "libgfortran",
    "libgomp",
    "libm",
    "libomp",
    "libquadmath",
    "libstdc++",
];
const DEBUG_FOLDER: &str = "/usr/lib/debug";

/// A file of code. It outlives a run, and so does all that is bound to it.
pub(crate) struct Image {
    pub module: Arc<Module>,
    pub architecture: Box<dyn Architecture>,
    pub role: Role,
    is_replaced: AtomicBool,
    catch_entry: OnceLock<Option<u64>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Gpu,
    Program,
    /// One that was built to be debugged.
    Library,
    /// One of the compiler's, or one with no debug information but the system's.
    SystemLibrary,
}

impl Image {
    fn of_host(module: Module, role: Role) -> Self {
        let module = Arc::new(module);
        let architecture = Box::new(X86_64::new(module.clone(), role == Role::Program));
        Self { module, architecture, role, is_replaced: false.into(), catch_entry: OnceLock::new() }
    }

    pub fn is_host(&self) -> bool {
        self.role != Role::Gpu
    }

    /// Whether its file has since been built anew, or it is GPU code of an earlier run only.
    pub fn is_replaced(&self) -> bool {
        self.is_replaced.load(Ordering::Relaxed)
    }
}

/// Changes when a host file, or the debug file that goes with it, does.
#[derive(PartialEq)]
struct Version {
    inode: u64,
    modified: (i64, i64),
    debug_file: Option<PathBuf>,
}

enum FileBytes {
    Copied(Vec<u8>),
    Mapped(MappedFile),
}

impl From<MappedFile> for FileBytes {
    fn from(file: MappedFile) -> Self {
        if file.len() <= MAX_COPIED_BYTES {
            Self::Copied(file.to_vec())
        } else {
            Self::Mapped(file)
        }
    }
}

impl AsRef<[u8]> for FileBytes {
    fn as_ref(&self) -> &[u8] {
        match self {
            Self::Copied(bytes) => bytes,
            Self::Mapped(file) => file,
        }
    }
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
    host_files: FxHashMap<PathBuf, (Version, Arc<Image>)>,
    pub debug_folders: Vec<PathBuf>,
}

impl Images {
    pub fn new(program: &Path, target: Target) -> Self {
        let mut images = Self::without_program(target);
        images.add_program(program);
        images
    }

    pub fn without_program(target: Target) -> Self {
        let (loaded, host_files) = Default::default();
        let debug_folders = vec![DEBUG_FOLDER.into()];
        Self { target, known: Vec::new(), loaded, host_files, debug_folders }
    }

    /// The GPU code that is embedded in the program, if any, and then the program itself.
    pub fn add_program(&mut self, program: &Path) {
        let Ok(file) = MappedFile::open(program) else { return };
        let target = self.target;
        let bundles = wavebreak_object::bundles(&file).unwrap_or_default();
        for contents in bundles.iter().filter_map(|bundle| bundle.contents().ok()) {
            for (_, bytes) in contents.entries().filter(|(id, _)| id.target() == Ok(target)) {
                self.intern(bytes.into(), Role::Gpu);
            }
        }
        self.intern_file(program, true);
    }

    /// For another program or GPU. The files that it shares with the last count again once they are seen.
    pub fn start_over(&mut self, program: &Path, target: Target) {
        self.known.iter().for_each(|image| image.is_replaced.store(true, Ordering::Relaxed));
        self.target = target;
        self.add_program(program);
    }

    /// A run may build its kernels anew, or the user may have. Those that have not changed count
    /// again once they are seen.
    pub fn retire_gpu_code(&mut self) {
        for image in self.known.iter().filter(|image| !image.is_host()) {
            image.is_replaced.store(true, Ordering::Relaxed);
        }
    }

    fn intern(&mut self, bytes: Arc<[u8]>, role: Role) -> Option<Arc<Image>> {
        if let Some(image) = self.known.iter().find(|image| *image.module.image() == *bytes) {
            image.is_replaced.store(false, Ordering::Relaxed);
            return Some(image.clone());
        }
        let module = Module::parse(bytes).ok()?;
        let image = if role != Role::Gpu {
            Image::of_host(module, role)
        } else {
            let module = Arc::new(module);
            let architecture = Box::new(Amdgpu::new(module.clone(), self.target));
            Image {
                module,
                architecture,
                role,
                is_replaced: false.into(),
                catch_entry: OnceLock::new(),
            }
        };
        Some(self.known.push_mut(image.into()).clone())
    }

    /// A library that has been deleted since it was loaded is still the one that we know.
    fn intern_file(&mut self, path: &Path, is_program: bool) -> Option<Arc<Image>> {
        let path = path.canonicalize().unwrap_or_else(|_| path.into());
        let known = self.host_files.get(&path);
        let (Ok(file), Ok(facts)) = (MappedFile::open(&path), path.metadata()) else {
            return known.map(|(_, image)| image.clone());
        };
        let debug_file = find_debug_file(&path, &file, &self.debug_folders);
        let version = Version {
            inode: facts.ino(),
            modified: (facts.mtime(), facts.mtime_nsec()),
            debug_file,
        };
        match known {
            // A process keeps the file that it loaded, whatever has taken its name.
            Some((seen, image)) if *seen == version || self.instances(image).next().is_some() => {
                image.is_replaced.store(false, Ordering::Relaxed);
                return Some(image.clone());
            }
            Some((_, image)) => image.is_replaced.store(true, Ordering::Relaxed),
            None => {}
        }
        let module =
            match version.debug_file.as_deref().and_then(|path| MappedFile::open(path).ok()) {
                Some(debug_file) => {
                    Module::parse_split(FileBytes::from(file), FileBytes::from(debug_file))
                }
                None => Module::parse(FileBytes::from(file)),
            };
        let module = module.ok()?;
        let stem = path.file_name().and_then(|name| name.to_str()?.split(".so").next());
        let is_the_systems = stem.is_some_and(|stem| TOOLCHAIN.contains(&stem))
            || version.debug_file.as_ref().is_some_and(|path| path.starts_with(DEBUG_FOLDER));
        let role = match module.has_debug_info() && !is_the_systems {
            _ if is_program => Role::Program,
            true => Role::Library,
            false => Role::SystemLibrary,
        };
        let image = self.known.push_mut(Image::of_host(module, role).into()).clone();
        self.host_files.insert(path, (version, image.clone()));
        Some(image)
    }

    pub fn known(&self) -> &[Arc<Image>] {
        &self.known
    }

    /// The known images that have not been replaced.
    pub fn current(&self) -> impl Iterator<Item = &Arc<Image>> {
        self.known.iter().filter(|image| !image.is_replaced())
    }

    pub fn set_loaded(&mut self, process: ProcessKey, code: Vec<LoadedCode>) {
        let load = |(position, code): (usize, LoadedCode)| {
            let LoadedCode { name, contents, load_bias } = code;
            let image = match contents {
                Contents::Gpu(bytes) => self.intern(bytes, Role::Gpu),
                Contents::HostBytes(bytes) => self.intern(bytes, Role::SystemLibrary),
                Contents::HostFile(path) => self.intern_file(&path, position == 0),
            };
            Some(Loaded { name, image: image?, load_bias })
        };
        let loaded = code.into_iter().enumerate().filter_map(load).collect();
        self.loaded.insert(process, loaded);
    }

    /// For a host process, the program and then its libraries in the order of linking.
    pub fn loaded(&self, process: ProcessKey) -> &[Loaded] {
        self.loaded.get(&process).map_or(&[], Vec::as_slice)
    }

    /// Where a host process has the function with which C++ begins to handle an exception.
    pub fn catch_entries(&self, process: ProcessKey) -> Vec<u64> {
        let entry = |Loaded { image, load_bias, .. }: &Loaded| {
            let find = || image.module.address_of("__cxa_begin_catch");
            Some(image.catch_entry.get_or_init(find).as_ref()?.wrapping_add(*load_bias))
        };
        self.loaded(process).iter().filter(|_| process.is_host()).filter_map(entry).collect()
    }

    /// Forgets the host processes that have ended, or have become another program.
    pub fn retain_host(&mut self, is_alive: impl Fn(ProcessKey) -> bool) {
        self.loaded.retain(|process, _| !process.is_host() || is_alive(*process));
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
        self.loaded(process).iter().find(|loaded| {
            loaded.image.module.extent().contains(&address.wrapping_sub(loaded.load_bias))
        })
    }
}
