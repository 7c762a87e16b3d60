//! Instructions.

use std::ops::Range;

use wavebreak_symbols::location::AddressSpace;

use super::Debugger;
use super::symbols::Code;
use crate::architecture::Disassembled;
use crate::data::{Address, Disassembly, Extent, InstructionInfo, ShownAddress};
use crate::error::{Error, Result};

/// That of x86-64; a GPU's are no longer.
const MAX_INSTRUCTION_BYTES: usize = 20;
const MAX_RANGE_BYTES: u64 = 16 << 20;

impl Debugger {
    pub fn disassemble(&mut self, extent: Extent) -> Result<Disassembly> {
        let addresses = match extent {
            Extent::SelectedFunction => {
                self.run.as_ref().ok_or(crate::ExpressionError::NoFrame)?;
                let inside = self.with_frame(|frame, _| {
                    Ok(frame.machine.pc.wrapping_sub((!frame.machine.is_innermost()).into()))
                })?;
                return self.disassemble_function(self.code_at(inside), inside);
            }
            Extent::Function(text) => {
                if let Some((code, entry)) = self.function_named(text) {
                    return self.disassemble_function(Some(code), entry);
                }
                let inside = self.code_address(text)?;
                return self.disassemble_function(self.code_at(inside), inside);
            }
            Extent::Between(start, end) => self.code_address(start)?..self.code_address(end)?,
            Extent::Length(start, length) => {
                let start = self.code_address(start)?;
                start..start.saturating_add(self.address_of(length)?.offset)
            }
        };
        let instructions = self.instructions(self.code_at(addresses.start), addresses.clone())?;
        Ok(Disassembly { function: None, addresses, instructions })
    }

    /// Exactly `count` instructions, from the one that lies `skipped` after an address, or before it
    /// if that is negative. Where there is no code, each is a byte's address.
    pub fn instructions_around(
        &self,
        address: u64,
        skipped: i64,
        count: usize,
    ) -> Result<Vec<std::result::Result<InstructionInfo, u64>>> {
        let (mut first, mut missing) = (address, skipped.min(0).unsigned_abs());
        while missing > 0
            && let Ok((start, found @ 1..)) = self.instructions_before(first, missing)
        {
            (first, missing) = (start.offset, missing - found);
        }
        let gap = (1..=missing).rev().map(|distance| Err(first.wrapping_sub(distance)));
        let (mut all, mut next): (Vec<_>, _) = (gap.take(count).collect(), first);
        let passed = skipped.max(0) as usize;
        while all.len() < count.saturating_add(passed) {
            let instruction = match self.instruction_at(Address::global(next)) {
                Err(Error::Cancelled) => return Err(Error::Cancelled),
                found => found.map_err(|_| next),
            };
            next = next.wrapping_add(instruction.as_ref().map_or(1, |it| it.bytes.len() as u64));
            all.push(instruction);
        }
        Ok(all.split_off(passed))
    }

    fn code_address(&mut self, expression: &str) -> Result<u64> {
        let address = self.address_of(expression)?;
        (address.space == AddressSpace::DEFAULT).then_some(address.offset).ok_or(Error::NoCode)
    }

    fn disassemble_function(&self, code: Option<Code>, inside: u64) -> Result<Disassembly> {
        let (name, addresses) =
            code.and_then(|code| code.function_at(inside)).ok_or(Error::NoFunctionAt)?;
        let instructions = self.instructions(code, addresses.clone())?;
        Ok(Disassembly { function: Some(name), addresses, instructions })
    }

    fn instructions(&self, code: Option<Code>, range: Range<u64>) -> Result<Vec<InstructionInfo>> {
        if range.end.saturating_sub(range.start) > MAX_RANGE_BYTES {
            return Err(Error::RangeTooLarge);
        }
        let selected = self.with_frame(|frame, _| Ok(frame.machine.pc)).ok();
        // Code in no file is taken for the same kind as the selected frame's.
        let decoder = code.or_else(|| self.code_at(selected?)).ok_or(Error::NoCode)?;
        let (mut instructions, mut address) = (Vec::new(), range.start);
        while address < range.end {
            self.interrupter.check()?;
            let mut bytes = self.code_bytes(code, address)?;
            let decoded = decoder.image.architecture.disassemble(&bytes, address);
            let Disassembled { text, size, refers_to } = decoded.unwrap_or_else(|| {
                let size = if decoder.image.is_host() { 1 } else { 4 };
                Disassembled { text: "(bad)".into(), size, refers_to: None }
            });
            bytes.truncate(size);
            let label = |at: u64| match code.filter(|code| code.holds(at)).or(self.code_at(at)) {
                Some(code) => code.label(at),
                None => ShownAddress { address: format!("{at:#x}"), symbol: None },
            };
            let position = code.and_then(|code| code.line_at(address)?.position);
            instructions.push(InstructionInfo {
                address,
                label: label(address),
                bytes,
                text,
                refers_to: refers_to.map(label),
                is_current: selected == Some(address),
                place: position.map(|position| self.sources.place(&position)),
            });
            address = address.saturating_add(size as u64);
        }
        Ok(instructions)
    }

    /// Enough for one instruction: from memory, or from the file if that is not loaded.
    fn code_bytes(&self, code: Option<Code>, address: u64) -> Result<Vec<u8>> {
        let read = |size| self.read_memory(Address::global(address), size).ok();
        let from_memory = || (1..=MAX_INSTRUCTION_BYTES).rev().find_map(read);
        let from_file = || {
            let bytes = code?.bytes_at(address).filter(|bytes| !bytes.is_empty())?;
            Some(bytes[..bytes.len().min(MAX_INSTRUCTION_BYTES)].to_vec())
        };
        let is_loaded = code.is_none_or(|code| code.is_loaded);
        (is_loaded.then(from_memory).flatten().or_else(from_file))
            .ok_or_else(|| self.unreadable(Address::global(address)))
    }

    pub(super) fn instruction_at(&self, address: Address) -> Result<InstructionInfo> {
        let at = (address.space == AddressSpace::DEFAULT).then_some(address.offset);
        let at = at.ok_or(Error::NoCode)?;
        let mut one = self.instructions(self.code_at(at), at..at.saturating_add(1))?;
        one.pop().ok_or_else(|| self.unreadable(address))
    }

    /// Instructions can only be told apart from the start of their function, so this goes no further.
    pub(super) fn instructions_before(&self, address: u64, count: u64) -> Result<(Address, u64)> {
        let (inside, code) = (address.wrapping_sub(1), self.code_at(address.wrapping_sub(1)));
        let (_, function) =
            code.and_then(|code| code.function_at(inside)).ok_or(Error::NoFunctionAt)?;
        let all = self.instructions(code, function.start..address)?;
        let wanted = &all[all.len().saturating_sub(count as usize)..];
        let first = wanted.first().map_or(address, |instruction| instruction.address);
        Ok((Address::global(first), wanted.len() as u64))
    }
}
