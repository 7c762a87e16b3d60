//! The pseudocode's numbers. Nothing here is shared with the code under test.

use anyhow::{Context, Result, bail};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Unsigned(u32),
    Signed(u32),
    Float(Format),
}

/// The bits of the exponent and of the fraction, and what stands at the top of the range.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Format(pub u32, pub u32, Top);

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Top {
    Infinity,
    Nan,
    Number,
}

pub const F32: Format = Format(8, 23, Top::Infinity);
pub const F64: Format = Format(11, 52, Top::Infinity);

impl Format {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "f64" => F64,
            "f32" => F32,
            "f16" => Self(5, 10, Top::Infinity),
            "bf16" => Self(8, 7, Top::Infinity),
            "bf8" => Self(5, 2, Top::Infinity),
            "fp8" => Self(4, 3, Top::Nan),
            "fp6" => Self(2, 3, Top::Number),
            "bf6" => Self(3, 2, Top::Number),
            "fp4" => Self(2, 1, Top::Number),
            _ => return None,
        })
    }

    pub fn width(self) -> u32 {
        1 + self.0 + self.1
    }

    pub fn bias(self) -> i32 {
        (1 << (self.0 - 1)) - 1
    }

    /// The pattern after that of the greatest number.
    pub fn beyond(self) -> u64 {
        let all = 1 << (self.0 + self.1);
        all - match self.2 {
            Top::Infinity => 1 << self.1,
            Top::Nan => 1,
            Top::Number => 0,
        }
    }

    /// As if the range had no top.
    fn size(self, pattern: u64) -> f64 {
        let (field, fraction) = ((pattern >> self.1) as i32, (pattern % (1 << self.1)) as f64);
        let significand = fraction / f64::from(1 << self.1) + f64::from(field.min(1));
        significand * 2f64.powi(field.max(1) - self.bias())
    }

    /// A signalling NaN stays one.
    pub fn decode(self, bits: u64) -> f64 {
        let (pattern, is_negative) =
            (bits % (1 << (self.width() - 1)), bits >> (self.width() - 1) & 1);
        let size = match self.2 {
            _ if self == F64 => f64::from_bits(pattern),
            _ if pattern < self.beyond() => self.size(pattern),
            Top::Infinity => {
                f64::from_bits(0x7ff << 52 | (pattern - self.beyond()) << (52 - self.1))
            }
            _ => f64::NAN,
        };
        f64::from_bits(size.to_bits() | is_negative << 63)
    }

    pub fn encode(self, value: f64, truncates: bool) -> u64 {
        match self {
            F64 => value.to_bits(),
            _ if truncates => self.choose(value, |_, _| false),
            F32 => (value as f32).to_bits().into(),
            _ => self.choose(value, |fraction, is_odd| fraction > 0.5 || fraction == 0.5 && is_odd),
        }
    }

    /// Searches the patterns, whose order is that of their sizes. `goes_up` is told how far the
    /// value is on the way from one to the next, and whether the first is odd.
    pub fn choose(self, value: f64, goes_up: impl Fn(f64, bool) -> bool) -> u64 {
        let (size, sign) = (value.abs(), u64::from(value.is_sign_negative()) << (self.width() - 1));
        let is_within = |pattern: u64| pattern < self.beyond() && self.size(pattern) <= size;
        let bits = (0..self.width() - 1).rev().map(|bit| 1 << bit);
        let below =
            bits.fold(0, |found, bit| if is_within(found | bit) { found | bit } else { found });
        let fraction = (size - self.size(below)) / (self.size(below + 1) - self.size(below));
        let pattern = match size.is_finite() {
            true => below + u64::from(goes_up(fraction, below % 2 == 1)),
            false => self.beyond() | u64::from(size.is_nan()) << (self.1 - 1),
        };
        sign | if self.2 == Top::Number { pattern.min(self.beyond() - 1) } else { pattern }
    }
}

impl Kind {
    /// Such as `u32`.
    pub fn named(name: &str) -> Option<Self> {
        let integer = || match name.split_at_checked(1)? {
            ("u" | "b", width) => Some(Self::Unsigned(width.parse().ok()?)),
            ("i", width) => Some(Self::Signed(width.parse().ok()?)),
            _ => None,
        };
        Format::named(name).map(Self::Float).or_else(integer)
    }

    /// Such as `32'U`.
    pub fn of_cast(token: &str) -> Option<Self> {
        let (width, letters) =
            token.split_once('\'').filter(|it| it.1.starts_with(char::is_alphabetic))?;
        Self::named(&format!("{}{width}", letters.to_lowercase()))
    }

    pub fn width(self) -> u32 {
        match self {
            Self::Unsigned(width) | Self::Signed(width) => width,
            Self::Float(format) => format.width(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Value {
    pub kind: Kind,
    /// Extended as the kind says.
    pub bits: i128,
}

impl From<i32> for Value {
    fn from(value: i32) -> Self {
        Self::new(Kind::Signed(32), value.into())
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::new(Kind::Unsigned(1), value.into())
    }
}

impl Value {
    pub fn new(kind: Kind, bits: i128) -> Self {
        let unused = 128u32.saturating_sub(kind.width());
        let bits = match kind {
            Kind::Signed(_) => bits << unused >> unused,
            _ => ((bits as u128) << unused >> unused) as i128,
        };
        Self { kind, bits }
    }

    pub fn rounded(format: Format, value: f64) -> Self {
        Self::new(Kind::Float(format), format.encode(value, false).into())
    }

    pub fn parse(token: &str) -> Result<Self> {
        let (width, text) = token.split_once('\'').unwrap_or(("", token));
        if text.contains('.') {
            let width = if text.ends_with('F') {
                "32"
            } else if width.is_empty() {
                "64"
            } else {
                width
            };
            let format = Format::named(&format!("f{width}")).context("there is no such float")?;
            return Ok(Self::rounded(format, text.trim_end_matches('F').parse()?));
        }
        let digits = text.trim_end_matches(['U', 'L']);
        let bits = digits
            .strip_prefix("0x")
            .map_or_else(|| digits.parse(), |hex| i128::from_str_radix(hex, 16))?;
        let width = width.parse().unwrap_or(if text.ends_with('L') { 64 } else { 32 });
        Ok(Self::new(
            if text.contains('U') { Kind::Unsigned(width) } else { Kind::Signed(width) },
            bits,
        ))
    }

    pub fn format(self) -> Option<Format> {
        if let Kind::Float(format) = self.kind { Some(format) } else { None }
    }

    pub fn number(self) -> f64 {
        self.format().map_or(self.bits as f64, |format| format.decode(self.bits as u64))
    }

    /// Floats are converted to other floats. All else keeps its bits.
    pub fn cast(self, kind: Kind) -> Self {
        match (self.kind, kind) {
            (Kind::Float(from), Kind::Float(to)) if from != to => Self::rounded(to, self.number()),
            _ => Self::new(kind, self.bits),
        }
    }

    /// Integers are promoted as in C.
    fn promoted(self) -> Kind {
        if self.kind.width() < 32 && self.format().is_none() { Kind::Signed(32) } else { self.kind }
    }

    pub fn unary(self, operator: &str) -> Self {
        match operator {
            "!" => (self.bits == 0).into(),
            "-" if self.format().is_some() => {
                Self::new(self.kind, self.bits ^ 1 << (self.kind.width() - 1))
            }
            "-" => Self::new(self.promoted(), -self.bits),
            _ if self.kind.width() == 1 => Self::new(self.kind, !self.bits),
            _ => Self::new(self.promoted(), !self.bits),
        }
    }

    pub fn binary(self, operator: &str, other: Self) -> Result<Self> {
        let formats = [self.format(), other.format()].into_iter().flatten();
        let format = formats.max_by_key(|format| format.width());
        let order = match format {
            Some(_) => self.number().partial_cmp(&other.number()),
            None => Some(self.bits.cmp(&other.bits)),
        };
        if matches!(operator, "==" | "<" | "<=" | ">" | ">=" | "<>") {
            let symbol = order.map(|order| ['<', '=', '>'][(order as isize + 1) as usize]);
            return Ok(symbol.is_some_and(|symbol| operator.contains(symbol)).into());
        } else if operator == "!=" {
            return Ok(order.is_none_or(|order| order.is_ne()).into());
        } else if let Some(format) = format {
            let (a, b) = (self.number(), other.number());
            return Ok(Self::rounded(
                format,
                match operator {
                    "+" => a + b,
                    "-" => a - b,
                    "*" => a * b,
                    "/" => a / b,
                    "**" => a.powf(b),
                    _ => bail!("floats have no {operator}"),
                },
            ));
        }
        let (a, b, kinds) = (self.bits, other.bits, [self.promoted(), other.promoted()]);
        let wider =
            kinds.into_iter().max_by_key(|kind| (kind.width(), matches!(kind, Kind::Unsigned(_))));
        let kind = wider.filter(|_| !matches!(operator, "<<" | ">>")).unwrap_or(kinds[0]);
        Ok(Self::new(
            kind,
            match operator {
                "+" => a + b,
                "-" => a - b,
                "*" => a.wrapping_mul(b),
                "/" => a / b,
                "%" => a % b,
                "&" => a & b,
                "|" => a | b,
                "^" => a ^ b,
                "<<" => a.unbounded_shl(b as u32),
                ">>" => a.unbounded_shr(b as u32),
                _ => bail!("integers have no {operator}"),
            },
        ))
    }
}
