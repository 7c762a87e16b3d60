//! The functions that the pseudocode uses without defining them, as the manuals' prose has them.

use anyhow::{Context, Result, bail};

use super::value::{F32, F64, Format, Kind, Value};

pub fn constant(name: &str) -> Option<Value> {
    Some(match name {
        "INF" | "OVERFLOW_F32" | "OVERFLOW_F64" => Value::rounded(F64, f64::INFINITY),
        "UNDERFLOW_F32" | "UNDERFLOW_F64" => Value::rounded(F64, 0.0),
        "NAN" => Value::rounded(F64, f64::NAN),
        "PI" => Value::rounded(F64, std::f64::consts::PI),
        "MAX_FLOAT_F32" => Value::rounded(F32, f32::MAX.into()),
        "ROUND_NEAREST_EVEN" => 0.into(),
        "ROUND_TOWARD_ZERO" => 3.into(),
        "BYTE1" => 1.into(),
        "BYTE2" => 2.into(),
        "BYTE3" => 3.into(),
        "WORD1" => 5.into(),
        _ => return None,
    })
}

pub fn call(name: &str, arguments: &[Value], truncates: bool) -> Result<Value> {
    let first = *arguments.first().context("there is no argument")?;
    let number = |index: usize| arguments[index].number();
    let (a, format) = (number(0), first.format().unwrap_or(F64));
    let float = |value: f64| Value::rounded(format, value);
    let quiet = 1 << (format.1 - 1);
    Ok(match name {
        "abs" if first.format().is_some() => float(a.abs()),
        "floor" => float(a.floor()),
        "trunc" => float(a.trunc()),
        "fract" => float(a - a.floor()),
        "sqrt" => float(a.sqrt()),
        "log2" => float(a.log2()),
        "sin" => float(a.sin()),
        "cos" => float(a.cos()),
        "pow" => float(a.powf(number(1))),
        "fma" if format == F32 => {
            float((a as f32).mul_add(number(1) as f32, number(2) as f32).into())
        }
        "fma" => float(a.mul_add(number(1), number(2))),
        "mantissa" if a == 0.0 => first,
        "mantissa" => float(f64::from_bits(a.to_bits() & !(0x7ff << 52) | 1022 << 52)),
        "exponent" => (((first.bits >> format.1) % (1 << format.0)) as i32).into(),
        "sign" => a.is_sign_negative().into(),
        "isNAN" => a.is_nan().into(),
        "isQuietNAN" => (a.is_nan() && first.bits & quiet != 0).into(),
        "isSignalNAN" => (a.is_nan() && first.bits & quiet == 0).into(),
        "cvtToQuietNAN" => Value::new(first.kind, first.bits | quiet),
        "isEven" => (a % 2.0 == 0.0).into(),
        "signext" => first.cast(Kind::Signed(first.kind.width())).cast(Kind::Signed(64)),
        "signext_from_bit" if arguments[1].bits == 0 => 0.into(),
        "signext_from_bit" => first.cast(Kind::Signed(arguments[1].bits as u32)).cast(first.kind),
        "v_cvt_i16_f32" => convert("f32", "i16", arguments, truncates)?,
        "v_cvt_u16_f32" => convert("f32", "u16", arguments, truncates)?,
        _ => match name.split_once("_to_") {
            Some((from, to)) => convert(from, to, arguments, truncates)?,
            None => bail!("there is no function {name}"),
        },
    })
}

fn convert(from: &str, to: &str, arguments: &[Value], truncates: bool) -> Result<Value> {
    let (to, is_scaled) = to.strip_suffix("_scale").map_or((to, false), |to| (to, true));
    let (to, is_stochastic) =
        to.to_lowercase().strip_suffix("_sr").map_or((to, false), |it| (&to[..it.len()], true));
    let from = Kind::named(from).context("there is no such source")?;
    let mut value = arguments[0].cast(from).number();
    if let Some(format) = Format::named(to) {
        if is_scaled {
            let field = arguments[1 + usize::from(is_stochastic)].bits as i32;
            let scale = if field == 0xff { f64::NAN } else { 2f64.powi(field - 127) };
            value = if format.width() < from.width() { value / scale } else { value * scale };
        }
        let bits = match is_stochastic {
            true => format.choose(value, |fraction, _| {
                fraction + arguments[1].number() / 2f64.powi(32) >= 1.0
            }),
            false => format.encode(value, truncates),
        };
        return Ok(Value::new(Kind::Float(format), bits.into()));
    }
    let (kind, value) = match to {
        "snorm" => (Kind::Signed(16), (value.clamp(-1.0, 1.0) * 32767.0).round_ties_even()),
        "unorm" => (Kind::Unsigned(16), (value * 65535.0).round_ties_even()),
        "u8" => (Kind::Unsigned(8), value.round_ties_even()),
        _ => (Kind::named(to).with_context(|| format!("there is no format {to}"))?, value),
    };
    let is_signed = matches!(kind, Kind::Signed(_));
    let most = (1 << (kind.width() - u32::from(is_signed))) - 1;
    Ok(Value::new(kind, (value as i128).clamp(if is_signed { -most - 1 } else { 0 }, most)))
}
