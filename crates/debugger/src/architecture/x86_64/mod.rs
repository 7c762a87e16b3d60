//! The host's processor.

mod convention;

use std::sync::Arc;

use iced_x86::{
    Decoder, DecoderOptions, FlowControl, Formatter, GasFormatter, Instruction, OpKind,
};
use wavebreak_symbols::lanes::LaneMask;
use wavebreak_symbols::location::{AddressSpace, Location, Register, Unavailable, VariableId};
use wavebreak_symbols::types::Type;
use wavebreak_symbols::{HostCaller, HostFrame, LineRow, Module};

pub(crate) use self::convention::{PRESERVED_REGISTERS, result_register};
use super::{Architecture, Builtin, CallArgument, Disassembled, SavedRegisters, Transfer, Unwound};
use crate::expression::{Bound, ExpressionError};
use crate::frame::Frame;
use crate::registers::PC;

pub(crate) const STACK_POINTER: Register = Register(7);
/// The segment registers and their bases, which are the same in every frame.
const THREAD_REGISTERS: std::ops::RangeInclusive<u16> = 50..=59;

pub(crate) struct X86_64 {
    module: Arc<Module>,
    is_program: bool,
}

impl X86_64 {
    pub fn new(module: Arc<Module>, is_program: bool) -> Self {
        Self { module, is_program }
    }

    fn main(&self) -> Option<u64> {
        let symbols = self.is_program.then(|| self.module.symbols())?;
        symbols.iter().find(|symbol| symbol.name == "main").map(|symbol| symbol.range.start)
    }

    /// Compilers move a function's unlikely code apart, under a symbol such as `f.cold`.
    fn is_same_function(&self, one: u64, other: u64) -> bool {
        let name = |address| {
            self.module.symbol_at(address).and_then(|symbol| symbol.name.split(".cold").next())
        };
        name(one) == name(other)
            && self
                .module
                .symbol_at(other)
                .is_none_or(|symbol| symbol.range.start != other || symbol.name.contains(".cold"))
    }
}

fn decode(bytes: &[u8], address: u64) -> Option<Instruction> {
    Some(Decoder::with_ip(64, bytes, address, DecoderOptions::NONE).decode())
        .filter(|found| !found.is_invalid())
}

/// The caller of a host thread that has called an address where there is no memory.
pub(crate) fn unwind_wild_call(frame: &Frame) -> Option<Unwound> {
    (frame.thread.wave().is_none() && frame.is_interrupted() && frame.word_at(frame.pc).is_none())
        .then_some(())?;
    unwind_without_frame(frame)
}

/// The C library has no tables for just after `clone`, since parent and child differ there.
fn unwind_clone(frame: &Frame) -> Option<Unwound> {
    const CALL_AND_TEST: [u8; 5] = [0x0f, 0x05, 0x48, 0x85, 0xc0];
    let code = frame.word_at(frame.pc.wrapping_sub(2))?.to_le_bytes();
    (frame.is_innermost() && code.starts_with(&CALL_AND_TEST)).then_some(())?;
    let is_child = frame.word_in(Register(0))? == 0;
    if is_child { Some(Unwound::Outermost) } else { unwind_without_frame(frame) }
}

/// For code that has put nothing on the stack since it was called.
fn unwind_without_frame(frame: &Frame) -> Option<Unwound> {
    let top = frame.word_in(STACK_POINTER)?;
    let mut registers = std::array::from_fn(|number| frame.word_in(Register(number as u16)));
    let frame_address = top.wrapping_add(8);
    (registers[usize::from(STACK_POINTER.0)], registers[usize::from(PC.0)]) =
        (Some(frame_address), frame.word_at(top));
    unwound(HostCaller { frame_address, registers, is_missing: false, is_interrupted: false })
}

fn unwound(caller: HostCaller) -> Option<Unwound> {
    Some(match caller.registers[usize::from(PC.0)] {
        _ if caller.is_missing => Unwound::Outermost,
        Some(0) if !caller.is_interrupted => Unwound::Outermost,
        pc => Unwound::Caller { pc: pc?, registers: Box::new(caller) },
    })
}

impl Architecture for X86_64 {
    /// As in gdb, nothing is shown beyond `main`.
    fn unwind(&self, frame: &Frame) -> Unwound {
        let address = frame.lookup_address();
        if self.is_program
            && self.module.symbol_at(address).is_some_and(|symbol| symbol.name == "main")
        {
            return Unwound::Outermost;
        }
        // A stack grows downwards, unless a handler has one of its own.
        let is_further_out = |caller: &HostCaller| {
            let is_level = frame.is_interrupted()
                && Some(caller.frame_address) == frame.word_in(STACK_POINTER);
            caller.is_interrupted
                || caller.is_missing
                || is_level
                || Some(caller.frame_address) > frame.word_in(STACK_POINTER)
        };
        self.module
            .unwind_host(address, frame)
            .filter(is_further_out)
            .map_or_else(|| unwind_clone(frame), unwound)
            .unwrap_or(Unwound::Lost)
    }

    fn frame_base(&self, frame: &Frame, register: Option<Register>) -> Option<(AddressSpace, u64)> {
        Some((AddressSpace::DEFAULT, frame.word_in(register?)?))
    }

    fn call_frame_address(&self, frame: &Frame) -> Option<(AddressSpace, u64)> {
        Some((
            AddressSpace::DEFAULT,
            self.module.unwind_host(frame.lookup_address(), frame)?.frame_address,
        ))
    }

    /// The stack pointer moves within a function, but its frame's address does not.
    fn stack_depth(&self, frame: &Frame) -> Option<u64> {
        self.call_frame_address(frame).map(|(_, address)| !address)
    }

    fn return_location(&self, frame: &Frame, ty: &Type) -> Location {
        convention::return_location(frame.thread, ty)
    }

    fn call(
        &self,
        frame: &Frame,
        function: u64,
        arguments: &[CallArgument],
        result: &Type,
    ) -> Result<Vec<u8>, ExpressionError> {
        convention::call(frame.thread, function, arguments, result)
    }

    fn pointer_size(&self, _: AddressSpace) -> u64 {
        8
    }

    fn is_private(&self, _: AddressSpace) -> bool {
        false
    }

    fn register_size(&self, _: Register) -> u64 {
        8
    }

    fn place(&self, _: &Frame, _: VariableId) -> Result<(AddressSpace, u64), Unavailable> {
        Err(Unavailable::OptimizedOut)
    }

    fn addresses_taken(&self, code: std::ops::Range<u64>) -> Vec<u64> {
        let at = |address| decode(self.module.bytes_at(address)?, address);
        std::iter::successors(at(code.start), |last| at(last.next_ip()))
            .take_while(|instruction| instruction.ip() < code.end)
            .filter(|found| {
                found.mnemonic() == iced_x86::Mnemonic::Lea && found.is_ip_rel_memory_operand()
            })
            .map(|instruction| instruction.ip_rel_memory_address())
            .collect()
    }

    fn transfer(&self, address: u64) -> Option<(Transfer, u64)> {
        let instruction = decode(self.module.bytes_at(address)?, address)?;
        let transfer = match instruction.flow_control() {
            _ if instruction.is_call_near() || instruction.is_call_near_indirect() => {
                Transfer::Call
            }
            FlowControl::Return => Transfer::Leave,
            FlowControl::UnconditionalBranch | FlowControl::ConditionalBranch
                if !self.is_same_function(address, instruction.near_branch_target()) =>
            {
                Transfer::Leave
            }
            // Through the global offset table. Any other indirect jump is taken for a `switch`.
            FlowControl::IndirectBranch if instruction.is_ip_rel_memory_operand() => {
                Transfer::Leave
            }
            _ => Transfer::WithinFunction,
        };
        Some((transfer, instruction.next_ip()))
    }

    fn disassemble(&self, bytes: &[u8], address: u64) -> Option<Disassembled> {
        let instruction = decode(bytes, address)?;
        let (mut formatter, mut text) = (GasFormatter::new(), String::new());
        let options = formatter.options_mut();
        options.set_first_operand_char_index(7);
        options.set_uppercase_hex(false);
        options.set_small_hex_numbers_in_decimal(false);
        options.set_branch_leading_zeros(false);
        options.set_rip_relative_addresses(true);
        options.set_always_show_scale(instruction.memory_index() != iced_x86::Register::None);
        formatter.format(&instruction, &mut text);
        let mut refers_to = (instruction.op0_kind() == OpKind::NearBranch64)
            .then(|| instruction.near_branch_target());
        if instruction.is_ip_rel_memory_operand() {
            text +=
                &format!("        # {:#x}", refers_to.insert(instruction.ip_rel_memory_address()));
        }
        Some(Disassembled { text, size: instruction.len(), refers_to })
    }

    fn is_statement(&self, row: &LineRow) -> bool {
        row.is_statement
    }

    fn stopping_point(&self, address: u64) -> u64 {
        address
    }

    fn running_lanes(&self, _: LaneMask, _: u64) -> LaneMask {
        1
    }

    fn calling_lanes(&self, _: &Frame) -> Option<LaneMask> {
        Some(1)
    }

    fn lanes_touching(&self, _: &Frame, _: u64) -> Option<LaneMask> {
        Some(1)
    }

    fn entry_points(&self) -> Vec<u64> {
        self.main().into_iter().collect()
    }

    fn builtin(&self, _: &str) -> Option<Builtin> {
        None
    }

    fn dynamic_shared_memory(&self, _: &Type) -> Option<Bound> {
        None
    }
}

impl HostFrame for Frame<'_> {
    fn word_in(&self, register: Register) -> Option<u64> {
        self.register_in_lane(register, 0)
    }

    fn word_at(&self, address: u64) -> Option<u64> {
        let mut bytes = [0; 8];
        self.thread
            .read(AddressSpace::DEFAULT, address, 0, &mut bytes)
            .then_some(u64::from_le_bytes(bytes))
    }
}

impl SavedRegisters for HostCaller {
    fn is_uniform(&self, _: Register) -> bool {
        true
    }

    fn was_interrupted(&self) -> bool {
        self.is_interrupted
    }

    fn get(&self, callee: &Frame, register: Register, _: usize) -> Option<u64> {
        match THREAD_REGISTERS.contains(&register.0) {
            true => Some(callee.thread.register(register)?.get(0)),
            false => *self.registers.get(usize::from(register.0))?,
        }
    }
}
