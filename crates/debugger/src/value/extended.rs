//! The host's 80-bit `long double`.

use wavebreak_symbols::types::{Encoding, Type, TypeKind};

/// Enough to tell a value from its neighbours.
pub(super) const DIGITS: usize = 21;
const EXPONENT_BIAS: i32 = 16383;
const LIMB: u64 = 1_000_000_000;

#[derive(Clone, Copy)]
pub(crate) struct Extended(pub u128);

impl Extended {
    pub fn is_type(ty: &Type) -> bool {
        matches!(ty.kind(), TypeKind::Base { name, encoding: Encoding::Float, size: 16 } if name == "long double")
    }

    fn sign(self) -> &'static str {
        if self.0 >> 79 & 1 == 0 { "" } else { "-" }
    }

    /// As `{:e}` writes a number, with [`DIGITS`] digits.
    pub(super) fn scientific(self) -> String {
        let (significand, biased) = (self.0 as u64, (self.0 >> 64) as i32 & 0x7fff);
        match (significand << 1, biased) {
            (0, 0x7fff) => return format!("{}inf", self.sign()),
            (_, 0x7fff) => return format!("{}nan({significand:#x})", self.sign()),
            _ if significand == 0 => return format!("{}0e0", self.sign()),
            _ => {}
        }
        // Exactly, as an integer times a power of ten, since 2⁻ⁿ is 5ⁿ × 10⁻ⁿ.
        let power = biased.max(1) - EXPONENT_BIAS - 63;
        let mut limbs =
            vec![significand % LIMB, significand / LIMB % LIMB, significand / LIMB / LIMB];
        for done in (0..power.unsigned_abs()).step_by(12) {
            let factor =
                u64::pow(if power < 0 { 5 } else { 2 }, (power.unsigned_abs() - done).min(12));
            let mut carry = 0;
            for limb in &mut limbs {
                let product = *limb * factor + carry;
                (*limb, carry) = (product % LIMB, product / LIMB);
            }
            limbs.extend((carry != 0).then_some(carry));
        }
        let all: String = limbs.iter().rev().map(|limb| format!("{limb:09}")).collect();
        let all = all.trim_start_matches('0');
        let leading: u128 = format!("{all:0<0$.0$}", DIGITS + 1).parse().unwrap_or(0);
        let rounded = ((leading + 5) / 10).to_string();
        let exponent = (all.len() + rounded.len() - DIGITS) as i32 - 1 + power.min(0);
        format!("{}{}.{}e{exponent}", self.sign(), &rounded[..1], &rounded[1..DIGITS])
    }

    pub fn to_f64(self) -> f64 {
        self.scientific().parse().unwrap_or(f64::NAN)
    }
}
