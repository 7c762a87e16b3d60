//! Where a GPU function leaves its result, by clang's calling convention for AMDGPU.

use super::WaveRegister;
use crate::location::{Location, Piece, Unavailable};
use crate::types::{Type, TypeKind};

/// A larger aggregate is returned in memory, at an address that is gone after the return.
const MAX_REGISTERS: u64 = 16;

/// Where a value of this type is just after the function that made it has returned.
pub fn return_location(ty: &Type) -> Location {
    let in_doubt = Unavailable::InDoubt("it was returned in memory, or in an unknown layout");
    chunks(ty).map_or(Location::Unavailable(in_doubt), |chunks| {
        let mut pieces = Vec::new();
        let mut end = 0;
        for (number, (offset, size)) in chunks.into_iter().enumerate() {
            let padding = Location::Unavailable(Unavailable::OptimizedOut);
            pieces.push(Piece { size: offset - end, location: padding });
            let register = WaveRegister::Vector(number as u8).to_dwarf();
            pieces.push(Piece { size, location: Location::Register { register, offset: 0 } });
            end = offset + size;
        }
        Location::Pieces(pieces)
    })
}

/// The offset and size of the part of the value that each register holds, from `v0` on.
fn chunks(ty: &Type) -> Option<Vec<(u64, u64)>> {
    let mut chunks = Vec::new();
    match ty.kind() {
        TypeKind::Record(record) if record.is_passed_by_reference() => return None,
        TypeKind::Record(record) => {
            let is_flattened = flatten(ty, 0, &mut chunks, 0).is_some();
            // Small aggregates travel as integers, unless all that they hold is one vector.
            if record.size? <= 8 && !holds_one_vector(ty) {
                return Some(dwords(0, record.size?).collect());
            }
            (is_flattened && register_estimate(ty)? <= MAX_REGISTERS).then_some(())?;
        }
        _ => flatten(ty, 0, &mut chunks, 0)?,
    }
    (chunks.len() <= 32).then_some(chunks)
}

fn dwords(offset: u64, size: u64) -> impl Iterator<Item = (u64, u64)> {
    (0..size).step_by(4).map(move |at| (offset + at, (size - at).min(4)))
}

fn holds_one_vector(ty: &Type) -> bool {
    let mut inner = ty.clone();
    for _ in 0..MAX_REGISTERS {
        inner = match inner.kind() {
            TypeKind::Array(array) => return array.is_vector,
            TypeKind::Record(record) if record.members().len() == 1 => {
                record.members()[0].ty.clone()
            }
            _ => return false,
        };
    }
    false
}

/// The count by which clang decides, for a type that [`flatten`] accepts. It leaves out bases.
fn register_estimate(ty: &Type) -> Option<u64> {
    match ty.kind() {
        TypeKind::Record(record) => {
            record.members().iter().filter(|m| !m.is_base).map(|m| register_estimate(&m.ty)).sum()
        }
        TypeKind::Array(array) if array.is_vector && array.element.size()? != 2 => {
            Some(array.count? * array.element.size()?.div_ceil(4))
        }
        _ => Some(ty.size()?.div_ceil(4)),
    }
}

/// Gives each scalar its own registers. Fails where the compiler's own type would have members that
/// the source lacks: in unions, bit fields and unusual padding.
fn flatten(ty: &Type, offset: u64, chunks: &mut Vec<(u64, u64)>, depth: u64) -> Option<()> {
    let size = ty.size().filter(|size| *size <= 128 && depth < MAX_REGISTERS)?;
    match ty.kind() {
        TypeKind::Array(array) => {
            let (count, stride) = (array.count.filter(|n| *n <= 128)?, array.element.size()?);
            if array.is_vector && stride == 2 {
                chunks.extend(dwords(offset, count * stride));
                return Some(());
            }
            (0..count)
                .try_for_each(|n| flatten(&array.element, offset + n * stride, chunks, depth + 1))
        }
        TypeKind::Record(record) => {
            let members = record.members();
            let (mut end, mut widest) = (0u64, 1);
            for member in members.iter() {
                let alignment = member.ty.alignment();
                let start = end.next_multiple_of(alignment);
                (member.bit_offset == Some(start * 8) && member.bit_size.is_none()).then_some(())?;
                flatten(&member.ty, offset + start, chunks, depth + 1)?;
                (end, widest) = (start + member.ty.size()?, widest.max(alignment));
            }
            (end.next_multiple_of(widest) == size).then_some(())
        }
        _ => {
            chunks.extend(dwords(offset, size));
            Some(())
        }
    }
}
