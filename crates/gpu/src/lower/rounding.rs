//! Results that MODE wants rounded otherwise than to nearest. They are worked out exactly first.

use wavebreak_lanes::Operation::{self, *};

use super::emit::{Pending, constant, join};
use super::operands::Type;
use super::{Lowered, Lowering, Refusal};
use crate::numbers::{Exact, FloatFormat, Rounding};

/// What an operation gives before it is rounded; none if it is exact or not finite anyway.
type Unrounded = fn(inputs: [u64; 3], is_zero_negative: bool) -> Option<Exact>;

fn single(bits: u64) -> f64 {
    f32::from_bits(bits as u32).into()
}

fn product(a: f64, b: f64) -> Option<Exact> {
    (a.is_finite() && b.is_finite()).then(|| Exact::product(a, b))
}

fn fused([a, b, c]: [f64; 3], is_zero_negative: bool) -> Option<Exact> {
    Some(product(a, b)?.sum(product(c, 1.0)?, is_zero_negative))
}

fn scaled(a: f64, power: u64) -> Option<Exact> {
    let a = product(a, 1.0)?;
    Some(Exact { exponent: a.exponent + (power as i32).clamp(-5000, 5000), ..a })
}

/// None for the operations that never round, and those that are promised only within one unit.
fn unrounded(operation: Operation) -> Option<Unrounded> {
    fn double(bits: u64) -> f64 {
        f64::from_bits(bits)
    }
    fn nonzero(a: u64, b: u64) -> Option<()> {
        (single(a) != 0.0 && single(b) != 0.0).then_some(())
    }
    Some(match operation {
        AddF32 => |[a, b, _], zero| fused([single(a), 1.0, single(b)], zero),
        SubF32 => |[a, b, _], zero| fused([single(a), 1.0, -single(b)], zero),
        MulF32 => |[a, b, _], _| product(single(a), single(b)),
        MulLegacyF32 => |[a, b, _], _| nonzero(a, b).and(product(single(a), single(b))),
        FmaF32 | FmaToOddF32 => |inputs, zero| fused(inputs.map(single), zero),
        FmaLegacyF32 => {
            |inputs, zero| nonzero(inputs[0], inputs[1]).and(fused(inputs.map(single), zero))
        }
        LdexpF32 => |[a, power, _], _| scaled(single(a), power),
        AddF64 => |[a, b, _], zero| fused([double(a), 1.0, double(b)], zero),
        MulF64 => |[a, b, _], _| product(double(a), double(b)),
        FmaF64 => |inputs, zero| fused(inputs.map(double), zero),
        LdexpF64 => |[a, power, _], _| scaled(double(a), power),
        Move => |[a, ..], _| product(single(a), 1.0),
        F64ToF32 => |[a, ..], _| product(double(a), 1.0),
        SignedToF32 => |[a, ..], _| product((a as i32).into(), 1.0),
        UnsignedToF32 => |[a, ..], _| product((a as u32).into(), 1.0),
        _ => return None,
    })
}

impl Lowering<'_> {
    /// A half stays widened, with a value that narrowing will not change.
    pub(super) fn rounded(&mut self, value: Pending, ty: Type) -> Lowered<Pending> {
        let field = self.context.mode >> if ty == Type::F32 { 0 } else { 2 } & 3;
        let rounding = [Rounding::Nearest, Rounding::Up, Rounding::Down, Rounding::TowardZero];
        let (rounding, (operation, sources)) = (rounding[field as usize], value.parts());
        let (format, unrounded) = match (ty, operation, unrounded(operation)) {
            _ if rounding == Rounding::Nearest => return Ok(value),
            (_, DivFmaF32 | DivFmaF64, _) => {
                return Err(Refusal::Feature("a rounding mode other than to nearest"));
            }
            (_, MadF32, _) => {
                let [a, b, c] =
                    [0, 1, 2].map(|index| self.apply(FlushF32, &sources[index..=index]));
                let product = self.rounded(Pending::new(MulF32, &[a, b]), ty)?;
                let product = self.then(product, FlushF32, &[]);
                let sum = self.then(product, AddF32, &[c]);
                let sum = self.rounded(sum, ty)?;
                return Ok(self.then(sum, FlushF32, &[]));
            }
            (Type::F16, _, Some(unrounded)) => (FloatFormat::F16, unrounded),
            (Type::F32, _, Some(unrounded)) => (FloatFormat::F32, unrounded),
            (Type::F64, _, Some(unrounded)) => (FloatFormat::F64, unrounded),
            _ => return Ok(value),
        };
        Ok(self.instead_of(&value, move |inputs| {
            match unrounded(inputs, rounding == Rounding::Down).map(|it| format.round(it, rounding))
            {
                Some(half) if ty == Type::F16 => F16ToF32.evaluate(&[half]),
                Some(bits) => bits,
                None => operation.evaluate(&inputs),
            }
        }))
    }

    /// Another function of the inputs of `value`, with a result of the same size.
    pub(super) fn instead_of(
        &mut self,
        value: &Pending,
        function: impl Fn([u64; 3]) -> u64 + Send + 'static,
    ) -> Pending {
        let (operation, sources) = value.parts();
        let dwords = |index: usize| match sources.get(index) {
            Some(source) if operation.input_dwords(index) == 2 => [0, 1].map(|it| source.dword(it)),
            source => [*source.unwrap_or(&constant(0)), constant(0)],
        };
        let sources = [0, 1, 2].map(dwords);
        self.computed(sources.as_flattened(), value.dwords(), move |dwords| {
            function([0, 2, 4].map(|first| join(&dwords[first..])))
        })
    }
}
