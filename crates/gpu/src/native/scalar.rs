//! x86 code for the commoner scalar functions.

use iced_x86::Code::{self, *};
use iced_x86::Register::{DL, EAX, ECX, EDX, ESI, RAX, RCX, RDX};
use wavebreak_lanes::ScalarDst;

use super::assembler::{Assembler, emit, scalar};
use super::liveness::scalars_of;
use crate::code::{Op, ScalarOp};
use crate::execute::{Comparison, ScalarFunction};
use crate::wave::layout::SCC;

/// The instruction, in 32 and 64 bits, that takes RAX and RCX to RAX; and the one that then gives SCC.
fn recipe(function: ScalarFunction) -> Option<([Code; 2], Code)> {
    use ScalarFunction::*;
    const SUB: [Code; 2] = [Sub_r32_rm32, INVALID];
    const COMPARE: [Code; 2] = [Cmp_r32_rm32, Cmp_r64_rm64];
    const AND: [Code; 2] = [And_r32_rm32, And_r64_rm64];
    const OR: [Code; 2] = [Or_r32_rm32, Or_r64_rm64];
    let holds = |orders: Comparison, [less, less_equal, greater, greater_equal]: [Code; 4]| {
        Some(match (orders.less, orders.equal, orders.greater) {
            (false, true, false) => Sete_rm8,
            (true, false, true) => Setne_rm8,
            (true, equal, false) => {
                if equal {
                    less_equal
                } else {
                    less
                }
            }
            (false, equal, true) => {
                if equal {
                    greater_equal
                } else {
                    greater
                }
            }
            _ => return None,
        })
    };
    Some(match function {
        Move => ([Nopd; 2], INVALID),
        Select => ([Cmove_r32_rm32, Cmove_r64_rm64], INVALID),
        Add => ([Add_r32_rm32, Add_r64_rm64], Setb_rm8),
        AddSigned => ([Add_r32_rm32, INVALID], Seto_rm8),
        AddWithCarry => ([Adc_r32_rm32, INVALID], Setb_rm8),
        Sub => (SUB, Setb_rm8),
        SubSigned => (SUB, Seto_rm8),
        SubWithBorrow => ([Sbb_r32_rm32, INVALID], Setb_rm8),
        Mul => ([Imul_r32_rm32, Imul_r64_rm64], INVALID),
        And | AndNot => (AND, Setne_rm8),
        Or | OrNot => (OR, Setne_rm8),
        Xor => ([Xor_r32_rm32, Xor_r64_rm64], Setne_rm8),
        ShiftLeft => ([VEX_Shlx_r32_rm32_r32, VEX_Shlx_r64_rm64_r64], Setne_rm8),
        ShiftRight => ([VEX_Shrx_r32_rm32_r32, VEX_Shrx_r64_rm64_r64], Setne_rm8),
        ShiftRightSigned => ([VEX_Sarx_r32_rm32_r32, VEX_Sarx_r64_rm64_r64], Setne_rm8),
        Compare(orders) => (COMPARE, holds(orders, [Setb_rm8, Setbe_rm8, Seta_rm8, Setae_rm8])?),
        CompareSigned(orders) => {
            (COMPARE, holds(orders, [Setl_rm8, Setle_rm8, Setg_rm8, Setge_rm8])?)
        }
        _ => return None,
    })
}

/// The operation, without its flag if the next one replaces that unread.
pub fn without_unread_flag(op: ScalarOp, next: Option<&Op>) -> ScalarOp {
    use ScalarFunction::*;
    let Some(Op::Scalar(next, _)) = next else { return op };
    let is_replaced = next.scc == op.scc
        && recipe(next.function).is_some_and(|(_, flag)| flag != INVALID)
        && !matches!(next.function, AddWithCarry | SubWithBorrow)
        && next.sources.into_iter().flat_map(scalars_of).all(|number| number != SCC);
    if is_replaced { ScalarOp { scc: ScalarDst::NOWHERE, ..op } } else { op }
}

impl Assembler {
    /// Returns false, having emitted nothing, if the operation has no recipe.
    pub fn scalar_op(&mut self, op: &ScalarOp) -> bool {
        use ScalarFunction::*;
        let (wide, sets_scc) = (op.bits == 64, op.scc != ScalarDst::NOWHERE);
        let Some((code, flag)) =
            recipe(op.function).map(|(codes, flag)| (codes[usize::from(wide)], flag))
        else {
            return false;
        };
        if code == INVALID || sets_scc && flag == INVALID {
            return false;
        }
        let (a, b) = if wide { (RAX, RCX) } else { (EAX, ECX) };
        self.load(RAX, op.sources[0]);
        if op.function != Move || op.saved != ScalarDst::NOWHERE {
            self.load(RCX, op.sources[1]);
            self.store(op.saved.read_back(), RCX);
        }
        if sets_scc {
            emit!(self, Xor_r32_rm32, EDX, EDX);
        }
        match op.function {
            AndNot | OrNot => emit!(self, Not_rm64, RCX),
            Select => emit!(self, Cmp_rm32_imm8, scalar(SCC), 0),
            AddWithCarry | SubWithBorrow => {
                emit!(self, Mov_r32_rm32, ESI, scalar(SCC));
                emit!(self, Neg_rm32, ESI);
            }
            _ => {}
        }
        match op.function {
            Move => {}
            ShiftLeft | ShiftRight | ShiftRightSigned => {
                emit!(self, (code), a, a, b);
                if sets_scc {
                    emit!(self, Test_rm64_r64, RAX, RAX);
                }
            }
            _ => emit!(self, (code), a, b),
        }
        self.store(op.dst.read_back(), RAX);
        if sets_scc {
            emit!(self, (flag), DL);
            self.store(op.scc.read_back(), RDX);
        }
        true
    }
}
