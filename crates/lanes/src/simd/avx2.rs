//! Code for AVX2.

use std::arch::x86_64::*;

use bytemuck::{cast, cast_mut, cast_ref};

use super::{Host, RUN, Run};
use crate::registers::Row;

pub(super) struct Avx2;

impl Host for Avx2 {
    type Run = Ymm;

    #[inline(always)]
    fn expand(mask: u32) -> Row {
        let mut parts: [__m256i; 4] = cast(Row::from_fn(|lane| 1 << lane));
        for bits in &mut parts {
            // SAFETY: see `Host`.
            *bits = unsafe {
                _mm256_cmpeq_epi32(_mm256_and_si256(_mm256_set1_epi32(mask as i32), *bits), *bits)
            };
        }
        cast(parts)
    }

    #[inline(always)]
    fn pack(row: &Row) -> u32 {
        let [a, b, c, d]: [__m256i; 4] = cast(*row);
        // SAFETY: see `Host`.
        unsafe {
            let bytes = _mm256_packs_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));
            let in_order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
            _mm256_movemask_epi8(_mm256_permutevar8x32_epi32(bytes, in_order)) as u32
        }
    }

    #[inline(always)]
    fn blend(row: &mut Row, new: &Row, mask: u32) {
        let (row, new): (&mut [__m256; 4], &[__m256; 4]) = (cast_mut(row), cast_ref(new));
        let to_top_bit: [__m256i; 4] = cast(Row::from_fn(|lane| 31 - lane as u32));
        for part in 0..4 {
            // SAFETY: see `Host`; the store is to a reference. Were it not volatile, the compiler
            // would make it a masked store, which is very slow on AMD's CPUs.
            unsafe {
                let chosen = _mm256_sllv_epi32(_mm256_set1_epi32(mask as i32), to_top_bit[part]);
                let blended = _mm256_blendv_ps(row[part], new[part], _mm256_castsi256_ps(chosen));
                std::ptr::write_volatile(&mut row[part], blended);
            }
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Ymm(__m256i);

macro_rules! lane_wise {
    ($($name:ident = $intrinsic:ident;)*) => {$(
        #[inline(always)]
        fn $name(self, other: Self) -> Self {
            // SAFETY: see `Host`.
            Self(unsafe { $intrinsic(self.0, other.0) })
        }
    )*};
}

impl Run for Ymm {
    lane_wise! {
        add = _mm256_add_epi32;
        sub = _mm256_sub_epi32;
        and = _mm256_and_si256;
        or = _mm256_or_si256;
        xor = _mm256_xor_si256;
        max = _mm256_max_epu32;
    }

    #[inline(always)]
    fn new(values: [u32; RUN]) -> Self {
        Self(cast(values))
    }

    #[inline(always)]
    fn get(self) -> [u32; RUN] {
        cast(self.0)
    }

    #[inline(always)]
    fn splat(value: u32) -> Self {
        // SAFETY: see `Host`.
        Self(unsafe { _mm256_set1_epi32(value as i32) })
    }

    #[inline(always)]
    fn splat_first(self) -> Self {
        // SAFETY: see `Host`.
        Self(unsafe { _mm256_broadcastd_epi32(_mm256_castsi256_si128(self.0)) })
    }

    #[inline(always)]
    fn is_zero(self) -> bool {
        // SAFETY: see `Host`.
        unsafe { _mm256_testz_si256(self.0, self.0) != 0 }
    }

    #[inline(always)]
    fn expand(mask: u8) -> Self {
        let bits = Self::new([1, 2, 4, 8, 16, 32, 64, 128]);
        // SAFETY: see `Host`.
        Self(unsafe { _mm256_cmpeq_epi32(Self::splat(mask.into()).and(bits).0, bits.0) })
    }

    #[inline(always)]
    fn transpose(elements: [[u32; 4]; RUN]) -> [Self; 4] {
        let [e0, e1, e2, e3, e4, e5, e6, e7]: [__m128i; RUN] = cast(elements);
        // SAFETY: see `Host`.
        unsafe {
            let (a, b) = (_mm256_set_m128i(e4, e0), _mm256_set_m128i(e5, e1));
            let (c, d) = (_mm256_set_m128i(e6, e2), _mm256_set_m128i(e7, e3));
            let (ab_low, ab_high) = (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
            let (cd_low, cd_high) = (_mm256_unpacklo_epi32(c, d), _mm256_unpackhi_epi32(c, d));
            [
                Self(_mm256_unpacklo_epi64(ab_low, cd_low)),
                Self(_mm256_unpackhi_epi64(ab_low, cd_low)),
                Self(_mm256_unpacklo_epi64(ab_high, cd_high)),
                Self(_mm256_unpackhi_epi64(ab_high, cd_high)),
            ]
        }
    }
}
