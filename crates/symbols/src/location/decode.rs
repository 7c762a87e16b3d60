//! Turns the bytes of a location expression into operations. gimli reads the operands of standard
//! opcodes one at a time, so an opcode that it does not know can be read here before it.

use gimli::Operation as Standard;

use super::{Expression, Operation, Register, Unavailable};
use crate::amdgpu::read_extension;
use crate::dwarf::Entry;
use crate::types::Encoding;

pub(crate) type Bytes<'a> = gimli::EndianSlice<'a, gimli::LittleEndian>;

/// That of an expression which belongs to no unit.
const PLAIN: gimli::Encoding =
    gimli::Encoding { address_size: 8, format: gimli::Format::Dwarf32, version: 5 };

/// Call frame information has expressions without an entry.
pub(crate) fn decode(mut bytes: Bytes, entry: Option<&Entry>) -> Expression {
    let length = bytes.len();
    let encoding = entry.map_or(PLAIN, |entry| entry.unit_ref().encoding());
    let (mut operations, mut offsets) = (Vec::new(), Vec::new());
    while let Some(&opcode) = bytes.first() {
        offsets.push(length - bytes.len());
        let unsupported = || Unavailable::Unsupported(gimli::DwOp(opcode).to_string());
        let operation = read_extension(&mut bytes).and_then(|extension| match extension {
            Some(operation) => Ok(Some(operation)),
            None => Standard::parse(&mut bytes, encoding)
                .map(|standard| translate(standard, length - bytes.len(), entry)),
        });
        operations.push(match operation {
            Ok(operation) => operation.unwrap_or_else(|| Operation::Missing(unsupported())),
            Err(gimli::Error::InvalidExpression(_)) => return Err(unsupported()),
            Err(_) => return Err(Unavailable::Malformed),
        });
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
fn translate(standard: Standard<Bytes>, next: usize, entry: Option<&Entry>) -> Option<Operation> {
    use Operation::{Binary, Unary};
    let address = |index| entry?.unit_ref().address(index).ok();
    Some(match standard {
        Standard::Nop => Operation::Nothing,
        Standard::UnsignedConstant { value } => Operation::Constant(value),
        Standard::SignedConstant { value } => Operation::Constant(value as u64),
        Standard::Address { address } => Operation::Address(address),
        Standard::AddressIndex { index } => Operation::Address(address(index)?),
        Standard::ConstantIndex { index } => Operation::Constant(address(index)?),
        Standard::FrameOffset { offset } => Operation::FrameBase(offset),
        Standard::TLS => Operation::ThreadLocal,
        Standard::CallFrameCFA => Operation::CallFrameAddress,
        Standard::Register { register } => Operation::Register(Register(register.0)),
        Standard::RegisterOffset { register, offset, base_type } if base_type.0 == 0 => {
            Operation::RegisterValue(Register(register.0), offset)
        }
        Standard::Deref { base_type, size, space } if base_type.0 == 0 => {
            let size = (size != PLAIN.address_size).then_some(size);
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
            let ty = entry?.type_at(base_type).filter(|t| t.encoding() != Some(Encoding::Float))?;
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
        Standard::Shr => Operation::ShiftRight,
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
