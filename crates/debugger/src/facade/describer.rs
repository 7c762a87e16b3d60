//! Waves as reports show them, for a program that is not being debugged.

use std::path::PathBuf;
use std::sync::Arc;

use wavebreak_driver::{Inventory, LoadedObject};
use wavebreak_gpu::{Gpu, WaveView};
use wavebreak_report::{self as report, Argument, Finding, Instruction, SourceLine, WaveDump};
use wavebreak_symbols::Position;

use super::Debugger;
use crate::backend::{SoftwareGpu, Thread};
use crate::data::{BacktraceEnd, Named, Value};
use crate::frame::Frame;
use crate::images::Loaded;
use crate::registers::{self, Group};
use crate::sources::is_language_header;
use crate::stack::{Stack, StackFrame};

/// Waves whose stacks agree so far are at the same place.
const PATH_DEPTH: usize = 12;
/// In a deeper stack, only so many frames at each end get their arguments.
const FRAMES_WITH_ARGUMENTS: usize = 16;
const CONTEXT_LINES: u32 = 2;
const INSTRUCTIONS_BEFORE: usize = 4;
const INSTRUCTIONS_AFTER: usize = 2;

/// Equal for waves that are at the same lines, or else the same instructions, of the same calls.
#[derive(PartialEq, Eq, Hash)]
pub struct CallPath(Vec<Result<(PathBuf, u32), u64>>);

pub struct Describer {
    debugger: Debugger,
    inventory: Arc<Inventory>,
    /// The list that the debugger was last given.
    code: Arc<[Arc<LoadedObject>]>,
    spell: fn(&Value) -> String,
}

impl Describer {
    /// `spell` gives the text of an argument.
    pub fn new(gpu: Arc<Gpu>, inventory: Arc<Inventory>, spell: fn(&Value) -> String) -> Self {
        let debugger = Debugger::new(Arc::new(SoftwareGpu::onlooker(gpu, inventory.clone())));
        Self { debugger, inventory, code: Arc::default(), spell }
    }

    /// Also reads the code of the wave's process, if that has changed.
    fn thread_of<'a>(&mut self, wave: WaveView<'a>) -> impl Thread + use<'a> {
        let thread = SoftwareGpu::thread_of(wave);
        let process = self.inventory.process(wave.dispatch().launch.space.id());
        let code = process.map(|process| process.code_objects()).unwrap_or_default();
        if !Arc::ptr_eq(&code, &self.code) {
            let Debugger { images, backend, .. } = &mut self.debugger;
            images.set_loaded(thread.process(), backend.loaded_code(thread.process()));
            self.code = code;
        }
        thread
    }

    pub fn path(&mut self, wave: WaveView) -> CallPath {
        let thread = self.thread_of(wave);
        let place = |frame: StackFrame| match frame.source.position {
            Some(position) => Ok((position.file.path.clone(), position.line)),
            None => Err(frame.machine.pc),
        };
        CallPath(
            Stack::new(&thread, &self.debugger.images, 0).take(PATH_DEPTH).map(place).collect(),
        )
    }

    /// Where the function that the wave is in will return to.
    pub fn return_address(&mut self, wave: WaveView) -> Option<u64> {
        let thread = self.thread_of(wave);
        let mut stack = Stack::new(&thread, &self.debugger.images, 0);
        Some(stack.find(|frame| !frame.machine.is_innermost())?.machine.pc)
    }

    /// A finding that says where one lane is, and nothing yet of what is wrong.
    pub fn describe(&mut self, wave: WaveView, lane: usize) -> Finding {
        let thread = self.thread_of(wave);
        let mut stack = Stack::new(&thread, &self.debugger.images, 0);
        let frames: Vec<_> = stack.by_ref().collect();
        let mut positions = frames.iter().filter_map(|frame| frame.source.position.as_ref());
        let own = positions.clone().find(|position| !is_language_header(&position.file));
        let (innermost, dispatch) = (&frames[0].machine, wave.dispatch());
        let is_lost = stack.end == BacktraceEnd::Lost;
        let lacks_lines = positions.next().is_none()
            && self.debugger.images.at(thread.process(), dispatch.entry).is_some_and(|code| {
                code.image.module.line_at(dispatch.entry - code.load_bias).is_none()
            });
        Finding {
            kernel: self.kernel_name(&thread, wave),
            workgroup: Some(wave.group_id()),
            work_item: wave.work_item(lane),
            agent: Some(format!("1 (software {})", dispatch.target)),
            queue: Some(dispatch.queue.0),
            dispatch: Some(dispatch.id),
            frames: frames.iter().map(|frame| self.frame(frame, frames.len(), lane)).collect(),
            source: own.map_or(Vec::new(), |position| self.source(position)),
            instructions: self.instructions(innermost).unwrap_or_default(),
            notes: Vec::from_iter(is_lost.then(|| "the last frame's caller is unknown".into())),
            hint: lacks_lines.then(|| {
                "Compile with -g to add source lines, inlined calls and every function's arguments."
                    .into()
            }),
            ..Finding::default()
        }
    }

    fn kernel_name(&self, thread: &dyn Thread, wave: WaveView) -> Option<String> {
        let entry = wave.dispatch().entry;
        let code = self.debugger.images.at(thread.process(), entry)?;
        Some(code.image.module.symbol_at(entry - code.load_bias)?.demangled())
    }

    fn file(&self, position: &Position) -> String {
        self.debugger.sources.get(&position.file).path.to_string_lossy().into_owned()
    }

    fn frame(&self, frame: &StackFrame, depth: usize, lane: usize) -> report::Frame {
        let is_near_an_end = frame.level.min(depth - 1 - frame.level) < FRAMES_WITH_ARGUMENTS;
        let info = is_near_an_end.then(|| self.debugger.frame_info(frame, lane));
        let argument = |Named { name, value }| Argument::new(name, (self.spell)(&value));
        let (position, machine) = (frame.source.position.as_ref(), &frame.machine);
        let mut function = frame.source.function.clone();
        // A symbol's name lists the types of its parameters, which the values will replace.
        if let Some(code) = machine.code.filter(|_| frame.source.scope.is_none()) {
            function =
                code.image.module.symbol_at(machine.lookup_address()).map(|it| it.short_name());
        }
        report::Frame {
            function,
            file: position.map(|position| self.file(position)),
            line: position.map(|position| position.line),
            offset: machine.code.filter(|_| position.is_none()).map(|_| machine.address()),
            arguments: info.into_iter().flat_map(|info| info.arguments).map(argument).collect(),
            ..report::Frame::default()
        }
    }

    fn source(&self, position: &Position) -> Vec<SourceLine> {
        let at = position.line;
        let source = self.debugger.sources.get(&position.file);
        let listing =
            source.list(at.saturating_sub(CONTEXT_LINES), at.saturating_add(CONTEXT_LINES));
        let line = |(line, text)| SourceLine {
            file: self.file(position),
            line,
            text,
            current: line == at,
            ..SourceLine::default()
        };
        listing.unwrap_or_default().into_iter().map(line).collect()
    }

    /// Instructions vary in length, so they are found from the start of the function.
    fn instructions(&self, frame: &Frame) -> Option<Vec<Instruction>> {
        let (code, current) = (frame.code?, frame.address());
        let function = code.image.module.symbol_at(current)?.range.clone();
        let next = |&address: &u64| {
            let after = code.image.architecture.transfer(address).map(|(_, after)| after);
            Some(after.unwrap_or(address + 4)).filter(|after| function.contains(after))
        };
        let from = |start| std::iter::successors(Some(start), next);
        let before: Vec<_> =
            from(function.start).take_while(|&address| address < current).collect();
        let before = before[before.len().saturating_sub(INSTRUCTIONS_BEFORE)..].iter().copied();
        let shown = before.chain(from(current).take(1 + INSTRUCTIONS_AFTER));
        shown.map(|address| self.instruction(code, address, address == current)).collect()
    }

    fn instruction(&self, code: &Loaded, address: u64, current: bool) -> Option<Instruction> {
        let (module, loaded_at) = (&code.image.module, address.wrapping_add(code.load_bias));
        let bytes = module.bytes_at(address)?;
        let text = match code.image.architecture.disassemble(bytes, loaded_at) {
            Some(found) => match found.refers_to {
                Some(target) => format!("{} ; {target:#x}", found.text),
                None => found.text,
            },
            None => format!(".long {:#010x}", u32::from_le_bytes(*bytes.first_chunk()?)),
        };
        let position = module.line_at(address).and_then(|row| row.position);
        Some(Instruction {
            address: format!("{loaded_at:#x}"),
            text,
            file: position.as_ref().map(|position| self.file(position)),
            line: position.map(|position| position.line),
            current,
            ..Instruction::default()
        })
    }

    /// The wave's registers. The caller has yet to give it a number, a reason and its LDS.
    pub fn dump(&mut self, wave: WaveView) -> WaveDump {
        let thread = self.thread_of(wave);
        let (dispatch, frame) = (wave.dispatch(), Frame::of(&thread, &self.debugger.images));
        let mut dump = WaveDump {
            pc: wave.pc(),
            kernel: self.kernel_name(&thread, wave).unwrap_or_else(|| "??".into()),
            kernel_entry: dispatch.entry,
            kernel_arguments: dispatch.launch.kernarg_address,
            workgroup: wave.group_id(),
            index_in_group: wave.index_in_group(),
            ..WaveDump::default()
        };
        for register in registers::of_thread(&thread, dispatch.target) {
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
