//! Random blocks leave a wave and its memory the same, whether they are compiled or interpreted.

use std::sync::Arc;

use bytemuck::Zeroable;
use fastrand::Rng;
use wavebreak_isa::{Target, decode, sreg};
use wavebreak_lanes::{
    Direction, Element, Operation, ScalarDst, Simd, Source, Transfer, TransferOperands, Uniform,
    Vector,
};
use wavebreak_object::KernelDescriptor;

use super::{AtomicFunction, Comparison, Machine, ScalarFunction, Surroundings};
use crate::code::{
    Address, AtomicOp, Block, Flavour, LaneOp, MemoryOp, Op, ScalarAddress, ScalarLoad, ScalarOp,
    Space, Step,
};
use crate::lower::{Context, lower};
use crate::wave::layout::{Layout, SCC, V0, ZEROS};
use crate::wave::{Group, GroupStarter};
use crate::{
    AddressSpace, Buffer, Dispatch, Interrupts, LDS_APERTURE, Launch, PRIVATE_APERTURE, QueueId,
    Rights, Scratch, WaveState, native,
};

/// Random operations read and write the vectors and scalars below these.
const VECTORS: u16 = 24;
const SCALARS: u8 = 16;
/// Those from here on hold addresses.
const ADDRESSES: Vector = Vector(V0.0 + VECTORS);
const BASE: u8 = 20;
const DESCRIPTOR: u8 = 24;
/// It straddles a multiple of 4 GiB, and a read-only page follows it.
pub(super) const MEMORY: u64 = (5 << 32) - 0x2000;
const MEMORY_BYTES: u64 = 0x4000;

impl Interrupts for () {
    fn raise(&self, _: u32) {}
}

pub(super) fn dispatch(target: Target) -> Dispatch {
    let space = AddressSpace::new(0);
    for (address, bytes, write) in
        [(MEMORY, MEMORY_BYTES, true), (MEMORY + MEMORY_BYTES, 0x1000, false)]
    {
        space
            .map(
                address,
                Buffer::anonymous(bytes).unwrap(),
                Rights { write, execute: false, gpus: 1 },
            )
            .unwrap();
    }
    let mut descriptor = KernelDescriptor::zeroed();
    (descriptor.rsrc1, descriptor.properties) = (15, 1 << 10);
    let launch = Launch {
        space,
        gpu: 0,
        compute_units: 8,
        interrupts: Arc::new(()),
        packet_address: 0,
        packet_slot: 0,
        save_area: Default::default(),
        packet_index: 0,
        queue_address: 0,
        kernel_object: 0,
        descriptor,
        kernarg_address: 0,
        grid: [32, 1, 1],
        group_size: [32, 1, 1],
        group_segment_size: 1024,
        private_segment_size: 32,
        scratch: Scratch { base: MEMORY, descriptor: [0; 4], bytes_per_wave: 0x2000, waves: 1 },
    };
    Dispatch::new(1, QueueId(1), launch, target).unwrap()
}

struct Generator {
    random: Rng,
    layout: Layout,
    ops: Vec<Op>,
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn dword(&mut self) -> u32 {
        let (any, small) = (self.random.u32(..), self.random.u32(..70));
        let float = (self.random.f32() * 8.0 - 4.0).to_bits();
        let edge = self.pick(&[
            0,
            u32::MAX,
            1 << 31,
            0x7f_ffff,
            0x7f80_0000,
            0x7ff8_0001,
            0x7ff0_0000,
            0x4f00_0000,
            0xffff_fffe,
        ]);
        self.pick(&[any, small, float, edge])
    }

    fn group(&mut self, dispatch: &Dispatch) -> Group {
        let mut starter = GroupStarter::new(dispatch, self.layout);
        let mut group = starter.allocate(0);
        starter.start(&mut group, 0);
        self.random.fill(&mut group.lds);
        let registers = &mut group.waves[0].registers;
        (0..VECTORS)
            .for_each(|number| registers.vector_mut(V0.plus(number)).fill_with(|| self.dword()));
        registers.scalars[..SCALARS.into()].fill_with(|| self.dword());
        let any = self.random.u64(..);
        registers.write(
            ScalarDst::pair(sreg::EXEC),
            self.pick(&[
                u64::MAX,
                u64::MAX,
                u64::MAX,
                any,
                any & 0xff00ff,
                any & any >> 7 & any << 9,
            ]),
        );
        registers.write(ScalarDst::pair(self.layout.flat_scratch()), MEMORY);
        registers.write(ScalarDst::pair(BASE), MEMORY);
        let descriptor = [
            MEMORY as u32,
            (MEMORY >> 32) as u32 | 1 << 31,
            u32::MAX,
            self.pick(&[7, 7, 7, 6]) << 21,
        ];
        registers.scalars[DESCRIPTOR.into()..][..4].copy_from_slice(&descriptor);
        for (pair, base) in (0..).zip([MEMORY, PRIVATE_APERTURE, LDS_APERTURE]) {
            let first = self.pick(&[0, 0, 4, 8, 2, 24, 60, 0x380, 0x1fc0, 0x3f80]);
            let (stride, odd_one) =
                (self.pick(&[0, 0, 4, 4, 8, 16, 1, 2, 3, 12]), self.random.usize(..256));
            let width = self.pick(&[64, 64, 16, 4]);
            for lane in 0..registers.lanes() {
                let address = base
                    + first
                    + stride * (lane % width) as u64
                    + if lane == odd_one { 4 } else { 0 };
                registers.vector_mut(ADDRESSES.plus(2 * pair))[lane] = address as u32;
                registers.vector_mut(ADDRESSES.plus(2 * pair + 1))[lane] = (address >> 32) as u32;
            }
        }
        group
    }

    fn vector(&mut self) -> Vector {
        V0.plus(self.random.u16(..VECTORS - 3))
    }

    fn scalar_dst(&mut self, wide: bool) -> ScalarDst {
        let first =
            if self.random.u8(..40) == 0 { sreg::EXEC } else { self.random.u8(..SCALARS - 1) };
        if wide { ScalarDst::pair(first) } else { ScalarDst::one(first) }
    }

    fn uniform(&mut self, wide: bool) -> Uniform {
        let constant =
            u64::from(self.dword()) | if wide { u64::from(self.dword()) << 32 } else { 0 };
        if self.random.bool() {
            Uniform::constant(constant)
        } else {
            self.scalar_dst(wide).read_back()
        }
    }

    fn push_lanes(
        &mut self,
        operation: Operation,
        sources: Vec<Source>,
        dst: Vector,
        flags: ScalarDst,
    ) {
        let invert_flags = operation.result_dwords() == 0 && self.random.bool();
        let op = LaneOp { operation, sources, dst, flags, invert_flags, exec: sreg::EXEC };
        self.ops.push(Op::Lanes(op.bind(Simd::best(), &self.layout), Box::new(op)));
    }

    fn lane_op(&mut self, operations: &[Operation]) {
        let (operation, wave64) = (self.pick(operations), self.layout.wave_size.lanes() == 64);
        let source = |index| match operation.input_dwords(index) {
            0 => self.scalar_dst(wave64).read_back().into(),
            dwords if self.random.u8(..3) == 0 => self.uniform(dwords == 2).into(),
            _ => self.vector().into(),
        };
        let sources = (0..operation.input_count()).map(source).collect();
        let (dst, flags) = (self.vector(), self.scalar_dst(wave64));
        self.push_lanes(operation, sources, dst, flags);
    }

    fn scalar_op(&mut self) {
        use ScalarFunction::*;
        let orders = Comparison {
            less: self.random.bool(),
            equal: self.random.bool(),
            greater: self.random.bool(),
        };
        let wide = self.random.bool();
        let function = match self.random.bool() && !wide {
            true => {
                self.pick(&[Add, AddSigned, AddWithCarry, Sub, SubSigned, SubWithBorrow, Mul, Min])
            }
            false => self.pick(&[
                Move,
                Add,
                Mul,
                Select,
                And,
                AndNot,
                Or,
                OrNot,
                Xor,
                ShiftLeft,
                ShiftRight,
                ShiftRightSigned,
                Compare(orders),
                CompareSigned(orders),
            ]),
        };
        let nowhere = ScalarDst::NOWHERE;
        let dst = if matches!(function, Compare(_) | CompareSigned(_)) {
            nowhere
        } else {
            self.scalar_dst(wide)
        };
        let saved =
            if function == And && self.random.bool() { self.scalar_dst(wide) } else { nowhere };
        let (sources, scc) =
            ([self.uniform(wide), self.uniform(wide)], self.pick(&[nowhere, ScalarDst::one(SCC)]));
        self.ops.push(
            ScalarOp { function, bits: 32 << u8::from(wide), sources, dst, scc, saved }.into(),
        );
    }

    fn one_lane_op(&mut self) {
        let (vector, lane) = (self.vector(), self.uniform(false));
        let op = match self.random.bool() {
            true => {
                Op::ReadLane { dst: self.scalar_dst(false), src: vector.into(), lane: Some(lane) }
            }
            false => Op::WriteLane { dst: vector, value: self.uniform(false), lane },
        };
        self.ops.push(op);
    }

    /// Loads that could share one check.
    fn loads_in_a_row(&mut self) {
        let seed = self.random.u64(..);
        for _ in 0..self.random.u8(2..5) {
            let mut random = std::mem::replace(&mut self.random, Rng::with_seed(seed));
            self.memory_op(random.u16(..4));
            match self.ops.last_mut() {
                Some(Op::Memory(op)) => op.address.offset += 4 * random.i32(0..40),
                Some(Op::ScalarLoad(op)) => {
                    op.address.offset += 4 * random.i32(0..4);
                    op.first = random.u8(..BASE + 2);
                }
                _ => {}
            }
            self.random = random;
        }
    }

    fn element(&mut self) -> Element {
        let (signed, dwords) = (self.random.bool(), Element::Dwords(self.random.u8(1..=4)));
        let narrow = self.pick(&[Element::Byte { signed }, Element::Word { signed }]);
        self.pick(&[Element::Dwords(1), dwords, dwords, narrow])
    }

    /// `shift` is added to the number of the data's register.
    fn memory_op(&mut self, shift: u16) {
        let (offset, scalar_offset) =
            (self.pick(&[0, 0, 4, 16, -4]), Uniform::constant(self.pick(&[0, 4, 256])));
        let (base, narrow, wide) =
            (Uniform::pair(BASE), ADDRESSES.plus(2), ADDRESSES.plus(2 * self.random.u16(..3)));
        if self.random.u8(..6) == 0 {
            let address =
                ScalarAddress { base, scalar_offset, offset: self.pick(&[0, 6, 0x3ffc, 0x4ffc]) };
            let (first, dwords) = (self.random.u8(..8), self.random.u8(1..8));
            return self.ops.push(Op::ScalarLoad(ScalarLoad {
                first,
                dwords,
                address,
                limit: None,
                hint: Default::default(),
            }));
        }
        let private = self.pick(&[narrow, ZEROS]);
        let (vector, space) = self.pick(&[
            (ADDRESSES, Space::Global { base: None }),
            (narrow, Space::Global { base: Some(base) }),
            (wide, Space::Flat),
            (narrow, Space::Lds),
            (private, Space::Private { scalar_offset }),
            (private, Space::Buffer { descriptor: DESCRIPTOR, index: None, scalar_offset }),
        ]);
        let (address, mut data) =
            (Address { vector, offset, space, lanes: self.layout.mask(sreg::EXEC) }, self.vector());
        if self.random.u8(..10) == 0 {
            data = ADDRESSES.plus(self.random.u16(..4));
        }
        data = data.plus(shift);
        let (direction, element) =
            (self.pick(&[Direction::Load, Direction::Store]), self.element());
        if matches!(space, Space::Lds) && self.random.u8(..4) == 0 {
            let (function, dst) = (AtomicFunction::Add, self.random.bool().then(|| self.vector()));
            let op = AtomicOp { address, function, wide: false, data: [data; 2], dst };
            return self.ops.push(Op::Atomic(op));
        }
        let operands = TransferOperands {
            address: vector,
            wide_address: address.is_wide(),
            data,
            exec: self.layout.mask(sreg::EXEC),
        };
        let transfer = Transfer::new(Simd::best(), direction, element, operands);
        self.ops.push(Op::Memory(MemoryOp {
            address,
            direction,
            element,
            data,
            coherent: false,
            transfer,
            habits: Default::default(),
            hint: Default::default(),
        }));
    }

    /// A loop that ends with its slice, if nothing ends it before.
    fn block(&mut self, length: usize, mut add: impl FnMut(&mut Self)) -> Block {
        (0..length).for_each(|_| add(self));
        let target = 4 * self.random.u64(..self.ops.len() as u64);
        self.ops.extend([Op::Jump { target: Uniform::constant(target) }]);
        let step =
            |(ordinal, op)| Step { op, offset: 4 * ordinal, next_offset: 4 * ordinal + 4, ordinal };
        let steps: Vec<_> = (0..).zip(self.ops.drain(..)).map(step).collect();
        let offsets = steps.iter().map(|step| step.offset).collect();
        Block::new(steps, offsets)
    }
}

/// All that the block may have changed.
fn outcome(
    block: &Block,
    mut group: Group,
    dispatch: &Dispatch,
    memory: &[u8],
) -> impl PartialEq + use<> {
    let (space, mut surroundings, mut slice) =
        (&dispatch.launch.space, Surroundings::new(dispatch), 1);
    space.write(MEMORY, memory).unwrap();
    // The first run fills the translations, so that the second can take the shortest paths.
    for _ in 0..2 {
        group.waves[0].pc = 0;
        let mut machine = Machine::new(&mut group, 0, &mut surroundings);
        if let Err(step) = machine.run_block(block, &mut slice) {
            machine.interpret(&block.steps[step..], &mut slice);
        }
        // A wave that has faulted need not have the masks that nothing would have read.
        let wave = &mut group.waves[0];
        if matches!(wave.state, WaveState::Faulted(_)) {
            for step in &block.steps {
                if let Op::Lanes(_, op) = &step.op {
                    wave.registers.write(op.flags, 0);
                }
            }
        }
    }
    let mut memory = memory.to_vec();
    space.read(MEMORY, &mut memory).unwrap();
    let wave = &mut group.waves[0];
    let vectors: Vec<_> =
        (0..64).map(|number| wave.registers.vector(V0.plus(number)).to_vec()).collect();
    (
        wave.pc,
        wave.state.clone(),
        wave.registers.scalars[..=SCC.into()].to_vec(),
        vectors,
        group.lds,
        memory,
        slice,
    )
}

fn compare_blocks(rounds: u64, make: impl Fn(&mut Generator, &Dispatch, u64) -> Block) {
    for (seed, target) in
        (0..rounds).zip([Target::Gfx900, Target::Gfx1100, Target::Gfx1030].into_iter().cycle())
    {
        let dispatch = dispatch(target);
        let layout = Layout::new(target, &dispatch.launch.descriptor);
        let mut generator = Generator { random: Rng::with_seed(seed), layout, ops: Vec::new() };
        let (group, mut memory) = (generator.group(&dispatch), vec![0; MEMORY_BYTES as usize]);
        generator.random.fill(&mut memory);
        let mut block = make(&mut generator, &dispatch, seed);
        // Code is compiled for the accesses that it has made, and must cope with any others.
        let compile = |block: &Block| {
            let compile = |simd| native::compile(block, 0, layout, simd, false, &mut |_| None);
            Vec::from_iter(Simd::available().filter_map(|simd| Some((simd, compile(simd)?))))
        };
        let mut natives = None;
        if generator.random.u8(..3) == 0 {
            outcome(&block, generator.group(&dispatch), &dispatch, &memory);
            natives = Some(compile(&block));
        }
        let interpreted = outcome(&block, group.clone(), &dispatch, &memory);
        let natives = natives.unwrap_or_else(|| compile(&block));
        assert_eq!(natives.len() + 1, Simd::available().count(), "only the portable path has none");
        for (simd, native) in natives {
            block.native = Some(native);
            let compiled = outcome(&block, group.clone(), &dispatch, &memory);
            assert!(compiled == interpreted, "seed {seed} on {simd}: {:#?}", block.steps);
        }
    }
}

fn compare(rounds: u64, longest: usize, add: impl Fn(&mut Generator, u64)) {
    compare_blocks(rounds, |generator, _, seed| {
        let length = generator.random.usize(1..=longest);
        generator.block(length, |generator| add(generator, seed))
    });
}

#[test]
fn random_machine_code() {
    // The results of these may differ from run to run, if only in which NaN they give.
    const UNREPEATABLE: [&str; 7] = ["_f16", "_f32", "_f64", "time", "getreg", "sendmsg", "gws"];
    compare_blocks(3000, |Generator { random, layout, .. }, dispatch, _| {
        let context = Context { layout: *layout, mode: 0x3f0, simd: Simd::best() };
        let mut code = Vec::new();
        while code.len() < 100 {
            // Few bits are set outside the opcode, so that most registers are low ones.
            let opcode = u128::from(random.u16(..) | u16::from(random.u8(..8) > 0) << 15) << 16;
            let bytes =
                (random.u128(..) & random.u128(..) & random.u128(..) | opcode).to_le_bytes();
            let Ok(instruction) = decode(layout.target, layout.wave_size, &bytes) else { continue };
            let text = instruction.to_string();
            if lower(&context, &instruction, 0).is_ok()
                && !UNREPEATABLE.iter().any(|part| text.contains(part))
            {
                code.extend(&bytes[..instruction.size.into()]);
            }
        }
        let space = &dispatch.launch.space;
        space
            .map(
                0,
                Buffer::anonymous(0x1000).unwrap(),
                Rights { write: true, execute: true, gpus: 1 },
            )
            .unwrap();
        space.write(0, &[&code[..], &[0xff; 8]].concat()).unwrap();
        let block = Block::build(space, &context, 0, Flavour::Plain, false, &());
        space.unmap(0);
        block
    });
}

#[test]
fn each_lane_operation() {
    let all = Operation::ALL;
    compare(40 * all.len() as u64, 1, |generator, seed| {
        generator.lane_op(&[all[seed as usize / 2 % all.len()]])
    });
}

#[test]
fn long_rows_of_lane_operations_with_scalar_ones_between() {
    use Operation::*;
    let fusable = [
        Move,
        Move,
        Add,
        Xor,
        Mul,
        Select,
        AddCarry,
        AddWithCarry,
        MulAdd64,
        ShiftLeft64,
        LessSigned,
        FmaF32,
        FmaF64,
    ];
    compare(1500, 120, |generator, seed| match generator.random.u8(..40) {
        0 if seed % 3 == 0 => generator.lane_op(Operation::ALL),
        9 if seed % 3 == 0 => generator.one_lane_op(),
        1..=8 if seed % 3 != 1 => generator.scalar_op(),
        _ => generator.lane_op(&fusable),
    });
}

#[test]
fn scalar_operations() {
    compare(3000, 4, |generator, _| generator.scalar_op());
}

#[test]
fn loads_and_stores_with_their_faults() {
    compare(30_000, 4, |generator, _| generator.memory_op(0));
}

#[test]
fn loads_that_differ_only_in_their_offsets() {
    compare(10_000, 2, |generator, _| generator.loads_in_a_row());
}
