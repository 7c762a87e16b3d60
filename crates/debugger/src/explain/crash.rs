//! Waves that have failed.

use wavebreak_isa::{Access, FaultCause, Flow, MemoryFault, Operand};
use wavebreak_kfd::save_area::trap;
use wavebreak_report::{Finding, Frame, Kind, counted};
use wavebreak_symbols::amdgpu::WaveRegister;
use wavebreak_symbols::lanes::{LaneMask, PerLane};
use wavebreak_symbols::location::{AddressSpace, Register};

use super::{Cause, Culprit, Explainer, Failure, MAX_PLACES, StoppedWave, instruction_at};
use crate::backend::{Fault, ProcessKey, Thread, ThreadKey, Wave};
use crate::stack::Stack;

const ASSERTION_FUNCTIONS: [&str; 2] = ["__assert_fail", "__assertfail"];
/// A call leaves its return address in this scalar register and the next.
const RETURN_ADDRESS: u8 = 30;
const CALL_SIZE: u64 = 4;

/// Says what a crash's counts leave out, if anything.
pub fn uncounted(waves: u64, groups: u64) -> Option<String> {
    let parts = [(waves, "unfinished wave", ""), (groups, "work-group", " that never started")];
    let parts = parts.iter().filter(|(count, ..)| *count > 0);
    let parts: Vec<_> = parts.map(|(count, noun, rest)| counted(*count, noun) + rest).collect();
    (!parts.is_empty()).then(|| format!("Not counted: {}.", parts.join(" and ")))
}

impl Explainer {
    /// One finding for each place where any of the waves has failed, in the order of the grid.
    pub fn crashes<W: StoppedWave>(
        &mut self,
        waves: impl IntoIterator<Item = W>,
        uncounted: Option<String>,
    ) -> Vec<Finding> {
        let likeness = |wave: &W| match wave.failure()? {
            Failure { cause: Cause::Memory(fault), culprit, .. } => {
                Some((Cause::Memory(MemoryFault { address: 0, ..fault }), culprit))
            }
            Failure { cause, culprit, .. } => Some((cause, culprit)),
        };
        let failed = waves.into_iter().filter(|wave| wave.failure().is_some());
        let places = self.group(failed, likeness);
        let shown = places.iter().take(MAX_PLACES);
        let mut findings: Vec<_> = shown.filter_map(|waves| self.crash(waves)).collect();
        if let Some(first) = findings.first_mut() {
            first.circumstances.extend(uncounted);
            if places.len() > MAX_PLACES {
                first
                    .circumstances
                    .push(format!("Waves failed at {} places in all.", places.len()));
            }
        }
        findings
    }

    /// Describes the first of the waves that failed at one place, and counts them all.
    fn crash<W: StoppedWave>(&mut self, waves: &[W]) -> Option<Finding> {
        let wave = waves.first()?;
        let failure = wave.failure()?;
        let (mut finding, cause) = (self.place_of(wave, &failure), failure.cause);
        let all = waves.iter().filter_map(|wave| Some(wave.failure()?.lanes & wave.used_lanes()));
        finding.count = all.map(|lanes| u64::from(lanes.count_ones().max(1))).sum();
        finding.waves = Some(waves.len() as u64);
        (finding.kind, finding.message) = match cause {
            Cause::Memory(fault) => {
                (Kind::MEMORY_FAULT, self.memory_fault(wave, &fault, &mut finding))
            }
            Cause::MemoryViolation { page } => {
                finding.work_item = None;
                finding
                    .notes
                    .push("its lanes are unknown, so each wave counts as one work-item".into());
                if let Some(address) = page {
                    let (access, cause) = (Access::Read, FaultCause::Unmapped);
                    self.explain_address(
                        wave,
                        &MemoryFault { address, access, cause },
                        &mut finding,
                    );
                }
                (Kind::MEMORY_FAULT, Fault::from(cause).cause)
            }
            Cause::Exception(_) => (Kind::TRAP, Fault::from(cause).cause),
            Cause::Trap(trap::ABORT) if finding.frames.iter().any(is_assertion) => {
                (Kind::TRAP, "an assertion failed".into())
            }
            Cause::Trap(trap::ABORT) => {
                (Kind::TRAP, "the kernel called abort or __builtin_trap".into())
            }
            Cause::Trap(number) => (Kind::TRAP, format!("the kernel ran s_trap {number}")),
            Cause::IllegalInstruction => {
                let message = format!("the code here is no instruction of {}", wave.target());
                (Kind::ILLEGAL_INSTRUCTION, message)
            }
            Cause::Unimplemented(reason) => {
                (Kind::UNIMPLEMENTED, format!("the software GPU cannot run this kernel: {reason}"))
            }
        };
        Some(finding)
    }

    /// A finding that shows the wave as near to its failure as it can.
    fn place_of(&mut self, wave: &dyn StoppedWave, failure: &Failure) -> Finding {
        self.read_code(wave);
        let (thread, lanes) = (wave.thread(), failure.lanes & wave.used_lanes());
        if let Cause::Memory(MemoryFault { access: Access::Execute, .. }) = failure.cause
            && let Some(finding) = self.wild_jump(wave, lanes)
        {
            return finding;
        }
        let pc = if let Culprit::Previous(pc) = failure.culprit { pc } else { thread.pc() };
        let mut finding =
            self.finding_as(wave, &Rewound { thread, pc, return_address: None }, lanes);
        match failure.culprit {
            Culprit::Earlier(address) => _ = self.point_back(thread, address, &mut finding),
            Culprit::Unknown => {
                finding.notes.push("the wave may have run on since it failed".into())
            }
            Culprit::AtPc | Culprit::Previous(_) => {}
        }
        finding
    }

    /// Adds what is known of the address, and gives the message.
    fn memory_fault(
        &mut self,
        wave: &dyn StoppedWave,
        fault: &MemoryFault,
        finding: &mut Finding,
    ) -> String {
        finding.address = Some(format!("{:#x}", fault.address));
        finding.access = Some(format!("{:?}", fault.access).to_lowercase());
        if fault.cause == FaultCause::StackOverflow {
            let (size, depth) = (wave.setting().stack_bytes, finding.frames.len() as u64);
            finding.notes.extend([
                format!(
                    "each work-item has {size} bytes of stack; the backtrace has {}",
                    counted(depth, "frame")
                ),
                "look for runaway recursion, or an index far past the end of a local array".into(),
            ]);
            return "stack overflow: a write beyond the end of the work-item's stack".into();
        }
        self.explain_address(wave, fault, finding);
        fault.to_string()
    }

    /// No code is at the wave's PC to unwind from, so the wave is shown as it was at its last call.
    fn wild_jump(&self, wave: &dyn StoppedWave, lanes: LaneMask) -> Option<Finding> {
        let thread = wave.thread();
        let scalar =
            |number| Some(thread.register(WaveRegister::Scalar(number).to_dwarf())?.get(0));
        let pair = |first| Some(scalar(first + 1)? << 32 | scalar(first)?);
        let after_call = pair(RETURN_ADDRESS)?;
        let call_site = after_call.wrapping_sub(CALL_SIZE);
        let call = instruction_at(thread, wave.target(), call_site)?;
        (call.flow(call_site) == Flow::Call(None)).then_some(())?;
        let is_the_jump = matches!(call.src[0], Some(Operand::Scalar { first, .. })
            if pair(first)? & !3 == thread.pc() & !3);
        // The call has overwritten the caller's own return address, which code after it finds elsewhere.
        let returned = Rewound { thread, pc: after_call, return_address: Some(after_call) };
        let caller = Stack::new(&returned, &self.images, 0).find(|it| !it.machine.is_innermost());
        let return_address = Some(caller.map_or(0, |caller| caller.machine.pc));
        let calling = Rewound { thread, pc: call_site, return_address };
        let mut finding = self.finding_as(wave, &calling, lanes);
        finding.frames.insert(0, Frame::default());
        finding.notes.push(match is_the_jump {
            true => "frame 1 called through a bad function pointer".into(),
            false => "the jump came in or after the wave's last call, which is frame 1".into(),
        });
        Some(finding)
    }
}

fn is_assertion(frame: &Frame) -> bool {
    let name = frame.function.as_deref().unwrap_or_default();
    ASSERTION_FUNCTIONS.iter().any(|known| name.starts_with(known))
}

/// A wave with another PC, and perhaps another return address.
struct Rewound<'a> {
    thread: &'a dyn Thread,
    pc: u64,
    return_address: Option<u64>,
}

impl Thread for Rewound<'_> {
    fn key(&self) -> ThreadKey {
        self.thread.key()
    }

    fn process(&self) -> ProcessKey {
        self.thread.process()
    }

    fn pc(&self) -> u64 {
        self.pc
    }

    fn active_lanes(&self) -> LaneMask {
        self.thread.active_lanes()
    }

    fn register(&self, register: Register) -> Option<PerLane> {
        match WaveRegister::from_dwarf(register).zip(self.return_address) {
            Some((WaveRegister::Scalar(number), address)) if number & !1 == RETURN_ADDRESS => {
                let half = (address >> (32 * (number & 1))) as u32;
                Some(PerLane::Uniform(half.into()))
            }
            _ => self.thread.register(register),
        }
    }

    fn wave(&self) -> Option<Wave> {
        self.thread.wave()
    }

    fn aperture(&self, space: AddressSpace) -> Option<u64> {
        self.thread.aperture(space)
    }

    fn read(&self, space: AddressSpace, address: u64, lane: usize, out: &mut [u8]) -> bool {
        self.thread.read(space, address, lane, out)
    }
}
