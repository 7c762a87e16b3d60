//! Compiles hot blocks to x86 code with AVX2 or AVX-512.
//!
//! Compiled code is only ever a shortcut. It does the common operations itself, calls the
//! interpreter for the rest, and hands the block back at any step that leaves it or faults, with
//! the wave exactly as the interpreter would have left it. Lane operations in a row are fused: each
//! run of lanes, which fills a host register, goes through all of them without leaving it.

mod allocate;
mod assembler;
mod block;
mod frame;
mod fused;
mod graph;
mod liveness;
mod memory;
mod recipes;
mod scalar;
mod schedule;
mod widen;
mod width;

use std::cell::Cell;

use iced_x86::Register;
use memmap2::Mmap;
use wavebreak_lanes::Call;

pub(crate) use self::block::compile;
use crate::code::{Op, Step};
use crate::execute::Machine;
use crate::memory::Translations;

/// At either width, patterns of values are looked for within each so many lanes.
const OCTET: usize = 8;

/// What compiled code keeps in the registers that calls preserve.
const SCALARS: Register = Register::RBX;
const VECTORS: Register = Register::RBP;
const ARGUMENTS: Register = Register::R12;
const CONSTANTS: Register = Register::R13;
const TRANSLATIONS: Register = Register::R14;
const SLICE: Register = Register::R15;

/// All that compiled code can reach.
#[repr(C)]
pub(crate) struct Arguments<'a> {
    pub machine: *mut Machine<'a>,
    /// Kept at the start of the block that is running.
    pub pc: *mut u64,
    pub scalars: *mut u32,
    pub vectors: *mut u32,
    pub translations: *const Translations,
    pub lds: *mut u8,
    pub lds_bytes: u64,
    pub stack_base: u64,
    pub stack_bytes: u64,
    /// Instructions left in the wave's turn, as of the block's start.
    pub slice: i64,
}

/// Where one block's code goes on to another's: the address of its body, or zero while it has none.
pub(crate) type Link = Cell<usize>;

/// What is left to do when compiled code stops at a step. It spares the commonest ends a turn
/// through the interpreter.
#[derive(Clone, Copy)]
pub(crate) struct Ending {
    pub way: Way,
    /// How many the block has then run, and where the wave then is.
    pub instructions: u16,
    pub pc: u64,
}

#[derive(Clone, Copy)]
pub(crate) enum Way {
    Interpret { step: u32 },
    Jump,
    FallThrough,
    Barrier { size: u8 },
    End,
}

impl Ending {
    fn at(number: usize, step: &Step, start: u64) -> Self {
        let size = (step.next_offset - step.offset) as u8;
        let here = start + u64::from(step.offset);
        let (way, pc) = match &step.op {
            // The code stops at a branch only to take it.
            Op::Branch { target, .. } => (Way::Jump, *target),
            Op::Jump { target } if let Some(target) = target.as_constant() => {
                (Way::Jump, target & !3)
            }
            Op::FallThrough => (Way::FallThrough, here + u64::from(size)),
            Op::Barrier => (Way::Barrier { size }, here),
            Op::End => (Way::End, here),
            _ => (Way::Interpret { step: number as u32 }, here),
        };
        Self { way, instructions: step.ordinal + u16::from(size != 0), pc }
    }
}

pub(crate) struct NativeCode {
    /// For each step. The code holds their addresses.
    _endings: Box<[Ending]>,
    code: Mmap,
    body: usize,
    /// The lane operations that the code calls. It holds their addresses.
    #[expect(clippy::vec_box, reason = "they must not move")]
    _calls: Vec<Box<Call>>,
}

impl NativeCode {
    /// What a [`Link`] to it holds.
    pub fn body(&self) -> usize {
        self.code.as_ptr().expose_provenance() + self.body
    }

    /// The ending is that of the last block that ran, which starts at `arguments.pc`.
    ///
    /// # Safety
    /// `arguments` must describe a wave with the layout that the code was compiled for. Its steps and
    /// links must still be where they were, as must those of all code that a link holds.
    #[inline(always)]
    pub unsafe fn run(&self, arguments: &mut Arguments) -> Ending {
        type Entry = unsafe extern "sysv64" fn(*mut Arguments) -> *const Ending;
        // SAFETY: the mapping starts with a function of this type, which touches only the wave's
        // registers and LDS, and memory that it has found in the translations.
        unsafe { *std::mem::transmute::<*const u8, Entry>(self.code.as_ptr())(arguments) }
    }
}
