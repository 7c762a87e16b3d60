//! Disassembling and classifying instructions.

use std::ffi::{c_char, c_void};
use std::ptr;

use wavebreak_hardware::Register;
use wavebreak_isa::{Flow, Instruction, Operand, decode};

use super::{INSTRUCTION_ALIGNMENT, largest_instruction, registers};
use crate::abi::{
    ArchitectureId, Bytes, DirectCallRegisterPairInformation, InstructionKind,
    InstructionProperties, Out, RegisterId, Status, Symbolizer, SymbolizerId,
};
use crate::{Result, client};

fn read(id: ArchitectureId, address: u64, size: Out<u64>, memory: Bytes) -> Result<Instruction> {
    let (target, size) = (id.target()?, size.get()?);
    Status::ErrorInvalidArgument
        .unless(size > 0 && address.is_multiple_of(INSTRUCTION_ALIGNMENT))?;
    let bytes = memory.slice(size.min(largest_instruction(target)))?;
    decode(target, target.default_wave_size(), bytes).or(Err(Status::ErrorIllegalInstruction))
}

pub fn disassemble(
    id: ArchitectureId,
    address: u64,
    size: Out<u64>,
    memory: Bytes,
    text: Out<*mut c_char>,
    symbolizer_id: SymbolizerId,
    symbolizer: Option<Symbolizer>,
) -> Result {
    let instruction = read(id, address, size, memory)?;
    if !text.is_null() {
        let mut line = instruction.to_string();
        if let Some(target) = instruction.branch_target(address) {
            let symbol =
                symbolizer.map_or(Ok(None), |ask| client::symbol(ask, symbolizer_id, target))?;
            line += &format!("  # {}", symbol.unwrap_or_else(|| format!("{target:#x}")));
        }
        text.set(client::copy_text(&line)?);
    }
    size.set(instruction.size.into());
    Ok(())
}

pub fn classify(
    id: ArchitectureId,
    address: u64,
    size: Out<u64>,
    memory: Bytes,
    kind: Out<InstructionKind>,
    properties: Out<InstructionProperties>,
    information: Out<*mut c_void>,
) -> Result {
    kind.require()?;
    let instruction = read(id, address, size, memory)?;
    let (found, details) =
        kind_of(&instruction, address).unwrap_or((InstructionKind::Unknown, Information::Absent));
    if !information.is_null() {
        information.set(match details {
            Information::Absent => ptr::null_mut(),
            Information::Number(number) => client::copy(&[number])?.cast(),
            Information::Registers(ids) => client::copy(&ids)?.cast(),
            Information::Call(call) => client::copy(&[call])?.cast(),
        });
    }
    size.set(instruction.size.into());
    kind.set(found);
    properties.set(InstructionProperties::NONE);
    Ok(())
}

enum Information {
    Absent,
    Number(u64),
    Registers(Vec<RegisterId>),
    Call(DirectCallRegisterPairInformation),
}

/// None for a jump by way of anything but ordinary scalars, as only their halves have handles.
fn kind_of(instruction: &Instruction, address: u64) -> Option<(InstructionKind, Information)> {
    use Information::*;
    use InstructionKind::*;
    let pair = |operand: Option<Operand>| {
        let Operand::Scalar { first, .. } = operand? else { return None };
        let half =
            |step| registers::id_of(instruction.target, Register::Scalar(u16::from(first) + step));
        Some([half(0)?, half(1)?])
    };
    let ([first, second, _], link) = (instruction.src, instruction.dst);
    Some(match (instruction.flow(address), instruction.name) {
        (Flow::Jump(target), _) => (DirectBranch, Number(target)),
        (Flow::Branch(target), _) => (DirectBranchConditional, Number(target)),
        (Flow::Call(Some(target_address)), _) => {
            let saved_return_address_register = pair(link)?;
            let call =
                DirectCallRegisterPairInformation { target_address, saved_return_address_register };
            (DirectCallRegisterPair, Call(call))
        }
        (Flow::Call(None), _) => {
            (IndirectCallRegisterPairs, Registers([pair(first)?, pair(link)?].concat()))
        }
        (Flow::Indirect, _) => (IndirectBranchRegisterPair, Registers(pair(first)?.into())),
        (Flow::End, _) => (Terminate, Absent),
        (_, "s_cbranch_g_fork") => {
            (IndirectBranchConditionalRegisterPair, Registers(pair(second)?.into()))
        }
        (_, "s_cbranch_join") => (Special, Absent),
        (_, "s_trap") => (Trap, Number(u64::from(instruction.simm16 & 0xff))),
        (_, "s_sethalt") if instruction.simm16 & 1 != 0 => (Halt, Absent),
        (_, "s_barrier" | "s_barrier_wait") => (Barrier, Absent),
        (_, "s_sleep") => (Sleep, Absent),
        (_, "s_code_end") => (Unknown, Absent),
        _ => (Sequential, Absent),
    })
}
