//! Vector comparisons. Each is one of a few tests, with its sources swapped or its mask inverted.

use wavebreak_isa::{Encoding, Instruction, WaveSize, sreg};
use wavebreak_lanes::Operation::{self, *};
use wavebreak_lanes::ScalarDst;

use super::emit::{Pending, constant};
use super::operands::{Type, split_type};
use super::{Lowered, Lowering, Refusal};
use crate::wave::layout::{SCC, ZEROS};

struct Test {
    operation: Operation,
    swapped: bool,
    inverted: bool,
}

impl Test {
    fn plain(operation: Operation) -> Self {
        Self { operation, swapped: false, inverted: false }
    }

    fn swapped(operation: Operation) -> Self {
        Self { operation, swapped: true, inverted: false }
    }

    fn inverted(self) -> Self {
        Self { inverted: !self.inverted, ..self }
    }

    fn find(relation: &str, ty: Type) -> Option<Self> {
        let (equal, less, greater) = match ty {
            Type::U16 | Type::U32 => (Equal, LessUnsigned, Self::plain(GreaterUnsigned)),
            Type::I16 | Type::I32 => (Equal, LessSigned, Self::plain(GreaterSigned)),
            Type::U64 => (Equal64, LessUnsigned64, Self::swapped(LessUnsigned64)),
            Type::I64 => (Equal64, LessSigned64, Self::swapped(LessSigned64)),
            Type::F16 | Type::F32 => (EqualF32, LessF32, Self::plain(GreaterF32)),
            Type::F64 => (EqualF64, LessF64, Self::swapped(LessF64)),
            Type::Bf16 | Type::U4 | Type::Mask => return None,
        };
        let by_width = |single, double| if ty == Type::F64 { double } else { single };
        Some(match (relation, ty.is_float()) {
            ("eq", _) => Self::plain(equal),
            ("lt", _) => Self::plain(less),
            ("gt", _) => greater,
            ("ne", false) => Self::plain(equal).inverted(),
            ("ge", false) => Self::plain(less).inverted(),
            ("le", false) => greater.inverted(),
            ("le", true) => Self::plain(by_width(LessEqualF32, LessEqualF64)),
            ("ge", true) => Self::swapped(by_width(LessEqualF32, LessEqualF64)),
            ("lg", true) => Self::plain(by_width(LessOrGreaterF32, LessOrGreaterF64)),
            ("u", true) => Self::plain(by_width(UnorderedF32, UnorderedF64)),
            ("o", true) => Self::find("u", ty)?.inverted(),
            _ => Self::find(relation.strip_prefix('n')?, ty)?.inverted(),
        })
    }
}

impl Lowering<'_> {
    pub(super) fn compare(&mut self, instruction: &Instruction, name: &str) -> Lowered {
        let (stem, ty) = split_type(name).ok_or(Refusal::Unimplemented)?;
        let (kind, relation) = stem.split_once('_').ok_or(Refusal::Unimplemented)?;
        let first = self.source_bits(instruction, 0, ty)?;
        let (test, mut sources) = match (relation, ty) {
            ("class", _) => {
                let operation = match ty {
                    Type::F16 => ClassF16,
                    Type::F32 => ClassF32,
                    _ => ClassF64,
                };
                let classes = if ty == Type::F16 { Type::U16 } else { Type::U32 };
                (Test::plain(operation), [first, self.source_bits(instruction, 1, classes)?])
            }
            ("t" | "tru", _) => (Test::plain(Equal), [constant(0); 2]),
            ("f", _) => (Test::plain(Equal).inverted(), [constant(0); 2]),
            _ => {
                let second = self.source_bits(instruction, 1, ty)?;
                let test = Test::find(relation, ty).ok_or(Refusal::Unimplemented)?;
                (test, [first, second].map(|source| self.widen(source, ty, false)))
            }
        };
        if test.swapped {
            sources.reverse();
        }
        let dst = match instruction.encoding {
            Encoding::Sopc => ScalarDst::one(SCC),
            _ => self.scalar_dst(instruction.dst)?,
        };
        let exec = match self.layout.wave_size {
            WaveSize::W32 => ScalarDst::one(sreg::EXEC),
            WaveSize::W64 => ScalarDst::pair(sreg::EXEC),
        };
        let flags = if kind == "cmpx" { exec } else { dst };
        self.store(Pending::new(test.operation, &sources).with_flags(flags, test.inverted), ZEROS);
        if flags != dst && dst != ScalarDst::NOWHERE {
            self.move_scalar(flags.read_back(), dst);
        }
        Ok(())
    }
}
