//! Why a saved wave has stopped.
//!
//! Of a bad access the GPU tells only that there was one, and the driver at most one page. The wave
//! may also have run on. So the instructions up to its PC are searched for one that its registers
//! send to a bad address.

use std::ops::{Deref, Range};

use wavebreak_hardware::{BREAKPOINT_PC_ADJUST, Process, Space, StopReasons};
use wavebreak_isa::{
    Access, FaultCause, Flow, Instruction, MAX_INSTRUCTION_BYTES, MemoryFault, Operand, Target,
    WaveSize, decode, sreg,
};
use wavebreak_kfd::event::MemoryException;
use wavebreak_kfd::memory::PAGE_SIZE;
use wavebreak_symbols::amdgpu::space;
use wavebreak_symbols::lanes::lanes_of;
use wavebreak_symbols::location::AddressSpace;

use super::WaveThread;
use super::wave::saved_space;
use crate::architecture::addresses;
use crate::backend::{Fault, Thread};
use crate::explain::{ADDRESS_BITS, Cause, Culprit, Failure};

/// How many bytes before the PC are searched.
const REACH: u64 = 192;
/// Decoding starts this much earlier, by when it has fallen into step with the instructions.
const RUN_UP: u64 = 64;

/// What the debugger says of a wave that has stopped by itself.
pub fn fault_of(wave: &WaveThread<impl Deref<Target = Process>>) -> Fault {
    let is_void = |address| !wave.read(AddressSpace::DEFAULT, address, 0, &mut [0]);
    failure_of(wave, &is_void).cause.into()
}

/// `is_void` is true of an address that no GPU can have mapped.
pub(crate) fn failure_of(
    thread: &WaveThread<impl Deref<Target = Process>>,
    is_void: &dyn Fn(u64) -> bool,
) -> Failure {
    let (wave, lanes) = (thread.saved(), thread.active_lanes());
    let reasons = wave.stop_reasons();
    if reasons.intersects(StopReasons::MEMORY_VIOLATION | StopReasons::ADDRESS_ERROR) {
        let record = wave.agent().memory_violation;
        let record = record.filter(|_| reasons.contains(StopReasons::MEMORY_VIOLATION));
        let search = Search { thread, record, is_void };
        let (pc, entry) = (wave.pc(), wave.dispatch().map_or(0, |dispatch| dispatch.entry));
        let start = pc.saturating_sub(REACH + RUN_UP);
        let start = if (start..=pc).contains(&entry) { entry } else { start };
        let mut bytes = vec![0; (pc - start) as usize + MAX_INSTRUCTION_BYTES];
        let length = wave.read(Space::Global, start, None, &mut bytes).unwrap_or(0);
        let code = leading_up_to(pc, (start, &bytes[..length]), (wave.target(), wave.size()));
        return search.bad_jump().unwrap_or_else(|| search.bad_access(&code));
    }
    let (cause, culprit) = match wave.trap_number() {
        _ if reasons.contains(StopReasons::ILLEGAL_INSTRUCTION) => {
            (Cause::IllegalInstruction, Culprit::AtPc)
        }
        // The thread is shown at any other trap, and after this one.
        Some(number) if reasons.contains(StopReasons::BREAKPOINT) => {
            (Cause::Trap(number), Culprit::Previous(thread.pc().wrapping_sub(BREAKPOINT_PC_ADJUST)))
        }
        Some(number) => (Cause::Trap(number), Culprit::AtPc),
        None => (Cause::Exception(reason_names(reasons)), Culprit::Unknown),
    };
    Failure { cause, lanes, culprit }
}

/// As AMD's debug agent prints them.
pub(crate) fn reason_names(reasons: StopReasons) -> String {
    Vec::from_iter(reasons.iter_names().map(|(name, _)| name)).join("|")
}

/// The straight run of instructions that ends with the one at the PC, with their addresses.
fn leading_up_to(
    pc: u64,
    (start, bytes): (u64, &[u8]),
    (target, lanes): (Target, WaveSize),
) -> Vec<(u64, Instruction)> {
    let (mut run, mut at) = (Vec::new(), start);
    while at <= pc {
        let rest = bytes.get((at - start) as usize..).unwrap_or_default();
        let found = decode(target, lanes, rest).ok();
        let leads_on = |found: &Instruction| {
            matches!(found.flow(at), Flow::Next | Flow::Branch(_))
                && at + u64::from(found.size) <= pc
        };
        let size = found.as_ref().filter(|found| leads_on(found)).map_or(4, |found| found.size);
        match found {
            Some(found) if at == pc || leads_on(&found) => run.push((at, found)),
            _ if at == pc => {}
            _ => run.clear(),
        }
        at += u64::from(size);
    }
    run.retain(|(at, _)| pc - at <= REACH);
    run
}

struct Search<'a> {
    thread: &'a dyn Thread,
    record: Option<MemoryException>,
    is_void: &'a dyn Fn(u64) -> bool,
}

impl Search<'_> {
    fn record_for(&self, address: u64) -> Option<MemoryException> {
        self.record.filter(|record| record.address / PAGE_SIZE == address / PAGE_SIZE)
    }

    fn bad_jump(&self) -> Option<Failure> {
        let address = self.thread.pc();
        let cause = match self.record_for(address) {
            Some(record) if record.no_execute != 0 => FaultCause::Forbidden,
            Some(record) if record.not_present != 0 => FaultCause::Unmapped,
            _ => (self.is_void)(address).then_some(FaultCause::Unmapped)?,
        };
        let cause = Cause::Memory(MemoryFault { address, access: Access::Execute, cause });
        Some(Failure { cause, lanes: self.thread.active_lanes(), culprit: Culprit::AtPc })
    }

    fn bad_access(&self, code: &[(u64, Instruction)]) -> Failure {
        let pc = self.thread.pc();
        let done = &code[..code.partition_point(|(at, _)| *at < pc)];
        // If the instruction at the PC is bad as well as the last one, it has not had its turn.
        let mut order: Vec<_> = (0..done.len()).rev().collect();
        order.splice(order.len().min(1)..order.len().min(1), done.len()..code.len());
        let judge = |index: usize| self.judge(&code[index], &done[index..]);
        let suspects: Vec<_> = order.into_iter().filter_map(judge).collect();
        let named = suspects.iter().find(|(_, is_named)| *is_named);
        named.or(suspects.first()).map(|(failure, _)| failure.clone()).unwrap_or(Failure {
            cause: Cause::MemoryViolation { page: self.record.map(|record| record.address) },
            lanes: 0,
            culprit: Culprit::Unknown,
        })
    }

    /// `done` is what the wave has run from that instruction on. Also says whether the driver
    /// has named one of its pages.
    fn judge(
        &self,
        (at, instruction): &(u64, Instruction),
        done: &[(u64, Instruction)],
    ) -> Option<(Failure, bool)> {
        let (space, starts) = addresses(self.thread, instruction)?;
        let changes = |operand| done.iter().any(|(_, later)| overwrites(later, operand));
        let memory = instruction.memory;
        let is_stale =
            [memory.vaddr, memory.base, memory.soffset].into_iter().flatten().any(changes);
        let is_named = |fault: &MemoryFault| self.record_for(fault.address).is_some();
        let faults: Vec<_> = lanes_of(self.thread.active_lanes())
            .filter_map(|lane| Some((lane, self.fault(instruction, space, starts.get(lane))?)))
            .filter(|(_, fault)| !is_stale || is_named(fault))
            .collect();
        let (first, named) = (faults.first()?.1, faults.iter().any(|(_, fault)| is_named(fault)));
        let culprit = match done.len() {
            0 => Culprit::AtPc,
            1 => Culprit::Previous(*at),
            _ => Culprit::Earlier(*at),
        };
        // The lanes that are active now may not be those that made the access.
        let (cause, lanes) = if changes(Operand::Scalar { first: sreg::EXEC, count: 2 }) {
            (Cause::MemoryViolation { page: Some(self.record.filter(|_| named)?.address) }, 0)
        } else {
            (Cause::Memory(first), faults.iter().fold(0, |all, (lane, _)| all | 1 << lane))
        };
        Some((Failure { cause, lanes, culprit }, named))
    }

    fn fault(
        &self,
        instruction: &Instruction,
        space: AddressSpace,
        address: u64,
    ) -> Option<MemoryFault> {
        let has = |part| instruction.name.contains(part);
        let access = if has("store") || has("atomic") { Access::Write } else { Access::Read };
        let alignment = if has("_x2") || has("64") { 8 } else { 4 };
        let cause = match (saved_space(space)?.lower(address), self.record_for(address)) {
            ((Space::PrivateLane, offset), _) => {
                let exists = self.thread.read(space::PRIVATE_LANE, offset, 0, &mut [0]);
                (access == Access::Write && !exists).then_some(FaultCause::StackOverflow)?
            }
            ((Space::Local, _), _) => return None,
            (_, Some(record)) if record.read_only != 0 && record.not_present == 0 => {
                (access == Access::Write).then_some(FaultCause::Forbidden)?
            }
            (_, Some(_)) => FaultCause::Unmapped,
            _ if address >> ADDRESS_BITS != 0 || (self.is_void)(address) => FaultCause::Unmapped,
            _ => (has("atomic") && !address.is_multiple_of(alignment))
                .then_some(FaultCause::Misaligned)?,
        };
        Some(MemoryFault { address, access, cause })
    }
}

fn overwrites(instruction: &Instruction, operand: Operand) -> bool {
    // Vector registers are numbered after the scalar ones.
    let span = |operand| -> Range<u32> {
        let (first, count) = match operand {
            Operand::Scalar { first, count } => (first.into(), count),
            Operand::Vector { first, count } => (256 + u32::from(first), count),
            Operand::VectorHalf { register, .. } => (256 + u32::from(register), 1),
            _ => (0, 0),
        };
        first..first + u32::from(count)
    };
    let sets_exec = ["exec_b", "v_cmpx"].iter().any(|part| instruction.name.contains(part));
    let exec = sets_exec.then_some(Operand::Scalar { first: sreg::EXEC, count: 2 });
    let dual = instruction.dual.as_ref().and_then(|other| other.dst);
    let (mut written, read) = (
        [instruction.dst, instruction.carry, dual, exec].into_iter().flatten().map(span),
        span(operand),
    );
    written.any(|written| written.start < read.end && read.start < written.end)
}

#[cfg(test)]
mod tests;
