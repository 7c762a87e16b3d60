//! What a report adds on request: registers, LDS and code objects.

use std::collections::HashSet;
use std::path::Path;
use std::{fs, io};

use wavebreak_isa::FaultCause;
use wavebreak_report::WaveDump;
use wavebreak_symbols::amdgpu::space;

use super::place::grid_order;
use super::{Cause, Explainer, HostProcess, StoppedWave};
use crate::backend::Contents;
use crate::frame::Frame;
use crate::registers::{self, Group};

/// Leaves room for the rest of a file's name.
const MAX_URI_IN_NAME: usize = 200;

impl Explainer {
    /// In the grid's order. The first wave of each work-group comes with the group's LDS.
    pub fn dumps<W: StoppedWave>(
        &mut self,
        waves: impl IntoIterator<Item = W>,
    ) -> impl Iterator<Item = WaveDump> {
        let (mut waves, mut groups) = (Vec::from_iter(waves), HashSet::new());
        waves.sort_by_cached_key(grid_order);
        waves.into_iter().zip(1..).map(move |(wave, number)| {
            let group = wave.thread().wave().map(|wave| (wave.dispatch, wave.group));
            let is_first = group.is_none_or(|group| groups.insert(group));
            WaveDump {
                number,
                reason: wave.failure().map(|failure| reason(&failure.cause)),
                lds: if is_first { lds(&wave) } else { Vec::new() },
                ..self.registers(&wave)
            }
        })
    }

    fn registers(&mut self, wave: &dyn StoppedWave) -> WaveDump {
        self.read_code(wave);
        let thread = wave.thread();
        let (frame, in_grid) = (Frame::of(thread, &self.images), thread.wave());
        let mut dump = WaveDump {
            pc: thread.pc(),
            kernel: self.kernel_name(thread).unwrap_or_else(|| "??".into()),
            kernel_entry: in_grid.map_or(0, |wave| wave.kernel_entry),
            kernel_arguments: in_grid.map_or(0, |wave| wave.kernel_arguments),
            workgroup: in_grid.map_or([0; 3], |wave| wave.group),
            index_in_group: in_grid.map_or(0, |wave| wave.index_in_group),
            ..WaveDump::default()
        };
        for register in registers::of_thread(thread, wave.target()) {
            let Some(bytes) = register.read(&frame) else { continue };
            let dwords: Vec<_> =
                bytes.as_chunks().0.iter().map(|it| u32::from_le_bytes(*it)).collect();
            let name = register.name.clone();
            match register.group {
                Group::Vector => dump.vector_registers.push((name, dwords)),
                Group::Scalar => dump.scalar_registers.push((name, dwords[0])),
                Group::General | Group::System => {
                    let value = dwords.iter().rfold(0, |all, &dword| all << 32 | u64::from(dword));
                    dump.system_registers.push((name, value, bytes.len()));
                }
                Group::Alias => {}
            }
        }
        dump
    }
}

fn lds(wave: &dyn StoppedWave) -> Vec<u8> {
    let mut bytes = vec![0; wave.setting().shared_bytes as usize];
    if wave.thread().read(space::LOCAL, 0, 0, &mut bytes) { bytes } else { Vec::new() }
}

fn reason(cause: &Cause) -> &'static str {
    match cause {
        Cause::Memory(fault) if fault.cause == FaultCause::Misaligned => "ADDRESS_ERROR",
        Cause::Memory(_) => "MEMORY_VIOLATION",
        Cause::Trap(2) => "ASSERT_TRAP",
        Cause::Trap(3) => "DEBUG_TRAP",
        Cause::Trap(_) => "TRAP",
        _ => "ILLEGAL_INSTRUCTION",
    }
}

/// Each file is named by its process, a number and its URI. Returns how many there are.
pub fn save_code_objects(process: &dyn HostProcess, folder: &Path) -> io::Result<u64> {
    fs::create_dir_all(folder)?;
    let mut count = 0;
    for object in process.gpu_code() {
        let Contents::Gpu(bytes) = object.contents else { continue };
        let uri = object.name.replace(|it: char| !it.is_ascii_alphanumeric() && it != '.', "_");
        let uri = &uri[uri.len().saturating_sub(MAX_URI_IN_NAME)..];
        count += 1;
        fs::write(folder.join(format!("{}_{count}_{uri}.co", process.pid())), bytes)?;
    }
    Ok(count)
}
