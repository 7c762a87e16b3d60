//! How the System V ABI passes arguments and returns results.

use wavebreak_symbols::lanes::extend;
use wavebreak_symbols::location::{AddressSpace, Location, Register, Unavailable};
use wavebreak_symbols::types::{Encoding, Type, TypeKind};

use super::STACK_POINTER;
use crate::architecture::CallArgument;
use crate::backend::{Call, CallFailure, Thread};
use crate::expression::ExpressionError;
use crate::registers::UPPER_HALF;

const RAX: u16 = 0;
/// `rdi`, `rsi`, `rdx`, `rcx`, `r8` and `r9`.
const INTEGER_ARGUMENTS: [u16; 6] = [5, 4, 1, 2, 8, 9];
const INTEGER_RESULTS: [u16; 2] = [RAX, 1];
const XMM0: u16 = 17;
const VECTOR_ARGUMENTS: u16 = 8;
const ST0: u16 = 33;
/// What a function may keep below its stack pointer.
const RED_ZONE: u64 = 128;
const MAX_RESULT_BYTES: u64 = 1 << 16;

/// What kind of register eight bytes of a value travel in. Where members share them, the later
/// kind wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Padding,
    /// The upper half of the register before.
    Upper,
    Vector,
    X87,
    Integer,
}

/// None for a value that travels in memory.
fn classify(ty: &Type) -> Option<Vec<Class>> {
    let size = ty.size().filter(|size| *size <= 16)?;
    let mut classes = vec![Class::Padding; size.div_ceil(8) as usize];
    mark(ty, 0, &mut classes, &mut 256)?;
    Some(classes)
}

/// The budget ends the search in a damaged type that holds itself.
fn mark(ty: &Type, offset: u64, classes: &mut [Class], budget: &mut u32) -> Option<()> {
    *budget = budget.checked_sub(1)?;
    let (first, second) = match ty.kind() {
        TypeKind::Record(record) if record.is_passed_by_reference() => return None,
        TypeKind::Record(record) => {
            return record.members().iter().try_for_each(|member| {
                let start = offset.checked_add(member.bit_offset? / 8)?;
                match member.bit_size {
                    Some(_) => {
                        classes.get_mut(start as usize / 8).map(|class| *class = Class::Integer)
                    }
                    None => mark(&member.ty, start, classes, budget),
                }
            });
        }
        TypeKind::Array(array) if !array.is_vector => {
            let stride = array.element.size()?;
            return (0..array.count.unwrap_or(0)).try_for_each(|index| {
                mark(&array.element, offset + index * stride, classes, budget)
            });
        }
        TypeKind::Base { name, encoding: Encoding::Float, .. } if name == "long double" => {
            (Class::X87, Class::Upper)
        }
        TypeKind::Array(_)
        | TypeKind::Base { encoding: Encoding::Float | Encoding::BrainFloat, .. } => {
            (Class::Vector, Class::Upper)
        }
        _ => (Class::Integer, Class::Integer),
    };
    let size = ty.size().filter(|size| offset.is_multiple_of(*size))?;
    let covered = classes.get_mut(offset as usize / 8..)?.get_mut(..size.div_ceil(8) as usize)?;
    covered.iter_mut().zip([first, second]).for_each(|(class, own)| *class = own.max(*class));
    Some(())
}

/// Gives a register to each eight bytes that need one, or fails if they run out.
fn assign(
    classes: &[Class],
    integers: &mut impl Iterator<Item = u16>,
    vectors: &mut impl Iterator<Item = u16>,
) -> Option<Vec<Option<Register>>> {
    let mut previous = 0;
    let assign = |class: &Class| {
        previous = match class {
            Class::Padding => return Some(None),
            Class::Integer => integers.next()?,
            Class::Vector => vectors.next()?,
            Class::X87 => ST0,
            Class::Upper if previous < XMM0 => vectors.next()?,
            Class::Upper => previous + UPPER_HALF,
        };
        Some(Some(Register(previous)))
    };
    classes.iter().map(assign).collect()
}

/// The result of a function that has just returned.
fn returned_bytes(thread: &dyn Thread, ty: &Type) -> Option<Vec<u8>> {
    let Some(size) = ty.size() else { return matches!(ty.kind(), TypeKind::Void).then(Vec::new) };
    let word = |register| Some(thread.register(register)?.get(0));
    let mut bytes = vec![0; (size <= MAX_RESULT_BYTES).then_some(size)? as usize];
    let Some(classes) = classify(ty) else {
        return thread
            .read(AddressSpace::DEFAULT, word(Register(RAX))?, 0, &mut bytes)
            .then_some(bytes);
    };
    let registers = assign(&classes, &mut INTEGER_RESULTS.into_iter(), &mut (XMM0..XMM0 + 2))?;
    for (part, register) in bytes.chunks_mut(8).zip(registers) {
        part.copy_from_slice(&register.map_or(Some(0), word)?.to_le_bytes()[..part.len()]);
    }
    Some(bytes)
}

/// Those that a function gives back as it found them: rbx, rbp, rsp and r12 to r15.
pub(crate) const PRESERVED_REGISTERS: [Register; 7] = [
    Register(3),
    Register(6),
    STACK_POINTER,
    Register(12),
    Register(13),
    Register(14),
    Register(15),
];

/// Where a function leaves a number of up to eight bytes.
pub(crate) fn result_register(is_float: bool) -> Register {
    Register(if is_float { XMM0 } else { RAX })
}

pub(super) fn return_location(thread: &dyn Thread, ty: &Type) -> Location {
    let in_memory =
        thread.register(Register(RAX)).filter(|_| ty.size().is_some() && classify(ty).is_none());
    match in_memory {
        Some(address) => Location::Memory { space: AddressSpace::DEFAULT, address },
        None => returned_bytes(thread, ty).map_or(
            Location::Unavailable(Unavailable::NotSaved),
            |bytes| Location::Bytes { bytes: bytes.into(), offset: 0 },
        ),
    }
}

/// What a call puts on the stack above its arguments, from the top down.
struct Temporaries {
    lowest: u64,
    bytes: Vec<u8>,
}

impl Temporaries {
    fn push(&mut self, bytes: &[u8]) -> u64 {
        // Enough for any vector.
        const ALIGNMENT: usize = 64;
        let mut padded = bytes.to_vec();
        padded.resize(bytes.len().next_multiple_of(ALIGNMENT), 0);
        self.lowest = self.lowest.wrapping_sub(padded.len() as u64);
        self.bytes.splice(..0, padded);
        self.lowest
    }
}

fn word(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |all, &byte| all << 8 | u64::from(byte))
}

pub(super) fn call(
    thread: &dyn Thread,
    function: u64,
    arguments: &[CallArgument],
    result: &Type,
) -> Result<Vec<u8>, ExpressionError> {
    let top = thread.register(STACK_POINTER).ok_or(CallFailure::Impossible)?.get(0);
    let mut temporaries =
        Temporaries { lowest: top.wrapping_sub(RED_ZONE) & !63, bytes: Vec::new() };
    let (mut integers, mut vectors) =
        (INTEGER_ARGUMENTS.into_iter(), XMM0..XMM0 + VECTOR_ARGUMENTS);
    let (mut registers, mut on_stack) = (Vec::new(), Vec::new());
    match result.size() {
        None if !matches!(result.kind(), TypeKind::Void) => {
            return Err(ExpressionError::UnknownSize(result.to_string()));
        }
        Some(MAX_RESULT_BYTES..) => return Err(CallFailure::ResultTooLarge.into()),
        Some(size) if classify(result).is_none() => {
            registers.extend(
                integers
                    .next()
                    .map(|first| (Register(first), temporaries.push(&vec![0; size as usize]))),
            );
        }
        _ => {}
    }
    for CallArgument { ty, bytes, by_address } in arguments {
        let (bytes, classes) = match ty.kind() {
            _ if *by_address => {
                (temporaries.push(bytes).to_le_bytes().into(), Some(vec![Class::Integer]))
            }
            TypeKind::Record(record) if record.is_passed_by_reference() => {
                return Err(CallFailure::NeedsCopy(ty.to_string()).into());
            }
            // Functions may count on a narrow number having been widened.
            _ if ty.is_signed() && bytes.len() < 8 => (
                extend(word(bytes), bytes.len() as u32 * 8, true).to_le_bytes().into(),
                classify(ty),
            ),
            _ => (bytes.clone(), classify(ty)),
        };
        // A value that does not fit whole leaves the registers to later ones.
        let (mut integers_left, mut vectors_left) = (integers.clone(), vectors.clone());
        let classes = classes.filter(|classes| !classes.contains(&Class::X87));
        match classes.and_then(|classes| assign(&classes, &mut integers_left, &mut vectors_left)) {
            Some(assigned) => {
                (integers, vectors) = (integers_left, vectors_left);
                registers.extend(
                    assigned
                        .into_iter()
                        .zip(bytes.chunks(8))
                        .filter_map(|(register, part)| Some((register?, word(part)))),
                );
            }
            None => {
                let alignment = if *by_address { 8 } else { ty.alignment().clamp(8, 64) };
                on_stack.resize(on_stack.len().next_multiple_of(alignment as usize), 0);
                on_stack.extend(bytes);
            }
        }
    }
    // A function with a variable number of arguments wants to know how many are in vector registers.
    registers.push((Register(RAX), (vectors.start - XMM0).into()));
    let stack_pointer = temporaries.push(&on_stack);
    let after =
        thread.call(Call { function, registers, stack_pointer, stack: temporaries.bytes })?;
    returned_bytes(&*after, result).ok_or(Unavailable::NotSaved.into())
}
