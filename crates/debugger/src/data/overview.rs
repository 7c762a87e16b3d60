//! Many waves, lanes or elements at once, for front ends that draw them.

use std::path::PathBuf;
use std::sync::Arc;

use wavebreak_symbols::lanes::{LaneMask, PerLane};

use super::{CodePlace, Value};
use crate::expression::Scalar;

#[derive(Debug)]
pub struct WaveRow {
    pub thread: u32,
    pub dispatch: u64,
    /// None if the GPU has kept no record of it.
    pub group: Option<[u32; 3]>,
    pub index_in_group: u32,
    /// How many of its lanes have a work-item.
    pub used_lanes: usize,
    pub active: LaneMask,
    /// Its line is the user's, if the wave is in the language's own headers.
    pub place: Arc<CodePlace>,
}

#[derive(Debug)]
pub struct LaneVariable {
    pub name: String,
    /// One for each lane that is in use.
    pub values: Vec<Value>,
}

/// A whole file of source.
#[derive(Debug)]
pub struct SourceText {
    pub name: String,
    pub path: PathBuf,
    pub lines: Arc<[String]>,
    /// The middle one of the lines that were listed last, or else of those that come next.
    pub centre: u32,
    /// Whether any have been listed since a frame was selected.
    pub is_listed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberKind {
    Boolean,
    Signed,
    Unsigned,
    Float,
    BrainFloat,
}

/// A copy of an array of numbers.
pub struct NumberArray {
    pub element_type: String,
    /// The outermost dimension first. None of them is zero.
    pub shape: Vec<usize>,
    /// As memory holds them.
    pub bytes: Vec<u8>,
    pub(crate) element: Scalar,
}

impl NumberArray {
    pub fn kind(&self) -> NumberKind {
        match self.element {
            Scalar::Boolean => NumberKind::Boolean,
            Scalar::BrainFloat => NumberKind::BrainFloat,
            element if element.is_float() => NumberKind::Float,
            element if element.is_signed() => NumberKind::Signed,
            _ => NumberKind::Unsigned,
        }
    }

    pub fn element_size(&self) -> usize {
        self.element.size() as usize
    }

    /// An integer beyond 53 bits is rounded.
    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.bytes.chunks_exact(self.element_size()).map(|bytes| {
            let bits = bytes.iter().rfold(0, |all, &byte| all << 8 | u64::from(byte));
            self.element.real(self.element.unpack(PerLane::Uniform(bits)).get(0))
        })
    }
}
