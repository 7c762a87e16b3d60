//! Recognises the load of a spin loop. Atomic and volatile loads of LDS, and atomic loads of
//! work-group scope, have no bit that tells them from plain ones.

use std::ops::Range;

use wavebreak_gpu::Dispatch;
use wavebreak_isa::{Encoding, Flow, Instruction, MAX_INSTRUCTION_BYTES, Operand, decode};

/// The most instructions in an optimised loop, and in an unoptimised one.
const LONGEST_LOOPS: [usize; 2] = [24, 160];
/// Scalar shifts are not among them, as they also make the address of an aperture.
const ARITHMETIC: [&str; 8] = ["add", "sub", "mul", "mad", "fma", "v_lshl", "v_lshr", "v_ashr"];

/// What a way through the code has done since the load.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Trail {
    has_changed_address: bool,
    has_stored: bool,
    has_computed: bool,
}

impl Trail {
    /// Optimised code keeps the address and stores nothing: no compiler leaves a plain load in such
    /// a loop. Unoptimised code goes through its stack, but has no arithmetic to move it on.
    fn spins(self) -> bool {
        if self.has_stored { !self.has_computed } else { !self.has_changed_address }
    }

    fn longest(self) -> usize {
        match self.has_computed {
            false => LONGEST_LOOPS[1],
            true if self.spins() => LONGEST_LOOPS[0],
            true => 0,
        }
    }
}

/// Whether the code can come back to the load at `pc` with nothing changed.
pub fn is_in_spin_loop(dispatch: &Dispatch, pc: u64) -> bool {
    let at = |pc: u64| {
        let mut code = [0; MAX_INSTRUCTION_BYTES];
        dispatch.launch.space.read(pc, &mut code).ok()?;
        decode(dispatch.target, dispatch.wave_size, &code).ok()
    };
    let Some(load) = at(pc) else { return false };
    let address = [load.memory.vaddr, load.memory.base];
    let (mut paths, mut seen) = (vec![(pc, Trail::default(), 0)], Vec::new());
    while let Some((here, mut trail, length)) = paths.pop() {
        if here == pc && length > 0 && trail.spins() {
            return true;
        }
        if length > trail.longest() || here == pc && length > 0 || seen.contains(&(here, trail)) {
            continue;
        }
        seen.push((here, trail));
        let Some(instruction) = at(here).filter(|it| !it.name.starts_with("s_barrier")) else {
            continue;
        };
        let next = here + u64::from(instruction.size);
        let successors = match instruction.flow(here) {
            Flow::Next => vec![next],
            Flow::Jump(target) => vec![target],
            Flow::Branch(target) => vec![next, target],
            Flow::Call(_) | Flow::Indirect | Flow::End => Vec::new(),
        };
        let mut halves = [&instruction].into_iter().chain(instruction.dual.as_deref());
        let computes = |half: &Instruction| ARITHMETIC.iter().any(|word| half.name.contains(word));
        trail.has_computed |= halves.any(computes);
        trail.has_changed_address |= address_changes(&instruction, address);
        trail.has_stored |= stores(&instruction);
        paths.extend(successors.into_iter().map(|pc| (pc, trail, length + 1)));
    }
    false
}

fn stores(instruction: &Instruction) -> bool {
    use Encoding::{Ds, Flat, Global, Mimg, Mtbuf, Mubuf, Scratch};
    instruction.src[0].is_some()
        && matches!(instruction.encoding, Ds | Flat | Global | Mimg | Mtbuf | Mubuf | Scratch)
}

fn address_changes(instruction: &Instruction, address: [Option<Operand>; 2]) -> bool {
    let second = instruction.dual.as_ref().and_then(|second| second.dst);
    let mut written =
        [instruction.dst, instruction.carry, second].into_iter().filter_map(registers);
    written.any(|written| {
        let mut read = address.into_iter().filter_map(registers);
        read.any(|read| read.start < written.end && written.start < read.end)
    })
}

/// Vector registers are numbered after the scalar ones.
fn registers(operand: Option<Operand>) -> Option<Range<u32>> {
    let (first, count) = match operand? {
        Operand::Scalar { first, count } => (u32::from(first), count),
        Operand::Vector { first, count } => (256 + u32::from(first), count),
        _ => return None,
    };
    Some(first..first + u32::from(count))
}
