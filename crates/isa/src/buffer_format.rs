//! The formats in which typed buffers hold their elements.

use strum::{FromRepr, IntoStaticStr};

use crate::Family;

/// What the bits of a component stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, FromRepr, IntoStaticStr)]
#[strum(serialize_all = "UPPERCASE")]
#[repr(u8)]
pub enum NumberFormat {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    #[strum(serialize = "RESERVED_6")]
    Reserved,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferFormat {
    /// gfx9's number for the components' widths.
    pub(crate) layout: u8,
    pub number: NumberFormat,
}

/// The widths of each layout's components, from the first. Names give them from the last.
#[rustfmt::skip]
const LAYOUTS: [&[u32]; 16] = [
    &[], &[8], &[16], &[8, 8], &[32], &[16, 16], &[11, 11, 10], &[10, 11, 11], &[2, 10, 10, 10],
    &[10, 10, 10, 2], &[8; 4], &[32; 2], &[16; 4], &[32; 3], &[32; 4], &[],
];

impl BufferFormat {
    /// From the seven bits in an instruction or a descriptor.
    pub fn from_field(family: Family, field: u8) -> Option<Self> {
        let format =
            |layout, number| Some(Self { layout, number: NumberFormat::from_repr(number)? });
        if family == Family::Gfx9 || field == 0 {
            return format(field & 0xf, field >> 4);
        }
        // Later families number the pairs that make sense, from 1.
        let numbers = |layout| -> &[u8] {
            match layout {
                6 | 7 if family >= Family::Gfx11 => &[7],
                8 if family >= Family::Gfx11 => &[0, 1, 4, 5],
                1 | 3 | 8..=10 => &[0, 1, 2, 3, 4, 5],
                2 | 5..=7 | 12 => &[0, 1, 2, 3, 4, 5, 7],
                _ => &[4, 5, 7],
            }
        };
        let pairs = |layout| numbers(layout).iter().map(move |&number| format(layout, number));
        (1..15).flat_map(pairs).nth(usize::from(field - 1))?
    }

    /// In bits, from the first and lowest component. An invalid format has none.
    pub fn widths(self) -> &'static [u32] {
        LAYOUTS[usize::from(self.layout)]
    }
}
