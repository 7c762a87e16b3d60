//! Where execution goes after an instruction.

use crate::Instruction;
use crate::table::{Kind, Role, Style};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Next,
    Jump(u64),
    /// To that address or to the next instruction.
    Branch(u64),
    /// Leaves the next instruction's address in `dst`. The callee is in `src[0]` if not known.
    Call(Option<u64>),
    /// To the address in `src[0]`: a return, a tail call or a far jump.
    Indirect,
    /// The wave ends.
    End,
}

impl Instruction {
    /// Where a relative branch or call at `address` leads.
    pub fn branch_target(&self, address: u64) -> Option<u64> {
        let is_relative = self.opcode.slot(Role::Immediate)?.kind == Kind::Immediate(Style::Branch);
        let distance = i64::from(self.size) + 4 * i64::from(self.simm16 as i16);
        is_relative.then(|| address.wrapping_add_signed(distance))
    }

    pub fn flow(&self, address: u64) -> Flow {
        match (self.name, self.branch_target(address)) {
            ("s_call_b64" | "s_swappc_b64", callee) => Flow::Call(callee),
            ("s_branch", Some(target)) => Flow::Jump(target),
            (_, Some(target)) => Flow::Branch(target),
            ("s_setpc_b64" | "s_rfe_b64" | "s_rfe_restore_b64", _) => Flow::Indirect,
            (name, _) if name.starts_with("s_endpgm") => Flow::End,
            _ => Flow::Next,
        }
    }
}
