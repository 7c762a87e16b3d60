//! Results before they are rounded.

/// A finite number. If bits were lost below the significand, its last one is set.
#[derive(Clone, Copy, Debug)]
pub struct Exact {
    pub is_negative: bool,
    /// Below 2^127.
    pub significand: u128,
    pub exponent: i32,
}

impl From<f64> for Exact {
    fn from(value: f64) -> Self {
        let (field, fraction) = (value.abs().to_bits() >> 52, value.to_bits() & ((1 << 52) - 1));
        Self {
            is_negative: value.is_sign_negative(),
            significand: (fraction | u64::from(field != 0) << 52).into(),
            exponent: field.max(1) as i32 - 1075,
        }
    }
}

impl Exact {
    pub fn product(a: f64, b: f64) -> Self {
        let (a, b) = (Self::from(a), Self::from(b));
        Self {
            is_negative: a.is_negative != b.is_negative,
            significand: a.significand * b.significand,
            exponent: a.exponent + b.exponent,
        }
    }

    /// For numbers of at most 106 bits. Opposites cancel to a zero of the given sign.
    pub fn sum(self, other: Self, is_zero_negative: bool) -> Self {
        let mut terms = [self.normalised(), other.normalised()];
        terms.sort_by_key(|term| (term.exponent, term.significand));
        let [small, large] = terms;
        let gap = large.exponent.abs_diff(small.exponent);
        let kept = small.significand.unbounded_shr(gap);
        let aligned = kept | u128::from(kept.unbounded_shl(gap) != small.significand);
        if small.is_negative == large.is_negative {
            return Self { significand: large.significand + aligned, ..large };
        }
        let significand = large.significand - aligned;
        let is_negative = if significand == 0 { is_zero_negative } else { large.is_negative };
        Self { is_negative, significand, ..large }
    }

    /// With its first one in bit 125, which leaves room for a carry.
    fn normalised(self) -> Self {
        let shift = self.significand.leading_zeros() - 2;
        let exponent = if self.significand == 0 { -1 << 20 } else { self.exponent - shift as i32 };
        Self { significand: self.significand << shift, exponent, ..self }
    }
}
