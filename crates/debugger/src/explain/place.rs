//! Where a wave is: its backtrace, source and instructions, and how it came to be launched.

use std::collections::HashMap;
use std::hash::Hash;
use std::path::PathBuf;

use wavebreak_driver::RUNTIME_KERNEL_PREFIX;
use wavebreak_report::{self as report, Argument, Finding, Instruction, SourceLine};
use wavebreak_symbols::lanes::{LaneMask, lanes_of};
use wavebreak_symbols::{Position, SourceFrame};

use super::subject::placed;
use super::{Explainer, Host, StoppedWave};
use crate::backend::{ProcessKey, Thread};
use crate::data::{BacktraceEnd, Format, Named};
use crate::frame::Frame;
use crate::images::Loaded;
use crate::sources::is_language_header;
use crate::spelling;
use crate::stack::{Stack, StackFrame, sources_at};
use crate::value::{DEFAULT_MAX_ELEMENTS, Viewer};

/// Waves whose stacks agree so far are at the same place.
pub(crate) const PATH_DEPTH: usize = 12;
/// In a deeper stack, only so many frames at each end get their arguments.
const FRAMES_WITH_ARGUMENTS: usize = 16;
const COMPILE_HINT: &str =
    "Compile with -g to add source lines, inlined calls and every function's arguments.";
const CONTEXT_LINES: u32 = 2;
/// Before the PC, and after it.
const INSTRUCTIONS_AROUND: [usize; 2] = [4, 2];

/// Equal for waves that are at the same lines, or else the same instructions, of the same calls.
#[derive(PartialEq, Eq, Hash)]
pub struct CallPath(Vec<Result<(PathBuf, u32), u64>>);

impl Explainer {
    pub fn path(&mut self, wave: &dyn StoppedWave) -> CallPath {
        self.read_code(wave);
        let place = |frame: StackFrame| match frame.source.position {
            Some(position) => Ok((position.file.path.clone(), position.line)),
            None => Err(frame.machine.pc),
        };
        CallPath(Stack::new(wave.thread(), &self.images, 0).take(PATH_DEPTH).map(place).collect())
    }

    /// Puts together the waves of a dispatch that have the same backtrace and `likeness`, in the
    /// grid's order.
    pub fn group<W: StoppedWave, T: Eq + Hash>(
        &mut self,
        waves: impl IntoIterator<Item = W>,
        likeness: impl Fn(&W) -> T,
    ) -> Vec<Vec<W>> {
        let mut waves = Vec::from_iter(waves);
        waves.sort_by_cached_key(grid_order);
        let (mut positions, mut groups) = (HashMap::new(), Vec::<Vec<_>>::new());
        for wave in waves {
            let dispatch = wave.thread().wave().map(|wave| wave.dispatch);
            let key = (dispatch, likeness(&wave), self.path(&wave));
            let position = *positions.entry(key).or_insert(groups.len());
            groups.resize_with(groups.len().max(position + 1), Vec::new);
            groups[position].push(wave);
        }
        groups
    }

    /// A finding that is about the first of `lanes`, and has yet to say what is wrong.
    pub fn finding(&mut self, wave: &dyn StoppedWave, lanes: LaneMask) -> Finding {
        self.read_code(wave);
        self.finding_as(wave, wave.thread(), lanes)
    }

    /// Describes the first of the waves that are at one place, and counts their active lanes.
    pub fn finding_of_all<W: StoppedWave>(&mut self, waves: &[W]) -> Option<Finding> {
        // EXEC may be empty for a moment, between the two sides of a branch.
        let lanes = |wave: &W| match wave.thread().active_lanes() & wave.used_lanes() {
            0 => wave.used_lanes(),
            active => active,
        };
        Some(Finding {
            count: waves.iter().map(|wave| u64::from(lanes(wave).count_ones())).sum(),
            waves: Some(waves.len() as u64),
            ..self.finding(waves.first()?, lanes(waves.first()?))
        })
    }

    /// `thread` may show the wave as it was earlier.
    pub(super) fn finding_as(
        &self,
        wave: &dyn StoppedWave,
        thread: &dyn Thread,
        lanes: LaneMask,
    ) -> Finding {
        let (lane, setting) = (lanes_of(lanes).next().unwrap_or(0), wave.setting());
        let mut stack = Stack::new(thread, &self.images, 0);
        let frames: Vec<_> = stack.by_ref().collect();
        let mut positions = frames.iter().filter_map(|frame| frame.source.position.as_ref());
        let own = positions.clone().find(|position| !is_language_header(&position.file));
        let (in_grid, is_lost) = (placed(thread), stack.end == BacktraceEnd::Lost);
        let lacks_lines = positions.next().is_none()
            && self
                .program_kernel(thread)
                .is_some_and(|(code, entry)| code.image.module.line_at(entry).is_none());
        let launched = (wave.process().zip(setting.launched_by))
            .and_then(|(process, stack)| Host::read(&*process).related("launched", &stack));
        Finding {
            kernel: self.kernel_name(thread),
            workgroup: in_grid.map(|wave| wave.group),
            work_item: in_grid.and_then(|wave| wave.work_items().take(wave.used_lanes()).nth(lane)),
            agent: Some(setting.agent),
            queue: thread.wave().map(|wave| wave.queue),
            dispatch: in_grid.map(|wave| wave.dispatch),
            frames: frames.iter().map(|frame| self.frame(frame, frames.len(), lane)).collect(),
            related: Vec::from_iter(launched),
            source: own.map_or(Vec::new(), |position| self.source(position)),
            instructions: self
                .instructions(&frames[0].machine, INSTRUCTIONS_AROUND)
                .unwrap_or_default(),
            notes: Vec::from_iter(is_lost.then(|| "the last frame's caller is unknown".into())),
            hint: lacks_lines.then(|| COMPILE_HINT.into()),
            ..Finding::default()
        }
    }

    /// For a wave that may be gone: its instruction's address, then each return address.
    pub(crate) fn finding_at(
        &self,
        process: ProcessKey,
        kernel_entry: u64,
        pcs: &[u64],
    ) -> Finding {
        let in_file = |pc: u64| self.images.at(process, pc).map(|code| (code, pc - code.load_bias));
        let (mut frames, mut own) = (Vec::new(), None);
        for (depth, &pc) in pcs.iter().enumerate() {
            let Some((code, address)) = in_file(pc) else {
                frames.push(report::Frame::default());
                continue;
            };
            let (module, lookup) = (&code.image.module, address.wrapping_sub(depth.min(1) as u64));
            for source in sources_at(module, lookup) {
                frames.push(self.bare_frame(&source, Some((code, address, lookup))));
                own = own.or(source.position.filter(|at| !is_language_header(&at.file)));
            }
        }
        let (kernel, first) = (in_file(kernel_entry), pcs.first().and_then(|&pc| in_file(pc)));
        let lacks_lines = frames.iter().all(|frame| frame.line.is_none())
            && kernel.is_some_and(|(code, entry)| code.image.module.line_at(entry).is_none());
        Finding {
            kernel: kernel
                .and_then(|(code, at)| Some(code.image.module.symbol_at(at)?.demangled())),
            frames,
            source: own.map_or(Vec::new(), |position| self.source(&position)),
            instructions: first
                .and_then(|(code, at)| self.instructions_at(code, at, INSTRUCTIONS_AROUND))
                .unwrap_or_default(),
            hint: lacks_lines.then(|| COMPILE_HINT.into()),
            ..Finding::default()
        }
    }

    /// Whether an instruction has debug information that gives it no line.
    pub(crate) fn lacks_line(&self, process: ProcessKey, pc: u64) -> bool {
        self.images.at(process, pc).is_some_and(|code| {
            let innermost = sources_at(&code.image.module, pc - code.load_bias).swap_remove(0);
            innermost.scope.is_some() && innermost.position.is_none()
        })
    }

    /// The code of a wave's kernel, and the kernel's address in that file.
    fn kernel(&self, thread: &dyn Thread) -> Option<(&Loaded, u64)> {
        let entry = placed(thread)?.kernel_entry;
        let code = self.images.at(thread.process(), entry)?;
        Some((code, entry - code.load_bias))
    }

    /// As `kernel`, unless it is one of the runtime's own.
    pub(super) fn program_kernel(&self, thread: &dyn Thread) -> Option<(&Loaded, u64)> {
        let is_programs = !self.kernel_name(thread)?.starts_with(RUNTIME_KERNEL_PREFIX);
        self.kernel(thread).filter(|_| is_programs)
    }

    pub(super) fn kernel_name(&self, thread: &dyn Thread) -> Option<String> {
        let (code, entry) = self.kernel(thread)?;
        Some(code.image.module.symbol_at(entry)?.demangled())
    }

    fn file(&self, position: &Position) -> String {
        self.sources.get(&position.file).path.to_string_lossy().into_owned()
    }

    fn frame(&self, frame: &StackFrame, depth: usize, lane: usize) -> report::Frame {
        let is_near_an_end = frame.level.min(depth - 1 - frame.level) < FRAMES_WITH_ARGUMENTS;
        let viewer = Viewer {
            frame: Some(&frame.machine),
            lane,
            images: &self.images,
            format: Format::Natural,
            max_elements: DEFAULT_MAX_ELEMENTS,
        };
        let arguments = if is_near_an_end { frame.arguments(&viewer) } else { Vec::new() };
        let argument = |Named { name, value }| Argument::new(name, spelling::plain(&value));
        let machine = &frame.machine;
        let in_code = machine.code.map(|code| (code, machine.address(), machine.lookup_address()));
        report::Frame {
            arguments: arguments.into_iter().map(argument).collect(),
            ..self.bare_frame(&frame.source, in_code)
        }
    }

    /// `in_code` has the frame's address in its file, and the one that gives its line.
    fn bare_frame(
        &self,
        source: &SourceFrame,
        in_code: Option<(&Loaded, u64, u64)>,
    ) -> report::Frame {
        let (position, mut function) = (source.position.as_ref(), source.function.clone());
        // A symbol's name lists the types of its parameters, which the values will replace.
        if let Some((code, _, lookup)) = in_code.filter(|_| source.scope.is_none()) {
            function = code.image.module.symbol_at(lookup).map(|it| it.short_name());
        }
        report::Frame {
            function,
            file: position.map(|position| self.file(position)),
            line: position.map(|position| position.line),
            offset: in_code.filter(|_| position.is_none()).map(|(_, address, _)| address),
            ..report::Frame::default()
        }
    }

    /// Names the instruction that failed, in a finding about a wave that has run on since.
    pub(super) fn point_back(
        &self,
        thread: &dyn Thread,
        address: u64,
        finding: &mut Finding,
    ) -> Option<()> {
        let code = self.images.at(thread.process(), address)?;
        let text = self.instruction(code, address - code.load_bias, false)?.text;
        finding
            .notes
            .push(format!("the wave has run on since that access: {text} at {address:#x}"));
        let frames = code.image.module.describe(address - code.load_bias).into_iter();
        let own =
            frames.filter_map(|frame| frame.position).find(|at| !is_language_header(&at.file));
        finding.source = self.source(&own?);
        Some(())
    }

    fn source(&self, position: &Position) -> Vec<SourceLine> {
        let at = position.line;
        let source = self.sources.get(&position.file);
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
    pub(super) fn instructions(
        &self,
        frame: &Frame,
        around: [usize; 2],
    ) -> Option<Vec<Instruction>> {
        self.instructions_at(frame.code?, frame.address(), around)
    }

    fn instructions_at(
        &self,
        code: &Loaded,
        current: u64,
        around: [usize; 2],
    ) -> Option<Vec<Instruction>> {
        let function = code.image.module.symbol_at(current)?.range.clone();
        let next = |&address: &u64| {
            let after = code.image.architecture.transfer(address).map(|(_, after)| after);
            Some(after.unwrap_or(address + 4)).filter(|after| function.contains(after))
        };
        let from = |start| std::iter::successors(Some(start), next);
        let before: Vec<_> =
            from(function.start).take_while(|&address| address < current).collect();
        let before = before[before.len().saturating_sub(around[0])..].iter().copied();
        let shown = before.chain(from(current).take(1 + around[1]));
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
}

pub(super) fn grid_order<W: StoppedWave>(wave: &W) -> impl Ord + use<W> {
    let place = wave.thread().wave().map(|wave| {
        let [x, y, z] = wave.group;
        (wave.dispatch, [z, y, x], wave.index_in_group)
    });
    (place, wave.thread().key())
}
