//! The notes of a core: Linux's, AMD's and our own.

mod linux;
pub mod own;

use object::read::elf::NoteIterator;
use object::{LittleEndian, elf};
pub use wavebreak_kfd::core_state::CoreState;
use wavebreak_kfd::core_state::{NOTE_NAME as AMD_NAME, NOTE_TYPE as AMD_TYPE};

pub use self::linux::{
    FileMapping, FloatRegisters, GeneralRegisters, Host, HostThread, auxiliary_entry,
};
use self::own::Extras;
use crate::{ReadError, WriteError};

const ALIGNMENT: usize = 4;

#[derive(Clone, Debug, Default)]
pub struct Notes {
    pub host: Host,
    pub gpu: Option<CoreState>,
    pub extras: Option<Extras>,
    /// Whether our own note was there, but in a version that we do not know.
    pub(crate) is_from_later_release: bool,
}

/// The contents of a `PT_NOTE` segment.
#[derive(Default)]
struct Encoder(Vec<u8>);

impl Encoder {
    fn add(&mut self, name: &[u8], kind: u32, contents: &[u8]) {
        let header = [name.len() as u32 + 1, contents.len() as u32, kind];
        for part in [bytemuck::bytes_of(&header), &[name, &[0]].concat(), contents] {
            self.0.extend(part);
            self.0.resize(self.0.len().next_multiple_of(ALIGNMENT), 0);
        }
    }
}

impl Notes {
    pub fn new(host: Host, gpu: Option<CoreState>, extras: Extras) -> Self {
        Self { host, gpu, extras: Some(extras), is_from_later_release: false }
    }

    pub(crate) fn encode(&self) -> Result<Vec<u8>, WriteError> {
        let mut notes = Encoder::default();
        self.host.encode(&mut notes);
        if let Some(gpu) = &self.gpu {
            notes.add(AMD_NAME, AMD_TYPE, &gpu.to_bytes());
        }
        if let Some(extras) = &self.extras {
            let bytes = rmp_serde::to_vec_named(extras).ok();
            let bytes = bytes.filter(|bytes| u32::try_from(bytes.len()).is_ok());
            notes.add(own::NAME, own::TYPE, &bytes.ok_or(WriteError::NoteTooLarge)?);
        }
        Ok(notes.0)
    }

    /// Takes in one segment's notes. If it `is_cut_short`, its last note may be incomplete.
    pub(crate) fn absorb(&mut self, segment: &[u8], is_cut_short: bool) -> Result<(), ReadError> {
        let damaged = |_| ReadError::Damaged("list of notes");
        let notes: NoteIterator<elf::FileHeader64<LittleEndian>> =
            NoteIterator::new(LittleEndian, ALIGNMENT as u64, segment).map_err(damaged)?;
        for note in notes.take_while(|note| note.is_ok() || !is_cut_short) {
            let note = note.map_err(damaged)?;
            let (kind, contents) = (note.n_type(LittleEndian), note.desc());
            match (note.name(), kind.0) {
                (elf::ELF_NOTE_CORE, _) => self.host.absorb(kind, contents)?,
                (AMD_NAME, AMD_TYPE) => {
                    let state = CoreState::parse(contents);
                    self.gpu = Some(state.ok_or(ReadError::Damaged("note on the GPU"))?);
                }
                (own::NAME, own::TYPE) => {
                    let extras = rmp_serde::from_slice(contents);
                    self.extras = Some(extras.or(Err(ReadError::Damaged("note from Wavebreak")))?);
                }
                (own::NAME, _) => self.is_from_later_release = true,
                _ => {}
            }
        }
        Ok(())
    }
}
