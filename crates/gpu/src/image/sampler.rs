//! The four dwords that describe a sampler.

use crate::numbers::field;

/// A texel's side, in the fixed point to which the hardware rounds coordinates.
pub const WHOLE: u32 = 256;
/// An index that is outside any image.
const BORDER: u32 = u32::MAX;

/// What lies beyond an edge.
#[derive(Clone, Copy, Default)]
enum Beyond {
    #[default]
    Repeat,
    Mirror,
    Edge,
    Border,
}

#[derive(Clone, Copy, Default)]
pub struct Sampler {
    beyond: [Beyond; 3],
    pub is_linear: [bool; 3],
    pub is_normalized: bool,
    /// The nearest texel is found without rounding the coordinate first.
    truncates: bool,
    /// Whether the border's colours, and its alpha, are one and not zero.
    pub is_border_white: bool,
    pub is_border_opaque: bool,
}

/// The texels that a sample takes along one axis.
#[derive(Clone, Copy, Default)]
pub struct Footprint {
    pub indices: [u32; 2],
    /// The second one's share of [`WHOLE`].
    pub fraction: u32,
}

impl Sampler {
    pub fn new(words: &[u32]) -> Result<Self, &'static str> {
        let beyond = |axis: usize| match field(words, 3 * axis, 3) {
            0 => Ok(Beyond::Repeat),
            1 => Ok(Beyond::Mirror),
            2 => Ok(Beyond::Edge),
            6 => Ok(Beyond::Border),
            _ => Err("an address mode made for graphics"),
        };
        let [magnifying, minifying, in_depth] = [84, 86, 88].map(|first| field(words, first, 2));
        let (reduction, forces_srgb) = (field(words, 29, 2), field(words, 20, 1));
        // With one filter and one level, the level of detail has no bearing on a sample.
        if magnifying != minifying || magnifying > 1 || reduction != 0 || forces_srgb != 0 {
            return Err("a filter made for graphics");
        }
        let border = field(words, 126, 2);
        if border == 3 {
            return Err("a table of border colours");
        }
        let is_linear = magnifying == 1;
        Ok(Self {
            beyond: [beyond(0)?, beyond(1)?, beyond(2)?],
            is_linear: [
                is_linear,
                is_linear,
                if in_depth == 0 { is_linear } else { in_depth == 2 },
            ],
            is_normalized: field(words, 15, 1) == 0,
            truncates: field(words, 27, 1) != 0,
            is_border_white: border == 2,
            is_border_opaque: border != 0,
        })
    }

    pub fn footprint(&self, axis: usize, coordinate: f32, size: u32) -> Footprint {
        let size = i64::from(size.max(1));
        let scale = f64::from(WHOLE) * if self.is_normalized { size as f64 } else { 1.0 };
        let exact = f64::from(coordinate) * scale;
        // The device libraries aim at a texel's very edge, and count on this rounding to hit it.
        let fixed = if self.truncates && !self.is_linear[axis] { exact } else { exact + 0.5 };
        let fixed = (fixed.floor() as i64).clamp(-1 << 62, 1 << 62);
        let inside = |index: i64| match self.beyond[axis] {
            _ if (0..size).contains(&index) => index as u32,
            Beyond::Repeat => index.rem_euclid(size) as u32,
            Beyond::Mirror => {
                index.rem_euclid(2 * size).min((-1 - index).rem_euclid(2 * size)) as u32
            }
            Beyond::Edge => index.clamp(0, size - 1) as u32,
            Beyond::Border => BORDER,
        };
        if !self.is_linear[axis] {
            return Footprint { indices: [inside(fixed.div_euclid(WHOLE.into())); 2], fraction: 0 };
        }
        let from_centre = fixed - i64::from(WHOLE / 2);
        let first = from_centre.div_euclid(WHOLE.into());
        Footprint {
            indices: [inside(first), inside(first + 1)],
            fraction: from_centre.rem_euclid(WHOLE.into()) as u32,
        }
    }
}
