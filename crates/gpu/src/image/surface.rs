//! The eight dwords that describe an image.

use wavebreak_isa::Family;

use crate::numbers::field;
use crate::numbers::texel::{Format, Swizzle};

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// The layers of an array are no axis.
    pub axes: usize,
    pub is_array: bool,
}

impl Shape {
    /// From an instruction's `dim`, or the low bits of a descriptor's type.
    pub fn from_field(dim: u32) -> Result<Self, &'static str> {
        match dim {
            0..=2 => Ok(Self { axes: dim as usize + 1, is_array: false }),
            3 => Err("a cube map"),
            4 | 5 => Ok(Self { axes: dim as usize - 3, is_array: true }),
            _ => Err("a multisampled image"),
        }
    }
}

/// An image of one level. The layers of an array count as its third dimension.
#[derive(Clone, Copy)]
pub struct Surface {
    pub shape: Shape,
    pub format: Format,
    pub size: [u32; 3],
    /// The component in memory that gets a border's alpha.
    pub border_alpha: usize,
    base: u64,
    /// In bytes.
    strides: [u64; 3],
}

impl Surface {
    /// Reads as zero, and ignores writes.
    pub const UNBOUND: Self = Self {
        shape: Shape { axes: 1, is_array: false },
        format: Format::NONE,
        size: [0; 3],
        border_alpha: 0,
        base: 0,
        strides: [0; 3],
    };

    pub fn new(family: Family, words: &[u32]) -> Result<Self, &'static str> {
        // The first bit and the width of a field on gfx9, gfx10, gfx11 and gfx12.
        let get = |places: [(usize, usize); 4]| {
            let (first, bits) = places[family as usize];
            field(words, first, bits)
        };
        let code = get([(52, 10), (52, 9), (52, 8), (49, 8)]);
        let Some(dim) = field(words, 124, 4).checked_sub(8).filter(|_| code != 0) else {
            return Ok(Self::UNBOUND);
        };
        let shape = Shape::from_field(dim)?;
        let format = Format::of_image(family, code, Swizzle(words[3]))
            .ok_or("an image format made for graphics")?;
        let last_level = get([(112, 4), (112, 4), (112, 4), (111, 5)]);
        if last_level != 0 {
            return Err("mipmaps");
        }

        let width = 1 + get([(64, 14), (62, 14), (62, 14), (62, 16)]);
        let height =
            1 + if shape.axes > 1 { get([(78, 14), (78, 14), (78, 14), (78, 16)]) } else { 0 };
        let has_depth = shape.is_array || shape.axes == 3;
        let depth =
            1 + if has_depth { get([(128, 13), (128, 13), (128, 13), (128, 14)]) } else { 0 };
        let first_layer =
            if shape.is_array { get([(160, 13), (144, 13), (144, 13), (144, 13)]) } else { 0 };

        let texel = u64::from(format.bytes());
        let row = texel * u64::from(width);
        // After gfx9 the pitch shares its bits with the depth.
        let pitch = 1 + get([(141, 16), (128, 14), (128, 14), (128, 16)]);
        let (row_stride, row_in_slice) = match field(words, 116, 5) {
            // Runtimes reach a tiled image only through kernels, so any layout that fits will do.
            1.. => (row, row),
            _ if pitch >= width && (family == Family::Gfx9 || !has_depth) => {
                (texel * u64::from(pitch), texel * u64::from(pitch))
            }
            _ if family == Family::Gfx12 => (row.next_multiple_of(128), row.next_multiple_of(256)),
            _ => (row.next_multiple_of(256), row.next_multiple_of(256)),
        };
        let slice = row_in_slice * u64::from(height);
        let start = (u64::from(words[1] & 0xff) << 32 | u64::from(words[0])) << 8;
        let border_swizzle = get([(157, 3), (121, 3), (121, 3), (121, 3)]);
        Ok(Self {
            shape,
            format,
            size: [width, height, depth.saturating_sub(first_layer)],
            border_alpha: [3, 1, 0, 0, 3, 2, 3, 3][border_swizzle as usize],
            base: start + slice * u64::from(first_layer),
            strides: [texel, row_stride, slice],
        })
    }

    /// Whether a coordinate means anything in this image. The others are ignored.
    pub fn has_dimension(&self, dimension: usize) -> bool {
        dimension < self.shape.axes || dimension == 2 && self.shape.is_array
    }

    /// None outside the image.
    pub fn address(&self, position: [u32; 3]) -> Option<u64> {
        (0..3).try_fold(self.base, |address, it| {
            (position[it] < self.size[it])
                .then(|| address + u64::from(position[it]) * self.strides[it])
        })
    }
}
