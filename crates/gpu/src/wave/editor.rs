//! Changes to a halted wave, as a debugger makes them.

use super::layout::{self, Layout};
use super::{HardwareRegister, Wave, WaveState};

pub struct WaveEditor<'a> {
    pub(crate) wave: &'a mut Wave,
    pub(crate) lds: &'a mut [u8],
    pub(crate) layout: &'a Layout,
}

impl WaveEditor<'_> {
    /// Numbered as in [`wavebreak_isa::sreg`]. Returns false if there is no such register.
    pub fn set_scalar(&mut self, number: u8, value: u32) -> bool {
        let exists = number < layout::SCC;
        if exists {
            self.wave.registers.scalars[usize::from(number)] = value;
        }
        exists
    }

    pub fn set_hardware(&mut self, register: HardwareRegister, value: u32) {
        let value = if register == HardwareRegister::Scc { value & 1 } else { value };
        self.wave.registers.scalars[usize::from(register.scalar(self.layout))] = value;
    }

    pub fn vector(&mut self, number: usize) -> Option<&mut [u32]> {
        Some(self.wave.registers.vector_mut(self.layout.vector(number, 1)?))
    }

    pub fn accumulator(&mut self, number: usize) -> Option<&mut [u32]> {
        Some(self.wave.registers.vector_mut(self.layout.accumulator(number, 1)?))
    }

    pub fn lds(&mut self) -> &mut [u8] {
        self.lds
    }

    /// The wave leaves any barrier or fault that it was at.
    pub fn set_pc(&mut self, pc: u64) {
        (self.wave.pc, self.wave.state) = (pc & !3, WaveState::Ready);
    }

    /// Keeps a fault from the queue. The wave will try the same instruction again.
    pub fn drop_fault(&mut self) {
        if let WaveState::Faulted(_) = self.wave.state {
            self.wave.state = WaveState::Ready;
        }
    }
}
