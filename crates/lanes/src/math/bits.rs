//! Bit fields, searches and packed integers.

/// Only the low five bits of `width` count.
#[inline(always)]
pub(crate) fn low_ones(width: u32) -> u32 {
    !u32::MAX.wrapping_shl(width)
}

#[inline(always)]
pub(crate) fn signed_field(value: i32, offset: u32, width: u32) -> i32 {
    let unused = width.wrapping_neg();
    let field = value.wrapping_shr(offset).wrapping_shl(unused).wrapping_shr(unused);
    if width & 31 == 0 { 0 } else { field }
}

#[inline(always)]
pub(crate) fn funnel_right(high: u32, low: u32, by: u32) -> u32 {
    low.wrapping_shr(by) | (high << 1).wrapping_shl(!by)
}

#[inline(always)]
pub(crate) fn unsigned24(value: u32) -> u32 {
    value & 0xff_ffff
}

#[inline(always)]
pub(crate) fn signed24(value: i32) -> i32 {
    value << 8 >> 8
}

/// A search that finds nothing answers all ones.
#[inline(always)]
pub fn or_none(found: bool, position: u32) -> u32 {
    if found { position } else { u32::MAX }
}

#[inline(always)]
pub(crate) fn leading_sign_bits(value: i32) -> u32 {
    let differing = value ^ value >> 31;
    or_none(differing != 0, differing.leading_zeros())
}

/// Selectors 0 to 7 take a byte, 8 to 11 a word's sign, 12 zero and the rest all ones.
#[inline(always)]
pub(crate) fn permute_bytes(high: u32, low: u32, selectors: u32) -> u32 {
    let mut result = 0;
    for position in [0, 8, 16, 24] {
        let selector = selectors >> position & 0xff;
        let index = if selector < 8 { selector } else { (selector & 3) * 2 + 1 };
        let byte = (if index < 4 { low } else { high }).wrapping_shr(index * 8) & 0xff;
        let sign = if byte >= 0x80 { 0xff } else { 0 };
        let fill = if selector == 12 { 0 } else { 0xff };
        let made = if selector < 12 { sign } else { fill };
        result |= (if selector < 8 { byte } else { made }) << position;
    }
    result
}

/// How a dot product reads its packed inputs.
#[derive(Clone, Copy, Debug)]
pub struct DotFormat {
    /// 4, 8 or 16.
    pub element_bits: u32,
    pub signed: [bool; 2],
    pub signed_sum: bool,
    pub saturate: bool,
}

impl DotFormat {
    /// As the operation takes it.
    pub fn encode(self) -> u32 {
        let flags = [self.signed[0], self.signed[1], self.signed_sum, self.saturate];
        flags
            .iter()
            .enumerate()
            .fold(self.element_bits, |all, (i, &f)| all | u32::from(f) << (8 + i))
    }

    fn decode(format: u32) -> Self {
        let flag = |index: u32| format >> (8 + index) & 1 != 0;
        let element_bits = (format & 0xff).clamp(4, 16);
        Self { element_bits, signed: [flag(0), flag(1)], signed_sum: flag(2), saturate: flag(3) }
    }
}

#[inline]
pub(crate) fn dot(a: u32, b: u32, addend: u32, format: u32) -> u32 {
    let DotFormat { element_bits: width, signed, signed_sum, saturate } = DotFormat::decode(format);
    let extend = |value: u32, signed| if signed { i64::from(value as i32) } else { value.into() };
    let element = |packed: u32, offset, signed| {
        let unsigned = packed >> offset & low_ones(width);
        extend(
            if signed { signed_field(packed as i32, offset, width) as u32 } else { unsigned },
            signed,
        )
    };
    let sum = (0..32).step_by(width as usize).fold(extend(addend, signed_sum), |sum, offset| {
        sum + element(a, offset, signed[0]) * element(b, offset, signed[1])
    });
    match (saturate, signed_sum) {
        (false, _) => sum as u32,
        (true, true) => sum.clamp(i32::MIN.into(), i32::MAX.into()) as u32,
        (true, false) => sum.clamp(0, u32::MAX.into()) as u32,
    }
}
