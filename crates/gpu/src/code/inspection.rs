//! The points in lowered code at which an [`crate::Inspector`] is called.

use wavebreak_isa::{Family, Flow, Instruction};
use wavebreak_lanes::Uniform;

use super::{Op, Recording};

#[derive(Clone, Copy, Debug)]
pub enum Inspection {
    Access(Recording),
    Barrier,
    Fence,
    StoresDone,
    Call { returns_to: u64 },
    Jump(Uniform),
    End,
}

/// Puts an inspection before each of an instruction's operations that calls for one.
pub fn inspected(instruction: &Instruction, pc: u64, ops: Vec<Op>) -> Vec<Op> {
    let flow = instruction.flow(pc);
    let inspection = |op: &Op| match op {
        Op::Barrier => Some(Inspection::Barrier),
        Op::Fence => Some(Inspection::Fence),
        Op::End => Some(Inspection::End),
        Op::Jump { .. } if matches!(flow, Flow::Call(_)) => {
            Some(Inspection::Call { returns_to: pc + u64::from(instruction.size) })
        }
        Op::Jump { target } if flow == Flow::Indirect => Some(Inspection::Jump(*target)),
        _ => op.recording().map(Inspection::Access),
    };
    let wait = waits_for_stores(instruction).then_some(Inspection::StoresDone);
    let mut all: Vec<Op> = wait.map(|wait| Op::Inspect(Box::new(wait), 0)).into_iter().collect();
    let mut number = 0;
    for op in ops {
        if let Some(inspection) = inspection(&op) {
            all.push(Op::Inspect(Box::new(inspection), number));
            number += 1;
        }
        all.push(op);
    }
    all
}

fn waits_for_stores(instruction: &Instruction) -> bool {
    let counter = match instruction.name {
        // gfx9 counts stores together with loads.
        "s_waitcnt" if instruction.target.family() == Family::Gfx9 => 0xc00f,
        "s_waitcnt_vscnt" | "s_wait_storecnt" => 0x3f,
        "s_wait_storecnt_dscnt" => 0x3f00,
        "s_wait_idle" => 0,
        _ => return false,
    };
    instruction.simm16 & counter == 0
}
