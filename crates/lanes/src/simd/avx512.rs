//! Code for AVX-512.

use std::arch::x86_64::*;

use bytemuck::{cast, cast_mut, cast_ref};

use super::Host;
use super::avx2::Ymm;
use crate::registers::Row;

pub(super) struct Avx512;

impl Host for Avx512 {
    type Run = Ymm;

    #[inline(always)]
    fn expand(mask: u32) -> Row {
        // SAFETY: see `Host`.
        cast(unsafe { [_mm512_movm_epi32(mask as u16), _mm512_movm_epi32((mask >> 16) as u16)] })
    }

    #[inline(always)]
    fn pack(row: &Row) -> u32 {
        let [low, high]: [__m512i; 2] = cast(*row);
        // SAFETY: see `Host`.
        unsafe {
            u32::from(_mm512_movepi32_mask(low)) | u32::from(_mm512_movepi32_mask(high)) << 16
        }
    }

    #[inline(always)]
    fn blend(row: &mut Row, new: &Row, mask: u32) {
        let (row, new): (&mut [__m512i; 2], &[__m512i; 2]) = (cast_mut(row), cast_ref(new));
        for part in 0..2 {
            let chosen = (mask >> (16 * part)) as u16;
            // SAFETY: see `Host`.
            row[part] = unsafe { _mm512_mask_blend_epi32(chosen, row[part], new[part]) };
        }
    }
}
