//! Breakpoints, watchpoints and ways to move on, tried on `running.hip`.

mod breakpoints;
mod launches;
mod motions;
mod optimized;
mod rebuilding;
mod watchpoints;
mod waves;

use anyhow::Result;
use wavebreak_testbed::{Program, Stack};

use super::transcript::{Debuggee, SETUPS};

/// Each compiler, and both wave sizes.
const VARIED: [(Stack, &str); 3] = [SETUPS[0], SETUPS[2], SETUPS[5]];

fn built((stack, target): (Stack, &str), flags: &[&str], name: &str) -> Result<Debuggee> {
    let program = Program::new("tests/programs/debug/running.hip").target(target).flags(flags);
    Debuggee::new(stack, target, &program, name)
}

fn case_on(setup: (Stack, &str), name: &str) -> Result<Debuggee> {
    built(setup, &["-g", "-std=c++17", "-O0"], name)
}

fn case(name: &str) -> Result<Debuggee> {
    case_on(SETUPS[0], name)
}
