//! Where each inactive lane left off.

/// The scalar register that the calling convention keeps the stack pointer in.
const STACK_POINTER: usize = 32;

#[derive(Clone, Copy, Debug)]
pub struct Departure {
    pub pc: u64,
    /// Tells the calls of a recursive function apart.
    pub stack_pointer: u32,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Divergence {
    /// EXEC as the program last set it, not counting the compiler's brief changes for spills.
    active: u64,
    /// The lanes that each PC made inactive, and that still are.
    departures: Vec<(u64, Departure)>,
}

impl Divergence {
    pub fn restart(&mut self, active: u64) {
        self.active = active;
        self.departures.clear();
    }

    pub fn note(&mut self, exec: u64, pc: u64, scalars: &[u32]) {
        if exec & !self.active != 0 {
            self.departures.retain_mut(|(lanes, _)| {
                *lanes &= !exec;
                *lanes != 0
            });
        }
        if self.active & !exec != 0 {
            let departure = Departure { pc, stack_pointer: scalars[STACK_POINTER] };
            self.departures.push((self.active & !exec, departure));
        }
        self.active = exec;
    }

    pub fn left_off(&self, lane: usize) -> Option<Departure> {
        self.departures
            .iter()
            .find(|(lanes, _)| lanes.unbounded_shr(lane as u32) & 1 != 0)
            .map(|&(_, departure)| departure)
    }
}
