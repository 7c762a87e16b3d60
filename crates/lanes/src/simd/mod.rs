//! The host's vector instruction sets, and the few steps that compilers do not find alone.

mod avx2;
mod avx512;
mod portable;

use std::fmt;
use std::str::FromStr;

use self::avx2::Avx2;
use self::avx512::Avx512;
use self::portable::Portable;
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

    pub fn has_avx512(self) -> bool {
        self.0 == Level::Avx512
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
    /// The CPU must have `H`'s features, and each implementation's own conditions must hold.
    unsafe fn run<H: Host>(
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
/// this module, and reach a [`Kernel`] only through [`Simd::compile`], so their features are there.
pub(crate) trait Host {
    type Run: Run;

    /// All ones in the lanes whose bit is set.
    fn expand(mask: u32) -> Row;
    /// The top bit of each lane.
    fn pack(row: &Row) -> u32;
    /// Replaces the lanes of `row` whose bit is set.
    fn blend(row: &mut Row, new: &Row, mask: u32);
}

/// Memory accesses are examined in runs of this many lanes.
pub(crate) const RUN: usize = 8;

/// A run of dwords in a host register. Arithmetic wraps, and is unsigned.
pub(crate) trait Run: Copy {
    fn new(values: [u32; RUN]) -> Self;
    fn get(self) -> [u32; RUN];
    fn splat(value: u32) -> Self;
    fn add(self, other: Self) -> Self;
    fn and(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn splat_first(self) -> Self;
    fn is_zero(self) -> bool;
    /// All ones in the lanes whose bit is set.
    fn expand(mask: u8) -> Self;
    /// From four dwords for each lane to a run for each of the four.
    fn transpose(elements: [[u32; 4]; RUN]) -> [Self; 4];

    #[inline(always)]
    fn counting(step: u32) -> Self {
        Self::new([0, step, 2 * step, 3 * step, 4 * step, 5 * step, 6 * step, 7 * step])
    }
}
