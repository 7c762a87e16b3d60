//! The elements of typed buffers and images, to and from the dwords that a wave sees.

use std::sync::LazyLock;

use wavebreak_isa::{BufferFormat, Family, NumberFormat};
use wavebreak_lanes::Operation;

use super::{FloatFormat, Rounding, element, set_element};

/// Selectors for each of four components: zero, one, or from 4 on a component in memory.
#[derive(Clone, Copy)]
pub struct Swizzle(pub u32);

impl Swizzle {
    pub const IDENTITY: Self = Self(0o7654);

    fn selector(self, component: usize) -> usize {
        (self.0 >> (3 * component) & 7) as usize
    }
}

#[derive(Clone, Copy)]
pub struct Format {
    /// In bits, from the first and lowest component.
    widths: &'static [u32],
    number: NumberFormat,
    /// All but the fourth component are on the sRGB curve.
    is_srgb: bool,
    swizzle: Swizzle,
}

/// Each family's formats by their numbers, since every lane looks one up.
static BUFFER_FORMATS: LazyLock<[[Option<BufferFormat>; 128]; 4]> = LazyLock::new(|| {
    [Family::Gfx9, Family::Gfx10, Family::Gfx11, Family::Gfx12]
        .map(|family| std::array::from_fn(|field| BufferFormat::from_field(family, field as u8)))
});

static LINEAR_FROM_SRGB: LazyLock<[f32; 256]> = LazyLock::new(|| {
    std::array::from_fn(|byte| match byte as f64 / 255.0 {
        dark @ ..=0.04045 => dark / 12.92,
        level => ((level + 0.055) / 1.055).powf(2.4),
    } as f32)
});

fn srgb_from_linear(level: f64) -> f64 {
    if level <= 0.0031308 { level * 12.92 } else { 1.055 * level.powf(1.0 / 2.4) - 0.055 }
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
    ((1u64 << width) - 1) as u32
}

impl Format {
    /// Takes no bytes, and reads as zeros.
    pub const NONE: Self =
        Self { widths: &[], number: NumberFormat::Uint, is_srgb: false, swizzle: Swizzle(0) };

    pub fn of_buffer(family: Family, field: u32, swizzle: Swizzle) -> Option<Self> {
        let format = (*BUFFER_FORMATS[family as usize].get(field as usize)?)?;
        Some(Self { widths: format.widths(), number: format.number, is_srgb: false, swizzle })
    }

    /// Images have three more that runtimes offer. gfx9 has six bits of layout, then the number.
    pub fn of_image(family: Family, field: u32, swizzle: Swizzle) -> Option<Self> {
        let [srgb, packed_565, packed_555] = match family {
            Family::Gfx9 => [9 << 6 | 10, 16, 17],
            Family::Gfx10 => [130, 133, 134],
            Family::Gfx11 | Family::Gfx12 => [66, 68, 69],
        };
        let unorm =
            |widths, is_srgb| Self { widths, number: NumberFormat::Unorm, is_srgb, swizzle };
        let format = match family {
            _ if field == srgb => unorm(&[8; 4], true),
            _ if field == packed_565 => unorm(&[5, 6, 5], false),
            _ if field == packed_555 => unorm(&[5, 5, 5, 1], false),
            Family::Gfx9 if field & 0x30 != 0 => return None,
            Family::Gfx9 => Self::of_buffer(family, field & 0xf | field >> 6 << 4, swizzle)?,
            _ => Self::of_buffer(family, field, swizzle)?,
        };
        format.bytes().is_power_of_two().then_some(format)
    }

    pub fn bytes(self) -> u32 {
        self.widths.iter().sum::<u32>() / 8
    }

    /// Whether a wave sees floats, as it does for all but two number formats.
    pub fn holds_floats(self) -> bool {
        !matches!(self.number, NumberFormat::Uint | NumberFormat::Sint)
    }

    pub fn one(self) -> u32 {
        if self.holds_floats() { 1f32.to_bits() } else { 1 }
    }

    /// The components that a wave sees, from the converted ones in memory's order.
    pub fn select(self, in_memory: [u32; 4]) -> [u32; 4] {
        [0, 1, 2, 3].map(|component| match self.swizzle.selector(component) {
            1 => self.one(),
            selector @ 4.. => in_memory[selector - 4],
            _ => 0,
        })
    }

    pub fn unpack(self, memory: [u32; 4]) -> [u32; 4] {
        let (mut in_memory, mut start) = ([0; 4], 0);
        for (place, &width) in self.widths.iter().enumerate() {
            let unsigned = memory[start / 32] >> (start % 32) & ones(width);
            let signed = (unsigned << (32 - width)) as i32 >> (32 - width);
            let float = |value: f64| (value as f32).to_bits();
            in_memory[place] = match self.number {
                _ if self.is_srgb && place < 3 => LINEAR_FROM_SRGB[unsigned as usize].to_bits(),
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
            start += width as usize;
        }
        self.select(in_memory)
    }

    pub fn pack(self, components: [u32; 4]) -> [u32; 4] {
        let (mut memory, mut start) = ([0; 4], 0);
        for (place, &width) in self.widths.iter().enumerate() {
            let component = (0..4).find(|&component| self.swizzle.selector(component) == 4 + place);
            let dword = component.map_or(0, |component| components[component]);
            let float = f64::from(f32::from_bits(dword));
            let float = if self.is_srgb && place < 3 { srgb_from_linear(float) } else { float };
            let (most, most_signed) = (f64::from(ones(width)), f64::from(ones(width - 1)));
            let value = match self.number {
                NumberFormat::Unorm => (float.clamp(0.0, 1.0) * most).round_ties_even(),
                NumberFormat::Snorm => (float.clamp(-1.0, 1.0) * most_signed).round_ties_even(),
                NumberFormat::Uscaled => float.clamp(0.0, most),
                NumberFormat::Sscaled => float.clamp(-most_signed - 1.0, most_signed),
                NumberFormat::Sint => {
                    f64::from(dword as i32).clamp(-most_signed - 1.0, most_signed)
                }
                NumberFormat::Float if width < 32 => {
                    let float = if width < 16 && float < 0.0 { 0.0 } else { float };
                    float_format(width).encode(float, Rounding::Nearest) as f64
                }
                _ => f64::from(dword).min(most),
            };
            memory[start / 32] |= (value as i64 as u32 & ones(width)) << (start % 32);
            start += width as usize;
        }
        memory
    }
}

/// How an instruction keeps components in its registers.
#[derive(Clone, Copy)]
pub struct Packing {
    pub family: Family,
    /// A bit for each component that it has. They lie in a row.
    pub components: u8,
    /// Where the first lies, counted in halves, if each takes only half a register.
    pub first_half: Option<usize>,
}

impl Packing {
    pub fn dwords(self) -> u8 {
        self.components.count_ones().max(1).div_ceil(1 + u32::from(self.first_half.is_some())) as u8
    }

    fn present(self) -> impl Iterator<Item = usize> {
        (0..4).filter(move |component| self.components >> component & 1 != 0)
    }

    /// A half that gets no component is left alone.
    pub fn write(self, format: Format, components: [u32; 4], registers: &mut [u32]) {
        let narrow = match format.number {
            NumberFormat::Float => Operation::F32ToF16TowardZero,
            _ if format.holds_floats() => Operation::F32ToF16,
            _ => Operation::Move,
        };
        for (index, value) in self.present().map(|it| components[it]).enumerate() {
            match self.first_half {
                Some(first) => {
                    set_element(
                        registers,
                        first + index,
                        16,
                        narrow.evaluate(&[value.into()]) as u32,
                    );
                }
                None => registers[index] = value,
            }
        }
    }

    pub fn read(self, format: Format, registers: &[u32]) -> [u32; 4] {
        let given =
            |index: usize| match self.first_half.map(|first| element(registers, first + index, 16))
            {
                Some(half) if format.holds_floats() => {
                    Operation::F16ToF32.evaluate(&[half.into()]) as u32
                }
                Some(half) if format.number == NumberFormat::Sint => half as i16 as u32,
                Some(half) => half,
                None => registers[index],
            };
        let mut components = [if self.family >= Family::Gfx12 { given(0) } else { 0 }; 4];
        self.present().enumerate().for_each(|(index, it)| components[it] = given(index));
        components
    }
}
