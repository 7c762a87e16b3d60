//! C's binary operators on all lanes at once.

use wavebreak_symbols::lanes::PerLane;

use super::Scalar;

/// Takes operands as [`Scalar`] holds them, and gives a result that may still need narrowing.
pub(super) type Operation = fn(PerLane, PerLane) -> PerLane;

/// Makes a loop of its own for each operator and type, which the compiler can vectorise.
macro_rules! lanewise {
    ($read:expr, |$a:ident, $b:ident| $result:expr) => {
        |left, right| {
            left.zip(right, |a, b| {
                let ($a, $b) = ($read(a), $read(b));
                $result
            })
        }
    };
}

macro_rules! comparisons {
    ($sign:expr, $read:expr) => {
        Some(match $sign {
            "==" => lanewise!($read, |a, b| (a == b).into()),
            "!=" => lanewise!($read, |a, b| (a != b).into()),
            "<" => lanewise!($read, |a, b| (a < b).into()),
            ">" => lanewise!($read, |a, b| (a > b).into()),
            "<=" => lanewise!($read, |a, b| (a <= b).into()),
            ">=" => lanewise!($read, |a, b| (a >= b).into()),
            _ => return None,
        })
    };
}

fn signed(bits: u64) -> i64 {
    bits as i64
}

fn unsigned(bits: u64) -> u64 {
    bits
}

pub(super) fn comparison(sign: &str, operands: Scalar) -> Option<Operation> {
    if operands.is_float() {
        comparisons!(sign, f64::from_bits)
    } else if operands.is_signed() {
        comparisons!(sign, signed)
    } else {
        comparisons!(sign, unsigned)
    }
}

/// A division by zero gives zero; the caller must reject those lanes.
pub(super) fn calculation(sign: &str, operands: Scalar) -> Option<Operation> {
    if operands.is_float() {
        return Some(match sign {
            "+" => lanewise!(f64::from_bits, |a, b| (a + b).to_bits()),
            "-" => lanewise!(f64::from_bits, |a, b| (a - b).to_bits()),
            "*" => lanewise!(f64::from_bits, |a, b| (a * b).to_bits()),
            "/" => lanewise!(f64::from_bits, |a, b| (a / b).to_bits()),
            _ => return None,
        });
    }
    Some(match (sign, operands.is_signed()) {
        ("+", _) => lanewise!(unsigned, |a, b| a.wrapping_add(b)),
        ("-", _) => lanewise!(unsigned, |a, b| a.wrapping_sub(b)),
        ("*", _) => lanewise!(unsigned, |a, b| a.wrapping_mul(b)),
        ("/", true) => lanewise!(signed, |a, b| if b == 0 { 0 } else { a.wrapping_div(b) as u64 }),
        ("/", false) => lanewise!(unsigned, |a, b| a.checked_div(b).unwrap_or(0)),
        ("%", true) => lanewise!(signed, |a, b| a.checked_rem(b).unwrap_or(0) as u64),
        ("%", false) => lanewise!(unsigned, |a, b| a.checked_rem(b).unwrap_or(0)),
        ("&", _) => lanewise!(unsigned, |a, b| a & b),
        ("|", _) => lanewise!(unsigned, |a, b| a | b),
        ("^", _) => lanewise!(unsigned, |a, b| a ^ b),
        ("<<", _) => lanewise!(unsigned, |a, b| a.unbounded_shl(b.min(64) as u32)),
        (">>", true) => lanewise!(unsigned, |a, b| (signed(a) >> b.min(63)) as u64),
        (">>", false) => lanewise!(unsigned, |a, b| a.unbounded_shr(b.min(64) as u32)),
        _ => return None,
    })
}
