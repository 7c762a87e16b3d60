//! How the program is started, and how its host threads are treated.

use std::path::PathBuf;

use super::Debugger;
use crate::backend::Invocation;
use crate::data::{HostRules, Motion, Signal};
use crate::error::{Error, Result};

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

    /// Continues, with this signal in place of whichever the selected thread stopped for.
    pub fn continue_with(&mut self, signal: Option<Signal>) -> Result<()> {
        let key = self.run()?.threads.selected.ok_or(Error::NoThread)?;
        match signal {
            _ if key.is_host() => self.backend.host().set_signal(key, signal),
            Some(_) => return Err(Error::SignalForWave),
            None => self.backend.halt().drop_fault(key),
        }
        self.proceed(Motion::Continue)
    }
}
