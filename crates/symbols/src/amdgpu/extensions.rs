//! The operations that AMD's fork of LLVM adds to location expressions.

use gimli::Reader as _;

use super::space;
use crate::location::{Bytes, Operation, Register};

/// `DW_OP_LLVM_user`, which the operation's number follows.
const USER: u8 = 0xe9;

/// Reads one, unless the next opcode is not the fork's. Older versions give each an opcode of its own.
pub(crate) fn read_extension(bytes: &mut Bytes) -> gimli::Result<Option<Operation>> {
    let mut rest = *bytes;
    let number = match rest.read_u8()? {
        USER => rest.read_uleb128()?,
        opcode @ 0xe1..=0xe8 => (opcode - 0xdf).into(),
        opcode @ 0xea..=0xec => (opcode - 0xe0).into(),
        _ => return Ok(None),
    };
    let repetition = |rest: &mut Bytes| -> gimli::Result<_> {
        let (bits, count) = (rest.read_uleb128()?, rest.read_uleb128()?);
        Ok(Some((bits / 8, count)).filter(|_| bits % 8 == 0 && count <= 64))
    };
    let operation = match number {
        1 => Some(Operation::Nothing),
        2 => Some(Operation::InNumberedSpace(space::from_dwarf)),
        3 => Some(Operation::Lane),
        4 => Some(Operation::Offset { in_bits: false }),
        5 => Some(Operation::OffsetBy(rest.read_uleb128()?)),
        6 => Some(Operation::Offset { in_bits: true }),
        7 => Some(Operation::EntryRegister(Register(rest.read_uleb128_u16()?))),
        8 => Some(Operation::Undefined),
        9 => {
            let (register, offset) = (Register(rest.read_uleb128_u16()?), rest.read_sleb128()?);
            Some(Operation::RegisterValueInSpace(register, offset, space::from_dwarf))
        }
        10 => Some(Operation::EndPieces),
        11 => repetition(&mut rest)?.map(|(size, count)| Operation::Repeat { size, count }),
        12 => repetition(&mut rest)?.map(|(size, count)| Operation::Select { size, count }),
        _ => None,
    };
    *bytes = rest;
    operation.map(Some).ok_or(gimli::Error::InvalidExpression(gimli::DwOp(USER)))
}
