//! Where each inactive lane left off.

#[derive(Clone, Debug, Default)]
pub(crate) struct Divergence {
    /// EXEC as the program last set it, not counting the compiler's brief changes for spills.
    active: u64,
    /// The lanes that each PC made inactive, and that still are.
    departures: Vec<(u64, u64)>,
}

impl Divergence {
    pub fn restart(&mut self, active: u64) {
        self.active = active;
        self.departures.clear();
    }

    pub fn note(&mut self, exec: u64, pc: u64) {
        if exec & !self.active != 0 {
            self.departures.retain_mut(|(lanes, _)| {
                *lanes &= !exec;
                *lanes != 0
            });
        }
        if self.active & !exec != 0 {
            self.departures.push((self.active & !exec, pc));
        }
        self.active = exec;
    }

    pub fn left_off(&self, lane: usize) -> Option<u64> {
        self.departures
            .iter()
            .find(|(lanes, _)| lanes.unbounded_shr(lane as u32) & 1 != 0)
            .map(|&(_, pc)| pc)
    }
}
