//! Collects x86 instructions, their labels and their constants.

use iced_x86::{Code, ConditionCode, Encoder, IcedError, Instruction, MemoryOperand, Register};
use rustc_hash::FxHashMap;
use wavebreak_lanes::{Half, Uniform, Vector};

use super::width::Width;
use super::{CONSTANTS, SCALARS, VECTORS};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(usize);

const CONSTANT_POOL: Label = Label(0);
pub const CACHE_LINE: usize = 64;

type Constant = [u32; Width::MOST_LANES];

/// Adds an instruction with any number of operands.
macro_rules! emit {
    ($assembler:expr, $code:ident $(, $operand:expr)*) => {
        emit!($assembler, (iced_x86::Code::$code) $(, $operand)*)
    };
    ($assembler:expr, ($code:expr)) => { $assembler.add(Ok(iced_x86::Instruction::with($code))) };
    ($assembler:expr, ($code:expr), $a:expr) => {{
        let instruction = iced_x86::Instruction::with1($code, $a);
        $assembler.add(instruction)
    }};
    ($assembler:expr, ($code:expr), $a:expr, $b:expr) => {{
        let instruction = iced_x86::Instruction::with2($code, $a, $b);
        $assembler.add(instruction)
    }};
    ($assembler:expr, ($code:expr), $a:expr, $b:expr, $c:expr) => {{
        let instruction = iced_x86::Instruction::with3($code, $a, $b, $c);
        $assembler.add(instruction)
    }};
    ($assembler:expr, ($code:expr), $a:expr, $b:expr, $c:expr, $d:expr) => {{
        let instruction = iced_x86::Instruction::with4($code, $a, $b, $c, $d);
        $assembler.add(instruction)
    }};
}
pub(super) use emit;

pub fn at(base: Register, offset: usize) -> MemoryOperand {
    MemoryOperand::with_base_displ(base, offset as i64)
}

pub fn scalar(number: u8) -> MemoryOperand {
    at(SCALARS, 4 * usize::from(number))
}

pub struct Assembler {
    encoder: Encoder,
    length: usize,
    labels: Vec<usize>,
    /// Where each instruction with a distance at its end ends, and where that leads.
    jumps: Vec<(usize, Label)>,
    constants: Vec<Constant>,
    constant_numbers: FxHashMap<Constant, usize>,
    error: Option<IcedError>,
    /// These two are for the next instruction only.
    next_width: Width,
    next_mask: Register,
    pub width: Width,
    pub lanes: usize,
    /// Whether memory may be guarded, so that accesses must look at the flags of their pages.
    pub is_guarded: bool,
}

impl Assembler {
    pub fn new(width: Width, lanes: usize) -> Self {
        Self {
            encoder: Encoder::new(64),
            length: 0,
            labels: vec![0],
            jumps: Vec::new(),
            constants: Vec::new(),
            constant_numbers: FxHashMap::default(),
            error: None,
            next_width: Width::Avx2,
            next_mask: Register::None,
            width,
            lanes,
            is_guarded: false,
        }
    }

    pub fn add(&mut self, instruction: Result<Instruction, IcedError>) {
        let width = std::mem::replace(&mut self.next_width, Width::Avx2);
        let mask = std::mem::take(&mut self.next_mask);
        let encode = |mut instruction: Instruction| {
            width.fit(&mut instruction);
            instruction.set_op_mask(mask);
            self.encoder.encode(&instruction, self.length as u64)
        };
        match instruction.and_then(encode) {
            Ok(length) => self.length += length,
            Err(error) => self.error = Some(error),
        }
    }

    pub fn at_width(&mut self, width: Width) -> &mut Self {
        self.next_width = width;
        self
    }

    /// The next instruction is for a whole run.
    pub fn full(&mut self) -> &mut Self {
        self.at_width(self.width)
    }

    /// The same, with a mask register of AVX-512.
    pub fn under(&mut self, mask: Register) -> &mut Self {
        self.next_mask = mask;
        self.full()
    }

    /// The first lane of each run.
    pub fn runs(&self) -> impl Iterator<Item = usize> + use<> {
        (0..self.lanes).step_by(self.width.lanes())
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(usize::MAX);
        Label(self.labels.len() - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0] = self.length;
    }

    pub fn jump(&mut self, label: Label) {
        self.jump_if(ConditionCode::None, label);
    }

    pub fn jump_if(&mut self, condition: ConditionCode, label: Label) {
        let code = match condition {
            ConditionCode::None => Code::Jmp_rel32_64,
            ConditionCode::e => Code::Je_rel32_64,
            ConditionCode::ne => Code::Jne_rel32_64,
            ConditionCode::b => Code::Jb_rel32_64,
            ConditionCode::a => Code::Ja_rel32_64,
            ConditionCode::l => Code::Jl_rel32_64,
            ConditionCode::le => Code::Jle_rel32_64,
            other => unreachable!("nothing jumps on {other:?}"),
        };
        self.add(Instruction::with_branch(code, 0));
        self.jumps.push((self.length, label));
    }

    /// `value` gives that of each lane in a run.
    pub fn constant(&mut self, value: impl Fn(usize) -> u32) -> MemoryOperand {
        let values: Constant = std::array::from_fn(value);
        let number = *self.constant_numbers.entry(values).or_insert_with(|| {
            self.constants.push(values);
            self.constants.len() - 1
        });
        at(CONSTANTS, number * size_of::<Constant>())
    }

    /// A register's value in one lane, and those that follow it.
    pub fn vector(&self, register: Vector, lane: usize) -> MemoryOperand {
        at(VECTORS, 4 * (usize::from(register.0) * self.lanes + lane))
    }

    /// Loads a 32-bit register, which clears its upper half.
    pub fn load_half(&mut self, register: Register, half: Half) {
        match half {
            Half::Scalar(number) => {
                emit!(self, Mov_r32_rm32, register.full_register32(), scalar(number))
            }
            Half::Constant(value) => emit!(self, Mov_r32_imm32, register.full_register32(), value),
        }
    }

    pub fn load(&mut self, register: Register, value: Uniform) {
        match value.halves() {
            [low, Half::Constant(0)] => self.load_half(register, low),
            [Half::Scalar(first), _] => emit!(self, Mov_r64_rm64, register, scalar(first)),
            _ => emit!(self, Mov_r64_imm64, register, value.as_constant().unwrap_or_default()),
        }
    }

    /// For a pair that was probably written in halves, which one load would have to wait for.
    pub fn load_address(&mut self, register: Register, value: Uniform, spare: Register) {
        let [low, high] = value.halves();
        self.load_half(register, low);
        self.load_half(spare, high);
        emit!(self, Shl_rm64_imm8, spare, 32);
        emit!(self, Or_r64_rm64, register, spare);
    }

    /// `dst` is what [`wavebreak_lanes::ScalarDst::read_back`] gives.
    pub fn store(&mut self, dst: Uniform, register: Register) {
        match dst.halves() {
            [Half::Scalar(first), Half::Scalar(_)] => {
                emit!(self, Mov_rm64_r64, scalar(first), register)
            }
            [Half::Scalar(only), _] => {
                emit!(self, Mov_rm32_r32, scalar(only), register.full_register32())
            }
            _ => {}
        }
    }

    pub fn position(&self) -> usize {
        self.length
    }

    pub fn find_constants(&mut self) {
        emit!(self, Lea_r64_m, CONSTANTS, at(Register::RIP, 0));
        self.jumps.push((self.length, CONSTANT_POOL));
    }

    /// The constants follow the code.
    pub fn finish(mut self) -> Result<Vec<u8>, IcedError> {
        let mut code = self.encoder.take_buffer();
        code.resize(code.len().next_multiple_of(CACHE_LINE), 0);
        self.labels[CONSTANT_POOL.0] = code.len();
        code.extend(bytemuck::cast_slice(&self.constants));
        for (end, label) in self.jumps {
            let distance = self.labels[label.0].wrapping_sub(end) as u32;
            code[end - 4..end].copy_from_slice(&distance.to_le_bytes());
        }
        self.error.map_or(Ok(code), Err)
    }
}
