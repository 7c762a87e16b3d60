//! `--dump-core`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use wavebreak_corefile::Destination;
use wavebreak_debugger::backend::SoftwareGpu;
use wavebreak_driver::Inventory;
use wavebreak_gpu::Paused;
use wavebreak_report::expand_path;

use super::crash::fault_of;
use crate::notify;

/// Only a run's first failure gets a core.
pub struct CoreRequest(Option<PathBuf>);

impl CoreRequest {
    /// Makes a bad path known before the program runs.
    pub fn new(pattern: Option<&Path>) -> Result<Self> {
        let check = |pattern| {
            let path = expand_path(pattern)?;
            Destination::create(&path)?;
            anyhow::Ok(path)
        };
        let path = pattern.map(|it| check(it).with_context(|| format!("cannot write {it:?}")));
        path.transpose().map(Self)
    }

    pub fn fulfil(&mut self, write: impl FnOnce(&Path) -> Result<(), wavebreak_debugger::Error>) {
        if let Some(path) = self.0.take() {
            match write(&path) {
                Ok(()) => notify(format_args!("wrote the core {path:?}")),
                Err(error) => notify(format_args!("no core was written. {error}")),
            }
        }
    }

    /// Without `failed` dispatches, it is for a hang.
    pub fn of_software_gpu(
        &mut self,
        inventory: &Inventory,
        paused: &Paused,
        failed: Option<&BTreeSet<u64>>,
    ) {
        self.fulfil(|path| {
            let counted = paused.waves().filter(|wave| {
                failed.is_none_or(|ids| {
                    ids.contains(&wave.id().dispatch) && fault_of(*wave).is_some()
                })
            });
            let wave = counted.min_by_key(|wave| wave.id());
            let process = match wave {
                Some(wave) => inventory.process(wave.dispatch().launch.space.id()),
                None => inventory.processes().into_iter().max_by_key(|it| it.waits().len()),
            };
            let process = process.filter(|process| process.is_alive());
            let process = process.ok_or(wavebreak_debugger::Error::NotRunning)?;
            SoftwareGpu::write_core(paused, inventory, &process, wave, path)
        });
    }
}
