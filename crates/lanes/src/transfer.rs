//! Moves a wave's data between registers and one window of memory.
//!
//! Other threads and processes share that memory, so it is reached only through raw pointers.

use crate::registers::{ActiveLanes, ROW_LANES, Registers, Row, STAGING_ROWS, Vector};
use crate::simd::{Kernel, Masks, Simd};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Load,
    Store,
}

/// What each lane moves. Loads extend a byte or word to the whole register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Byte {
        signed: bool,
    },
    Word {
        signed: bool,
    },
    /// One to four.
    Dwords(u8),
}

impl Element {
    pub fn bytes(self) -> u32 {
        match self {
            Self::Byte { .. } => 1,
            Self::Word { .. } => 2,
            Self::Dwords(count) => 4 * u32::from(count),
        }
    }

    /// A loaded dword's value, given its low bytes.
    pub fn extend(self, raw: u32) -> u32 {
        match self {
            Self::Byte { signed: true } => raw as i8 as u32,
            Self::Word { signed: true } => raw as i16 as u32,
            _ => raw,
        }
    }
}

/// Host memory in which a lane's element lies at the offset `address + bias`, wrapping.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub host: *mut u8,
    pub bias: u32,
    /// The greatest offset at which an element may start.
    pub last: u32,
    /// The dword that must follow each address, if the transfer has 64-bit addresses.
    pub high: u32,
    /// Offsets are private ones: memory holds the first dword of every lane, then the second.
    pub interleaved: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct TransferOperands {
    pub address: Vector,
    pub wide_address: bool,
    pub data: Vector,
    /// The first scalar of the mask of active lanes.
    pub exec: u8,
}

/// A load or store bound to its registers and to this CPU's code for it.
#[derive(Clone, Debug)]
pub struct Transfer {
    code: unsafe fn(&mut Registers, &Transfer, Window) -> bool,
    operands: TransferOperands,
}

impl Transfer {
    pub fn new(
        simd: Simd,
        direction: Direction,
        element: Element,
        operands: TransferOperands,
    ) -> Self {
        macro_rules! code {
            ($bytes:literal, $signed:literal) => {
                match direction {
                    Direction::Load => simd.compile::<Mover<$bytes, $signed, false>>(),
                    Direction::Store => simd.compile::<Mover<$bytes, false, true>>(),
                }
            };
        }
        let code = match element {
            Element::Byte { signed: false } => code!(1, false),
            Element::Byte { signed: true } => code!(1, true),
            Element::Word { signed: false } => code!(2, false),
            Element::Word { signed: true } => code!(2, true),
            Element::Dwords(0 | 1) => code!(4, false),
            Element::Dwords(2) => code!(8, false),
            Element::Dwords(3) => code!(12, false),
            Element::Dwords(_) => code!(16, false),
        };
        Self { code, operands }
    }

    /// Does the whole transfer, or does nothing and returns false if an active lane's element is
    /// outside the window or splits an interleaved dword.
    ///
    /// # Safety
    /// An element at any offset up to `window.last`, for any lane if the window is interleaved,
    /// must lie within 4 GiB of `window.host`, in memory that allows this transfer.
    ///
    /// # Panics
    /// If the file lacks one of the transfer's registers.
    #[inline(always)]
    pub unsafe fn run(&self, registers: &mut Registers, window: Window) -> bool {
        // SAFETY: the code was compiled for a `Simd`, which this CPU has.
        unsafe { (self.code)(registers, self, window) }
    }
}

/// Lanes are examined in runs of this many, so that two-dimensional tiles find a fast path too.
const RUN: usize = 8;
const _: () = assert!(STAGING_ROWS >= 2);

/// Where the elements of one row of lanes are.
#[derive(Clone, Copy)]
enum Layout {
    Inactive,
    /// All lanes are active, and their first dwords lie side by side from this offset.
    Packed(usize),
    /// The staging row of the same number holds each lane's offset.
    Listed(u32),
}

struct Mover<const BYTES: usize, const SIGNED: bool, const STORE: bool>;

impl<const BYTES: usize, const SIGNED: bool, const STORE: bool> Kernel
    for Mover<BYTES, SIGNED, STORE>
{
    type Bound = Transfer;
    type Extra = Window;
    type Output = bool;

    /// # Safety
    /// As for [`Transfer::run`].
    #[inline(always)]
    unsafe fn run<I: Masks>(
        registers: &mut Registers,
        transfer: &Transfer,
        window: Window,
    ) -> bool {
        let halves = registers.rows_per_register.min(2);
        let mut layouts = [Layout::Inactive; 2];
        for (half, layout) in layouts.iter_mut().enumerate().take(halves) {
            let Some(found) = Self::locate::<I>(registers, &transfer.operands, &window, half)
            else {
                return false;
            };
            *layout = found;
        }
        let dword_step = if window.interleaved { 4 * registers.lanes() } else { 4 };
        let data = transfer.operands.data.first_row(halves);
        for (half, layout) in layouts.into_iter().enumerate().take(halves) {
            for dword in 0..BYTES.div_ceil(4) {
                let (staging, rest) = registers.rows.split_at_mut(STAGING_ROWS);
                let row = &mut rest[data - STAGING_ROWS + dword * halves + half];
                let host = window.host.wrapping_add(dword * dword_step);
                // SAFETY: `locate` found every offset used to be at most `window.last`.
                unsafe {
                    match layout {
                        Layout::Inactive => {}
                        Layout::Packed(start) => Self::side_by_side(&mut row.0, host.add(start)),
                        Layout::Listed(mask) => Self::listed(row, host, &staging[half], mask),
                    }
                }
            }
        }
        true
    }
}

impl<const BYTES: usize, const SIGNED: bool, const STORE: bool> Mover<BYTES, SIGNED, STORE> {
    /// Bytes moved for each register.
    const PIECE: usize = if BYTES < 4 { BYTES } else { 4 };

    #[inline(always)]
    fn locate<I: Masks>(
        registers: &mut Registers,
        operands: &TransferOperands,
        window: &Window,
        half: usize,
    ) -> Option<Layout> {
        let mask = registers.scalars[usize::from(operands.exec.wrapping_add(half as u8))];
        if mask == 0 {
            return Some(Layout::Inactive);
        }
        let (halves, lanes) = (registers.rows_per_register, registers.lanes() as u32);
        let address_row = operands.address.first_row(halves) + half;
        if operands.wide_address {
            let high = &registers.rows[address_row + halves];
            if Self::any_active::<I>(mask, |lane| high.0[lane] != window.high) {
                return None;
            }
        }
        let low = &registers.rows[address_row];
        let first = low.0[0].wrapping_add(window.bias);
        let first_lane = (half * ROW_LANES) as u32;
        if mask == !0 && BYTES >= 4 && window.interleaved {
            if first <= window.last && first % 4 == 0 && strides_by(&low.0, 0) {
                return Some(Layout::Packed((first * lanes + first_lane * 4) as usize));
            }
        } else if mask == !0 && BYTES <= 4 && !window.interleaved && strides_by(&low.0, BYTES) {
            let last = u64::from(first) + ((ROW_LANES - 1) * BYTES) as u64;
            return (last <= window.last.into()).then_some(Layout::Packed(first as usize));
        }

        registers.rows[half] = Row::from_fn(|lane| low.0[lane].wrapping_add(window.bias));
        let offsets = &mut registers.rows[half];
        let misaligned = if window.interleaved { Self::PIECE as u32 - 1 } else { 0 };
        let is_outside = |offset: u32| (offset > window.last) | (offset & misaligned != 0);
        if Self::any_active::<I>(mask, |lane| is_outside(offsets.0[lane])) {
            return None;
        }
        if window.interleaved {
            *offsets = Row::from_fn(|lane| {
                let offset = offsets.0[lane];
                (offset & !3).wrapping_mul(lanes) | (first_lane + lane as u32) << 2 | offset & 3
            });
        }
        Some(Layout::Listed(mask))
    }

    #[inline(always)]
    fn any_active<I: Masks>(mask: u32, test: impl Fn(usize) -> bool) -> bool {
        let mut any = false;
        for lane in 0..ROW_LANES {
            any |= test(lane);
        }
        any && I::pack(&Row::from_fn(|lane| u32::from(test(lane)).wrapping_neg())) & mask != 0
    }

    /// # Safety
    /// `PIECE` bytes at each active lane's offset from `host` must allow this transfer.
    #[inline(always)]
    unsafe fn listed(row: &mut Row, host: *mut u8, offsets: &Row, mask: u32) {
        let runs = row.0.as_chunks_mut::<RUN>().0.iter_mut().zip(offsets.0.as_chunks::<RUN>().0);
        for (index, (values, offsets)) in runs.enumerate() {
            let active = (mask >> (index * RUN)) as u8;
            let place = |lane: usize| host.wrapping_add(offsets[lane % RUN] as usize);
            // SAFETY: only the places of active lanes are touched.
            unsafe {
                if active != u8::MAX {
                    for lane in ActiveLanes(active.into()) {
                        Self::one(&mut values[lane % RUN], place(lane));
                    }
                } else if strides_by(offsets, Self::PIECE) && offsets[0] < offsets[RUN - 1] {
                    Self::side_by_side(values, place(0));
                } else if !STORE && strides_by(offsets, 0) {
                    Self::one(&mut values[0], place(0));
                    *values = [values[0]; RUN];
                } else {
                    for (lane, value) in values.iter_mut().enumerate() {
                        Self::one(value, place(lane));
                    }
                }
            }
        }
    }

    /// # Safety
    /// `N * PIECE` bytes at `place` must allow this transfer.
    #[inline(always)]
    unsafe fn side_by_side<const N: usize>(values: &mut [u32; N], place: *mut u8) {
        // SAFETY: each access stays within those bytes.
        unsafe {
            match (Self::PIECE, STORE) {
                (4, false) => *values = place.cast::<[u32; N]>().read_unaligned(),
                (4, true) => place.cast::<[u32; N]>().write_unaligned(*values),
                _ => {
                    let mut copy = *values;
                    for (lane, value) in copy.iter_mut().enumerate() {
                        Self::one(value, place.add(lane * Self::PIECE));
                    }
                    *values = copy;
                }
            }
        }
    }

    /// # Safety
    /// `PIECE` bytes at `place` must allow this transfer.
    #[inline(always)]
    unsafe fn one(value: &mut u32, place: *mut u8) {
        // SAFETY: each arm touches `PIECE` bytes.
        unsafe {
            match (Self::PIECE, STORE, SIGNED) {
                (1, true, _) => place.write(*value as u8),
                (2, true, _) => place.cast::<u16>().write_unaligned(*value as u16),
                (_, true, _) => place.cast::<u32>().write_unaligned(*value),
                (1, false, false) => *value = place.read().into(),
                (1, false, true) => *value = place.cast::<i8>().read() as u32,
                (2, false, false) => *value = place.cast::<u16>().read_unaligned().into(),
                (2, false, true) => *value = place.cast::<i16>().read_unaligned() as u32,
                (_, false, _) => *value = place.cast::<u32>().read_unaligned(),
            }
        }
    }
}

/// Whether each value is `stride` more than the one before, wrapping.
#[inline(always)]
fn strides_by<const N: usize>(values: &[u32; N], stride: usize) -> bool {
    let mut differences = 0;
    for (index, value) in values.iter().enumerate() {
        differences |= value.wrapping_sub((index * stride) as u32) ^ values[0];
    }
    differences == 0
}
