//! Carries and 64-bit integers, in 32-bit steps.

use super::bits::funnel_right;
use crate::value::Split;

#[inline(always)]
pub fn add_with_carry(a: u32, b: u32, carry: bool) -> (u32, bool) {
    let sum = a.wrapping_add(b).wrapping_add(carry.into());
    (sum, ((a & b | (a | b) & !sum) as i32) < 0)
}

#[inline(always)]
pub fn sub_with_borrow(a: u32, b: u32, borrow: bool) -> (u32, bool) {
    let (difference, carry) = add_with_carry(a, !b, !borrow);
    (difference, !carry)
}

#[inline(always)]
pub fn product(a: u32, b: u32) -> u64 {
    u64::from(a) * u64::from(b)
}

#[inline(always)]
pub fn signed_product(a: i32, b: i32) -> i64 {
    i64::from(a) * i64::from(b)
}

#[inline(always)]
fn add(a: Split, b: Split) -> (Split, bool) {
    let (high, carry) = add_with_carry(a.high, b.high, a.low > !b.low);
    (Split { low: a.low.wrapping_add(b.low), high }, carry)
}

#[inline(always)]
pub fn mul_add(a: u32, b: u32, c: Split) -> (Split, bool) {
    add(Split { low: a.wrapping_mul(b), high: (product(a, b) >> 32) as u32 }, c)
}

/// The flag is bit 64 of the sum of the sign-extended terms.
#[inline(always)]
pub fn signed_mul_add(a: i32, b: i32, c: Split) -> (Split, bool) {
    let high = (signed_product(a, b) >> 32) as u32;
    let (sum, carry) = add(Split { low: a.wrapping_mul(b) as u32, high }, c);
    (sum, carry ^ (((high ^ c.high) as i32) < 0))
}

#[inline(always)]
pub fn less(a: Split, b: Split, high_is_less: bool) -> bool {
    high_is_less | (a.high == b.high) & (a.low < b.low)
}

#[inline(always)]
pub fn shift_left(a: Split, by: u32) -> Split {
    let low = a.low.wrapping_shl(by);
    let high = a.high.wrapping_shl(by) | (a.low >> 1).wrapping_shr(!by);
    let far = (by >> 5 & 1).wrapping_neg();
    Split { low: low & !far, high: high & !far | low & far }
}

/// `fill` is the dword that is shifted in.
#[inline(always)]
pub fn shift_right(a: Split, by: u32, fill: u32) -> Split {
    let (low, high) = (funnel_right(a.high, a.low, by), funnel_right(fill, a.high, by));
    let far = (by >> 5 & 1).wrapping_neg();
    Split { low: low & !far | high & far, high: high & !far | fill & far }
}
