//! The checkers. A [`Checker`] inspects the software GPU, and tells a [`Program`] of each defect.
//!
//! `memory` knows what is allocated and what has been written. `race` keeps who last touched each
//! byte, and what orders two accesses. `group` holds what lasts as long as a work-group: its LDS,
//! its barriers and its waves. `access` puts one access through all of them.

mod access;
mod calls;
mod checker;
mod defect;
mod group;
mod memory;
mod polling;
mod process;
mod program;
mod race;
mod spread;

pub use checker::Checker;
pub use defect::{Access, Defect, Disorder, Party, Problem, Work};
pub use program::{Change, Checks, Look, Program, Role, Use};
