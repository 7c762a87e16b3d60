//! Turns the bytes of a location expression into operations. gimli reads the operands of standard
//! opcodes one at a time, so an opcode that it does not know can be read here before it.

use gimli::Operation as Standard;

use super::{Expression, Operation, Register, Unavailable};
use crate::dwarf::{Entry, Reader};
use crate::types::Encoding;

pub(crate) fn decode(mut bytes: Reader, entry: &Entry) -> Expression {
    let length = bytes.len();
    let (mut operations, mut offsets) = (Vec::new(), Vec::new());
    while let Some(&opcode) = bytes.first() {
        offsets.push(length - bytes.len());
        let unsupported = || Unavailable::Unsupported(gimli::DwOp(opcode).to_string());
        let standard = match Standard::parse(&mut bytes, entry.unit_ref().encoding()) {
            Ok(standard) => standard,
            Err(gimli::Error::InvalidExpression(_)) => return Err(unsupported()),
            Err(_) => return Err(Unavailable::Malformed),
        };
        let next = length - bytes.len();
        let operation = translate(standard, next, entry);
        operations.push(operation.unwrap_or_else(|| Operation::Missing(unsupported())));
    }
    offsets.push(length);
    for operation in &mut operations {
        if let Operation::Jump(target) | Operation::JumpIfNonzero(target) = operation {
            *target = offsets.binary_search(target).map_err(|_| Unavailable::Malformed)?;
        }
    }
    Ok(operations)
}

/// A jump's target is left as an offset in bytes; `next` is that of the following operation.
fn translate(standard: Standard<Reader>, next: usize, entry: &Entry) -> Option<Operation> {
    use Operation::{Binary, Unary};
    let unit = entry.unit_ref();
    Some(match standard {
        Standard::Nop => Operation::Nothing,
        Standard::UnsignedConstant { value } => Operation::Constant(value),
        Standard::SignedConstant { value } => Operation::Constant(value as u64),
        Standard::Address { address } => Operation::Address(address),
        Standard::AddressIndex { index } => Operation::Address(unit.address(index).ok()?),
        Standard::ConstantIndex { index } => Operation::Constant(unit.address(index).ok()?),
        Standard::FrameOffset { offset } => Operation::FrameBase(offset),
        Standard::CallFrameCFA => Operation::CallFrameAddress,
        Standard::Register { register } => Operation::Register(Register(register.0)),
        Standard::RegisterOffset { register, offset, base_type } if base_type.0 == 0 => {
            Operation::RegisterValue(Register(register.0), offset)
        }
        Standard::Deref { base_type, size, space } if base_type.0 == 0 => {
            let size = (size != unit.encoding().address_size).then_some(size);
            if space { Operation::LoadFromSpace(size) } else { Operation::Load(size) }
        }
        Standard::Pick { index } => Operation::Pick(index),
        Standard::Drop => Operation::Drop,
        Standard::Swap => Operation::Swap,
        Standard::Rot => Operation::Rotate,
        Standard::Skip { target } => Operation::Jump(next.wrapping_add_signed(target.into())),
        Standard::Bra { target } => {
            Operation::JumpIfNonzero(next.wrapping_add_signed(target.into()))
        }
        Standard::StackValue => Operation::StackValue,
        Standard::ImplicitValue { data } => Operation::Implicit(data.slice().into()),
        Standard::EntryValue { .. } | Standard::ImplicitPointer { .. } => {
            Operation::Missing(Unavailable::OptimizedOut)
        }
        Standard::Piece { size_in_bits, bit_offset } => {
            let bit_offset = bit_offset.unwrap_or(0);
            let is_whole_bytes = (size_in_bits | bit_offset) % 8 == 0;
            is_whole_bytes
                .then_some(Operation::Piece { size: size_in_bits / 8, offset: bit_offset / 8 })?
        }
        Standard::Convert { base_type } if base_type.0 == 0 => Operation::Nothing,
        Standard::Convert { base_type } => {
            let ty = entry.type_at(base_type).filter(|t| t.encoding() != Some(Encoding::Float))?;
            Operation::Convert { bits: ty.size()?.clamp(1, 8) as u32 * 8, signed: ty.is_signed() }
        }
        Standard::PlusConstant { value } => Operation::AddConstant(value),
        Standard::Abs => Unary(|a| (a as i64).unsigned_abs()),
        Standard::Neg => Unary(u64::wrapping_neg),
        Standard::Not => Unary(|a| !a),
        Standard::Plus => Binary(u64::wrapping_add),
        Standard::Minus => Binary(u64::wrapping_sub),
        Standard::Mul => Binary(u64::wrapping_mul),
        Standard::Div => Binary(|a, b| (a as i64).checked_div(b as i64).unwrap_or(0) as u64),
        Standard::Mod => Binary(|a, b| a.checked_rem(b).unwrap_or(0)),
        Standard::And => Binary(|a, b| a & b),
        Standard::Or => Binary(|a, b| a | b),
        Standard::Xor => Binary(|a, b| a ^ b),
        Standard::Shl => Binary(|a, b| a.unbounded_shl(b.min(64) as u32)),
        Standard::Shr => Binary(|a, b| a.unbounded_shr(b.min(64) as u32)),
        Standard::Shra => Binary(|a, b| (a as i64 >> b.min(63)) as u64),
        Standard::Eq => Binary(|a, b| (a == b).into()),
        Standard::Ne => Binary(|a, b| (a != b).into()),
        Standard::Lt => Binary(|a, b| ((a as i64) < b as i64).into()),
        Standard::Le => Binary(|a, b| (a as i64 <= b as i64).into()),
        Standard::Gt => Binary(|a, b| (a as i64 > b as i64).into()),
        Standard::Ge => Binary(|a, b| (a as i64 >= b as i64).into()),
        _ => return None,
    })
}
