//! The host's vector instruction sets, and the few steps that compilers do not find alone.

use std::arch::x86_64::*;
use std::fmt;
use std::str::FromStr;

use bytemuck::{cast, cast_mut, cast_ref};

use crate::registers::Row;

/// A vector instruction set that this CPU has. There is no way to name one that it lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Simd(pub(crate) Level);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    Avx512,
    Avx2,
    Portable,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{0:?} is not a vector path of this CPU, which has {names}", names = available_names())]
pub struct UnavailableSimd(String);

fn available_names() -> String {
    Simd::available().map(Simd::name).collect::<Vec<_>>().join(", ")
}

macro_rules! detected {
    ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
}

impl Simd {
    pub const PORTABLE: Self = Self(Level::Portable);

    /// The fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let avx2 = detected!("avx2", "fma", "bmi1", "bmi2", "lzcnt", "popcnt");
        let avx512 = avx2 && detected!("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl");
        [(Level::Avx512, avx512), (Level::Avx2, avx2), (Level::Portable, true)]
            .into_iter()
            .filter_map(|(level, present)| present.then_some(Self(level)))
    }

    pub fn best() -> Self {
        Self::available().next().unwrap_or(Self::PORTABLE)
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            Level::Avx512 => "avx512",
            Level::Avx2 => "avx2",
            Level::Portable => "portable",
        }
    }

    /// The code of `K`, compiled for this level.
    pub(crate) fn compile<K: Kernel>(self) -> Compiled<K> {
        #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
        #[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl")]
        unsafe fn avx512<K: Kernel>(
            a: &mut crate::Registers,
            b: &K::Bound,
            c: K::Extra,
        ) -> K::Output {
            // SAFETY: the caller upholds the kernel's contract, and the features are enabled here.
            unsafe { K::run::<Avx512>(a, b, c) }
        }
        #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
        unsafe fn avx2<K: Kernel>(
            a: &mut crate::Registers,
            b: &K::Bound,
            c: K::Extra,
        ) -> K::Output {
            // SAFETY: as above.
            unsafe { K::run::<Avx2>(a, b, c) }
        }
        match self.0 {
            Level::Avx512 => avx512::<K>,
            Level::Avx2 => avx2::<K>,
            Level::Portable => K::run::<Portable>,
        }
    }
}

impl FromStr for Simd {
    type Err = UnavailableSimd;

    fn from_str(name: &str) -> Result<Self, UnavailableSimd> {
        Self::available()
            .find(|simd| simd.name() == name)
            .ok_or_else(|| UnavailableSimd(name.into()))
    }
}

impl fmt::Display for Simd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Code over a wave's registers that is written once and compiled for each level.
pub(crate) trait Kernel {
    /// The operands, fixed when the code is lowered.
    type Bound;
    /// What differs from run to run.
    type Extra;
    type Output;

    /// # Safety
    /// The CPU must have `I`'s features, and each implementation's own conditions must hold.
    unsafe fn run<I: Masks>(
        registers: &mut crate::Registers,
        bound: &Self::Bound,
        extra: Self::Extra,
    ) -> Self::Output;
}

pub(crate) type Compiled<K> = unsafe fn(
    &mut crate::Registers,
    &<K as Kernel>::Bound,
    <K as Kernel>::Extra,
) -> <K as Kernel>::Output;

/// Conversions between a bit per lane and a dword per lane. The implementations are private to
/// this file, and reach a [`Kernel`] only through [`Simd::compile`], so their features are there.
pub(crate) trait Masks {
    /// All ones in the lanes whose bit is set.
    fn expand(mask: u32) -> Row;
    /// The top bit of each lane.
    fn pack(row: &Row) -> u32;
    /// Replaces the lanes of `row` whose bit is set.
    fn blend(row: &mut Row, new: &Row, mask: u32);
}

struct Portable;

impl Masks for Portable {
    #[inline(always)]
    fn expand(mask: u32) -> Row {
        Row::from_fn(|lane| (mask >> lane & 1).wrapping_neg())
    }

    #[inline(always)]
    fn pack(row: &Row) -> u32 {
        row.0.iter().enumerate().fold(0, |mask, (lane, value)| mask | (value >> 31) << lane)
    }

    #[inline(always)]
    fn blend(row: &mut Row, new: &Row, mask: u32) {
        let chosen = Self::expand(mask);
        *row = Row::from_fn(|lane| new.0[lane] & chosen.0[lane] | row.0[lane] & !chosen.0[lane]);
    }
}

struct Avx2;

impl Masks for Avx2 {
    #[inline(always)]
    fn expand(mask: u32) -> Row {
        const BITS: [u32; 32] = {
            let (mut bits, mut lane) = ([0; 32], 0);
            while lane < 32 {
                bits[lane] = 1 << lane;
                lane += 1;
            }
            bits
        };
        let mut parts: [__m256i; 4] = cast(BITS);
        for bits in &mut parts {
            // SAFETY: see `Masks`.
            *bits = unsafe {
                _mm256_cmpeq_epi32(_mm256_and_si256(_mm256_set1_epi32(mask as i32), *bits), *bits)
            };
        }
        cast(parts)
    }

    #[inline(always)]
    fn pack(row: &Row) -> u32 {
        let [a, b, c, d]: [__m256i; 4] = cast(*row);
        // SAFETY: see `Masks`.
        unsafe {
            let bytes = _mm256_packs_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));
            let in_order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
            _mm256_movemask_epi8(_mm256_permutevar8x32_epi32(bytes, in_order)) as u32
        }
    }

    #[inline(always)]
    fn blend(row: &mut Row, new: &Row, mask: u32) {
        let chosen: [__m256; 4] = cast(Self::expand(mask));
        let (row, new): (&mut [__m256; 4], &[__m256; 4]) = (cast_mut(row), cast_ref(new));
        for part in 0..4 {
            // SAFETY: see `Masks`.
            row[part] = unsafe { _mm256_blendv_ps(row[part], new[part], chosen[part]) };
        }
    }
}

struct Avx512;

impl Masks for Avx512 {
    #[inline(always)]
    fn expand(mask: u32) -> Row {
        // SAFETY: see `Masks`.
        cast(unsafe { [_mm512_movm_epi32(mask as u16), _mm512_movm_epi32((mask >> 16) as u16)] })
    }

    #[inline(always)]
    fn pack(row: &Row) -> u32 {
        let [low, high]: [__m512i; 2] = cast(*row);
        // SAFETY: see `Masks`.
        unsafe {
            u32::from(_mm512_movepi32_mask(low)) | u32::from(_mm512_movepi32_mask(high)) << 16
        }
    }

    #[inline(always)]
    fn blend(row: &mut Row, new: &Row, mask: u32) {
        let (row, new): (&mut [__m512i; 2], &[__m512i; 2]) = (cast_mut(row), cast_ref(new));
        for part in 0..2 {
            let chosen = (mask >> (16 * part)) as u16;
            // SAFETY: see `Masks`.
            row[part] = unsafe { _mm512_mask_blend_epi32(chosen, row[part], new[part]) };
        }
    }
}
