//! What the debugger's tests run their kernels on.

use std::env;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TestGpu {
    Software,
    /// The hardware back end, beneath `wavebreak run`.
    VirtualDriver,
    /// The hardware back end on the machine's own GPU, which has this target. The machine's own
    /// ROCm then stands in for every stack.
    Card(String),
}

impl TestGpu {
    /// It holds [`TestGpu::VIRTUAL_DRIVER`], or a card's target, or is unset.
    pub const VARIABLE: &str = "WAVEBREAK_TEST_GPU";
    pub const VIRTUAL_DRIVER: &str = "virtual-driver";

    pub fn chosen() -> Self {
        match env::var(Self::VARIABLE) {
            Ok(name) if name == Self::VIRTUAL_DRIVER => Self::VirtualDriver,
            Ok(target) => Self::Card(target),
            Err(_) => Self::Software,
        }
    }

    pub(crate) fn card() -> Option<String> {
        if let Self::Card(target) = Self::chosen() { Some(target) } else { None }
    }

    /// The size of the waves of a test that is written for `target`. Every card can run waves of 64
    /// lanes, but not every one those of 32.
    pub fn lanes(target: &str) -> usize {
        let is_wide = |target: &str| target.starts_with("gfx9");
        if is_wide(target) || Self::card().is_some_and(|card| is_wide(&card)) { 64 } else { 32 }
    }
}
