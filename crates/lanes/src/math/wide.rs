//! Carries and 64-bit integers.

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
pub fn add(a: u64, b: u64) -> (u64, bool) {
    (a.wrapping_add(b), a > !b)
}

/// The flag is bit 64 of the sum of the sign-extended terms.
#[inline(always)]
pub fn add_signed(a: u64, b: u64) -> (u64, bool) {
    let (sum, carry) = add(a, b);
    (sum, carry ^ (((a ^ b) as i64) < 0))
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
