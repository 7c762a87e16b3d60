//! Scalar ALU instructions.

use wavebreak_isa::{Encoding, Instruction, sreg};
use wavebreak_lanes::{ScalarDst, Uniform};

use super::operands::{Type, split_type};
use super::{Lowered, Lowering, Refusal};
use crate::code::ScalarOp;
use crate::execute::{Comparison, ScalarFunction};
use crate::wave::layout::SCC;

const SETS_SCC: ScalarDst = ScalarDst::one(SCC);

/// Where a function's second source comes from.
#[derive(Clone, Copy)]
enum Second {
    Source,
    /// The old value of the destination.
    Destination,
    Constant(u64),
}

fn logic(stem: &str) -> Option<ScalarFunction> {
    use ScalarFunction::*;
    Some(match stem {
        "and" => And,
        "or" => Or,
        "xor" => Xor,
        "andn2" | "and_not1" => AndNot,
        "orn2" | "or_not1" => OrNot,
        "andn1" | "and_not0" => NotAnd,
        "orn1" | "or_not0" => NotOr,
        "nand" => Nand,
        "nor" => Nor,
        "xnor" => Xnor,
        _ => return None,
    })
}

/// The function, its second source, and whether it sets SCC. `ty` is that of the first source.
fn function(stem: &str, ty: Type) -> Option<(ScalarFunction, Second, bool)> {
    use ScalarFunction::*;
    use Second::{Constant, Destination, Source};
    let by_sign = |unsigned, signed| if ty.is_signed() { signed } else { unsigned };
    let none = Constant(0);
    Some(match stem {
        "mov" | "movk" => (Move, none, false),
        "cmov" | "cmovk" => (Select, Destination, false),
        "cselect" => (Select, Source, false),
        "add" | "add_co" => (by_sign(Add, AddSigned), Source, true),
        "sub" | "sub_co" => (by_sign(Sub, SubSigned), Source, true),
        "add_nc" => (Add, Source, false),
        "sub_nc" => (Sub, Source, false),
        "addk" | "addk_co" => (AddSigned, Destination, true),
        "addc" | "add_co_ci" => (AddWithCarry, Source, true),
        "subb" | "sub_co_ci" => (SubWithBorrow, Source, true),
        "lshl1_add" => (ShiftAdd(1), Source, true),
        "lshl2_add" => (ShiftAdd(2), Source, true),
        "lshl3_add" => (ShiftAdd(3), Source, true),
        "lshl4_add" => (ShiftAdd(4), Source, true),
        "mul" => (Mul, Source, false),
        "mulk" => (Mul, Destination, false),
        "mul_hi" => (by_sign(MulHigh, MulHighSigned), Source, false),
        "min" => (by_sign(Min, MinSigned), Source, true),
        "max" => (by_sign(Max, MaxSigned), Source, true),
        "abs" => (AbsoluteDifference, none, true),
        "absdiff" => (AbsoluteDifference, Source, true),
        "not" => (Nor, none, true),
        "lshl" => (ShiftLeft, Source, true),
        "lshr" => (ShiftRight, Source, true),
        "ashr" => (ShiftRightSigned, Source, true),
        "bfm" => (FieldMask, Source, false),
        "bfe" => (by_sign(Field, FieldSigned), Source, true),
        "sext_i32_i8" => (FieldSigned, Constant(8 << 16), false),
        "sext_i32_i16" => (FieldSigned, Constant(16 << 16), false),
        "bitset0" => (ClearBit, Destination, false),
        "bitset1" => (SetBit, Destination, false),
        "bitcmp0" => (TestBit(false), Source, true),
        "bitcmp1" => (TestBit(true), Source, true),
        "bcnt0_i32" => (CountBits(false), none, true),
        "bcnt1_i32" => (CountBits(true), none, true),
        "ff0_i32" => (FirstBit(false), none, false),
        "ff1_i32" | "ctz_i32" => (FirstBit(true), none, false),
        "flbit" | "flbit_i32" | "clz_i32" | "cls" | "cls_i32" => {
            (by_sign(LeadingZeros, LeadingSignBits), none, false)
        }
        "brev" => (Reverse, none, false),
        "bitreplicate_b64" => (DoubleBits, none, false),
        "wqm" => (WholeQuads, none, true),
        "quadmask" => (QuadMask, none, true),
        "pack_ll_b32_b16" => (Pack { high: [false, false] }, Source, false),
        "pack_lh_b32_b16" => (Pack { high: [false, true] }, Source, false),
        "pack_hl_b32_b16" => (Pack { high: [true, false] }, Source, false),
        "pack_hh_b32_b16" => (Pack { high: [true, true] }, Source, false),
        _ => (logic(stem).or_else(|| comparison(stem, ty))?, Source, true),
    })
}

fn comparison(stem: &str, ty: Type) -> Option<ScalarFunction> {
    let relation = stem.strip_prefix("cmp_").or(stem.strip_prefix("cmpk_"))?;
    let comparison = Comparison {
        less: relation.contains('l'),
        equal: relation.contains('e'),
        greater: relation.contains('g'),
    };
    Some(if ty.is_signed() {
        ScalarFunction::CompareSigned(comparison)
    } else {
        ScalarFunction::Compare(comparison)
    })
}

impl Lowering<'_> {
    pub(super) fn scalar_alu(&mut self, instruction: &Instruction) -> Lowered {
        let name = instruction.name.trim_start_matches("s_");
        if name.contains("_f16") || name.contains("_f32") {
            return self.in_one_lane(instruction, name);
        }
        // Narrow types are only ever parts of a 32-bit source.
        let (stem, ty) =
            split_type(name).filter(|(_, ty)| ty.bits() > 16).unwrap_or((name, Type::U32));
        if let Some((stem, kind @ ("saveexec" | "wrexec"))) = stem.rsplit_once('_') {
            return self.change_exec(
                instruction,
                logic(stem).ok_or(Refusal::Unimplemented)?,
                ty,
                kind == "saveexec",
            );
        }
        let Some((function, second, sets_scc)) = function(stem, ty) else {
            return self.scalar_control(instruction, stem, ty);
        };
        let dst = self.scalar_dst(instruction.dst)?;
        let (first, next) = if instruction.encoding != Encoding::Sopk {
            (self.uniform(instruction.src[0], ty)?, None)
        } else {
            let immediate = if ty.is_signed() {
                instruction.simm16 as i16 as u32
            } else {
                instruction.simm16.into()
            };
            let immediate = Uniform::constant(immediate.into());
            if stem.starts_with("cmpk") {
                (self.uniform(instruction.src[0], ty)?, Some(immediate))
            } else {
                (immediate, None)
            }
        };
        let second = match (second, next) {
            (Second::Source, Some(immediate)) => immediate,
            (Second::Source, None) => self.uniform(instruction.src[1], ty)?,
            (Second::Destination, _) => dst.read_back(),
            (Second::Constant(value), _) => Uniform::constant(value),
        };
        let scc = if sets_scc { SETS_SCC } else { ScalarDst::NOWHERE };
        let saved = ScalarDst::NOWHERE;
        self.ops.push(
            ScalarOp { function, bits: ty.bits(), sources: [first, second], dst, scc, saved }
                .into(),
        );
        Ok(())
    }

    /// The destination gets EXEC's old value if `saves`, else its new one.
    fn change_exec(
        &mut self,
        instruction: &Instruction,
        function: ScalarFunction,
        ty: Type,
        saves: bool,
    ) -> Lowered {
        let exec =
            if ty.bits() == 64 { ScalarDst::pair(sreg::EXEC) } else { ScalarDst::one(sreg::EXEC) };
        let sources = [self.uniform(instruction.src[0], ty)?, exec.read_back()];
        let dst = self.scalar_dst(instruction.dst)?;
        let saved = if saves { dst } else { ScalarDst::NOWHERE };
        self.ops.push(
            ScalarOp { function, bits: ty.bits(), sources, dst: exec, scc: SETS_SCC, saved }.into(),
        );
        if !saves {
            self.move_scalar(exec.read_back(), dst);
        }
        Ok(())
    }

    /// Writes only a function's flag.
    pub(super) fn scalar_flag(
        &mut self,
        function: ScalarFunction,
        bits: u8,
        sources: [Uniform; 2],
        flag: ScalarDst,
    ) {
        let nowhere = ScalarDst::NOWHERE;
        self.ops.push(
            ScalarOp { function, bits, sources, dst: nowhere, scc: flag, saved: nowhere }.into(),
        );
    }
}
