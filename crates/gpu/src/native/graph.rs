//! What a row of lane operations computes for a run of lanes, as a graph of AVX2 instructions.

use iced_x86::Code::{self, *};
use rustc_hash::FxHashMap;
use wavebreak_lanes::Vector;

/// A node's number. Nodes come after their inputs.
pub type Value = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// What a register held before the first operation.
    Register(u16),
    Constant(u32),
    Scalar(u8),
    /// The mask that starts at this scalar, as all ones or zero in each lane.
    Mask(u8),
    /// The same as bits, for AVX-512.
    Flags(u8),
    ConstantFlags(u16),
    Unary(Code, Value, Option<u8>),
    Binary(Code, Value, Value, Option<u8>),
    /// The second where the third's top bit is set, else the first.
    Select([Value; 3]),
    /// An instruction, such as a multiply-add, whose result takes the place of the last input.
    Ternary(Code, [Value; 3], Option<u8>),
}

impl Node {
    pub fn inputs(self) -> impl Iterator<Item = Value> {
        let inputs = match self {
            Self::Unary(_, a, _) => [Some(a), None, None],
            Self::Binary(_, a, b, _) => [Some(a), Some(b), None],
            Self::Select(inputs) | Self::Ternary(_, inputs, _) => inputs.map(Some),
            _ => [None; 3],
        };
        inputs.into_iter().flatten()
    }

    /// Whether it can be fetched again at any time, and so is never computed in advance.
    pub fn is_leaf(self) -> bool {
        self.inputs().next().is_none() && !matches!(self, Self::Mask(_))
    }
}

pub const SIGN: u32 = 1 << 31;

pub const ADD: Code = VEX_Vpaddd_ymm_ymm_ymmm256;
pub const SUB: Code = VEX_Vpsubd_ymm_ymm_ymmm256;
pub const AND: Code = VEX_Vpand_ymm_ymm_ymmm256;
pub const AND_NOT: Code = VEX_Vpandn_ymm_ymm_ymmm256;
pub const OR: Code = VEX_Vpor_ymm_ymm_ymmm256;
pub const XOR: Code = VEX_Vpxor_ymm_ymm_ymmm256;
pub const MUL: Code = VEX_Vpmulld_ymm_ymm_ymmm256;
pub const EQUAL: Code = VEX_Vpcmpeqd_ymm_ymm_ymmm256;
pub const GREATER: Code = VEX_Vpcmpgtd_ymm_ymm_ymmm256;

pub fn commutes(code: Code) -> bool {
    matches!(code, ADD | AND | OR | XOR | MUL | EQUAL)
}

#[derive(Clone, Copy)]
pub enum Shift {
    Left,
    Right,
    RightSigned,
}

#[derive(Clone, Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    numbers: FxHashMap<Node, Value>,
    /// The 64-bit form, even lanes then odd, of each pair of dwords that has one.
    pairs: FxHashMap<[Value; 2], [Value; 2]>,
}

impl Graph {
    pub fn node(&mut self, node: Node) -> Value {
        *self.numbers.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            self.nodes.len() - 1
        })
    }

    pub fn register(&mut self, register: Vector) -> Value {
        self.node(Node::Register(register.0))
    }

    pub fn constant(&mut self, value: u32) -> Value {
        self.node(Node::Constant(value))
    }

    pub fn as_constant(&self, value: Value) -> Option<u32> {
        if let Node::Constant(constant) = self.nodes[value] { Some(constant) } else { None }
    }

    pub fn unary(&mut self, code: Code, a: Value) -> Value {
        self.node(Node::Unary(code, a, None))
    }

    pub fn with_immediate(&mut self, code: Code, a: Value, immediate: u8) -> Value {
        self.node(Node::Unary(code, a, Some(immediate)))
    }

    pub fn binary(&mut self, code: Code, a: Value, b: Value) -> Value {
        match (code, self.as_constant(a), self.as_constant(b)) {
            (ADD, Some(a), Some(b)) => self.constant(a.wrapping_add(b)),
            (SUB, Some(a), Some(b)) => self.constant(a.wrapping_sub(b)),
            (AND, Some(a), Some(b)) => self.constant(a & b),
            (XOR, Some(a), Some(b)) => self.constant(a ^ b),
            (_, Some(_), None) if commutes(code) => self.binary(code, b, a),
            (AND, _, Some(outer))
                if let Node::Binary(AND, value, inner, _) = self.nodes[a]
                    && let Some(inner) = self.as_constant(inner) =>
            {
                self.with_constant(AND, value, inner & outer)
            }
            (ADD | SUB | OR | XOR, _, Some(0)) | (AND, _, Some(u32::MAX)) => a,
            (AND | MUL, _, Some(0)) => b,
            _ => self.node(Node::Binary(code, a, b, None)),
        }
    }

    pub fn with_constant(&mut self, code: Code, a: Value, constant: u32) -> Value {
        let b = self.constant(constant);
        self.binary(code, a, b)
    }

    pub fn select(&mut self, mask: Value, set: Value, unset: Value) -> Value {
        match self.as_constant(mask) {
            Some(mask) if mask >> 31 == 0 => unset,
            Some(_) => set,
            None => self.node(Node::Select([unset, set, mask])),
        }
    }

    /// An amount over 31 shifts everything out.
    pub fn shift(&mut self, shift: Shift, a: Value, by: Value) -> Value {
        let (fixed, variable) = match shift {
            Shift::Left => (VEX_Vpslld_ymm_ymm_imm8, VEX_Vpsllvd_ymm_ymm_ymmm256),
            Shift::Right => (VEX_Vpsrld_ymm_ymm_imm8, VEX_Vpsrlvd_ymm_ymm_ymmm256),
            Shift::RightSigned => (VEX_Vpsrad_ymm_ymm_imm8, VEX_Vpsravd_ymm_ymm_ymmm256),
        };
        match self.as_constant(by) {
            Some(0) => a,
            Some(32..) if !matches!(shift, Shift::RightSigned) => self.constant(0),
            Some(by) => self.with_immediate(fixed, a, by.min(31) as u8),
            None => self.binary(variable, a, by),
        }
    }

    pub fn shift_by(&mut self, shift: Shift, a: Value, by: u32) -> Value {
        let by = self.constant(by);
        self.shift(shift, a, by)
    }

    /// The even lanes of one value and the odd lanes of another.
    pub fn interleave(&mut self, even: Value, odd: Value) -> Value {
        self.node(Node::Binary(VEX_Vpblendd_ymm_ymm_ymmm256_imm8, even, odd, Some(0xaa)))
    }

    /// Each odd lane's value in the lane before it.
    pub fn odd_lanes(&mut self, a: Value) -> Value {
        if matches!(self.nodes[a], Node::Constant(_) | Node::Scalar(_)) {
            return a;
        }
        self.with_immediate(VEX_Vpshufd_ymm_ymmm256_imm8, a, 0xf5)
    }

    /// Turns low and high dwords into the 64-bit values of even and odd lanes, or those back.
    pub fn transpose(&mut self, [a, b]: [Value; 2]) -> [Value; 2] {
        if let Some(&known) = self.pairs.get(&[a, b]) {
            return known;
        }
        let (a_down, b_up) =
            (self.odd_lanes(a), self.with_immediate(VEX_Vpshufd_ymm_ymmm256_imm8, b, 0xa0));
        let transposed = [self.interleave(a, b_up), self.interleave(a_down, b)];
        self.pairs.extend([([a, b], transposed), (transposed, [a, b])]);
        transposed
    }
}
