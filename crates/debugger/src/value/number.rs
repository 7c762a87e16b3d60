//! Writes numbers as gdb does.

use wavebreak_symbols::lanes::PerLane;
use wavebreak_symbols::types::{Encoding, Enumeration, Type, TypeKind};

use super::extended::{self, Extended};
use crate::data::{Format, Value};
use crate::expression::Scalar;

fn sign_extended(bits: u128, size: u64) -> i128 {
    let unused = 128 - size.clamp(1, 16) * 8;
    (bits << unused) as i128 >> unused
}

pub(super) fn show(ty: &Type, bits: u128, format: Format) -> Value {
    let size = ty.size().unwrap_or(0);
    let integer =
        if ty.is_signed() { sign_extended(bits, size).to_string() } else { bits.to_string() };
    let scalar = Scalar::of(ty);
    if let Some(float) = scalar.filter(|scalar| scalar.is_float()) {
        let value = f64::from_bits(float.unpack(PerLane::Uniform(bits as u64)).get(0));
        // An integer format shows a floating-point number's bits.
        return match format {
            _ if format.is_numeric() && format != Format::Float => formatted(bits, size, format),
            _ => Value::Scalar(real(value, float, bits as u64)),
        };
    }
    match (ty.kind(), ty.encoding()) {
        _ if Extended::is_type(ty) => {
            Value::Scalar(general(Extended(bits).scientific(), extended::DIGITS))
        }
        (TypeKind::Opaque { .. }, _) | (_, Some(Encoding::Float | Encoding::BrainFloat)) => {
            Value::Unavailable(format!("unavailable: values of type {ty} are not supported"))
        }
        _ if format == Format::Float => Value::Scalar(integer),
        _ if format.is_numeric() => formatted(bits, size, format),
        (TypeKind::Enumeration(enumeration), _) => {
            let value = if ty.is_signed() { sign_extended(bits, size) as u64 } else { bits as u64 };
            Value::Scalar(enumerator(enumeration, value).unwrap_or(integer))
        }
        (_, Some(Encoding::Boolean)) if bits < 2 => Value::Scalar((bits == 1).to_string()),
        (_, Some(Encoding::SignedChar)) => formatted(bits, size, Format::Character),
        (_, Some(Encoding::UnsignedChar)) => {
            Value::Character { number: bits as i64, byte: bits as u8 }
        }
        _ => Value::Scalar(integer),
    }
}

pub(super) fn formatted(bits: u128, size: u64, format: Format) -> Value {
    Value::Scalar(match format {
        Format::Hexadecimal | Format::Address => format!("{bits:#x}"),
        Format::ZeroHexadecimal => {
            format!("{bits:#0width$x}", width = 2 + 2 * size.min(16) as usize)
        }
        Format::Octal if bits != 0 => format!("0{bits:o}"),
        Format::Binary => format!("{bits:b}"),
        Format::Signed => sign_extended(bits, size).to_string(),
        Format::Character => {
            return Value::Character { number: (bits as i8).into(), byte: bits as u8 };
        }
        _ => bits.to_string(),
    })
}

/// An enumerator's name, or those of the flags that make up the value.
fn enumerator(enumeration: &Enumeration, value: u64) -> Option<String> {
    let scope = enumeration.prefix();
    let values = &enumeration.values;
    if let Some((name, _)) = values.iter().find(|(_, known)| *known == value) {
        return Some(format!("{scope}{name}"));
    }
    (value != 0 && values.iter().all(|(_, flag)| flag.count_ones() <= 1)).then_some(())?;
    let set = values.iter().filter(|(_, flag)| value & flag != 0);
    let unknown = set.clone().fold(value, |rest, (_, flag)| rest & !flag);
    let mut names: Vec<_> = set.map(|(name, _)| format!("{scope}{name}")).collect();
    names.extend((unknown != 0).then(|| format!("unknown: {unknown:#x}")));
    Some(format!("({})", names.join(" | ")))
}

/// As C's `%g`, with enough digits to tell the value from its neighbours.
fn real(value: f64, format: Scalar, bits: u64) -> String {
    let (digits, fraction_bits): (usize, _) = match format {
        Scalar::BrainFloat => (4, 7),
        Scalar::Half => (5, 10),
        Scalar::Single => (9, 23),
        _ => (17, 52),
    };
    if value.is_nan() {
        let sign = if value.is_sign_negative() { "-" } else { "" };
        return format!("{sign}nan({:#x})", bits & ((1 << fraction_bits) - 1));
    }
    general(format!("{value:.*e}", digits - 1), digits)
}

/// Rewrites what `{:e}` wrote, without an exponent where that is short and without final zeros.
fn general(scientific: String, digits: usize) -> String {
    let Some((mantissa, exponent)) = scientific.split_once('e') else { return scientific };
    let (sign, mantissa) = mantissa.split_at(usize::from(mantissa.starts_with('-')));
    let (figures, exponent) = (mantissa.replace('.', ""), exponent.parse::<i32>().unwrap_or(0));
    let (figures, point, suffix) = match exponent {
        -4..0 => ("0".repeat(-exponent as usize) + &figures, 1, String::new()),
        0.. if (exponent as usize) < digits => (figures, exponent as usize + 1, String::new()),
        _ => (figures, 1, format!("e{exponent:+03}")),
    };
    let (whole, fraction) = figures.split_at(point.min(figures.len()));
    let fraction = format!(".{fraction}");
    format!("{sign}{whole}{}{suffix}", fraction.trim_end_matches('0').trim_end_matches('.'))
}
