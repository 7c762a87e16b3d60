//! What a report adds on request: registers, LDS and code objects.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::{fs, io};

use wavebreak_report::{Disassembly, DisassemblyLine, Instruction, WaveDump, WaveLaunch};
use wavebreak_symbols::amdgpu::space;

use super::place::grid_order;
use super::subject::placed;
use super::{Explainer, StoppedWave};
use crate::backend::{Contents, LoadedCode, Thread};
use crate::frame::Frame;
use crate::registers::{self, Group};

/// Before the PC, and after it.
const INSTRUCTIONS_AROUND: [usize; 2] = [6, 4];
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
        // Finding a place's instructions takes a walk through its function.
        let mut places = HashMap::new();
        waves.into_iter().zip(1..).map(move |(wave, number)| {
            let group = wave.thread().wave().map(|wave| (wave.dispatch, wave.group));
            let is_first = group.is_none_or(|group| groups.insert(group));
            let (registers, thread) = (self.registers(&wave), wave.thread());
            let place = places.entry((thread.process(), thread.pc()));
            WaveDump {
                disassembly: place.or_insert_with(|| self.disassembly(thread)).clone(),
                number,
                reason: wave.stop_reason(),
                lds: if is_first { lds(&wave) } else { Vec::new() },
                ..registers
            }
        })
    }

    fn disassembly(&self, thread: &dyn Thread) -> Option<Disassembly> {
        let frame = Frame::of(thread, &self.images);
        let (code, module) = (frame.code?, &frame.code?.image.module);
        let function = module.symbol_at(frame.address())?;
        let instructions = self.instructions(&frame, INSTRUCTIONS_AROUND)?;
        let line = |instruction: Instruction| {
            let address = u64::from_str_radix(&instruction.address[2..], 16).ok()?;
            let position = module.line_at(address - code.load_bias).and_then(|row| row.position);
            let source = position.and_then(|position| self.sources.place(&position).text.ok());
            Some(DisassemblyLine { address, instruction, source })
        };
        Some(Disassembly {
            function: function.demangled(),
            function_start: code.load_bias + function.range.start,
            code_object: code.name.clone(),
            loaded_at: code.load_bias..code.load_bias + module.extent().end,
            lines: instructions.into_iter().filter_map(line).collect(),
        })
    }

    fn registers(&mut self, wave: &dyn StoppedWave) -> WaveDump {
        self.read_code(wave);
        let thread = wave.thread();
        let (frame, in_grid) = (Frame::of(thread, &self.images), placed(thread));
        let mut dump = WaveDump {
            pc: thread.pc(),
            launch: in_grid.map(|wave| WaveLaunch {
                kernel: self.kernel_name(thread),
                entry: wave.kernel_entry,
                arguments: wave.kernel_arguments,
                workgroup: wave.group,
                index_in_group: wave.index_in_group,
            }),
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

/// Each file is named by its process, the object's number and its URI. Returns how many there are.
pub fn save_code_objects(
    pid: i32,
    objects: impl IntoIterator<Item = (u64, LoadedCode)>,
    folder: &Path,
) -> io::Result<u64> {
    fs::create_dir_all(folder)?;
    let mut count = 0;
    for (number, object) in objects {
        let Contents::Gpu(bytes) = object.contents else { continue };
        let uri = object.name.replace(|it: char| !it.is_ascii_alphanumeric() && it != '.', "_");
        let uri = &uri[uri.len().saturating_sub(MAX_URI_IN_NAME)..];
        wavebreak_output::write(&folder.join(format!("{pid}_{number}_{uri}.co")), &[&bytes])?;
        count += 1;
    }
    Ok(count)
}
