//! Scalar, vector and LDS memory instructions.

mod formatted;
mod image;
mod lds;
mod rearranged;
mod scalar;

use wavebreak_isa::{Encoding, Family, Instruction, Operand};
use wavebreak_lanes::{Direction, Element, Operation, Transfer, TransferOperands, Uniform, Vector};

use super::emit::{Pending, constant};
use super::operands::{Type, split_type};
use super::{Lowered, Lowering, Refusal};
use crate::code::{Address, AtomicOp, MemoryOp, Op, Space};
use crate::execute::AtomicFunction;
use crate::wave::layout::{LANE_IDS, ZEROS};

/// What a load or store moves, from the part of its mnemonic after the verb.
#[derive(Clone, Copy)]
struct Shape {
    element: Element,
    /// The offset of the register's half, for the forms that move only half.
    half: Option<u32>,
}

impl Shape {
    fn parse(name: &str) -> Option<Self> {
        let (mut element, mut half) = (None, None);
        for word in name.split('_') {
            match word {
                "lds" | "addtid" => {}
                "d16" => half = Some(0),
                "hi" => half = Some(16),
                "ubyte" | "byte" | "u8" | "b8" => element = Some(Element::Byte { signed: false }),
                "sbyte" | "i8" => element = Some(Element::Byte { signed: true }),
                "ushort" | "short" | "u16" | "b16" => {
                    element = Some(Element::Word { signed: false })
                }
                "sshort" | "i16" => element = Some(Element::Word { signed: true }),
                _ => element = Some(Element::Dwords(dwords(word).filter(|&count| count <= 4)?)),
            }
        }
        Some(Self { element: element?, half })
    }

    fn registers(self) -> u8 {
        self.element.bytes().div_ceil(4) as u8
    }
}

fn dwords(word: &str) -> Option<u8> {
    match word.strip_prefix("dword") {
        Some("") => Some(1),
        Some(times) => times.strip_prefix('x')?.parse().ok(),
        None => Some((word.strip_prefix('b')?.parse::<u16>().ok()? / 32) as u8),
    }
}

/// The function and whether it is on 64 bits, from a mnemonic without its space or `rtn`.
fn atomic_function(name: &str) -> Option<(AtomicFunction, bool)> {
    use AtomicFunction::*;
    let untyped = name.strip_suffix("_x2").map_or((name, Type::U32), |stem| (stem, Type::U64));
    let (stem, ty) = split_type(name).unwrap_or(untyped);
    let by_type = |unsigned, signed, float| {
        if ty.is_float() {
            float
        } else if ty.is_signed() {
            signed
        } else {
            unsigned
        }
    };
    let function = match stem {
        "swap" | "storexchg" => Swap,
        "cmpswap" | "cmpst" | "cmpstore" => by_type(CompareSwap, CompareSwap, CompareSwapFloat),
        "add" => by_type(Add, Add, AddFloat),
        "pk_add" if ty == Type::Bf16 => AddPackedBf16,
        "pk_add" => AddPackedHalves,
        "sub" => Sub,
        "rsub" => ReverseSub,
        "csub" | "sub_clamp" => SubToZero,
        "cond_sub" => SubIfEnough,
        "wrap" => Wrap,
        "fcmpswap" => CompareSwapFloat,
        "fmin" | "min_num" => MinFloat,
        "fmax" | "max_num" => MaxFloat,
        "min" | "umin" => by_type(Min, MinSigned, MinFloat),
        "max" | "umax" => by_type(Max, MaxSigned, MaxFloat),
        "smin" => MinSigned,
        "smax" => MaxSigned,
        "and" => And,
        "or" => Or,
        "xor" => Xor,
        "mskor" => MaskOr,
        "inc" => Increment,
        "dec" => Decrement,
        _ => return None,
    };
    Some((function, ty.bits() == 64))
}

fn takes_two_values(function: AtomicFunction) -> bool {
    use AtomicFunction::*;
    matches!(function, CompareSwap | CompareSwapFloat | MaskOr | Wrap)
}

impl Lowering<'_> {
    fn scalar_offset(&mut self, operand: Option<Operand>) -> Lowered<Uniform> {
        operand.map_or(Ok(Uniform::ZERO), |_| self.uniform(operand, Type::U32))
    }

    pub(super) fn vector_memory(&mut self, instruction: &Instruction) -> Lowered {
        let mut words = instruction.name.splitn(3, '_').skip(1);
        let (verb, rest) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        let memory = &instruction.memory;
        // gfx942 and gfx12 give a fence its scope, as they do an access.
        let is_for_group = match self.layout.target.family() {
            Family::Gfx12 => memory.scope <= 1,
            _ => verb == "gl0" || self.layout.target.is_gfx94() && !memory.scc,
        };
        if matches!(verb, "wbinvl1" | "wbl2" | "invl2" | "inv" | "wb" | "wbinv" | "gl0" | "gl1") {
            // A work-group's waves all run on one thread.
            self.ops.extend((!is_for_group).then_some(Op::Fence));
            return Ok(());
        }
        let address = self.address(instruction)?;
        let shape = || Shape::parse(rest).ok_or(Refusal::Unimplemented);
        let direction = if verb == "load" { Direction::Load } else { Direction::Store };
        match verb {
            _ if memory.tfe => Err(Refusal::Feature("tfe")),
            _ if memory.lds || rest.starts_with("lds") => {
                self.through_lds(instruction, direction, address, shape()?);
                Ok(())
            }
            _ if rest.contains("format") => self.formatted(instruction, direction, address, rest),
            _ if rest == "block" => self.block(instruction, direction, address),
            "load" if rest == "tr_b64" => self.transposed(instruction, address, 2, 8),
            "load" if rest == "tr_b128" => self.transposed(instruction, address, 4, 16),
            "load" => self.load(instruction, address, shape()?),
            "store" => self.store_source(instruction, 0, address, shape()?),
            "atomic" => {
                let (function, wide) = atomic_function(rest).ok_or(Refusal::Unimplemented)?;
                let (size, values) = (1 + u8::from(wide), 1 + u8::from(takes_two_values(function)));
                let first = self.register(instruction.src[0], size * values)?;
                self.atomic(
                    instruction,
                    address,
                    function,
                    wide,
                    [first, first.plus((size * (values - 1)).into())],
                )
            }
            _ => Err(Refusal::Unimplemented),
        }
    }

    fn address(&mut self, instruction: &Instruction) -> Lowered<Address> {
        let memory = &instruction.memory;
        let vector = |lowering: &Self, count| {
            memory.vaddr.map_or(Ok(ZEROS), |_| lowering.register(memory.vaddr, count))
        };
        let (vector, space) = match instruction.encoding {
            Encoding::Flat => (self.register(memory.vaddr, 2)?, Space::Flat),
            Encoding::Global if memory.base.is_none() => {
                (self.register(memory.vaddr, 2)?, Space::Global { base: None })
            }
            Encoding::Global if instruction.name.contains("addtid") => (
                self.keep(Pending::new(Operation::ShiftLeft, &[constant(2), LANE_IDS.into()])),
                Space::Global { base: Some(self.uniform(memory.base, Type::U64)?) },
            ),
            Encoding::Global => (
                vector(self, 1)?,
                Space::Global { base: Some(self.uniform(memory.base, Type::U64)?) },
            ),
            Encoding::Scratch => (
                vector(self, 1)?,
                Space::Private { scalar_offset: self.scalar_offset(memory.base)? },
            ),
            _ => {
                let first = vector(self, u8::from(memory.idxen) + u8::from(memory.offen))?;
                let (descriptor, scalar_offset) =
                    (self.scalars(memory.base, 4)?, self.scalar_offset(memory.soffset)?);
                let offset = if memory.offen { first.plus(memory.idxen.into()) } else { ZEROS };
                (
                    offset,
                    Space::Buffer {
                        descriptor,
                        index: memory.idxen.then_some(first),
                        scalar_offset,
                    },
                )
            }
        };
        Ok(self.lane_address(vector, memory.offset, space))
    }

    /// An address for the lanes in which the instruction now runs.
    fn lane_address(&self, vector: Vector, offset: i32, space: Space) -> Address {
        Address { vector, offset, space, lanes: self.layout.mask(self.exec) }
    }

    fn load(&mut self, instruction: &Instruction, address: Address, shape: Shape) -> Lowered {
        let dst = self.register(instruction.dst, shape.registers())?;
        let loaded = if shape.half.is_some() { self.temporary() } else { dst };
        self.transfer(instruction, Direction::Load, address, shape.element, loaded);
        if let Some(offset) = shape.half {
            let old = self.kept_by_half_load(dst);
            let merged = self.insert(Pending::copy(loaded.into()), old, offset, 16);
            self.store(merged, dst);
        }
        Ok(())
    }

    /// What fills the rest of a register when a load writes half. ECC covers whole dwords, so a GPU
    /// with it writes zeros there, and rocBLAS's kernels count on that.
    fn kept_by_half_load(&self, register: Vector) -> Vector {
        if self.layout.target.has_sram_ecc() { ZEROS } else { register }
    }

    fn store_source(
        &mut self,
        instruction: &Instruction,
        index: usize,
        address: Address,
        shape: Shape,
    ) -> Lowered {
        let mut data = self.register(instruction.src[index], shape.registers())?;
        if let Some(offset) = shape.half {
            data = self.keep(Pending::new(Operation::ShiftRight, &[constant(offset), data.into()]));
        }
        self.transfer(instruction, Direction::Store, address, shape.element, data);
        Ok(())
    }

    fn transfer(
        &mut self,
        instruction: &Instruction,
        direction: Direction,
        address: Address,
        element: Element,
        data: Vector,
    ) {
        let operands = TransferOperands {
            address: address.vector,
            wide_address: address.is_wide(),
            data,
            exec: address.lanes,
        };
        let transfer = Transfer::new(self.context.simd, direction, element, operands);
        let memory = &instruction.memory;
        let coherent =
            (memory.glc || memory.scc || memory.scope > 0) && direction == Direction::Load;
        self.ops.push(Op::Memory(MemoryOp {
            address,
            direction,
            element,
            data,
            coherent,
            transfer,
            habits: Default::default(),
            hint: Default::default(),
        }));
    }

    fn atomic(
        &mut self,
        instruction: &Instruction,
        address: Address,
        function: AtomicFunction,
        wide: bool,
        data: [Vector; 2],
    ) -> Lowered {
        let dst = instruction
            .dst
            .map(|_| self.register(instruction.dst, 1 + u8::from(wide)))
            .transpose()?;
        self.ops.push(Op::Atomic(AtomicOp { address, function, wide, data, dst }));
        Ok(())
    }
}
