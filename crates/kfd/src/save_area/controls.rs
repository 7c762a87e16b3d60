//! A saved wave's hardware registers and trap temporaries, through which the hardware, ROCr's trap
//! handler and a debugger speak to one another.

use std::ops::Range;

use wavebreak_isa::{Family, Target, WaveSize};

use super::formats::{self, ControlsFormat, Place, bit, bits, controls_format, exists, ttmp};
use super::{Register, trap};
use crate::Exceptions;
use crate::debug::Traps;

const TRAP_NUMBER: Place = (ttmp(6), bits(25, 28));
const WAS_HALTED: Place = (ttmp(6), bit(29));
const STOPPED: Place = (ttmp(6), bit(30));
const POSITION_UNKNOWN: Place = (ttmp(6), bit(31));
const PARKED_PC_HIGH: Place = (ttmp(11), bits(7, 22));
const DEBUGGERS_ID: usize = ttmp(4);
const TRAP_INSTRUCTION_BYTES: u64 = 4;

bitflags::bitflags! {
    /// What the hardware has noted of a wave. A bit stays set until a debugger clears it.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Causes: u32 {
        const FP_INVALID = 1 << 0;
        const FP_INPUT_DENORMAL = 1 << 1;
        const FP_DIVIDE_BY_ZERO = 1 << 2;
        const FP_OVERFLOW = 1 << 3;
        const FP_UNDERFLOW = 1 << 4;
        const FP_INEXACT = 1 << 5;
        const INT_DIVIDE_BY_ZERO = 1 << 6;
        const ARITHMETIC = 0x7f;
        /// One bit for each watch: see [`Causes::watch`].
        const WATCHES = 0xf << 7;
        /// Without `XNACK_ERROR`, the address was outside every aperture.
        const MEMORY_VIOLATION = 1 << 11;
        /// A page fault.
        const XNACK_ERROR = 1 << 12;
        const ILLEGAL_INSTRUCTION = 1 << 13;
        /// These four exist on gfx942, gfx950, and from gfx11 on.
        const WAVE_START = 1 << 14;
        const WAVE_END = 1 << 15;
        const SINGLE_STEP = 1 << 16;
        const HOST_TRAP = 1 << 17;
    }
}

impl Causes {
    /// For an id that the driver gave a watch.
    pub fn watch(id: u32) -> Self {
        Self::from_bits_retain(1 << 7 << (id % 4))
    }
}

/// Where a wave belongs, as the hardware notes it at launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    /// Where its dispatch packet is in the ring, counted in packets.
    pub packet_slot: u32,
    pub group: [u32; 3],
    pub index_in_group: u32,
}

/// What differs between the trap handlers of ROCr's versions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TrapHandler {
    /// Where it leaves a wave's PC, on GPUs that cannot halt at every instruction.
    pub parking_address: u64,
    /// Whether it shows in `STATUS` that it has run, as it does from version 10 of the ABI.
    pub marks_status: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Controls {
    target: Target,
    wave_size: WaveSize,
    /// As they lie at [`Record::controls`](super::Record::controls).
    pub words: [u32; Self::BYTES / 4],
}

impl Controls {
    pub const BYTES: usize = 128;

    pub fn new(target: Target, wave_size: WaveSize, words: [u32; Self::BYTES / 4]) -> Self {
        Self { target, wave_size, words }
    }

    fn format(&self) -> &'static ControlsFormat {
        controls_format(self.target)
    }

    fn field(&self, (word, field): Place) -> u32 {
        field.get(self.words[word])
    }

    fn flag(&self, place: Place) -> bool {
        self.field(place) != 0
    }

    fn put(&mut self, (word, field): Place, value: impl Into<u32>) {
        field.set(&mut self.words[word], value.into());
    }

    pub(super) fn words_of(
        target: Target,
        wave_size: WaveSize,
        register: Register,
    ) -> Option<Range<usize>> {
        let (format, family) = (controls_format(target), target.family());
        let (first, count) = match (register, family == Family::Gfx12) {
            (Register::Trap(number @ 0..16), _) => (ttmp(number.into()), 1),
            (Register::M0, _) => (formats::M0, 1),
            (Register::Pc, _) => (formats::PC, 2),
            (Register::Exec, _) => (formats::EXEC, wave_size.lanes() / 32),
            (Register::Status, _) => (format.status, 1),
            (Register::Mode, _) => (format.mode, 1),
            (Register::XnackMask, _) if family == Family::Gfx9 => (formats::XNACK_MASK, 2),
            (Register::XnackMask, _) => (formats::XNACK_MASK, 1),
            (Register::FlatScratch, _) if family != Family::Gfx9 => (formats::FLAT_SCRATCH, 2),
            (Register::TrapStatus, false) | (Register::ExceptionFlagsPriv, true) => {
                (formats::TRAPSTS, 1)
            }
            (Register::StatePriv, true) => (formats::STATUS, 1),
            (Register::ExceptionFlagsUser, true) => (formats::EXCP_FLAG_USER, 1),
            (Register::TrapControl, true) => (formats::TRAP_CTRL, 1),
            _ => return None,
        };
        Some(first..first + count)
    }

    /// None if the register is not among the controls.
    pub fn get(&self, register: Register) -> Option<u64> {
        Some(self.join(Self::words_of(self.target, self.wave_size, register)?))
    }

    /// Does nothing if the register is not among the controls.
    pub fn set(&mut self, register: Register, value: u64) {
        self.split(Self::words_of(self.target, self.wave_size, register).unwrap_or(0..0), value);
    }

    fn join(&self, words: Range<usize>) -> u64 {
        self.words[words].iter().rfold(0, |value, &word| value << 32 | u64::from(word))
    }

    fn split(&mut self, words: Range<usize>, value: u64) {
        let halves = [value as u32, (value >> 32) as u32];
        self.words[words].iter_mut().zip(halves).for_each(|(word, half)| *word = half);
    }

    /// That of a parked wave is not its own: see [`Self::parked_pc`].
    pub fn pc(&self) -> u64 {
        self.join(formats::PC..formats::PC + 2)
    }

    pub fn scc(&self) -> bool {
        self.flag(self.format().scc)
    }

    pub fn set_scc(&mut self, scc: bool) {
        self.put(self.format().scc, scc);
    }

    /// Sets the bits of `STATUS` that only mirror EXEC and VCC.
    pub fn mirror_masks(&mut self, vcc: u64) {
        let status = self.format().status;
        self.put((status, bit(9)), self.get(Register::Exec) == Some(0));
        self.put((status, bit(10)), vcc & self.wave_size.full_mask() == 0);
    }

    pub fn is_in_barrier(&self) -> bool {
        self.flag(self.format().in_barrier)
    }

    pub fn set_in_barrier(&mut self, in_barrier: bool) {
        self.put(self.format().in_barrier, in_barrier);
    }

    /// Whether the wave has given up its vector registers, as it may before it ends.
    pub fn has_freed_vectors(&self) -> bool {
        self.flag(self.format().no_vectors)
    }

    pub fn set_freed_vectors(&mut self, freed: bool) {
        self.put(self.format().no_vectors, freed);
    }

    /// The hardware's own bit, which is set in every stopped wave.
    pub fn is_halted(&self) -> bool {
        self.flag(self.format().halt)
    }

    pub fn set_halted(&mut self, halted: bool) {
        self.put(self.format().halt, halted);
    }

    pub fn is_single_stepping(&self) -> bool {
        self.flag(self.format().single_step)
    }

    pub fn set_single_stepping(&mut self, stepping: bool) {
        self.put(self.format().single_step, stepping);
    }

    /// Where it is false, a stepping wave that stops for no other cause has made its step.
    pub fn reports_single_steps(target: Target) -> bool {
        exists(controls_format(target).causes[10])
    }

    /// Of the arithmetic exceptions, address watch, and the wave's end.
    pub fn enabled_traps(&self) -> Traps {
        let mut traps = Traps::from_bits_retain(self.field(self.format().enabled_traps));
        traps.set(Traps::TRAP_ON_WAVE_END, self.flag(self.format().traps_on_end));
        traps
    }

    pub fn set_enabled_traps(&mut self, traps: Traps) {
        self.put(self.format().enabled_traps, traps.bits());
        self.put(self.format().traps_on_end, traps.contains(Traps::TRAP_ON_WAVE_END));
    }

    /// Each place, with the number of its lowest bit among [`Causes`].
    fn cause_places(&self) -> impl Iterator<Item = (Place, u32)> + use<> {
        self.format().causes.into_iter().zip(std::iter::once(0).chain(7..))
    }

    /// Without those whose trap is not enabled.
    pub fn causes(&self) -> Causes {
        let noted = self.cause_places().map(|(place, shift)| self.field(place) << shift).sum();
        let enabled = self.enabled_traps();
        let mut masked = Causes::ARITHMETIC - Causes::from_bits_retain(enabled.bits());
        masked.set(Causes::WATCHES, !enabled.contains(Traps::DBG_ADDRESS_WATCH));
        Causes::from_bits_retain(noted) - masked
    }

    pub fn set_causes(&mut self, causes: Causes, raised: bool) {
        for (place, shift) in self.cause_places() {
            let (old, changed) = (self.field(place), causes.bits() >> shift);
            self.put(place, if raised { old | changed } else { old & !changed });
        }
    }

    /// It means something only if the driver set the trap temporaries up when the wave began. None
    /// if a debugger has noted that it did not.
    pub fn position(&self) -> Option<Position> {
        let format = self.format();
        let has_yz = !exists(format.has_group_yz) || self.flag(format.has_group_yz);
        let [x, y, z] = format.group.map(|place| self.field(place));
        (!(self.is_ready_for_handler() && self.flag(POSITION_UNKNOWN))).then(|| Position {
            packet_slot: self.field(format.packet_slot),
            group: if has_yz { [x, y, z] } else { [x, 0, 0] },
            index_in_group: self.field(format.index_in_group),
        })
    }

    pub fn set_position(&mut self, position: Position) {
        let format = self.format();
        self.put(format.packet_slot, position.packet_slot);
        self.put(format.index_in_group, position.index_in_group);
        self.put(format.has_group_yz, true);
        format.group.into_iter().zip(position.group).for_each(|(place, id)| self.put(place, id));
    }

    /// For a wave that began before the driver set trap temporaries up: they hold what an earlier
    /// wave left, except for what the handler has marked as its own.
    pub fn forget_position(&mut self) {
        self.make_ready_for_handler();
        self.clear_unless_handled();
        self.set_position(Position::default());
        self.put(POSITION_UNKNOWN, true);
    }

    fn clear_unless_handled(&mut self) {
        if !self.flag(self.format().handler_mark) {
            self.words[ttmp(6)] = 0;
        }
    }

    /// Until it is, the wave's `ttmp4` to `ttmp6` hold what an earlier wave left.
    fn is_ready_for_handler(&self) -> bool {
        !exists(self.format().handler_ready) || self.flag(self.format().handler_ready)
    }

    fn make_ready_for_handler(&mut self) {
        if !self.is_ready_for_handler() {
            self.clear_unless_handled();
            self.split(DEBUGGERS_ID..DEBUGGERS_ID + 2, 0);
            self.put(self.format().handler_ready, true);
        }
    }

    /// The number by which a debugger knows the wave from one suspension to the next, or zero.
    pub fn debuggers_id(&self) -> u64 {
        if self.is_ready_for_handler() { self.join(DEBUGGERS_ID..DEBUGGERS_ID + 2) } else { 0 }
    }

    pub fn set_debuggers_id(&mut self, id: u64) {
        self.make_ready_for_handler();
        self.split(DEBUGGERS_ID..DEBUGGERS_ID + 2, id);
    }

    /// Whether the trap handler or a debugger has stopped it.
    pub fn is_stopped(&self) -> bool {
        self.is_ready_for_handler() && self.flag(STOPPED)
    }

    /// Whether a stopped wave will still be halted when it is let go.
    pub fn stays_halted(&self) -> bool {
        self.flag(WAS_HALTED)
    }

    pub fn set_stays_halted(&mut self, halted: bool) {
        self.put(WAS_HALTED, halted);
    }

    /// That of the `s_trap` that stopped it. 15 stands for all higher ones too.
    pub fn trap_number(&self) -> Option<u8> {
        Some(self.field(TRAP_NUMBER) as u8).filter(|&number| number != 0)
    }

    /// Stops the wave where it is, without parking it.
    pub fn stop(&mut self, trap_number: Option<u8>) {
        self.make_ready_for_handler();
        self.put(TRAP_NUMBER, trap_number.unwrap_or(0).min(15));
        self.put(WAS_HALTED, self.is_halted());
        self.put(STOPPED, true);
        self.set_halted(true);
    }

    /// Undoes [`Self::stop`]. The PC must be the wave's own again.
    pub fn let_go(&mut self) {
        self.set_halted(self.stays_halted());
        for place in [WAS_HALTED, STOPPED, self.format().handler_mark] {
            self.put(place, false);
        }
    }

    /// The PC of a stopped wave, on the GPUs that park one. gfx11 does so from version 9 of the ABI.
    pub fn parked_pc(&self) -> Option<u64> {
        let low = self.words[self.format().parked_pc?];
        Some(u64::from(self.field(PARKED_PC_HIGH)) << 32 | u64::from(low))
    }

    /// Leaves a stopped wave at `pc`. On the GPUs that need it, that is put aside, and the wave
    /// waits at `parking_address`, which should hold `s_trap 2`.
    pub fn park(&mut self, pc: u64, parking_address: u64) {
        let Some(low) = self.format().parked_pc else { return self.set(Register::Pc, pc) };
        self.words[low] = pc as u32;
        self.put(PARKED_PC_HIGH, (pc >> 32) as u32);
        self.set(Register::Pc, parking_address);
    }

    /// Does what the kernel's and ROCr's trap handlers do to a wave that has these causes, or is at
    /// an `s_trap`. Returns what they send to the driver.
    pub fn run_trap_handler(
        &mut self,
        handler: TrapHandler,
        trap_number: Option<u8>,
        is_debugged: bool,
    ) -> Exceptions {
        self.stop(trap_number);
        self.put(self.format().debugger_present, is_debugged);
        if handler.marks_status {
            self.put(self.format().handler_mark, true);
        }
        let skipped = if trap_number.is_some() { TRAP_INSTRUCTION_BYTES } else { 0 };
        self.park(self.pc().wrapping_add(skipped), handler.parking_address);

        let has = |causes| self.causes().intersects(causes);
        let is_page_fault = has(Causes::XNACK_ERROR);
        let sent = [
            (is_page_fault, Exceptions::QUEUE_WAVE_MEMORY_VIOLATION),
            (
                has(Causes::MEMORY_VIOLATION) && !is_page_fault,
                Exceptions::QUEUE_WAVE_APERTURE_VIOLATION,
            ),
            (has(Causes::ILLEGAL_INSTRUCTION), Exceptions::QUEUE_WAVE_ILLEGAL_INSTRUCTION),
            (has(Causes::ARITHMETIC), Exceptions::QUEUE_WAVE_MATH_ERROR),
            (trap_number == Some(trap::ABORT), Exceptions::QUEUE_WAVE_ABORT),
        ];
        let sent = sent.into_iter().filter_map(|(is_sent, exception)| is_sent.then_some(exception));
        sent.reduce(Exceptions::union).unwrap_or(Exceptions::QUEUE_WAVE_TRAP)
    }
}
