//! Our copy of a saved wave's scalar registers and controls. Changes reach the save area when the
//! queue is about to run.

use std::ops::Range;

use wavebreak_isa::{Family, Instruction, Target, sreg};
use wavebreak_kfd::debug::Traps;
use wavebreak_kfd::save_area::{Controls, Record, Register};

use crate::{Error, Memory, Result};

/// `STATUS.PRIV`, which is set while the trap handler runs.
const PRIVILEGED: u64 = 1 << 5;

pub(crate) struct Saved {
    pub layout: Record,
    pub controls: Controls,
    scalars: Vec<u32>,
    /// What the save area holds of both.
    stored: Vec<u32>,
}

fn start_of_scalars(layout: &Record) -> u64 {
    layout.controls().start - 4 * u64::from(layout.shape.scalar_places)
}

/// The bits that a write leaves as they are.
fn fixed_bits(target: Target, register: Register) -> u64 {
    use Family::*;
    match (register, target.family(), target.is_gfx94()) {
        (Register::Pc, ..) => 3,
        (Register::Status, Gfx9 | Gfx10, false) => 0xf7cd_dee0,
        (Register::Status, Gfx9 | Gfx10, true) => 0x67cd_dee0,
        (Register::Status, Gfx11, _) => 0xffff_ffff,
        (Register::Status, Gfx12, _) => 0x003a_30bf,
        (Register::Mode, Gfx9 | Gfx10, false) => 0x0060_0000,
        (Register::Mode, Gfx9 | Gfx10, true) => 0x0040_0000,
        (Register::Mode, Gfx11, _) => 0xf740_0000,
        (Register::Mode, Gfx12, _) => 0xf67f_ff00,
        (Register::TrapStatus, Gfx11, _) => 0xefe0_0200,
        (Register::TrapStatus, _, false) => 0x0fc0_8200,
        (Register::TrapStatus, _, true) => 0x0800_8200,
        (Register::StatePriv, ..) => 0xfffb_8000,
        (Register::TrapControl, ..) => 0xffff_fc00,
        (Register::ExceptionFlagsPriv, ..) => 0x3fff_e000,
        (Register::ExceptionFlagsUser, ..) => 0x3fff_ff80,
        _ => 0,
    }
}

impl Saved {
    pub fn load(memory: &dyn Memory, layout: Record) -> Result<Self> {
        let (shape, mut words) = (layout.shape, [0; _]);
        let mut stored = vec![0u32; usize::from(shape.scalar_places) + Controls::BYTES / 4];
        memory.read_all(start_of_scalars(&layout), bytemuck::cast_slice_mut(&mut stored))?;
        let (scalars, controls) = stored.split_at(shape.scalar_places.into());
        words.copy_from_slice(controls);
        let controls = Controls::new(shape.target, shape.wave_size, words);
        Ok(Self { layout, controls, scalars: scalars.into(), stored })
    }

    pub fn store(&mut self, memory: &dyn Memory) -> Result<()> {
        let words = [&self.scalars[..], &self.controls.words].concat();
        if words != self.stored {
            memory.write_all(start_of_scalars(&self.layout), bytemuck::cast_slice(&words))?;
            self.stored = words;
        }
        Ok(())
    }

    pub fn target(&self) -> Target {
        self.layout.shape.target
    }

    pub fn decode(&self, bytes: &[u8]) -> Option<Instruction> {
        wavebreak_isa::decode(self.target(), self.layout.shape.wave_size, bytes).ok()
    }

    /// Some GPUs cannot halt at every instruction, so there a stopped wave waits elsewhere.
    pub fn is_parked(&self) -> bool {
        self.controls.is_stopped() && self.controls.parked_pc().is_some()
    }

    pub fn pc(&self) -> u64 {
        self.controls.parked_pc().filter(|_| self.is_parked()).unwrap_or(self.controls.pc())
    }

    pub fn set_pc(&mut self, pc: u64) {
        match self.is_parked() {
            true => self.controls.park(pc, self.controls.pc()),
            false => self.controls.set(Register::Pc, pc),
        }
    }

    /// `parking_place` is asked only on a GPU that needs one.
    pub fn stop(&mut self, parking_place: impl FnOnce() -> Result<u64>) -> Result<()> {
        let pc = self.pc();
        let place = self.controls.parked_pc().map_or(Ok(pc), |_| parking_place())?;
        self.controls.stop(None);
        self.controls.park(pc, place);
        Ok(())
    }

    pub fn let_go(&mut self, is_stepping: bool) {
        self.controls.set(Register::Pc, self.pc());
        self.controls.let_go();
        self.controls.set_single_stepping(is_stepping);
    }

    pub fn trap_on_watches(&mut self, is_on: bool) {
        let mut traps = self.controls.enabled_traps();
        traps.set(Traps::DBG_ADDRESS_WATCH, is_on);
        self.controls.set_enabled_traps(traps);
    }

    pub fn place(&self, register: Register) -> Option<Range<u64>> {
        let is_vector = matches!(register, Register::Vector(_) | Register::Accumulator(_));
        self.layout.place(register).filter(|_| !(is_vector && self.controls.has_freed_vectors()))
    }

    /// Where some bytes of a register are in the save area.
    pub fn locate(&self, register: Register, offset: usize, length: usize) -> Result<u64> {
        let fits = |place: &Range<u64>| {
            offset.checked_add(length).is_some_and(|end| end as u64 <= place.end - place.start)
        };
        let place = self.place(register).filter(fits).ok_or(Error::UnknownRegister)?;
        Ok(place.start + offset as u64)
    }

    fn among_scalars(&self, register: Register) -> Option<Range<usize>> {
        let (place, first) = (self.place(register)?, start_of_scalars(&self.layout));
        let [start, end] = [place.start, place.end].map(|at| at.wrapping_sub(first) as usize / 4);
        (start < self.scalars.len()).then_some(start..end)
    }

    /// As the wave itself would see it. None for a vector register, of which we have no copy.
    pub fn get(&self, register: Register) -> Option<u64> {
        if let Some(words) = self.among_scalars(register) {
            let words = self.scalars[words].iter();
            return Some(words.rfold(0, |value, word| value << 32 | u64::from(*word)));
        }
        let mut own = self.controls;
        if own.is_stopped() && matches!(register, Register::Status | Register::StatePriv) {
            own.let_go();
        }
        match register {
            Register::Pc => Some(self.pc()),
            Register::Status => Some(own.get(register)? & !PRIVILEGED),
            _ => own.get(register),
        }
    }

    /// For a register that [`Saved::get`] has.
    pub fn set(&mut self, register: Register, value: u64) {
        let (is_stopped, fixed) = (self.controls.is_stopped(), fixed_bits(self.target(), register));
        if let Some(words) = self.among_scalars(register) {
            let halves = [value as u32, (value >> 32) as u32];
            self.scalars[words].iter_mut().zip(halves).for_each(|(word, half)| *word = half);
        } else if register == Register::Pc {
            self.set_pc(value & !fixed);
        } else {
            // A stopped wave is halted, and its own halt bit is kept aside.
            let controls = &mut self.controls;
            let swaps_halt =
                is_stopped && matches!(register, Register::Status | Register::StatePriv);
            if swaps_halt {
                controls.set_halted(controls.stays_halted());
            }
            controls.set(register, value & !fixed | controls.get(register).unwrap_or(0) & fixed);
            if swaps_halt {
                controls.set_stays_halted(controls.is_halted());
                controls.set_halted(true);
            }
        }
        self.controls.mirror_masks(self.get(Register::Vcc).unwrap_or(0));
    }

    pub fn scalar_operand(&self, number: u8) -> Option<(Register, usize)> {
        let is_gfx9 = self.target().family() == Family::Gfx9;
        let pair = match number & !1 {
            sreg::FLAT_SCRATCH if is_gfx9 => Register::FlatScratch,
            sreg::XNACK_MASK if is_gfx9 => Register::XnackMask,
            ..sreg::VCC => return Some((Register::Scalar(number.into()), 0)),
            sreg::VCC => Register::Vcc,
            sreg::TTMP0..sreg::M0 => {
                return Some((Register::Trap((number - sreg::TTMP0).into()), 0));
            }
            sreg::M0 if number == sreg::M0 => return Some((Register::M0, 0)),
            sreg::EXEC => Register::Exec,
            _ => return None,
        };
        Some((pair, 4 * usize::from(number & 1)))
    }

    /// Changes some bytes of a register that [`Saved::get`] has.
    pub fn patch(&mut self, register: Register, offset: usize, bytes: &[u8]) -> Option<()> {
        let mut value = self.get(register)?.to_le_bytes();
        value.get_mut(offset..)?.get_mut(..bytes.len())?.copy_from_slice(bytes);
        self.set(register, u64::from_le_bytes(value));
        Some(())
    }
}
