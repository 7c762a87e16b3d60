//! Whole arrays of numbers.

use wavebreak_symbols::types::{Type, TypeKind};

use super::Debugger;
use crate::data::{Address, NumberArray};
use crate::error::{Error, Result};
use crate::expression::{ExpressionError, Scalar, library};
use crate::value::Snapshot;

const MAX_BYTES: u64 = 1 << 30;
/// How much memory is read at a time.
const CHUNK_BYTES: usize = 1 << 20;
/// It ends the search in a damaged type that holds itself.
const MAX_DIMENSIONS: usize = 32;

/// The first of some elements that lie side by side.
struct Elements {
    ty: Type,
    count: Option<u64>,
    /// Or else the copy of an array that is in registers.
    place: std::result::Result<Address, Snapshot>,
}

impl Debugger {
    /// An array, a vector, or what a pointer points to. Without a `shape` it has that of its type.
    pub fn number_array(&self, expression: &str, shape: &[u64]) -> Result<NumberArray> {
        let Elements { mut ty, count, place } = self.elements_of(expression)?;
        let mut own = vec![count];
        while let TypeKind::Array(array) = ty.kind()
            && array.padded_size.is_none_or(|size| Some(size) == unpadded_size(array))
            && own.len() < MAX_DIMENSIONS
        {
            own.push(array.count);
            ty = array.element.clone();
        }
        let element = Scalar::of(&ty).ok_or(Error::NotNumber(ty.to_string()))?;
        let own: Option<Vec<u64>> = own.into_iter().collect();
        let shape = match shape {
            [] => own.as_deref().ok_or(Error::UnknownLength)?,
            given => given,
        };
        let product = |shape: &[u64]| shape.iter().copied().fold(1, u64::saturating_mul);
        if let Some(count) = own.as_deref().map(product).filter(|count| *count < product(shape)) {
            return Err(Error::BeyondArray { count });
        }
        let size = match product(shape).saturating_mul(element.size()) {
            size @ 1..=MAX_BYTES => size,
            _ => return Err(Error::ArraySize),
        };
        let bytes = match place {
            Ok(address) => self.read_whole(address, size as usize)?,
            Err(copy) => copy.bytes(0, size)?.to_vec(),
        };
        let shape = shape.iter().map(|length| *length as usize).collect();
        Ok(NumberArray { element_type: ty.plain().to_string(), shape, bytes, element })
    }

    /// Unlike [`Debugger::read_memory`], this can be interrupted, and takes no room for what is not there.
    pub fn read_whole(&self, address: Address, size: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while bytes.len() < size {
            self.interrupter.check()?;
            let chunk = (size - bytes.len()).min(CHUNK_BYTES);
            bytes.extend(self.read_memory(address.plus(bytes.len() as u64), chunk)?);
        }
        Ok(bytes)
    }

    fn elements_of(&self, expression: &str) -> Result<Elements> {
        self.with_surroundings(false, |at| {
            let (whole, viewer) = (at.binder().expression(expression)?.referent()?, at.viewer());
            let count = library::size(&whole).map(|size| viewer.number(&size)).transpose()?;
            let copy = viewer.capture(&library::data(&whole).unwrap_or(whole))?;
            match copy.ty.clone().kind() {
                TypeKind::Pointer(pointer) => {
                    copy.bytes(0, copy.length())?;
                    let offset = copy.number().ok_or(ExpressionError::NotInMemory)?;
                    let place = Ok(Address { space: pointer.space, offset });
                    Ok(Elements { ty: pointer.target.clone(), count, place })
                }
                TypeKind::Array(array) => {
                    let address = copy.place().map(|(space, offset)| Address { space, offset });
                    let count = array.count.filter(|count| *count > 0);
                    Ok(Elements { ty: array.element.clone(), count, place: address.ok_or(copy) })
                }
                _ => Err(Error::NotArray(copy.ty.to_string())),
            }
        })
    }
}

fn unpadded_size(array: &wavebreak_symbols::types::Array) -> Option<u64> {
    array.element.size()?.checked_mul(array.count?)
}
