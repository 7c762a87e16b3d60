//! A number for each lane of a thread. A host thread has one lane.

pub const MAX_LANES: usize = 64;

/// A bit for each lane.
pub type LaneMask = u64;

/// The lanes of a mask, lowest first.
pub fn lanes_of(mut mask: LaneMask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// Up to 64 bits in each lane. What all lanes share is stored and computed once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PerLane {
    Uniform(u64),
    Varying(Box<[u64; MAX_LANES]>),
}

impl PerLane {
    pub fn from_fn(value_of: impl FnMut(usize) -> u64) -> Self {
        Self::Varying(Box::new(std::array::from_fn(value_of)))
    }

    /// One dword for each lane; lanes past the last hold zero.
    pub fn from_dwords(dwords: impl IntoIterator<Item = u32>) -> Self {
        let mut lanes = Box::new([0; MAX_LANES]);
        lanes.iter_mut().zip(dwords).for_each(|(lane, dword)| *lane = dword.into());
        Self::Varying(lanes)
    }

    pub fn get(&self, lane: usize) -> u64 {
        match self {
            Self::Uniform(value) => *value,
            Self::Varying(lanes) => lanes[lane],
        }
    }

    /// The value that all of `lanes` hold, if they agree.
    pub fn common(&self, lanes: LaneMask) -> Option<u64> {
        match self {
            Self::Uniform(value) => Some(*value),
            Self::Varying(values) => {
                let first = values[lanes_of(lanes).next()?];
                (self.mask_where(|value| value != first) & lanes == 0).then_some(first)
            }
        }
    }

    pub fn map(mut self, operation: impl Fn(u64) -> u64) -> Self {
        match &mut self {
            Self::Uniform(value) => *value = operation(*value),
            Self::Varying(lanes) => lanes.iter_mut().for_each(|lane| *lane = operation(*lane)),
        }
        self
    }

    pub fn zip(self, other: Self, operation: impl Fn(u64, u64) -> u64) -> Self {
        match (self, other) {
            (left, Self::Uniform(right)) => left.map(|left| operation(left, right)),
            (Self::Uniform(left), right) => right.map(|right| operation(left, right)),
            (Self::Varying(mut left), Self::Varying(right)) => {
                left.iter_mut().zip(right.iter()).for_each(|(a, b)| *a = operation(*a, *b));
                Self::Varying(left)
            }
        }
    }

    pub fn mask_where(&self, test: impl Fn(u64) -> bool) -> LaneMask {
        match self {
            Self::Uniform(value) => LaneMask::from(test(*value)).wrapping_neg(),
            Self::Varying(lanes) => {
                lanes.iter().rfold(0, |mask, &value| mask << 1 | LaneMask::from(test(value)))
            }
        }
    }

    /// This value in `lanes`, and `other` in the rest.
    pub fn merge(&self, lanes: LaneMask, other: &Self) -> Self {
        Self::from_fn(|lane| if lanes >> lane & 1 != 0 { self.get(lane) } else { other.get(lane) })
    }
}

/// The low `bits` bits of `value`, widened to 64 with its sign or with zeros.
#[inline]
pub fn extend(value: u64, bits: u32, signed: bool) -> u64 {
    // With no signed shift, a loop over lanes vectorises on any x86-64 CPU.
    let top = 1 << (bits.clamp(1, 64) - 1);
    let sign = if signed { top } else { 0 };
    ((value & (top | (top - 1))) ^ sign).wrapping_sub(sign)
}
