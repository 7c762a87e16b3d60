//! Memory without a type, as the selected lane sees it.

use wavebreak_symbols::amdgpu::space;
use wavebreak_symbols::location::{AddressSpace, Unavailable};
use wavebreak_symbols::types::Type;

use super::Debugger;
use crate::architecture::spell_address;
use crate::backend::Thread;
use crate::data::{Address, Format, Item, ShownAddress, Unit, Value};
use crate::error::{Error, Result};
use crate::expression::{Write, primitive};
use crate::value::Snapshot;

/// Where a string is cut even if the number of elements is unlimited.
pub(super) const MAX_TEXT_BYTES: usize = 1 << 16;

impl Address {
    pub(super) fn global(offset: u64) -> Self {
        Self { space: AddressSpace::DEFAULT, offset }
    }

    pub(super) fn plus(self, bytes: u64) -> Self {
        Self { offset: self.offset.wrapping_add(bytes), ..self }
    }
}

impl Debugger {
    /// The value of a pointer or integer, or the address of an array or function.
    pub fn address_of(&mut self, expression: &str) -> Result<Address> {
        let (space, offset, _) = self.evaluate_address(expression)?;
        Ok(Address { space, offset })
    }

    pub fn label(&self, address: Address) -> ShownAddress {
        let spell =
            |thread: Option<&dyn Thread>| spell_address(thread, address.space, address.offset);
        let spelt = self.with_thread(|thread, _| Ok(spell(Some(thread))));
        let code = self.code_at(address.offset).filter(|_| address.space == AddressSpace::DEFAULT);
        ShownAddress {
            address: spelt.unwrap_or_else(|_| spell(None)),
            symbol: code.and_then(|code| code.label(address.offset).symbol),
        }
    }

    /// Before the program runs, this reads its files.
    pub fn read_memory(&self, address: Address, size: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; size];
        let read = self.with_thread(|thread, lane| {
            Ok(thread.read(address.space, address.offset, lane, &mut bytes))
        });
        let from_file = || {
            (address.space == AddressSpace::DEFAULT).then_some(())?;
            Some(self.code_at(address.offset)?.bytes_at(address.offset)?.get(..size)?.to_vec())
        };
        let found = read.map_or_else(|_| from_file(), |is_read| is_read.then_some(bytes));
        found.ok_or_else(|| self.unreadable(address))
    }

    /// As many of the bytes as can be read before the first that cannot.
    pub fn read_available(&self, address: Address, size: usize) -> Vec<u8> {
        let (mut bytes, mut piece) = (Vec::new(), size);
        while piece > 0 {
            match self.read_memory(address.plus(bytes.len() as u64), piece) {
                Ok(more) => bytes.extend(more),
                Err(_) => piece /= 2,
            }
            piece = piece.min(size - bytes.len());
        }
        bytes
    }

    pub fn write_memory(&mut self, address: Address, bytes: &[u8]) -> Result<()> {
        self.live_run()?;
        self.require_present()?;
        let (space, address, bytes) = (address.space, address.offset, bytes.into());
        self.carry_out_writes(vec![Write::Memory { space, address, bytes }])
    }

    pub(super) fn unreadable(&self, address: Address) -> Error {
        Unavailable::Unreadable(self.label(address).address).into()
    }

    /// At least one item and at most `count`, and the address after them. `$_` becomes the last
    /// one's address, and `$__` its value.
    pub fn examine(
        &mut self,
        mut address: Address,
        unit: Unit,
        count: u64,
    ) -> Result<(Vec<Item>, Address)> {
        let mut items = Vec::new();
        for _ in 0..count {
            match self.item_at(address, unit) {
                Ok((item, size)) => {
                    items.push(item);
                    address = address.plus(size as u64);
                }
                Err(error) if items.is_empty() => return Err(error),
                Err(_) => break,
            }
        }
        Ok((items, address))
    }

    fn item_at(&mut self, address: Address, unit: Unit) -> Result<(Item, usize)> {
        let (item, size, ty) = match unit {
            Unit::Instruction => {
                let instruction = self.instruction_at(address)?;
                let size = instruction.bytes.len();
                (Item::Instruction(instruction.into()), size, primitive::character())
            }
            Unit::Text => {
                let limit = self.max_elements().min(MAX_TEXT_BYTES);
                let (bytes, is_cut) =
                    read_text(limit, |at| Ok(self.read_memory(address.plus(at), 1)?[0]))?;
                let size = bytes.len() + usize::from(!is_cut);
                (Item::Value(Value::Text { bytes, is_cut }), size, primitive::character())
            }
            Unit::Number { format, size } => {
                let ty = number_type(format, size as u64);
                let snapshot = Snapshot::of_bytes(ty.clone(), self.read_memory(address, size)?);
                let format = match format {
                    Format::Hexadecimal => Format::ZeroHexadecimal,
                    Format::Float => Format::Natural,
                    other => other,
                };
                let value = match (self.show(&snapshot, format), format) {
                    (Value::Scalar(bits), Format::Binary) => {
                        Value::Scalar(format!("{bits:0>width$}", width = size * 8))
                    }
                    (value, _) => value,
                };
                self.history.set("__", snapshot);
                (Item::Value(value), size, ty)
            }
        };
        self.note_address(address, &ty);
        Ok((item, size))
    }

    /// Makes `$_` point to a value.
    pub(super) fn note_address(&self, address: Address, ty: &Type) {
        let width = space::pointer_size(address.space);
        let bytes = address.offset.to_le_bytes()[..width as usize].to_vec();
        self.history.set("_", Snapshot::of_bytes(ty.pointer(address.space, width), bytes));
    }

    /// The address that lies `count` items before another, and how many items that came to.
    pub fn step_back(&self, address: Address, unit: Unit, count: u64) -> Result<(Address, u64)> {
        match unit {
            Unit::Number { size, .. } => {
                Ok((address.plus(count.wrapping_mul(size as u64).wrapping_neg()), count))
            }
            Unit::Instruction => self.instructions_before(address.offset, count),
            Unit::Text => Err(Error::BackwardsText),
        }
    }
}

fn number_type(format: Format, size: u64) -> Type {
    match format {
        Format::Float if size > 1 => primitive::float(size),
        _ => primitive::integer(size, format != Format::Unsigned),
    }
}

/// The bytes before a zero, and whether they were cut short of it. The first must be readable.
pub(super) fn read_text(
    limit: usize,
    byte_at: impl Fn(u64) -> Result<u8>,
) -> Result<(Vec<u8>, bool)> {
    let mut bytes = Vec::new();
    loop {
        match byte_at(bytes.len() as u64) {
            Ok(0) => return Ok((bytes, false)),
            Ok(byte) if bytes.len() < limit => bytes.push(byte),
            Err(error) if bytes.is_empty() => return Err(error),
            _ => return Ok((bytes, true)),
        }
    }
}
