//! Compiles a block's steps to one function.

use std::mem::offset_of;

use iced_x86::Register::{self, AL, EAX, R12, R13, R14, R15, RAX, RBP, RBX, RDI, RSI, RSP};
use iced_x86::{ConditionCode, MemoryOperand};
use memmap2::MmapMut;
use rustc_hash::FxHashMap;
use wavebreak_lanes::{Call, Simd, Source, Uniform, Vector};

use super::assembler::{Assembler, Label, at, emit};
use super::frame::{self, OLD_STACK};
use super::fused::Fused;
use super::liveness::{Scalars, live_after, vectors_written};
use super::memory::{Access, Batch, Findings};
use super::scalar::without_unread_flag;
use super::width::Width;
use super::{
    ARGUMENTS, Arguments, Ending, Link, NativeCode, SCALARS, SLICE, TRANSLATIONS, VECTORS, Way,
};
use crate::code::{Block, Habit, Op, Step};
use crate::execute::Machine;
use crate::wave::layout::Layout;

const PRESERVED: [Register; 6] = [RBX, RBP, R12, R13, R14, R15];

/// None if the host cannot run such code. The steps must not move while the result lives.
pub(crate) fn compile(
    block: &Block,
    start: u64,
    layout: Layout,
    simd: Simd,
    is_guarded: bool,
    link_to: &mut dyn FnMut(u64) -> Option<*const Link>,
) -> Option<NativeCode> {
    let mut assembler = Assembler::new(Width::of(simd)?, layout.wave_size.lanes());
    assembler.is_guarded = is_guarded;
    let endings = block.steps.iter().enumerate().map(|(it, step)| Ending::at(it, step, start));
    let endings: Box<[_]> = endings.collect();
    let mut compiler = Compiler {
        endings: &endings,
        link_to,
        steps: &block.steps,
        offsets: &block.offsets,
        live_after: live_after(&block.steps),
        start,
        layout,
        simd,
        fused: Fused::new(layout),
        findings: Findings::default(),
        targets: FxHashMap::default(),
        detours: Vec::new(),
        calls: Vec::new(),
        leave: assembler.label(),
        assembler,
    };
    let body = compiler.function();
    let Compiler { assembler, calls, .. } = compiler;
    let bytes = assembler.finish().expect("every instruction has an encoding");
    // Some systems forbid executable memory, and the interpreter then does all the work.
    let mut code = MmapMut::map_anon(bytes.len()).ok()?;
    code.copy_from_slice(&bytes);
    Some(NativeCode { code: code.make_exec().ok()?, body, _endings: endings, _calls: calls })
}

/// Code that is kept out of the main path.
enum Detour<'a> {
    /// Tries the rarer habits of a step's access, and then the interpreter.
    Access { from: Label, step: usize, back: Label, access: Access<'a>, habits: Vec<Habit> },
    /// Hands the block to the interpreter at a step.
    Leave { from: Label, step: usize },
    /// Has the interpreter do one step.
    Interpret { from: Label, step: usize, back: Label },
    /// A jump within the block.
    Jump { from: Label, step: usize, target: Target },
}

#[derive(Clone, Copy)]
struct Target {
    ordinal: i32,
    /// Instructions such as waits have no steps, so this may be of a later one.
    step: usize,
}

struct Compiler<'a> {
    steps: &'a [Step],
    offsets: &'a [u16],
    endings: &'a [Ending],
    link_to: &'a mut dyn FnMut(u64) -> Option<*const Link>,
    live_after: Vec<Scalars>,
    start: u64,
    layout: Layout,
    simd: Simd,
    assembler: Assembler,
    /// Lane operations that are yet to be emitted.
    fused: Fused,
    findings: Findings,
    /// The steps that jumps within the block go to.
    targets: FxHashMap<usize, Label>,
    detours: Vec<Detour<'a>>,
    #[expect(clippy::vec_box, reason = "they must not move")]
    calls: Vec<Box<Call>>,
    leave: Label,
}

impl<'a> Compiler<'a> {
    /// Gives the position at which other blocks' code comes in.
    fn function(&mut self) -> usize {
        for index in 0..self.steps.len() {
            if let Some(target) = self.target_of(index) {
                self.targets.insert(target.step, self.assembler.label());
            }
        }
        self.prologue();
        let body = self.assembler.position();
        self.assembler.find_constants();
        let mut index = 0;
        while index < self.steps.len() {
            if let Some(&label) = self.targets.get(&index) {
                self.flush(index);
                self.assembler.bind(label);
                self.findings = Findings::default();
            }
            let end = self.batch(index).unwrap_or_else(|| {
                self.step(index);
                index + 1
            });
            for step in &self.steps[std::mem::replace(&mut index, end)..end] {
                self.findings.forget(vectors_written(&step.op));
            }
        }
        while let Some(detour) = self.detours.pop() {
            self.detour(detour);
        }
        self.epilogue();
        body
    }

    /// Where a step jumps to, if that is an instruction of this block.
    fn target_of(&self, index: usize) -> Option<Target> {
        let address = match &self.steps[index].op {
            Op::Branch { target, .. } => *target,
            Op::Jump { target } => target.as_constant()?,
            _ => return None,
        };
        let offset = u16::try_from(address.wrapping_sub(self.start)).ok()?;
        let ordinal = self.offsets.binary_search(&offset).ok()? as i32;
        Some(Target { ordinal, step: self.steps.iter().position(|step| step.offset >= offset)? })
    }

    fn prologue(&mut self) {
        let assembler = &mut self.assembler;
        PRESERVED.iter().for_each(|&register| emit!(assembler, Push_r64, register));
        emit!(assembler, Mov_r64_rm64, RAX, RSP);
        emit!(assembler, Sub_rm64_imm32, RSP, frame::BYTES as i32);
        emit!(assembler, And_rm64_imm8, RSP, -(frame::ALIGNMENT as i32));
        emit!(assembler, Mov_rm64_r64, at(RSP, OLD_STACK), RAX);
        emit!(assembler, Mov_r64_rm64, ARGUMENTS, RDI);
        for (register, offset) in [
            (SCALARS, offset_of!(Arguments, scalars)),
            (VECTORS, offset_of!(Arguments, vectors)),
            (TRANSLATIONS, offset_of!(Arguments, translations)),
            (SLICE, offset_of!(Arguments, slice)),
        ] {
            emit!(assembler, Mov_r64_rm64, register, at(ARGUMENTS, offset));
        }
    }

    fn epilogue(&mut self) {
        let assembler = &mut self.assembler;
        assembler.bind(self.leave);
        emit!(assembler, Mov_rm64_r64, at(ARGUMENTS, offset_of!(Arguments, slice)), SLICE);
        emit!(assembler, Mov_r64_rm64, RSP, at(RSP, OLD_STACK));
        PRESERVED.iter().rev().for_each(|&register| emit!(assembler, Pop_r64, register));
        emit!(assembler, VEX_Vzeroupper);
        emit!(assembler, Retnq);
    }

    /// Emits the lane operations that come before a step.
    fn flush(&mut self, index: usize) {
        let fused = std::mem::replace(&mut self.fused, Fused::new(self.layout));
        if !fused.is_empty() {
            fused.emit(
                &mut self.assembler,
                self.steps[index - 1].offset == self.steps[index].offset,
                &self.live_after[index - 1],
            );
        }
    }

    /// Emits loads in a row that differ only in their offsets, with one check for all. Gives the
    /// step after them.
    fn batch(&mut self, first: usize) -> Option<usize> {
        let steps: &'a [Step] = self.steps;
        let in_line = (first + 1..steps.len()).take_while(|step| !self.targets.contains_key(step));
        let ops = [first].into_iter().chain(in_line).map(|step| &steps[step].op);
        let batch = Batch::starting(ops)?;
        self.flush(first);
        let (mut from, back, end) =
            (self.assembler.label(), self.assembler.label(), first + batch.len());
        batch.emit(&mut self.assembler, self.layout, &mut self.findings, [back, from]);
        self.assembler.bind(back);
        for step in first..end {
            let next = if step + 1 == end { back } else { self.assembler.label() };
            self.detours.push(Detour::Interpret { from, step, back: next });
            from = next;
        }
        Some(end)
    }

    fn step(&mut self, index: usize) {
        let op: &'a Op = &self.steps[index].op;
        let next = self.steps.get(index + 1).map(|step| &step.op);
        match op {
            Op::Lanes(_, op) if self.fused.add(op) => return,
            Op::Scalar(op, _)
                if self.fused.is_independent_of(op)
                    && self.assembler.scalar_op(&without_unread_flag(*op, next)) =>
            {
                return;
            }
            _ => self.flush(index),
        }
        let aside = self.assembler.label();
        match op {
            Op::Lanes(_, op) => {
                if !self.fused.add(op) {
                    // Not the step's own call, which may count on one before it having been made.
                    let call = Box::new(op.bind(self.simd, &self.layout));
                    self.call(
                        Machine::call_from_native as *const (),
                        std::ptr::from_ref(&*call).cast(),
                    );
                    self.calls.push(call);
                }
            }
            Op::Scalar(op, _) if self.assembler.scalar_op(&without_unread_flag(*op, next)) => {}
            // At -O0, scalars are forever being spilled to single lanes.
            Op::ReadLane { dst, src: Source::Vector(src), lane: Some(lane) }
                if let Some(place) = self.lane_of(*src, *lane) =>
            {
                emit!(self.assembler, Mov_r32_rm32, EAX, place);
                self.assembler.store(dst.read_back(), RAX);
            }
            Op::WriteLane { dst, value, lane } if let Some(place) = self.lane_of(*dst, *lane) => {
                self.assembler.load(RAX, *value);
                emit!(self.assembler, Mov_rm32_r32, place, EAX);
            }
            Op::Branch { tested, when_zero, .. } => {
                self.assembler.load(RAX, *tested);
                emit!(self.assembler, Test_rm64_r64, RAX, RAX);
                self.assembler
                    .jump_if(if *when_zero { ConditionCode::e } else { ConditionCode::ne }, aside);
                self.detours.push(self.jump(aside, index));
            }
            _ if op.ends_block() => self.detour(self.jump(aside, index)),
            Op::Memory(op) => self.access(index, Access::of_move(op, self.layout)),
            Op::Atomic(op) => self.access(index, Access::of_atomic(op, self.layout)),
            _ => self.interpret(index),
        }
    }

    fn access(&mut self, step: usize, (access, mut habits): (Access<'a>, Vec<Habit>)) {
        if habits.is_empty() {
            return self.interpret(step);
        }
        let (from, back) = (self.assembler.label(), self.assembler.label());
        let findings = Some(&mut self.findings);
        access.emit(&mut self.assembler, habits.remove(0), &[], findings, [back, from]);
        self.assembler.bind(back);
        self.detours.push(Detour::Access { from, step, back, access, habits });
    }

    fn lane_of(&self, register: Vector, lane: Uniform) -> Option<MemoryOperand> {
        Some(self.assembler.vector(register, lane.as_constant()? as usize % self.assembler.lanes))
    }

    fn jump(&self, from: Label, step: usize) -> Detour<'a> {
        match self.target_of(step) {
            Some(target) => Detour::Jump { from, step, target },
            None => Detour::Leave { from, step },
        }
    }

    fn interpret(&mut self, step: usize) {
        let refused = self.assembler.label();
        self.call(
            Machine::step_from_native as *const (),
            std::ptr::from_ref(&self.steps[step]).cast(),
        );
        emit!(self.assembler, Test_rm8_r8, AL, AL);
        self.assembler.jump_if(ConditionCode::e, refused);
        self.detours.push(Detour::Leave { from: refused, step });
    }

    /// Calls a function of the machine with one more argument.
    fn call(&mut self, function: *const (), argument: *const ()) {
        emit!(self.assembler, VEX_Vzeroupper);
        emit!(self.assembler, Mov_r64_rm64, RDI, at(ARGUMENTS, offset_of!(Arguments, machine)));
        emit!(self.assembler, Mov_r64_imm64, RSI, argument.expose_provenance() as u64);
        emit!(self.assembler, Mov_r64_imm64, RAX, function.expose_provenance() as u64);
        emit!(self.assembler, Call_rm64, RAX);
    }

    /// Jumps to another block's code, if it has any and the wave has time left.
    fn go_on_to(&mut self, &Ending { instructions, pc, .. }: &Ending) {
        let Some(link) = (self.link_to)(pc) else { return };
        let (assembler, done) = (&mut self.assembler, i32::from(instructions));
        let stay = assembler.label();
        emit!(assembler, Cmp_rm64_imm32, SLICE, done);
        assembler.jump_if(ConditionCode::le, stay);
        emit!(assembler, Mov_r64_imm64, RAX, link.expose_provenance() as u64);
        emit!(assembler, Mov_r64_rm64, RAX, at(RAX, 0));
        emit!(assembler, Test_rm64_r64, RAX, RAX);
        assembler.jump_if(ConditionCode::e, stay);
        emit!(assembler, Sub_rm64_imm32, SLICE, done);
        emit!(assembler, Mov_r64_rm64, RDI, at(ARGUMENTS, offset_of!(Arguments, pc)));
        emit!(assembler, Mov_r64_imm64, RSI, pc);
        emit!(assembler, Mov_rm64_r64, at(RDI, 0), RSI);
        emit!(assembler, Jmp_rm64, RAX);
        assembler.bind(stay);
    }

    fn detour(&mut self, detour: Detour<'a>) {
        match detour {
            Detour::Access { mut from, step, back, access, habits } => {
                for habit in habits {
                    self.assembler.bind(from);
                    from = self.assembler.label();
                    access.emit(&mut self.assembler, habit, &[], None, [back, from]);
                    self.assembler.jump(back);
                }
                self.detours.push(Detour::Interpret { from, step, back });
            }
            Detour::Leave { from, step } => {
                self.assembler.bind(from);
                let ending = &self.endings[step];
                if let Way::Jump = ending.way {
                    self.go_on_to(ending);
                }
                let ending = std::ptr::from_ref(ending).expose_provenance();
                emit!(self.assembler, Mov_r64_imm64, RAX, ending as u64);
                self.assembler.jump(self.leave);
            }
            Detour::Interpret { from, step, back } => {
                self.assembler.bind(from);
                self.interpret(step);
                self.assembler.jump(back);
            }
            Detour::Jump { from, step, target } => {
                // The slice counts from the block's start, so a jump charges what it skips back over.
                let (done, out_of_time) =
                    (i32::from(self.steps[step].ordinal) + 1, self.assembler.label());
                self.assembler.bind(from);
                emit!(self.assembler, Cmp_rm64_imm32, SLICE, done);
                self.assembler.jump_if(ConditionCode::le, out_of_time);
                emit!(self.assembler, Sub_rm64_imm32, SLICE, done - target.ordinal);
                self.assembler.jump(self.targets[&target.step]);
                self.detours.push(Detour::Leave { from: out_of_time, step });
            }
        }
    }
}
