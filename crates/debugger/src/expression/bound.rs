//! An expression whose names and types are resolved.

use std::sync::{Arc, OnceLock};

use wavebreak_symbols::lanes::PerLane;
use wavebreak_symbols::location::{AddressSpace, Location, Locator, Unavailable};
use wavebreak_symbols::types::Type;

use super::arithmetic::Operation;
use super::effects::{Action, Outcome};
use super::{Evaluation, Scalar, primitive};
use crate::frame::Frame;
use crate::images::Loaded;
use crate::registers::RegisterInfo;

/// Valid in any frame that is at the place for which it was bound. One with effects has them once.
#[derive(Clone)]
pub(crate) struct Bound {
    pub ty: Type,
    pub(super) scalar: Option<Scalar>,
    pub(super) node: Node,
    /// The number of nodes in its tree.
    pub(super) weight: usize,
}

type Computation = Arc<dyn Fn(&Frame) -> Option<PerLane> + Send + Sync>;
type Search = Arc<dyn Fn(&mut Evaluation) -> Location + Send + Sync>;

#[derive(Clone)]
pub(super) enum Node {
    // These have a place.
    Fixed(Location),
    Variable {
        locator: Locator,
        frame_base: Option<Locator>,
    },
    /// A global variable of another image than the frame's.
    Foreign(Loaded, Locator),
    /// In the frame's image, at this address of its file.
    InImage(u64),
    Register(&'static RegisterInfo),
    /// Wherever this finds it.
    Found(Search),
    /// So many bytes into another value.
    Part(Box<Bound>, u64),
    /// A base of an object, with where the object's table of virtual functions has its offset.
    VirtualBase(Box<Bound>, u64),
    /// A variable-length array and its number of elements.
    Counted(Box<[Bound; 2]>),
    /// An array and an index.
    Element(Box<[Bound; 2]>),
    Dereference(Box<Bound>, AddressSpace),
    /// Made of these values, which are all of one size.
    Aggregate(Vec<Bound>),
    /// The second value, after the first one's effects.
    Sequence(Box<[Bound; 2]>),
    Effect(Box<Action>, Outcome),

    // These only have a value.
    Constant(u64),
    /// Something that the machine knows about a frame.
    Computed(Computation),
    /// Starts `offset` bits into the first byte of the other value.
    BitField {
        bytes: Box<Bound>,
        offset: u32,
        width: u32,
    },
    AddressOf(Box<Bound>),
    Convert(Box<Bound>),
    Binary {
        operation: Operation,
        operands: Box<[Bound; 2]>,
        is_integer_division: bool,
    },
    /// A boolean and two values, each evaluated only in the lanes that choose it. An effect cannot
    /// change a choice that was made before it, so an evaluation with effects keeps the choice.
    Choice(Box<[Bound; 3]>, OnceLock<u64>),
}

pub(super) fn weight_of(all: &[Bound]) -> usize {
    all.iter().map(|bound| bound.weight).sum()
}

impl Node {
    fn weight_beneath(&self) -> usize {
        match self {
            Self::Part(one, _)
            | Self::VirtualBase(one, _)
            | Self::Dereference(one, _)
            | Self::BitField { bytes: one, .. }
            | Self::AddressOf(one)
            | Self::Convert(one) => one.weight,
            Self::Counted(two)
            | Self::Element(two)
            | Self::Sequence(two)
            | Self::Binary { operands: two, .. } => weight_of(&**two),
            Self::Choice(three, _) => weight_of(&**three),
            Self::Aggregate(parts) => weight_of(parts),
            Self::Effect(action, _) => action.weight(),
            _ => 0,
        }
    }
}

impl Bound {
    pub(super) fn new(ty: Type, node: Node) -> Self {
        Self { scalar: Scalar::of(&ty), weight: node.weight_beneath() + 1, ty, node }
    }

    /// The value is as [`Scalar`] holds it.
    pub fn constant(ty: Type, value: u64) -> Self {
        Self::new(ty, Node::Constant(value))
    }

    pub fn fixed(ty: Type, location: Location) -> Self {
        Self::new(ty, Node::Fixed(location))
    }

    pub fn unavailable(ty: Type, reason: Unavailable) -> Self {
        Self::fixed(ty, Location::Unavailable(reason))
    }

    /// The object at an address in the default space.
    pub fn at(ty: Type, address: u64) -> Self {
        let address = PerLane::Uniform(address);
        Self::fixed(ty, Location::Memory { space: AddressSpace::DEFAULT, address })
    }

    /// An array of characters, whose final zero the caller supplies.
    pub fn text(bytes: &[u8]) -> Self {
        let ty = primitive::character().array(bytes.len() as u64);
        Self::fixed(ty, Location::Bytes { bytes: bytes.into(), offset: 0 })
    }

    pub fn computed(
        ty: Type,
        compute: impl Fn(&Frame) -> Option<PerLane> + Send + Sync + 'static,
    ) -> Self {
        Self::new(ty, Node::Computed(Arc::new(compute)))
    }

    pub fn found(
        ty: Type,
        search: impl Fn(&mut Evaluation) -> Location + Send + Sync + 'static,
    ) -> Self {
        Self::new(ty, Node::Found(Arc::new(search)))
    }

    pub fn aggregate(ty: Type, parts: Vec<Self>) -> Self {
        Self::new(ty, Node::Aggregate(parts))
    }

    /// The value of type `ty` that starts `offset` bytes into this one.
    pub fn part(self, ty: Type, offset: u64) -> Self {
        Self::new(ty, Node::Part(self.into(), offset))
    }

    /// The register that it names.
    pub fn register(&self) -> Option<&'static RegisterInfo> {
        if let Node::Register(register) = self.node { Some(register) } else { None }
    }

    /// The number of elements, if it is a variable-length array.
    pub fn length(&self) -> Option<&Self> {
        if let Node::Counted(operands) = &self.node { Some(&operands[1]) } else { None }
    }

    /// The value that this is a part of, or else itself.
    pub(super) fn root(&self) -> &Self {
        match &self.node {
            Node::Part(whole, _) | Node::VirtualBase(whole, _) => whole.root(),
            Node::Element(operands) | Node::Counted(operands) => operands[0].root(),
            _ => self,
        }
    }

    /// Whether it is known to lie in no memory, as literals and results do.
    pub(super) fn is_temporary(&self) -> bool {
        !matches!(
            self.root().node,
            Node::Fixed(Location::Memory { .. })
                | Node::Variable { .. }
                | Node::Foreign(..)
                | Node::InImage(_)
                | Node::Dereference(..)
        )
    }
}
