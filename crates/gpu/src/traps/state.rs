//! Between a running wave and the [`Controls`] that stand for it in a save area.

use wavebreak_isa::{Family, sreg};
use wavebreak_kfd::Exceptions;
use wavebreak_kfd::save_area::{Causes, Controls, Position, Register};
use wavebreak_lanes::{ScalarDst, Uniform};

use super::TrapSettings;
use crate::wave::Wave;
use crate::wave::layout::{self, Layout};
use crate::{Fault, FaultCause, MemoryFault, WaveState, WaveView};

const STATUS_TRAP_ENABLED: u32 = 1 << 6;
/// Page tables translate no more of an address than this.
const ADDRESS_BITS: u32 = 48;

/// What a wave has only once a debugger has dealt with it.
#[derive(Clone, Debug)]
pub(crate) struct TrapState {
    /// Out of date in whatever running changes.
    pub controls: Controls,
    /// What the wave will trap on before it runs again.
    pub due: Causes,
    pub has_trapped_on_end: bool,
}

/// The controls that a wave keeps among its scalars: each with its first, and whether it is a pair.
fn live_registers(layout: &Layout) -> impl Iterator<Item = (Register, u8, bool)> {
    let [is_gfx9, is_gfx12] = [Family::Gfx9, Family::Gfx12].map(|it| layout.target.family() == it);
    [
        (Register::M0, sreg::M0, false),
        (Register::Exec, sreg::EXEC, layout.wave_size.lanes() == 64),
        (Register::Mode, layout::MODE, false),
        (
            if is_gfx12 { Register::ExceptionFlagsUser } else { Register::TrapStatus },
            layout::TRAPSTS,
            false,
        ),
        (Register::FlatScratch, layout.flat_scratch(), true),
    ]
    .into_iter()
    .chain(is_gfx9.then_some((Register::XnackMask, sreg::XNACK_MASK, true)))
}

/// Those with which the hardware would have launched the wave.
fn first_controls(view: WaveView) -> Controls {
    let mut controls = Controls::new(view.layout.target, view.wave_size(), Default::default());
    controls.set(Register::Status, (view.scalar(layout::STATUS) | STATUS_TRAP_ENABLED).into());
    controls.set_position(Position {
        packet_slot: view.dispatch.launch.packet_slot,
        group: view.group_id(),
        index_in_group: view.index_in_group(),
    });
    controls
}

pub fn capture(view: WaveView) -> Controls {
    let wave = &view.group.waves[view.index];
    let mut controls =
        wave.trap_state.as_ref().map_or_else(|| first_controls(view), |state| state.controls);
    for (register, first, is_pair) in live_registers(view.layout) {
        let scalars = if is_pair { Uniform::pair(first) } else { Uniform::one(first) };
        controls.set(register, wave.registers.read(&scalars));
    }
    controls.set(Register::Pc, wave.pc);
    controls.set_scc(view.scc());
    controls.mirror_masks(wave.registers.read(&view.layout.mask(sreg::VCC)));
    // A debugger that simulates their release sets this, but a restored wave always has them.
    controls.set_freed_vectors(false);
    controls.set_in_barrier(matches!(wave.state, WaveState::AtBarrier { .. }));
    controls
}

pub fn load<'a>(wave: &'a mut Wave, layout: &Layout, controls: Controls) -> &'a mut TrapState {
    for (register, first, is_pair) in live_registers(layout) {
        if let Some(value) = controls.get(register) {
            let scalars = if is_pair { ScalarDst::pair(first) } else { ScalarDst::one(first) };
            wave.registers.write(scalars, value);
        }
    }
    for number in 0..16 {
        let value = controls.get(Register::Trap(number.into())).unwrap_or_default();
        wave.registers.write(ScalarDst::one(sreg::TTMP0 + number), value);
    }
    wave.registers.write(ScalarDst::one(layout::SCC), controls.scc().into());
    wave.pc = controls.pc() & !3;
    let new = || Box::new(TrapState { controls, due: Causes::empty(), has_trapped_on_end: false });
    let state = wave.trap_state.get_or_insert_with(new);
    state.controls = controls;
    state
}

/// What the trap handler makes of a wave.
pub struct Trapped {
    pub controls: Controls,
    pub exceptions: Exceptions,
    pub page_fault: Option<MemoryFault>,
}

/// For a wave that has faulted, or has a trap due.
pub fn trap(view: WaveView, settings: &TrapSettings) -> Trapped {
    let wave = &view.group.waves[view.index];
    let due = wave.trap_state.as_ref().map_or(Causes::empty(), |state| state.due);
    let (causes, number, page_fault) = match &wave.state {
        WaveState::Faulted(fault) => match **fault {
            Fault::Trap(number) => (Causes::empty(), Some(number), None),
            Fault::Memory(fault) if is_page_fault(&fault) => {
                (Causes::MEMORY_VIOLATION | Causes::XNACK_ERROR, None, Some(fault))
            }
            Fault::Memory(_) => (Causes::MEMORY_VIOLATION, None, None),
            _ => (Causes::ILLEGAL_INSTRUCTION, None, None),
        },
        _ => (due, None, None),
    };
    let mut controls = capture(view);
    controls.set_causes(causes, true);
    let exceptions = controls.run_trap_handler(settings.handler, number, settings.is_debugged);
    Trapped { controls, exceptions, page_fault }
}

/// Any other bad access is refused before its address is translated.
fn is_page_fault(fault: &MemoryFault) -> bool {
    fault.cause == FaultCause::StackOverflow
        || fault.cause != FaultCause::Misaligned && fault.address >> ADDRESS_BITS == 0
}
