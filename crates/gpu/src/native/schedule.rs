//! The order in which a graph's nodes are computed, and its results written.

use iced_x86::Register;
use wavebreak_lanes::Vector;

use super::allocate::MASK_REGISTERS;
use super::graph::{Node, Value};
use super::widen::widen;
use super::width::Width;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Output {
    Register(Vector),
    /// Adds the lanes' bits to a general register.
    Flags(Register),
}

#[derive(Clone, Copy)]
pub enum Action {
    Compute(Value),
    Write(Value, Output),
}

impl Action {
    pub fn reads(self, nodes: &[Node]) -> impl Iterator<Item = Value> + use<> {
        let (inputs, written) = match self {
            Self::Compute(value) => (Some(nodes[value].inputs()), None),
            Self::Write(value, _) => (None, Some(value)),
        };
        inputs.into_iter().flatten().chain(written)
    }
}

pub struct Schedule {
    pub width: Width,
    pub nodes: Vec<Node>,
    /// Whether each node is the same for every run.
    pub is_uniform: Vec<bool>,
    pub actions: Vec<Action>,
}

impl Schedule {
    /// It has the nodes that the outputs need, with each output as early as it may be.
    pub fn new(width: Width, mut nodes: Vec<Node>, outputs: &mut [(Value, Output)]) -> Self {
        if width == Width::Avx512 {
            nodes = widen(&nodes, outputs);
        }
        let outputs = &*outputs;
        let mut is_uniform = Vec::<bool>::with_capacity(nodes.len());
        for node in &nodes {
            let varies = matches!(node, Node::Register(_) | Node::Mask(_) | Node::Flags(_));
            is_uniform.push(!varies && node.inputs().all(|input| is_uniform[input]));
        }
        let mut builder = Builder { nodes: &nodes, done: vec![false; nodes.len()], order: vec![] };
        let mut needed = vec![false; nodes.len()];
        outputs.iter().for_each(|&(value, _)| needed[value] = true);
        for value in (0..nodes.len()).rev() {
            if needed[value] {
                nodes[value].inputs().for_each(|input| needed[input] = true);
            }
        }
        // The merges of a result with the inactive lanes were added last, and go after the result.
        let merges = |value: Value| {
            let is_merge =
                |it: &Value| matches!(nodes[*it], Node::Select([_, set, _]) if set == value);
            outputs.iter().map(|&(output, _)| output).filter(is_merge).collect::<Vec<_>>()
        };
        for value in (0..nodes.len()).filter(|&value| needed[value]) {
            if !matches!(nodes[value], Node::Mask(_)) {
                builder.add(value);
            }
            merges(value).into_iter().for_each(|merge| builder.add(merge));
        }
        outputs.iter().for_each(|&(value, _)| builder.add(value));

        let (mut ready, mut last_read) = (vec![0; nodes.len()], vec![0; nodes.len()]);
        let mut actions = Vec::new();
        for (position, &value) in builder.order.iter().enumerate() {
            ready[value] = position;
            nodes[value].inputs().for_each(|input| last_read[input] = position);
            actions.push((position, Action::Compute(value)));
        }
        for &(value, output) in outputs {
            let old = |node: &Node| matches!(output, Output::Register(it) if *node == Node::Register(it.0));
            let is_free = nodes.iter().position(old).map_or(0, |old| last_read[old]);
            actions.push((ready[value].max(is_free), Action::Write(value, output)));
        }
        actions.sort_by_key(|&(position, _)| position);
        let actions = actions.into_iter().map(|(_, action)| action).collect();
        Self { width, actions, nodes, is_uniform }
    }

    /// How many runs there are registers for.
    pub fn room(&self) -> usize {
        let for_flags = if self.width == Width::Avx512 { MASK_REGISTERS.len() } else { usize::MAX };
        (self.width.registers() / self.pressure(false)).min(for_flags / self.pressure(true))
    }

    /// The most flags, or the most other values, of one run that are waiting to be read at any time.
    fn pressure(&self, of_flags: bool) -> usize {
        let mut is_live = vec![false; self.nodes.len()];
        let (mut live, mut most) = (0, 1);
        for action in self.actions.iter().rev() {
            if let Action::Compute(value) = *action {
                live -= usize::from(std::mem::take(&mut is_live[value]));
            }
            for value in action.reads(&self.nodes) {
                let node = self.nodes[value];
                let needs_register =
                    !self.is_uniform[value] && !node.is_leaf() && node.is_flags() == of_flags;
                live +=
                    usize::from(needs_register && !std::mem::replace(&mut is_live[value], true));
            }
            most = most.max(live);
        }
        most
    }
}

struct Builder<'a> {
    nodes: &'a [Node],
    done: Vec<bool>,
    order: Vec<Value>,
}

impl Builder<'_> {
    /// Adds its inputs first, if need be.
    fn add(&mut self, value: Value) {
        if !std::mem::replace(&mut self.done[value], true) && !self.nodes[value].is_leaf() {
            self.nodes[value].inputs().for_each(|input| self.add(input));
            self.order.push(value);
        }
    }
}
