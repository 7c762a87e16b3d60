//! Waves as reports show them, for a program that is not being debugged.
//!
//! A back end presents a [`StoppedWave`] and its [`HostProcess`]. From those the [`Explainer`] makes
//! findings: `place` says where a wave is, `crash` why it failed, `address` what it tried to reach,
//! and `host` who launched and allocated. `dump` gives all of a wave's state, and a [`Journal`]
//! keeps the findings of a run. A [`Witness`] does all this for a process on a real GPU.

mod address;
mod barrier;
mod crash;
mod dump;
mod host;
mod journal;
mod place;
mod subject;
mod witness;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use wavebreak_isa::Target;

pub use self::address::add_allocation;
pub use self::barrier::latecomers;
pub use self::crash::uncounted;
pub use self::dump::save_code_objects;
pub use self::host::Host;
pub use self::journal::{Journal, JournalError};
pub use self::place::CallPath;
pub(crate) use self::place::PATH_DEPTH;
pub(crate) use self::subject::{ADDRESS_BITS, instruction_at};
pub use self::subject::{Cause, Culprit, Failure, HostProcess, Setting, StoppedWave};
pub use self::witness::{AttachError, Reading, Witness};
use crate::backend::{BuiltSource, Contents, ProcessKey};
use crate::images::Images;
use crate::sources::Sources;

/// Further places are only counted.
pub const MAX_PLACES: usize = 32;

/// A code object's load bias, and its bytes.
type Placed = (u64, Arc<[u8]>);

/// Keeps the code and the sources that it has read.
pub struct Explainer {
    images: Images,
    target: Option<Target>,
    sources: Sources,
    /// What `images` was last given.
    code: FxHashMap<ProcessKey, Vec<Placed>>,
}

impl Explainer {
    /// `built_source` is as [`crate::backend::Backend::built_source`].
    pub fn new(
        built_source: impl Fn(&std::path::Path, Option<[u8; 16]>) -> Option<BuiltSource>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        Self {
            images: Images::without_program(Target::ALL[0]),
            target: None,
            sources: Sources::new(Box::new(built_source)),
            code: FxHashMap::default(),
        }
    }

    /// Reads the code of a wave's process, if that has changed.
    fn read_code(&mut self, wave: &dyn StoppedWave) {
        self.read_code_of(wave.thread().process(), wave.target(), wave.process().as_deref());
    }

    pub(crate) fn read_code_of(
        &mut self,
        key: ProcessKey,
        target: Target,
        process: Option<&dyn HostProcess>,
    ) {
        if self.target.replace(target) != Some(target) {
            (self.images, self.code) = (Images::without_program(target), FxHashMap::default());
        }
        let loaded = process.map_or(Vec::new(), |process| process.gpu_code());
        let code: Vec<_> = (loaded.iter())
            .filter_map(|code| match &code.contents {
                Contents::Gpu(bytes) => Some((code.load_bias, bytes.clone())),
                _ => None,
            })
            .collect();
        let identity = |(bias, bytes): &Placed| (*bias, bytes.as_ptr());
        let known = self.code.entry(key).or_default();
        if !known.iter().map(identity).eq(code.iter().map(identity)) {
            self.images.set_loaded(key, loaded);
            *known = code;
        }
    }
}
