//! Formats of numbers that the host lacks, converted one value at a time.

mod exact;
mod float_format;
pub mod texel;

pub use exact::Exact;
pub use float_format::{FloatFormat, Rounding};

/// The `index`th of the elements of `bits` bits that lie end to end in `dwords`.
pub fn element(dwords: &[u32], index: usize, bits: usize) -> u32 {
    field(dwords, index * bits, bits)
}

/// At most 32 bits, from bit `start` on.
pub fn field(dwords: &[u32], start: usize, bits: usize) -> u32 {
    let (first, shift) = (start / 32, start % 32);
    let pair = u64::from(dwords[first]) | u64::from(*dwords.get(first + 1).unwrap_or(&0)) << 32;
    (pair >> shift) as u32 & u32::MAX >> (32 - bits)
}

pub fn set_element(dwords: &mut [u32], index: usize, bits: usize, value: u32) {
    let (first, shift) = (index * bits / 32, index * bits % 32);
    let (mask, value) = (u64::from(u32::MAX >> (32 - bits)) << shift, u64::from(value) << shift);
    for (dword, half) in dwords[first..].iter_mut().zip([0, 32]) {
        *dword = *dword & !(mask >> half) as u32 | ((value & mask) >> half) as u32;
    }
}
