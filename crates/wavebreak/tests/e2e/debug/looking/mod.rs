//! The commands that look at a stopped program, and the command line itself.

mod code;
mod devices;
mod lanes;
mod memory;
pub mod pictures;
mod scripts;
mod terminal;

use anyhow::Result;
use wavebreak_testbed::Program;

use super::transcript::{Debuggee, SETUPS};

/// Waves of 64 lanes, and of 32.
const BOTH_WAVE_SIZES: [usize; 2] = [4, 5];

fn case(name: &str) -> Result<Debuggee> {
    Debuggee::case(SETUPS[4], "-O0", name)
}

fn grid(setup: usize, flags: &[&str]) -> Result<Debuggee> {
    let (stack, target) = SETUPS[setup];
    let program = Program::new("tests/programs/debug/grid.hip").target(target).flags(flags);
    Debuggee::new(stack, target, &program, "")
}
