//! Recognises the load of a spin loop. Atomic and volatile loads of LDS, and atomic loads of
//! work-group scope, have no bit that tells them from plain ones.

use std::ops::Range;

use wavebreak_gpu::Dispatch;
use wavebreak_isa::{Encoding, Flow, Instruction, MAX_INSTRUCTION_BYTES, Operand, decode};

const LONGEST_LOOP: usize = 24;

/// Whether the code can come back to the load at `pc` with the same address, having stored nothing.
/// No compiler leaves a plain load in such a loop.
pub fn is_in_spin_loop(dispatch: &Dispatch, pc: u64) -> bool {
    let at = |pc: u64| {
        let mut code = [0; MAX_INSTRUCTION_BYTES];
        dispatch.launch.space.read(pc, &mut code).ok()?;
        decode(dispatch.target, dispatch.wave_size, &code).ok()
    };
    let Some(load) = at(pc) else { return false };
    let address = [load.memory.vaddr, load.memory.base];
    let mut paths = vec![(pc + u64::from(load.size), address_changes(&load, address), 1)];
    let mut seen = Vec::new();
    while let Some((here, has_changed, length)) = paths.pop() {
        if has_changed || length > LONGEST_LOOP || seen.contains(&here) {
            continue;
        }
        if here == pc {
            return true;
        }
        seen.push(here);
        let Some(instruction) = at(here).filter(is_idle) else { continue };
        let next = here + u64::from(instruction.size);
        let successors = match instruction.flow(here) {
            Flow::Next => vec![next],
            Flow::Jump(target) => vec![target],
            Flow::Branch(target) => vec![next, target],
            Flow::Call(_) | Flow::Indirect | Flow::End => Vec::new(),
        };
        let has_changed = address_changes(&instruction, address);
        paths.extend(successors.into_iter().map(|pc| (pc, has_changed, length + 1)));
    }
    false
}

fn is_idle(instruction: &Instruction) -> bool {
    use Encoding::{Ds, Flat, Global, Mimg, Mtbuf, Mubuf, Scratch};
    let has_data = instruction.src[0].is_some();
    let stores = has_data
        && matches!(instruction.encoding, Ds | Flat | Global | Mimg | Mtbuf | Mubuf | Scratch);
    !stores && !instruction.name.starts_with("s_barrier")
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
