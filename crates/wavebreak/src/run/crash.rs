//! A dispatch in which a wave has failed.

use std::mem::discriminant;

use wavebreak_gpu::{Access, Fault, FaultCause, MemoryFault, Paused, WaveId, WaveState, WaveView};
use wavebreak_isa::{Flow, Operand};
use wavebreak_report::{Finding, Frame, Kind, counted};

use super::address;
use super::scene::{Scene, instruction_at, used_lanes};

/// How many instructions the other waves may run, in all and at a time, to reach their own faults.
const SURVEY_BUDGET: i64 = 1 << 20;
const SURVEY_SLICE: i64 = 16 << 10;
/// A wave that gives way this soon has still cost us about so many.
const LEAST_CHARGE: i64 = 32;
/// Further places are only counted.
const MAX_PLACES: usize = 32;

/// What compilers emit for a failed assertion, `abort` and `__builtin_trap`.
const ABORT_TRAP: u8 = 2;
const ASSERTION_FUNCTIONS: [&str; 2] = ["__assert_fail", "__assertfail"];
/// A call leaves its return address in this scalar register and the next.
const RETURN_ADDRESS: u8 = 30;
const CALL_SIZE: u64 = 4;

pub enum Crash {
    /// One for each place, in the order of the grid.
    Findings(Vec<Finding>),
    /// The fault is ours.
    Unimplemented(Box<Finding>),
}

pub fn fault_of(wave: WaveView<'_>) -> Option<&Fault> {
    match wave.state() {
        WaveState::Faulted(fault) => Some(fault),
        _ => None,
    }
}

fn waves_of<'a>(paused: &'a Paused, dispatch: u64) -> impl Iterator<Item = WaveView<'a>> {
    paused.waves().filter(move |wave| wave.id().dispatch == dispatch)
}

pub fn examine(scene: &mut Scene, paused: &mut Paused, dispatch: u64) -> Crash {
    let is_programs =
        |wave: &WaveView| fault_of(*wave).is_some_and(|it| !matches!(it, Fault::Unimplemented(_)));
    if !waves_of(paused, dispatch).any(|wave| is_programs(&wave)) {
        let ours = waves_of(paused, dispatch).find(|wave| fault_of(*wave).is_some());
        let finding = ours.map(|wave| wave.id()).and_then(|id| explain(scene, paused, &[id]));
        return finding.map_or(Crash::Findings(Vec::new()), |it| Crash::Unimplemented(it.into()));
    }
    survey(paused, dispatch);
    let likeness = |wave: WaveView| match fault_of(wave) {
        Some(Fault::Memory(fault)) => Ok((discriminant(&fault.access), discriminant(&fault.cause))),
        other => Err(other.map(Fault::to_string)),
    };
    let places = scene.group(waves_of(paused, dispatch).filter(is_programs), likeness);
    let shown = places.iter().take(MAX_PLACES);
    let mut findings: Vec<_> = shown.filter_map(|waves| explain(scene, paused, waves)).collect();
    if let Some(first) = findings.first_mut() {
        first.circumstances.extend(uncounted(paused, dispatch));
        if places.len() > MAX_PLACES {
            first.circumstances.push(format!("Waves failed at {} places in all.", places.len()));
        }
    }
    Crash::Findings(findings)
}

/// Lets as many waves as the GPU holds at once run on a little, as they would beside the first.
fn survey(paused: &mut Paused, dispatch: u64) {
    paused.fill(dispatch);
    let mut budget = SURVEY_BUDGET;
    loop {
        let ready = waves_of(paused, dispatch).filter(|wave| *wave.state() == WaveState::Ready);
        let mut ready: Vec<_> = ready.map(|wave| wave.id()).collect();
        ready.sort();
        if ready.is_empty() {
            return;
        }
        for wave in ready {
            let mut left = SURVEY_SLICE;
            paused.run(wave, &mut left);
            budget -= (SURVEY_SLICE - left).max(LEAST_CHARGE);
            if budget <= 0 {
                return;
            }
        }
    }
}

fn uncounted(paused: &Paused, dispatch: u64) -> Option<String> {
    let running = paused.dispatches().into_iter().find(|it| it.dispatch().id == dispatch)?;
    let groups = running.waiting_groups.iter().map(|range| range.end - range.start).sum();
    let waves = waves_of(paused, dispatch).filter(|wave| fault_of(*wave).is_none()).count() as u64;
    let parts = [(waves, "unfinished wave", ""), (groups, "work-group", " that never started")];
    let parts = parts.iter().filter(|(count, ..)| *count > 0);
    let parts: Vec<_> = parts.map(|(count, noun, rest)| counted(*count, noun) + rest).collect();
    (!parts.is_empty()).then(|| format!("Not counted: {}.", parts.join(" and ")))
}

/// Describes the first of the waves that failed at one place, and counts them all.
fn explain(scene: &mut Scene, paused: &mut Paused, waves: &[WaveId]) -> Option<Finding> {
    let lanes = |wave: WaveView| wave.faulting_lanes() & used_lanes(wave);
    let all = waves.iter().filter_map(|&id| paused.wave(id));
    let count = all.map(|wave| u64::from(lanes(wave).count_ones().max(1))).sum();
    let wave = paused.wave(*waves.first()?)?;
    let (id, lanes, fault) = (wave.id(), lanes(wave), fault_of(wave)?.clone());
    let mut finding = match fault {
        Fault::Memory(MemoryFault { access: Access::Execute, .. }) => {
            wild_jump(scene, paused, id, lanes)?
        }
        _ => scene.finding(wave, lanes),
    };
    (finding.count, finding.waves) = (count, Some(waves.len() as u64));
    (finding.kind, finding.message) = match fault {
        Fault::Memory(fault) => {
            (Kind::MEMORY_FAULT, memory_fault(scene, paused.wave(id)?, &fault, &mut finding))
        }
        Fault::Trap(ABORT_TRAP) if finding.frames.iter().any(is_assertion) => {
            (Kind::TRAP, "an assertion failed".into())
        }
        Fault::Trap(ABORT_TRAP) => (Kind::TRAP, "the kernel called abort or __builtin_trap".into()),
        Fault::Trap(number) => (Kind::TRAP, format!("the kernel ran s_trap {number}")),
        Fault::IllegalInstruction => {
            let target = paused.wave(id)?.dispatch().target;
            (Kind::ILLEGAL_INSTRUCTION, format!("the code here is no instruction of {target}"))
        }
        Fault::Unimplemented(_) | Fault::BadDispatch(_) => {
            (Kind::UNIMPLEMENTED, format!("the software GPU cannot run this kernel: {fault}"))
        }
    };
    Some(finding)
}

fn is_assertion(frame: &Frame) -> bool {
    let name = frame.function.as_deref().unwrap_or_default();
    ASSERTION_FUNCTIONS.iter().any(|known| name.starts_with(known))
}

/// Adds what is known of the address, and gives the message.
fn memory_fault(
    scene: &Scene,
    wave: WaveView,
    fault: &MemoryFault,
    finding: &mut Finding,
) -> String {
    finding.address = Some(format!("{:#x}", fault.address));
    finding.access = Some(format!("{:?}", fault.access).to_lowercase());
    if fault.cause == FaultCause::StackOverflow {
        let scratch = wave.dispatch().launch.scratch.bytes_per_wave as usize;
        let (size, depth) = (scratch / wave.wave_size().lanes(), finding.frames.len() as u64);
        finding.notes.extend([
            format!(
                "each work-item has {size} bytes of stack; the backtrace has {}",
                counted(depth, "frame")
            ),
            "look for runaway recursion, or an index far past the end of a local array".into(),
        ]);
        return "stack overflow: a write beyond the end of the work-item's stack".into();
    }
    if let Some(process) = scene.process(wave) {
        address::explain_fault(&process, &wave.dispatch().launch, fault, finding);
    }
    fault.to_string()
}

/// No code is at the wave's PC to unwind from, so the wave is shown as it was at its last call.
fn wild_jump(scene: &mut Scene, paused: &mut Paused, id: WaveId, lanes: u64) -> Option<Finding> {
    let wave = paused.wave(id)?;
    let pair = |first| u64::from(wave.scalar(first + 1)) << 32 | u64::from(wave.scalar(first));
    let (target, call_site) = (wave.pc(), pair(RETURN_ADDRESS).wrapping_sub(CALL_SIZE));
    let call = instruction_at(wave, call_site);
    let Some(call) = call.filter(|call| call.flow(call_site) == Flow::Call(None)) else {
        return Some(scene.finding(wave, lanes));
    };
    let is_the_jump = matches!(call.src[0], Some(Operand::Scalar { first, .. })
        if pair(first) & !3 == target & !3);
    let place = |paused: &mut Paused, pc, return_address: u64| {
        let mut editor = paused.edit(id)?;
        editor.set_scalar(RETURN_ADDRESS, return_address as u32);
        editor.set_scalar(RETURN_ADDRESS + 1, (return_address >> 32) as u32);
        editor.set_pc(pc);
        Some(())
    };
    // The call has overwritten the caller's own return address, which code after it finds elsewhere.
    let after_call = call_site + CALL_SIZE;
    place(paused, after_call, after_call)?;
    let callers = scene.describer.return_address(paused.wave(id)?);
    place(paused, call_site, callers.unwrap_or(0))?;
    let mut finding = scene.finding(paused.wave(id)?, lanes);
    place(paused, target, after_call)?;
    // The wave faults again, as it was.
    paused.step(id);
    finding.frames.insert(0, Frame::default());
    finding.notes.push(match is_the_jump {
        true => "frame 1 called through a bad function pointer".into(),
        false => "the jump came in or after the wave's last call, which is frame 1".into(),
    });
    Some(finding)
}
