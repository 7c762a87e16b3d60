//! Code for any x86-64 CPU.

use std::array::from_fn;

use super::{Host, RUN, Run};
use crate::registers::Row;

pub(super) struct Portable;

impl Host for Portable {
    type Run = [u32; RUN];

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

macro_rules! lane_wise {
    ($($name:ident = $function:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, other: Self) -> Self {
            from_fn(|lane| $function(self[lane], other[lane]))
        }
    )*};
}

impl Run for [u32; RUN] {
    lane_wise! {
        add = u32::wrapping_add;
        sub = u32::wrapping_sub;
        and = std::ops::BitAnd::bitand;
        or = std::ops::BitOr::bitor;
        xor = std::ops::BitXor::bitxor;
        max = Ord::max;
    }

    fn new(values: Self) -> Self {
        values
    }

    fn get(self) -> Self {
        self
    }

    fn splat(value: u32) -> Self {
        [value; RUN]
    }

    fn splat_first(self) -> Self {
        [self[0]; RUN]
    }

    fn is_zero(self) -> bool {
        self == [0; RUN]
    }

    fn expand(mask: u8) -> Self {
        from_fn(|lane| u32::from(mask >> lane & 1).wrapping_neg())
    }

    fn transpose(elements: [[u32; 4]; RUN]) -> [Self; 4] {
        from_fn(|dword| elements.map(|element| element[dword]))
    }
}
