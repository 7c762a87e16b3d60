//! Makes up for a fault of clang 17, which breaks most divergent code at `-O0`.
//!
//! Where lanes come together again, it reloads spilled registers before it restores EXEC, so the
//! lanes that skipped the branch get no value. EXEC may be zero at such a place, so no correct code
//! does this. The reloads are run for every lane instead, which is safe because unoptimised code
//! keeps nothing in registers from one block to the next.

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use wavebreak_isa::{Encoding, Flow, Instruction, MAX_INSTRUCTION_BYTES, Operand, decode, sreg};

use crate::AddressSpace;
use crate::wave::layout::Layout;

/// Clang has fewer registers than this to reload.
const LONGEST_JOIN: usize = 1024;

/// The reloads found so far. A wave always passes a branch before it comes to the join.
#[derive(Debug, Default)]
pub(crate) struct EarlyReloads(Mutex<FxHashMap<u64, Instruction>>);

impl EarlyReloads {
    /// Takes note of any join that an instruction leads to, and says whether it is itself a reload.
    pub(super) fn examine(
        &self,
        space: &AddressSpace,
        layout: &Layout,
        instruction: &Instruction,
        pc: u64,
    ) -> bool {
        let join = match instruction.name {
            "s_cbranch_execz" => instruction.branch_target(pc),
            "s_cbranch_execnz" => Some(pc + u64::from(instruction.size)),
            _ => return is_reload(instruction) && self.0.lock().get(&pc) == Some(instruction),
        };
        self.0
            .lock()
            .extend(join.and_then(|join| reloads_at(space, layout, join)).into_iter().flatten());
        false
    }
}

fn is_reload(instruction: &Instruction) -> bool {
    let is_from_stack = matches!(instruction.encoding, Encoding::Mubuf | Encoding::Scratch)
        && instruction.memory.vaddr.is_none();
    instruction.name == "v_accvgpr_read_b32" || is_from_stack && instruction.name.contains("_load_")
}

/// None unless the code there does nothing but spill and reload, and then restores EXEC from a spill.
fn reloads_at(
    space: &AddressSpace,
    layout: &Layout,
    mut pc: u64,
) -> Option<Vec<(u64, Instruction)>> {
    let (mut reloads, mut has_read_lane, mut is_whole_wave) = (Vec::new(), false, false);
    for _ in 0..LONGEST_JOIN {
        let mut bytes = [0; MAX_INSTRUCTION_BYTES];
        let length = space.fetch_code(pc, &mut bytes).ok()?;
        let instruction = decode(layout.target, layout.wave_size, &bytes[..length]).ok()?;
        let writes_exec =
            matches!(instruction.dst, Some(Operand::Scalar { first: sreg::EXEC, .. }));
        let takes_register = matches!(instruction.src[0], Some(Operand::Scalar { .. }));
        let next = match instruction.flow(pc) {
            Flow::Next => pc + u64::from(instruction.size),
            Flow::Jump(target) if reloads.is_empty() => target,
            _ => return None,
        };
        let saves_exec = instruction.name.contains("saveexec");
        match instruction.name {
            // EXEC is also set to a constant and back, around the spill of a whole register.
            _ if (saves_exec || writes_exec) && !takes_register => is_whole_wave = true,
            _ if writes_exec && is_whole_wave => is_whole_wave = false,
            _ if saves_exec || writes_exec => return has_read_lane.then_some(reloads),
            "v_readlane_b32" => has_read_lane = true,
            _ if is_reload(&instruction) => reloads.push((pc, instruction)),
            "v_accvgpr_write_b32" | "v_writelane_b32" => {}
            name if name.starts_with("s_")
                || name.contains("_store_") && instruction.memory.vaddr.is_none() => {}
            _ => return None,
        }
        pc = next;
    }
    None
}
