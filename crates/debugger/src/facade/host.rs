//! How the program is started, and how its host threads are treated.

use std::path::PathBuf;

use wavebreak_symbols::location::AddressSpace;
use wavebreak_symbols::types::Type;

use super::Debugger;
use crate::backend::Invocation;
use crate::data::{HostRules, Motion, Signal};
use crate::error::{Error, Result};
use crate::frame::Frame;

impl Debugger {
    /// Changes take effect at the next start.
    pub fn invocation(&mut self) -> &mut Invocation {
        &mut self.invocation
    }

    pub fn host_rules(&self) -> &HostRules {
        &self.host_rules
    }

    pub fn change_host_rules(&mut self, change: impl FnOnce(&mut HostRules)) {
        change(&mut self.host_rules);
        self.backend.host().set_rules(self.host_rules.clone());
    }

    /// Where separate debug files are looked for.
    pub fn debug_folders(&self) -> &[PathBuf] {
        &self.images.debug_folders
    }

    /// Counts for the files that are loaded from now on.
    pub fn set_debug_folders(&mut self, folders: Vec<PathBuf>) {
        self.images.debug_folders = folders;
        self.images.add_program(self.backend.program());
    }

    /// The address to call for a function. The symbol of one such as `strlen` is that of a function
    /// which chooses among versions of it.
    pub(super) fn implementation_of(&self, frame: &Frame, function: u64) -> Result<u64> {
        let chooser = self.images.at(frame.thread.process(), function).filter(|code| {
            let address = function.wrapping_sub(code.load_bias);
            code.image
                .module
                .symbols()
                .iter()
                .any(|symbol| symbol.is_indirect && symbol.range.start == address)
        });
        let Some(code) = chooser else { return Ok(function) };
        let bytes = code.image.architecture.call(
            frame,
            function,
            &[],
            &Type::void().pointer(AddressSpace::DEFAULT, 8),
        )?;
        Ok(bytes.first_chunk().copied().map_or(function, u64::from_le_bytes))
    }

    /// Continues, with this signal in place of whichever the selected thread stopped for.
    pub fn continue_with(&mut self, signal: Option<Signal>) -> Result<()> {
        self.require_present()?;
        let key = self.live_run()?.threads.selected.ok_or(Error::NoThread)?;
        match signal {
            _ if key.is_host() => self.backend.host().set_signal(key, signal),
            Some(_) => return Err(Error::SignalForWave),
            None => self.backend.halt().drop_fault(key),
        }
        self.proceed(Motion::Continue)
    }
}
