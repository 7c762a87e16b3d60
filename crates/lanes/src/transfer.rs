//! Moves a wave's data between registers and one window of memory.
//!
//! Other threads and processes share that memory, so it is reached only through raw pointers.

use crate::registers::{ActiveLanes, Registers, Uniform, Vector};
use crate::simd::{Host, Kernel, RUN, Run, Simd};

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
    pub exec: Uniform,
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
    /// must lie in memory that allows this transfer. `window.last` must be below 2^31.
    ///
    /// # Panics
    /// If the file lacks one of the transfer's registers.
    #[inline(always)]
    pub unsafe fn run(&self, registers: &mut Registers, window: Window) -> bool {
        // SAFETY: the code was compiled for a `Simd`, which this CPU has.
        unsafe { (self.code)(registers, self, window) }
    }
}

struct Mover<const BYTES: usize, const SIGNED: bool, const STORE: bool>;

/// How the addresses in a run of lanes follow from the first.
#[derive(Clone, Copy)]
enum Pattern {
    Same,
    Consecutive,
    Scattered,
}

/// A transfer in progress, for a wave of `RUNS` runs. The data may be the address register too.
struct Moving<const RUNS: usize, const INTERLEAVED: bool> {
    addresses: *const [u32; RUN],
    data: *mut [u32; RUN],
    host: *mut u8,
    bias: u32,
}

impl<const RUNS: usize, const INTERLEAVED: bool> Moving<RUNS, INTERLEAVED> {
    /// Bytes from one dword of an element to the next.
    const DWORD_STEP: usize = if INTERLEAVED { 4 * RUNS * RUN } else { 4 };

    /// Where a lane's element starts.
    ///
    /// # Safety
    /// The wave must have this lane.
    #[inline(always)]
    unsafe fn place(&self, run: usize, lane: usize) -> *mut u8 {
        // SAFETY: the lane is in the address register. Were the read not volatile, the compiler
        // would extract it from a vector, or build the vector from such reads.
        let address = unsafe { self.addresses.add(run).cast::<u32>().add(lane).read_volatile() };
        let offset = address.wrapping_add(self.bias) as usize;
        let interleaved = offset / 4 * Self::DWORD_STEP + 4 * (run * RUN + lane) + offset % 4;
        self.host.wrapping_add(if INTERLEAVED { interleaved } else { offset })
    }

    #[inline(always)]
    fn data(&self, run: usize, dword: usize) -> *mut [u32; RUN] {
        self.data.wrapping_add(dword * RUNS + run)
    }
}

impl<const BYTES: usize, const SIGNED: bool, const STORE: bool> Kernel
    for Mover<BYTES, SIGNED, STORE>
{
    type Bound = Transfer;
    type Extra = Window;
    type Output = bool;

    /// # Safety
    /// As for [`Transfer::run`].
    #[inline(always)]
    unsafe fn run<H: Host>(registers: &mut Registers, transfer: &Transfer, window: Window) -> bool {
        let operands = &transfer.operands;
        // SAFETY: the caller's conditions are the same.
        unsafe {
            match (registers.lanes(), window.interleaved) {
                (32, false) => Self::run_wave::<H::Run, 4, false>(registers, operands, &window),
                (32, true) => Self::run_wave::<H::Run, 4, true>(registers, operands, &window),
                (_, false) => Self::run_wave::<H::Run, 8, false>(registers, operands, &window),
                (_, true) => Self::run_wave::<H::Run, 8, true>(registers, operands, &window),
            }
        }
    }
}

impl<const BYTES: usize, const SIGNED: bool, const STORE: bool> Mover<BYTES, SIGNED, STORE> {
    /// Bytes moved for each register.
    const PIECE: usize = if BYTES < 4 { BYTES } else { 4 };
    const DWORDS: usize = BYTES.div_ceil(4);

    /// # Safety
    /// As for [`Transfer::run`].
    #[inline(always)]
    unsafe fn run_wave<R: Run, const RUNS: usize, const INTERLEAVED: bool>(
        registers: &mut Registers,
        operands: &TransferOperands,
        window: &Window,
    ) -> bool {
        let everyone = u64::MAX >> (64 - RUNS * RUN);
        let exec = registers.read(&operands.exec) & everyone;
        let address =
            registers.runs::<RUNS>(operands.address, 1 + usize::from(operands.wide_address));
        let (last, steps) = (R::splat(window.last), R::counting(Self::PIECE as u32));
        let mut wrong = [last; RUNS];
        let (mut unlike, mut unlike_steps) = (R::splat(0), R::splat(0));
        for run in 0..RUNS {
            let offsets = R::new(address[run]).add(R::splat(window.bias));
            wrong[run] = offsets.max(last).xor(last);
            if INTERLEAVED {
                wrong[run] = wrong[run].or(offsets.and(R::splat(Self::PIECE as u32 - 1)));
            }
            let from_first = offsets.sub(offsets.splat_first());
            unlike = unlike.or(from_first);
            unlike_steps = unlike_steps.or(from_first.xor(steps));
        }
        if operands.wide_address {
            for run in 0..RUNS {
                wrong[run] = wrong[run].or(R::new(address[RUNS + run]).xor(R::splat(window.high)));
            }
        }
        if any_active(wrong, exec) {
            return false;
        }

        let [addresses, data] =
            registers.run_pointers::<RUNS>([(operands.address, 1), (operands.data, Self::DWORDS)]);
        let moving =
            Moving::<RUNS, INTERLEAVED> { addresses, data, host: window.host, bias: window.bias };
        // SAFETY: the registers are in the file, and each active lane's offset was just checked.
        // A window ends before its offsets wrap, so consecutive offsets are consecutive places.
        unsafe {
            if exec == everyone && unlike.is_zero() {
                for run in 0..RUNS {
                    Self::whole_run::<R, RUNS, INTERLEAVED>(&moving, run, Pattern::Same);
                }
            } else if exec == everyone && unlike_steps.is_zero() && !INTERLEAVED && BYTES <= 4 {
                for run in 0..RUNS {
                    Self::whole_run::<R, RUNS, INTERLEAVED>(&moving, run, Pattern::Consecutive);
                }
            } else {
                for run in 0..RUNS {
                    Self::any_run::<R, RUNS, INTERLEAVED>(
                        &moving,
                        run,
                        (exec >> (run * RUN)) as u8,
                    );
                }
            }
        }
        true
    }

    /// # Safety
    /// The elements of the run's active lanes must allow this transfer.
    #[inline(always)]
    unsafe fn any_run<R: Run, const RUNS: usize, const INTERLEAVED: bool>(
        moving: &Moving<RUNS, INTERLEAVED>,
        run: usize,
        active: u8,
    ) {
        // SAFETY: only the places of active lanes are touched.
        unsafe {
            if active == u8::MAX {
                let addresses = R::new(moving.addresses.add(run).read());
                let from_first = addresses.sub(addresses.splat_first());
                let pattern = if from_first.is_zero() {
                    Pattern::Same
                } else if from_first.xor(R::counting(Self::PIECE as u32)).is_zero() {
                    Pattern::Consecutive
                } else {
                    Pattern::Scattered
                };
                Self::whole_run::<R, RUNS, INTERLEAVED>(moving, run, pattern);
            } else {
                for lane in ActiveLanes(active.into()) {
                    Self::one_lane(moving, run, lane % RUN);
                }
            }
        }
    }

    /// # Safety
    /// The elements of all the run's lanes must allow this transfer, and lie as `pattern` says.
    #[inline(always)]
    unsafe fn whole_run<R: Run, const RUNS: usize, const INTERLEAVED: bool>(
        moving: &Moving<RUNS, INTERLEAVED>,
        run: usize,
        pattern: Pattern,
    ) {
        let step = Moving::<RUNS, INTERLEAVED>::DWORD_STEP;
        let is_side_by_side = match pattern {
            Pattern::Same => INTERLEAVED && BYTES >= 4,
            Pattern::Consecutive => !INTERLEAVED && BYTES <= 4,
            Pattern::Scattered => false,
        };
        // SAFETY: only the run's elements and registers are touched.
        unsafe {
            let first = moving.place(run, 0);
            if is_side_by_side {
                for dword in 0..Self::DWORDS {
                    Self::side_by_side(&mut *moving.data(run, dword), first.add(dword * step));
                }
            } else if STORE {
                for lane in 0..RUN {
                    Self::one_lane(moving, run, lane);
                }
            } else if matches!(pattern, Pattern::Same) && !INTERLEAVED {
                for dword in 0..Self::DWORDS {
                    moving
                        .data(run, dword)
                        .write(R::splat(Self::read(first.add(dword * step))).get());
                }
            } else {
                let mut places = [first; RUN];
                for (lane, place) in places.iter_mut().enumerate().skip(1) {
                    *place = moving.place(run, lane);
                }
                if BYTES == 16 && !INTERLEAVED {
                    let elements = places.map(|place| place.cast::<[u32; 4]>().read_unaligned());
                    for (dword, values) in R::transpose(elements).into_iter().enumerate() {
                        moving.data(run, dword).write(values.get());
                    }
                } else {
                    for dword in 0..Self::DWORDS {
                        moving
                            .data(run, dword)
                            .write(places.map(|place| Self::read(place.add(dword * step))));
                    }
                }
            }
        }
    }

    /// # Safety
    /// The lane's element must allow this transfer.
    #[inline(always)]
    unsafe fn one_lane<const RUNS: usize, const INTERLEAVED: bool>(
        moving: &Moving<RUNS, INTERLEAVED>,
        run: usize,
        lane: usize,
    ) {
        // SAFETY: only that element and the lane's registers are touched.
        unsafe {
            let place = moving.place(run, lane);
            for dword in 0..Self::DWORDS {
                let step = Moving::<RUNS, INTERLEAVED>::DWORD_STEP;
                Self::one(&mut (*moving.data(run, dword))[lane], place.add(dword * step));
            }
        }
    }

    /// # Safety
    /// `RUN * PIECE` bytes at `place` must allow this transfer.
    #[inline(always)]
    unsafe fn side_by_side(values: &mut [u32; RUN], place: *mut u8) {
        // SAFETY: each access stays within those bytes.
        unsafe {
            match (Self::PIECE, STORE) {
                (4, false) => *values = place.cast::<[u32; RUN]>().read_unaligned(),
                (4, true) => place.cast::<[u32; RUN]>().write_unaligned(*values),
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
            match (STORE, Self::PIECE) {
                (false, _) => *value = Self::read(place),
                (true, 1) => place.write(*value as u8),
                (true, 2) => place.cast::<u16>().write_unaligned(*value as u16),
                (true, _) => place.cast::<u32>().write_unaligned(*value),
            }
        }
    }

    /// # Safety
    /// `PIECE` bytes at `place` must be readable.
    #[inline(always)]
    unsafe fn read(place: *mut u8) -> u32 {
        // SAFETY: each arm reads `PIECE` bytes.
        unsafe {
            match (Self::PIECE, SIGNED) {
                (1, false) => place.read().into(),
                (1, true) => place.cast::<i8>().read() as u32,
                (2, false) => place.cast::<u16>().read_unaligned().into(),
                (2, true) => place.cast::<i16>().read_unaligned() as u32,
                _ => place.cast::<u32>().read_unaligned(),
            }
        }
    }
}

/// Whether any active lane is not zero.
#[inline(always)]
fn any_active<R: Run, const RUNS: usize>(values: [R; RUNS], exec: u64) -> bool {
    let mut found = R::splat(0);
    for value in values {
        found = found.or(value);
    }
    if found.is_zero() {
        return false;
    }
    found = R::splat(0);
    for (run, value) in values.into_iter().enumerate() {
        found = found.or(value.and(R::expand((exec >> (run * RUN)) as u8)));
    }
    !found.is_zero()
}
