//! Compiles hot blocks to x86 code with AVX2.
//!
//! Compiled code is only ever a shortcut. It does the common operations itself, calls the
//! interpreter for the rest, and hands the block back at any step that leaves it or faults, with
//! the wave exactly as the interpreter would have left it. Lane operations in a row are fused: each
//! run of eight lanes goes through all of them in host registers.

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

use iced_x86::Register;
use memmap2::Mmap;
use wavebreak_lanes::Call;

pub(crate) use self::block::compile;
use crate::execute::Machine;
use crate::memory::Translations;

/// Lanes in a host register.
const RUN: usize = 8;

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

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(C, align(32))]
struct Constant([u32; RUN]);

pub(crate) struct NativeCode {
    code: Mmap,
    constants: Box<[Constant]>,
    /// The lane operations that the code calls. It holds their addresses.
    #[expect(clippy::vec_box, reason = "they must not move")]
    _calls: Vec<Box<Call>>,
}

impl NativeCode {
    /// Returns the number of the step from which the interpreter must go on.
    ///
    /// # Safety
    /// The steps that the code was compiled from must not have moved, and `arguments` must describe
    /// a wave with the layout that it was compiled for.
    #[inline(always)]
    pub unsafe fn run(&self, arguments: &mut Arguments) -> usize {
        type Entry = unsafe extern "sysv64" fn(*mut Arguments, *const Constant) -> u32;
        // SAFETY: the mapping starts with a function of this type, which touches only the wave's
        // registers and LDS, and memory that it has found in the translations.
        unsafe {
            let entry = std::mem::transmute::<*const u8, Entry>(self.code.as_ptr());
            entry(arguments, self.constants.as_ptr()) as usize
        }
    }
}
