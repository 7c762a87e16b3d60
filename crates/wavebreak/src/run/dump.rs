//! The options that add registers, LDS and code objects to a report.

use std::collections::BTreeSet;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use wavebreak_debugger::explain::{HostProcess, Witness, save_code_objects};
use wavebreak_gpu::{Paused, WaveView};
use wavebreak_report::{WaveDump, counted};

use super::crash::fault_of;
use super::scene::Scene;
use crate::notify;

#[derive(Clone, clap::Args)]
pub struct DumpOptions {
    /// After a report, print the registers and LDS of the waves that it counts
    #[arg(long)]
    registers: bool,
    /// As --registers, for every wave on the GPU
    #[arg(long)]
    all_waves: bool,
    /// After a report, save the loaded code objects in this folder [default: the current one]
    #[arg(long, value_name = "DIR", num_args = 0..=1, require_equals = true, default_missing_value = ".")]
    save_code_objects: Option<PathBuf>,
}

impl DumpOptions {
    /// Without `failed` dispatches, the report was of a hang.
    pub fn write(&self, scene: &mut Scene, paused: &Paused, failed: Option<&BTreeSet<u64>>) {
        let is_counted = |wave: WaveView| {
            failed.is_none_or(|ids| ids.contains(&wave.id().dispatch) && fault_of(wave).is_some())
        };
        let is_wanted = |wave: &WaveView| self.all_waves || self.registers && is_counted(*wave);
        let waves = paused.waves().filter(is_wanted).map(|wave| scene.wave(wave));
        print(scene.explainer.dumps(Vec::from_iter(waves)));
        for process in scene.inventory.processes() {
            self.save(|folder| {
                save_code_objects(process.pid(), (1..).zip(process.gpu_code()), folder)
            });
        }
    }

    pub fn write_for_hardware(&self, witness: &mut Witness, is_hang: bool) {
        if self.all_waves || self.registers {
            print(witness.dumps(self.all_waves || is_hang));
        }
        self.save(|folder| witness.save_code_objects(folder));
    }

    fn save(&self, save: impl FnOnce(&Path) -> io::Result<u64>) {
        let Some(folder) = &self.save_code_objects else { return };
        notify(match save(folder) {
            Ok(count) => format!("saved {} in {folder:?}", counted(count, "code object")),
            Err(error) => format!("cannot save code objects in {folder:?}: {error}"),
        });
    }
}

fn print(mut dumps: impl Iterator<Item = WaveDump>) {
    let mut out = BufWriter::new(io::stderr());
    let _ = dumps.try_for_each(|dump| writeln!(out, "{dump}"));
}
