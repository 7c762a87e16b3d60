//! Rewrites a graph for AVX-512, where flags have registers of their own and some pairs of
//! instructions are one.

use iced_x86::Code::{self, *};

use super::graph::{ADD, AND, AND_NOT, EQUAL, GREATER, Graph, Node, OR, SIGN, SUB, Value, XOR};
use super::schedule::Output;

const TO_VECTOR: Code = EVEX_Vpmovm2d_zmm_kr;
const TO_FLAGS: Code = EVEX_Vpmovd2m_kr_zmm;
const COMPARE: Code = EVEX_Vpcmpd_kr_k1_zmm_zmmm512b32_imm8;
const COMPARE_UNSIGNED: Code = EVEX_Vpcmpud_kr_k1_zmm_zmmm512b32_imm8;
const COMPARE_SINGLES: Code = EVEX_Vcmpps_kr_k1_zmm_zmmm512b32_imm8_sae;
const COMPARE_DOUBLES: Code = EVEX_Vcmppd_kr_k1_zmm_zmmm512b64_imm8_sae;
/// Predicates of the comparisons of integers. The third bit negates one.
const IS_EQUAL: u8 = 0;
const IS_GREATER: u8 = 6;
const NEGATED: u8 = 4;

/// A function of two bits: its instruction for vectors, that for flags, and its meaning.
type Logic = (Code, Code, fn(u8, u8) -> u8);
const LOGIC: [Logic; 4] = [
    (AND, VEX_Kandw_kr_kr_kr, |a, b| a & b),
    (AND_NOT, VEX_Kandnw_kr_kr_kr, |a, b| !a & b),
    (OR, VEX_Korw_kr_kr_kr, |a, b| a | b),
    (XOR, VEX_Kxorw_kr_kr_kr, |a, b| a ^ b),
];

fn logic(code: Code) -> Option<Logic> {
    LOGIC.into_iter().find(|(for_vectors, ..)| *for_vectors == code)
}

impl Node {
    /// Whether it is held in a mask register.
    pub fn is_flags(self) -> bool {
        match self {
            Self::Flags(_) | Self::ConstantFlags(_) => true,
            Self::Unary(code, ..) => matches!(code, TO_FLAGS | VEX_Knotw_kr_kr),
            Self::Binary(COMPARE | COMPARE_UNSIGNED | COMPARE_SINGLES | COMPARE_DOUBLES, ..) => {
                true
            }
            Self::Binary(code, ..) => LOGIC.iter().any(|(_, for_flags, _)| *for_flags == code),
            _ => false,
        }
    }
}

/// Gives the new nodes, and points the outputs at them.
pub fn widen(nodes: &[Node], outputs: &mut [(Value, Output)]) -> Vec<Node> {
    let mut readers = vec![0; nodes.len()];
    outputs.iter().for_each(|&(value, _)| readers[value] += 1);
    for value in (0..nodes.len()).rev() {
        if readers[value] > 0 {
            nodes[value].inputs().for_each(|input| readers[input] += 1);
        }
    }
    let mut pass = Widening { old: nodes, readers, graph: Graph::default(), new: Vec::new() };
    for (value, &node) in nodes.iter().enumerate() {
        let new = if pass.readers[value] > 0 { pass.rewrite(node) } else { Value::MAX };
        pass.new.push(new);
    }
    for (value, output) in outputs {
        *value =
            if let Output::Flags(_) = output { pass.flags(*value) } else { pass.vector(*value) };
    }
    pass.graph.nodes
}

/// Its methods take old values and give new ones.
struct Widening<'a> {
    old: &'a [Node],
    readers: Vec<u32>,
    graph: Graph,
    new: Vec<Value>,
}

impl Widening<'_> {
    fn is_flags(&self, value: Value) -> bool {
        self.graph.nodes[self.new[value]].is_flags()
    }

    fn vector(&mut self, value: Value) -> Value {
        let new = self.new[value];
        if self.is_flags(value) { self.graph.unary(TO_VECTOR, new) } else { new }
    }

    fn flags(&mut self, value: Value) -> Value {
        let new = self.new[value];
        if self.is_flags(value) { new } else { self.graph.unary(TO_FLAGS, new) }
    }

    fn rewrite(&mut self, node: Node) -> Value {
        let node = match node {
            Node::Mask(first) => Node::Flags(first),
            Node::Select([unset, set, mask]) => {
                Node::Select([self.vector(unset), self.vector(set), self.flags(mask)])
            }
            Node::Ternary(code, inputs, table) => {
                Node::Ternary(code, inputs.map(|input| self.vector(input)), table)
            }
            Node::Unary(code, a, immediate) => Node::Unary(code, self.vector(a), immediate),
            Node::Binary(code, a, b, immediate) => self.binary(code, [a, b], immediate),
            leaf => leaf,
        };
        self.graph.node(node)
    }

    fn binary(&mut self, code: Code, [a, b]: [Value; 2], immediate: Option<u8>) -> Node {
        let shorter = match (code, logic(code)) {
            (GREATER, _) => self.unsigned_comparison(a, b),
            (SUB, _) if self.is_flags(b) => {
                let without = self.vector(a);
                let with_carry = self.graph.with_constant(ADD, without, 1);
                Some(Node::Select([without, with_carry, self.new[b]]))
            }
            (_, Some(logic)) => (self.logic_of_flags(logic, a, b))
                .or_else(|| self.rotation(a, b).filter(|_| code == OR))
                .or_else(|| self.logic_of_three(logic, a, b)),
            _ => None,
        };
        if let Some(shorter) = shorter {
            return shorter;
        }
        let [a, b] = [a, b].map(|input| self.vector(input));
        match code {
            EQUAL => Node::Binary(COMPARE, a, b, Some(IS_EQUAL)),
            GREATER => Node::Binary(COMPARE, a, b, Some(IS_GREATER)),
            VEX_Vcmpps_ymm_ymm_ymmm256_imm8 => Node::Binary(COMPARE_SINGLES, a, b, immediate),
            VEX_Vcmppd_ymm_ymm_ymmm256_imm8 => {
                let flags = self.graph.node(Node::Binary(COMPARE_DOUBLES, a, b, immediate));
                Node::Unary(EVEX_Vpmovm2q_zmm_kr, flags, None)
            }
            VEX_Vpblendd_ymm_ymm_ymmm256_imm8 => {
                let lanes = u16::from_le_bytes([immediate.unwrap_or(0); 2]);
                Node::Select([a, b, self.graph.node(Node::ConstantFlags(lanes))])
            }
            _ => Node::Binary(code, a, b, immediate),
        }
    }

    /// AVX2 has only signed ones, and flips the signs first.
    fn unsigned_comparison(&mut self, a: Value, b: Value) -> Option<Node> {
        let [a, b] = [a, b].map(|flipped| match self.old[flipped] {
            Node::Binary(XOR, value, sign, _) if self.old[sign] == Node::Constant(SIGN) => {
                Some(self.vector(value))
            }
            Node::Constant(constant) => Some(self.graph.constant(constant ^ SIGN)),
            _ => None,
        });
        Some(Node::Binary(COMPARE_UNSIGNED, a?, b?, Some(IS_GREATER)))
    }

    fn logic_of_flags(&mut self, (code, for_flags, _): Logic, a: Value, b: Value) -> Option<Node> {
        if !self.is_flags(a) {
            return None;
        }
        if (code, self.old[b]) != (XOR, Node::Constant(u32::MAX)) {
            return self
                .is_flags(b)
                .then(|| Node::Binary(for_flags, self.new[a], self.new[b], None));
        }
        Some(match self.graph.nodes[self.new[a]] {
            Node::Binary(code @ (COMPARE | COMPARE_UNSIGNED | COMPARE_SINGLES), a, b, test) => {
                Node::Binary(code, a, b, test.map(|test| test ^ NEGATED))
            }
            _ => Node::Unary(VEX_Knotw_kr_kr, self.new[a], None),
        })
    }

    fn rotation(&mut self, low: Value, high: Value) -> Option<Node> {
        match [low, high].map(|part| self.old[part]) {
            [
                Node::Unary(VEX_Vpsrld_ymm_ymm_imm8, value, Some(right)),
                Node::Unary(VEX_Vpslld_ymm_ymm_imm8, same, Some(left)),
            ] if value == same && left + right == 32 => Some(Node::Unary(
                EVEX_Vprord_zmm_k1z_zmmm512b32_imm8,
                self.vector(value),
                Some(right),
            )),
            _ => None,
        }
    }

    /// Joins a function of two vectors to the one that alone reads it.
    fn logic_of_three(&mut self, (_, _, outer): Logic, a: Value, b: Value) -> Option<Node> {
        // The columns of the truth table. The last input is the instruction's first operand.
        const COLUMNS: [u8; 3] = [0xcc, 0xaa, 0xf0];
        let as_inner = |value: Value| match self.graph.nodes[self.new[value]] {
            Node::Binary(code, x, y, _) if self.readers[value] == 1 => Some((logic(code)?.2, x, y)),
            _ => None,
        };
        let (is_first, (inner, x, y)) =
            as_inner(a).map(|it| (true, it)).or_else(|| Some((false, as_inner(b)?)))?;
        let (part, rest) = (inner(COLUMNS[2], COLUMNS[1]), COLUMNS[0]);
        let (other, table) = if is_first { (b, outer(part, rest)) } else { (a, outer(rest, part)) };
        let inputs = [self.vector(other), y, x];
        Some(Node::Ternary(EVEX_Vpternlogd_zmm_k1z_zmm_zmmm512b32_imm8, inputs, Some(table)))
    }
}
