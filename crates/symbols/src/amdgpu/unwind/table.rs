//! Reads the call frame information that AMD's compiler writes. gimli rejects its augmentation and
//! two of its instructions, and keeps fewer rules than one function may have.

use std::ops::Range;
use std::sync::Arc;

use gimli::Reader as _;
use rustc_hash::FxHashMap;

use crate::amdgpu::space;
use crate::location::{AddressSpace, Bytes, Operation, Register, decode};

const DEFINE_IN_SPACE: gimli::DwCfa = gimli::DwCfa(0x30);
const DEFINE_IN_SPACE_SIGNED: gimli::DwCfa = gimli::DwCfa(0x31);
const CIE_ID: u32 = u32::MAX;
const MAX_REMEMBERED_ROWS: usize = 64;

/// An expression for where a register is saved, which starts with the frame's address on its stack.
pub(super) type Rule = Arc<[Operation]>;

#[derive(Clone)]
pub(super) enum FrameAddress {
    Register(Register, i64, AddressSpace),
    Expression(Rule),
}

/// What holds at one address. A register without a rule has not been changed.
#[derive(Clone, Default)]
pub(super) struct Row {
    pub frame_address: Option<FrameAddress>,
    pub rules: FxHashMap<Register, Rule>,
}

/// A `.debug_frame` section.
#[derive(Default)]
pub(in crate::amdgpu) struct Table {
    section: Vec<u8>,
    /// The code of each function that has instructions, and the offset of its entry, in order.
    functions: Vec<(Range<u64>, usize)>,
}

/// The first word of the entry at an offset, and the rest of it.
fn entry(section: &[u8], offset: usize) -> Option<(u32, Bytes<'_>)> {
    let mut rest = Bytes::new(section.get(offset..)?, gimli::LittleEndian);
    let length = rest.read_u32().ok()?;
    let mut body = rest.split(length as usize).ok()?;
    Some((body.read_u32().ok()?, body))
}

impl Table {
    pub fn new(section: Vec<u8>) -> Self {
        let (mut functions, mut offset) = (Vec::new(), 0);
        while let Some((id, mut body)) = entry(&section, offset) {
            let next = offset + 8 + body.len();
            if let (true, Ok(start), Ok(size)) = (id != CIE_ID, body.read_u64(), body.read_u64())
                && body.iter().any(|byte| *byte != 0)
            {
                functions.push((start..start.saturating_add(size), offset));
            }
            offset = next;
        }
        functions.sort_by_key(|(code, _)| code.start);
        Self { section, functions }
    }

    pub(super) fn row_at(&self, address: u64) -> Option<Row> {
        let after = self.functions.partition_point(|(code, _)| code.start <= address);
        let (code, offset) =
            self.functions[..after].last().filter(|(code, _)| code.contains(&address))?;
        let (common, mut own) = entry(&self.section, *offset)?;
        own.skip(16).ok()?;
        let (_, mut common) =
            entry(&self.section, common as usize).filter(|(id, _)| *id == CIE_ID)?;
        let mut interpreter = Interpreter::new(&mut common, address - code.start).ok()?;
        interpreter.run(common)?;
        interpreter.initial = interpreter.row.clone();
        interpreter.run(own)?;
        Some(interpreter.row)
    }
}

#[derive(Default)]
struct Interpreter {
    code_factor: u64,
    data_factor: i64,
    /// How many bytes of code lie between the current row's start and the wanted address.
    distance: u64,
    row: Row,
    initial: Row,
    remembered: Vec<Row>,
}

impl Interpreter {
    /// Reads a CIE up to its instructions.
    fn new(header: &mut Bytes, distance: u64) -> gimli::Result<Self> {
        let version = header.read_u8()?;
        let augmentation = header.read_null_terminated_slice()?;
        if !augmentation.is_empty() && !augmentation.starts_with(b"[llvm:") {
            return Err(gimli::Error::UnknownAugmentation);
        }
        // The sizes of an address and of a segment selector.
        header.skip(if version >= 4 { 2 } else { 0 })?;
        let (code_factor, data_factor) = (header.read_uleb128()?, header.read_sleb128()?);
        let _return_address_register = header.read_uleb128()?;
        Ok(Self { code_factor, data_factor, distance, ..Self::default() })
    }

    fn run(&mut self, mut bytes: Bytes) -> Option<()> {
        while let Ok(opcode) = bytes.read_u8() {
            let advance = match (gimli::DwCfa(opcode), opcode >> 6) {
                (_, 1) => u32::from(opcode & 0x3f),
                (gimli::DW_CFA_advance_loc1, _) => bytes.read_u8().ok()?.into(),
                (gimli::DW_CFA_advance_loc2, _) => bytes.read_u16().ok()?.into(),
                (gimli::DW_CFA_advance_loc4, _) => bytes.read_u32().ok()?,
                _ => self.apply(opcode, &mut bytes).and(Some(0))?,
            };
            match self.distance.checked_sub(u64::from(advance).checked_mul(self.code_factor)?) {
                Some(distance) => self.distance = distance,
                None => break,
            }
        }
        Some(())
    }

    fn apply(&mut self, opcode: u8, bytes: &mut Bytes) -> Option<()> {
        match gimli::DwCfa(opcode) {
            gimli::DW_CFA_nop => {}
            gimli::DW_CFA_remember_state if self.remembered.len() < MAX_REMEMBERED_ROWS => {
                self.remembered.push(self.row.clone());
            }
            gimli::DW_CFA_restore_state => self.row = self.remembered.pop()?,
            gimli::DW_CFA_def_cfa_expression => {
                self.row.frame_address = Some(FrameAddress::Expression(expression(bytes)?.into()));
            }
            code @ (gimli::DW_CFA_def_cfa
            | gimli::DW_CFA_def_cfa_sf
            | gimli::DW_CFA_def_cfa_register
            | gimli::DW_CFA_def_cfa_offset
            | gimli::DW_CFA_def_cfa_offset_sf
            | DEFINE_IN_SPACE
            | DEFINE_IN_SPACE_SIGNED) => {
                self.row.frame_address = Some(self.frame_address(code, bytes)?)
            }
            code => {
                let (code, register) = match opcode >> 6 {
                    2 => (gimli::DW_CFA_offset_extended, Register(u16::from(opcode & 0x3f))),
                    3 => (gimli::DW_CFA_restore_extended, Register(u16::from(opcode & 0x3f))),
                    _ => (code, register(bytes)?),
                };
                match self.rule(code, register, bytes)? {
                    Some(rule) => self.row.rules.insert(register, rule),
                    None => self.row.rules.remove(&register),
                };
            }
        }
        Some(())
    }

    fn frame_address(&self, code: gimli::DwCfa, bytes: &mut Bytes) -> Option<FrameAddress> {
        let old = || match self.row.frame_address {
            Some(FrameAddress::Register(register, offset, space)) => {
                Some((register, offset, space))
            }
            _ => None,
        };
        let register = match code {
            gimli::DW_CFA_def_cfa_offset | gimli::DW_CFA_def_cfa_offset_sf => old()?.0,
            _ => register(bytes)?,
        };
        let offset = match code {
            gimli::DW_CFA_def_cfa_register => old()?.1,
            gimli::DW_CFA_def_cfa | gimli::DW_CFA_def_cfa_offset | DEFINE_IN_SPACE => {
                bytes.read_uleb128().ok()? as i64
            }
            _ => bytes.read_sleb128().ok()?.wrapping_mul(self.data_factor),
        };
        let space = match code {
            DEFINE_IN_SPACE | DEFINE_IN_SPACE_SIGNED => {
                space::from_dwarf(bytes.read_uleb128().ok()?)
            }
            gimli::DW_CFA_def_cfa | gimli::DW_CFA_def_cfa_sf => AddressSpace::DEFAULT,
            _ => old()?.2,
        };
        Some(FrameAddress::Register(register, offset, space))
    }

    /// The inner None is for a register that keeps its value.
    fn rule(&self, code: gimli::DwCfa, saved: Register, bytes: &mut Bytes) -> Option<Option<Rule>> {
        let at =
            |factored: i64| Operation::OffsetBy(factored.wrapping_mul(self.data_factor) as u64);
        let mut operations = match code {
            gimli::DW_CFA_same_value => return Some(None),
            gimli::DW_CFA_restore_extended => return Some(self.initial.rules.get(&saved).cloned()),
            gimli::DW_CFA_undefined => vec![Operation::Undefined],
            gimli::DW_CFA_register => vec![Operation::Register(register(bytes)?)],
            gimli::DW_CFA_offset_extended | gimli::DW_CFA_val_offset => {
                vec![at(bytes.read_uleb128().ok()? as i64)]
            }
            gimli::DW_CFA_offset_extended_sf | gimli::DW_CFA_val_offset_sf => {
                vec![at(bytes.read_sleb128().ok()?)]
            }
            gimli::DW_CFA_expression | gimli::DW_CFA_val_expression => expression(bytes)?,
            _ => return None,
        };
        if matches!(
            code,
            gimli::DW_CFA_val_offset | gimli::DW_CFA_val_offset_sf | gimli::DW_CFA_val_expression
        ) {
            operations.push(Operation::StackValue);
        }
        Some(Some(operations.into()))
    }
}

fn register(bytes: &mut Bytes) -> Option<Register> {
    bytes.read_uleb128_u16().ok().map(Register)
}

fn expression(bytes: &mut Bytes) -> Option<Vec<Operation>> {
    let length = bytes.read_uleb128().ok()?;
    let decoded = decode(bytes.split(length as usize).ok()?, None);
    Some(decoded.unwrap_or_else(|reason| vec![Operation::Missing(reason)]))
}
