//! What a report adds on request: registers, LDS and code objects.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use wavebreak_driver::Process;
use wavebreak_gpu::{Fault, FaultCause, Paused, WaveView};
use wavebreak_report::{WaveDump, counted};

use super::crash::fault_of;
use super::scene::Scene;
use crate::notify;

/// Leaves room for the rest of a file's name.
const MAX_URI_IN_NAME: usize = 200;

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
        let mut waves: Vec<_> = paused.waves().filter(is_wanted).collect();
        waves.sort_by_key(WaveView::id);
        let (mut out, mut groups) = (BufWriter::new(io::stderr()), HashSet::new());
        for (wave, number) in waves.into_iter().zip(1..) {
            let is_first_of_group = groups.insert((wave.id().dispatch, wave.id().group));
            let size = wave.dispatch().launch.group_segment_size as usize;
            let dump = WaveDump {
                number,
                reason: fault_of(wave).map(reason),
                lds: wave
                    .lds()
                    .iter()
                    .take(if is_first_of_group { size } else { 0 })
                    .copied()
                    .collect(),
                ..scene.describer.dump(wave)
            };
            let _ = writeln!(out, "{dump}");
        }
        drop(out);
        if let Some(folder) = &self.save_code_objects {
            for process in scene.inventory.processes() {
                notify(match save_code_objects(&process, folder) {
                    Ok(count) => format!("saved {} in {folder:?}", counted(count, "code object")),
                    Err(error) => format!("cannot save code objects in {folder:?}: {error}"),
                });
            }
        }
    }
}

fn reason(fault: &Fault) -> &'static str {
    match fault {
        Fault::Memory(fault) if fault.cause == FaultCause::Misaligned => "ADDRESS_ERROR",
        Fault::Memory(_) => "MEMORY_VIOLATION",
        Fault::Trap(2) => "ASSERT_TRAP",
        Fault::Trap(3) => "DEBUG_TRAP",
        Fault::Trap(_) => "TRAP",
        _ => "ILLEGAL_INSTRUCTION",
    }
}

/// Each file is named by its process, a number and its URI. Returns how many there are.
fn save_code_objects(process: &Process, folder: &Path) -> io::Result<u64> {
    fs::create_dir_all(folder)?;
    let mut count = 0;
    for object in process.code_objects().iter() {
        let Some(bytes) = object.bytes() else { continue };
        let uri = object.uri.replace(|it: char| !it.is_ascii_alphanumeric() && it != '.', "_");
        let uri = &uri[uri.len().saturating_sub(MAX_URI_IN_NAME)..];
        count += 1;
        fs::write(folder.join(format!("{}_{count}_{uri}.co", process.pid())), bytes)?;
    }
    Ok(count)
}
