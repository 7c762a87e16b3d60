//! What DWARF leaves to the machine and the compiler.

use crate::location::{AddressSpace, Operation, VariableId};
use crate::types::Type;

/// One compiler's conventions on one machine. The defaults are plain DWARF.
pub(crate) trait Dialect: Send + Sync {
    /// Where a pointer of this `DW_AT_address_class` points.
    fn pointer_space(&self, _class: u64) -> AddressSpace {
        AddressSpace::DEFAULT
    }

    fn pointer_size(&self, _space: AddressSpace) -> u64 {
        8
    }

    /// Turns what the compiler wrote into what it meant. No operation may move, as branches count
    /// them. There are no operations when the variable has no location.
    fn correct(&self, _operations: &mut Vec<Operation>, _variable: &VariableFacts) {}
}

/// What a dialect may need to know about the variable whose location it corrects.
pub(crate) struct VariableFacts<'a> {
    pub id: VariableId,
    pub ty: &'a Type,
    /// The register that holds its function's frame base.
    pub frame_register: Option<u16>,
    /// Whether it stands where compilers put globals and a function's static variables.
    pub may_be_static: bool,
}

pub(crate) struct Standard;

impl Dialect for Standard {}

/// Gives the dialect of a unit from its `DW_AT_producer`.
pub(crate) type DialectChooser = fn(&str) -> &'static dyn Dialect;
