//! Scalar, vector and LDS memory instructions.

use wavebreak_isa::{Encoding, Instruction};
use wavebreak_lanes::{Direction, Element, Operation, Transfer, TransferOperands, Uniform, Vector};

use super::emit::{Pending, constant};
use super::operands::{Type, split_type};
use super::{Lowered, Lowering, Refusal};
use crate::code::{Address, AtomicOp, MemoryOp, Op, ScalarAddress, ScalarLoad, Space};
use crate::execute::{AtomicFunction, ScalarFunction};
use crate::wave::layout::ZEROS;

/// What a load or store moves, from the part of its mnemonic after the verb.
#[derive(Clone, Copy)]
struct Shape {
    element: Element,
    /// The offset of the register's half, for the forms that leave the other half alone.
    half: Option<u32>,
}

impl Shape {
    fn parse(name: &str) -> Option<Self> {
        let (mut element, mut half) = (None, None);
        for word in name.split('_') {
            match word {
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
        "swap" | "wrxchg" | "storexchg" => Swap,
        "cmpswap" | "cmpst" | "cmpstore" => by_type(CompareSwap, CompareSwap, CompareSwapFloat),
        "add" => by_type(Add, Add, AddFloat),
        "pk_add" => AddPackedHalves,
        "sub" => Sub,
        "rsub" => ReverseSub,
        "csub" => SubToZero,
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
    matches!(
        function,
        AtomicFunction::CompareSwap | AtomicFunction::CompareSwapFloat | AtomicFunction::MaskOr
    )
}

impl Lowering<'_> {
    pub(super) fn scalar_memory(&mut self, instruction: &Instruction) -> Lowered {
        let (name, memory) = (instruction.name.trim_start_matches("s_"), &instruction.memory);
        let Some((kind, size)) = name.split_once("load_") else {
            match name {
                "memtime" => self.cycle_clock(self.scalar_dst(instruction.dst)?),
                "memrealtime" => self.wall_clock(self.scalar_dst(instruction.dst)?),
                _ if name.starts_with("dcache")
                    || name.starts_with("atc_probe")
                    || name == "gl1_inv" => {}
                _ => return Err(Refusal::Unimplemented),
            }
            return Ok(());
        };
        let (base, limit) = match kind {
            "" => (self.uniform(memory.base, Type::U64)?, None),
            "buffer_" => {
                let (base, limit) = self.scalar_buffer(self.scalars(memory.base, 4)?);
                (base, Some(limit))
            }
            _ => return Err(Refusal::Unimplemented),
        };
        let dwords = dwords(size).ok_or(Refusal::Unimplemented)?;
        let (first, scalar_offset) =
            (self.scalars(instruction.dst, dwords)?, self.scalar_offset(memory.soffset)?);
        self.ops.push(Op::ScalarLoad(ScalarLoad {
            first,
            dwords,
            address: ScalarAddress { base, scalar_offset, offset: memory.offset },
            limit,
            hint: Default::default(),
        }));
        Ok(())
    }

    /// A descriptor's address and its size in bytes.
    fn scalar_buffer(&mut self, descriptor: u8) -> (Uniform, Uniform) {
        let [base, size] =
            [(); 2].map(|()| wavebreak_lanes::ScalarDst::pair(self.scalar_temporary()));
        self.scalar_op(
            ScalarFunction::And,
            64,
            [Uniform::pair(descriptor), Uniform::constant((1 << 48) - 1)],
            base,
        );
        let stride = self.scalar_field(Uniform::one(descriptor + 1), 16, 14);
        let record = self.apply_scalar(ScalarFunction::Max, stride, Uniform::constant(1));
        self.scalar_op(ScalarFunction::Mul, 64, [Uniform::one(descriptor + 2), record], size);
        (base.read_back(), size.read_back())
    }

    fn scalar_offset(&mut self, operand: Option<wavebreak_isa::Operand>) -> Lowered<Uniform> {
        operand.map_or(Ok(Uniform::ZERO), |_| self.uniform(operand, Type::U32))
    }

    pub(super) fn vector_memory(&mut self, instruction: &Instruction) -> Lowered {
        let mut words = instruction.name.splitn(3, '_').skip(1);
        let (verb, rest) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        // This one orders only a work-group's waves, which all run on one thread.
        if verb == "gl0" {
            return Ok(());
        }
        if matches!(verb, "wbinvl1" | "wbl2" | "invl2" | "inv" | "gl1") {
            self.ops.push(Op::Fence);
            return Ok(());
        }
        if instruction.memory.lds || instruction.memory.tfe {
            return Err(Refusal::Feature("lds or tfe"));
        }
        let address = self.address(instruction)?;
        let shape = || Shape::parse(rest).ok_or(Refusal::Unimplemented);
        match verb {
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
        Ok(Address { vector, offset: memory.offset, space })
    }

    pub(super) fn lds(&mut self, instruction: &Instruction) -> Lowered {
        let (name, memory) = (instruction.name.trim_start_matches("ds_"), &instruction.memory);
        match name {
            _ if memory.gds => return Err(Refusal::Feature("gds")),
            "nop" => return Ok(()),
            "swizzle_b32" | "permute_b32" | "bpermute_b32" => {
                return self.lds_permute(instruction, name);
            }
            _ if memory.vaddr.is_none() => return Err(Refusal::Unimplemented),
            _ => {}
        }
        let address = Address {
            vector: self.register(memory.vaddr, 1)?,
            offset: memory.offset,
            space: Space::Lds,
        };
        let name = name
            .replace("read", "load")
            .replace("write", "store")
            .replace("_2addr", "2")
            .replace("_stride", "st");
        let (verb, rest) = name.split_once('_').ok_or(Refusal::Unimplemented)?;
        let shape = || Shape::parse(rest).ok_or(Refusal::Unimplemented);
        match verb {
            "load" => self.load(instruction, address, shape()?),
            "store" => self.store_source(instruction, 0, address, shape()?),
            "load2" | "load2st64" | "store2" | "store2st64" => {
                self.lds_pair(instruction, verb, address, shape()?)
            }
            _ => {
                let (function, wide) =
                    atomic_function(&name.replace("_rtn", "")).ok_or(Refusal::Unimplemented)?;
                let value =
                    |index: usize| self.register(instruction.src[index], 1 + u8::from(wide));
                let mut data = [value(0)?, value(takes_two_values(function).into())?];
                // gfx9 has the expected value first.
                if verb == "cmpst" {
                    data.reverse();
                }
                self.atomic(instruction, address, function, wide, data)
            }
        }
    }

    fn lds_pair(
        &mut self,
        instruction: &Instruction,
        verb: &str,
        mut address: Address,
        shape: Shape,
    ) -> Lowered {
        let unit = shape.element.bytes() as i32 * if verb.ends_with("st64") { 64 } else { 1 };
        let offsets = [address.offset & 0xff, address.offset >> 8].map(|offset| offset * unit);
        if verb.starts_with("store") {
            return (0..2).try_for_each(|index| {
                self.store_source(
                    instruction,
                    index,
                    Address { offset: offsets[index], ..address },
                    shape,
                )
            });
        }
        let size = u16::from(shape.registers());
        let dst = self.register(instruction.dst, 2 * shape.registers())?;
        let overwrites_address_first = (dst.0..dst.0 + size).contains(&address.vector.0);
        for index in if overwrites_address_first { [1, 0] } else { [0, 1] } {
            address.offset = offsets[usize::from(index)];
            self.transfer(
                instruction,
                Direction::Load,
                address,
                shape.element,
                dst.plus(index * size),
            );
        }
        Ok(())
    }

    fn load(&mut self, instruction: &Instruction, address: Address, shape: Shape) -> Lowered {
        let dst = self.register(instruction.dst, shape.registers())?;
        let loaded = if shape.half.is_some() { self.temporary() } else { dst };
        self.transfer(instruction, Direction::Load, address, shape.element, loaded);
        if let Some(offset) = shape.half {
            let merged = self.insert(Pending::copy(loaded.into()), dst, offset, 16);
            self.store(merged, dst);
        }
        Ok(())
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
            exec: self.layout.mask(self.exec),
        };
        let transfer = Transfer::new(self.context.simd, direction, element, operands);
        let coherent = instruction.memory.glc && direction == Direction::Load;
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
