//! An expression whose names and types are resolved.

use wavebreak_symbols::lanes::PerLane;
use wavebreak_symbols::location::{AddressSpace, Location, Locator};
use wavebreak_symbols::types::Type;

use super::Scalar;
use super::arithmetic::Operation;
use crate::frame::Frame;

/// Valid in any frame that is at the place for which it was bound.
pub(crate) struct Bound {
    pub ty: Type,
    pub(super) scalar: Option<Scalar>,
    pub(super) node: Node,
}

pub(super) type Computation = Box<dyn Fn(&Frame) -> Option<PerLane> + Send + Sync>;

pub(super) enum Node {
    // These have a place.
    Fixed(Location),
    Variable {
        locator: Locator,
        frame_base: Option<Locator>,
    },
    /// In the frame's image, at this address of its file.
    InImage(u64),
    /// So many bytes into another value.
    Part(Box<Bound>, u64),
    /// An array and an index.
    Element(Box<[Bound; 2]>),
    Dereference(Box<Bound>, AddressSpace),
    /// Made of these values, which are all of one size.
    Aggregate(Vec<Bound>),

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
    /// A pointer in the default space.
    AddressOf(Box<Bound>),
    Convert(Box<Bound>),
    Binary {
        operation: Operation,
        operands: Box<[Bound; 2]>,
        is_integer_division: bool,
    },
    /// A boolean and two values, each evaluated only in the lanes that choose it.
    Choice(Box<[Bound; 3]>),
}

impl Bound {
    pub(super) fn new(ty: Type, node: Node) -> Self {
        Self { scalar: Scalar::of(&ty), ty, node }
    }

    /// The value is as [`Scalar`] holds it.
    pub fn constant(ty: Type, value: u64) -> Self {
        Self::new(ty, Node::Constant(value))
    }

    pub fn fixed(ty: Type, location: Location) -> Self {
        Self::new(ty, Node::Fixed(location))
    }

    pub fn computed(
        ty: Type,
        compute: impl Fn(&Frame) -> Option<PerLane> + Send + Sync + 'static,
    ) -> Self {
        Self::new(ty, Node::Computed(Box::new(compute)))
    }

    pub fn aggregate(ty: Type, parts: Vec<Self>) -> Self {
        Self::new(ty, Node::Aggregate(parts))
    }

    /// The value of type `ty` that starts `offset` bytes into this one.
    pub(super) fn part(self, ty: Type, offset: u64) -> Self {
        Self::new(ty, Node::Part(self.into(), offset))
    }
}
