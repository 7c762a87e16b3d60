//! The elements of typed buffers, to and from the dwords that a wave sees.

use wavebreak_isa::{BufferFormat, NumberFormat};

use super::{FloatFormat, Rounding};

/// Selectors for each of four components: zero, one, or from 4 on a component in memory.
#[derive(Clone, Copy)]
pub struct Swizzle(pub u32);

impl Swizzle {
    pub const IDENTITY: Self = Self(0o7654);

    fn selector(self, component: usize) -> usize {
        (self.0 >> (3 * component) & 7) as usize
    }
}

/// Whether a wave sees floats, as it does for all but two number formats.
pub fn holds_floats(format: BufferFormat) -> bool {
    !matches!(format.number, NumberFormat::Uint | NumberFormat::Sint)
}

/// The floats of ten and eleven bits are halves without a sign, and with less of a fraction.
fn float_format(width: u32) -> FloatFormat {
    match width {
        32 => FloatFormat::F32,
        16 => FloatFormat::F16,
        _ => FloatFormat::ieee(5, width.max(6) - 5),
    }
}

fn ones(width: u32) -> u32 {
    u32::MAX >> (32 - width)
}

pub fn unpack(format: BufferFormat, swizzle: Swizzle, mut bits: u128) -> [u32; 4] {
    let mut in_memory = [0; 4];
    for (component, &width) in in_memory.iter_mut().zip(format.widths()) {
        let unsigned = bits as u32 & ones(width);
        let signed = (unsigned << (32 - width)) as i32 >> (32 - width);
        let float = |value: f64| (value as f32).to_bits();
        *component = match format.number {
            NumberFormat::Unorm => float(f64::from(unsigned) / f64::from(ones(width))),
            NumberFormat::Snorm => {
                float((f64::from(signed) / f64::from(ones(width - 1))).max(-1.0))
            }
            NumberFormat::Uscaled => float(unsigned.into()),
            NumberFormat::Sscaled => float(signed.into()),
            NumberFormat::Sint => signed as u32,
            NumberFormat::Float if width < 32 => float(float_format(width).decode(unsigned)),
            _ => unsigned,
        };
        bits >>= width;
    }
    [0, 1, 2, 3].map(|component| match swizzle.selector(component) {
        1 if holds_floats(format) => 1f32.to_bits(),
        1 => 1,
        selector @ 4.. => in_memory[selector - 4],
        _ => 0,
    })
}

pub fn pack(format: BufferFormat, swizzle: Swizzle, components: [u32; 4]) -> u128 {
    format.widths().iter().enumerate().rev().fold(0, |bits, (place, &width)| {
        let component = (0..4).find(|&component| swizzle.selector(component) == 4 + place);
        let dword = component.map_or(0, |component| components[component]);
        let float = f64::from(f32::from_bits(dword));
        let (most, most_signed) = (f64::from(ones(width)), f64::from(ones(width - 1)));
        let value = match format.number {
            NumberFormat::Unorm => (float.clamp(0.0, 1.0) * most).round_ties_even(),
            NumberFormat::Snorm => (float.clamp(-1.0, 1.0) * most_signed).round_ties_even(),
            NumberFormat::Uscaled => float.clamp(0.0, most),
            NumberFormat::Sscaled => float.clamp(-most_signed - 1.0, most_signed),
            NumberFormat::Sint => f64::from(dword as i32).clamp(-most_signed - 1.0, most_signed),
            NumberFormat::Float if width < 32 => {
                let float = if width < 16 && float < 0.0 { 0.0 } else { float };
                float_format(width).encode(float, Rounding::Nearest) as f64
            }
            _ => f64::from(dword).min(most),
        };
        bits << width | u128::from(value as i64 as u32 & ones(width))
    })
}
