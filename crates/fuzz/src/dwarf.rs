//! Debug information, and the expressions in it that say where a variable is.

use std::sync::Arc;

use wavebreak_isa::Target;
use wavebreak_symbols::Module;
use wavebreak_symbols::amdgpu::Code;
use wavebreak_symbols::lanes::{LaneMask, PerLane};
use wavebreak_symbols::location::{
    AddressSpace, Location, LocationList, Machine, Register, Unavailable, VariableId,
};
use wavebreak_symbols::types::TypeKind;

use crate::{Subject, code_objects};

pub const MODULES: Subject =
    Subject { name: "dwarf", specimens: code_objects::objects, try_input: explore };

pub const LOCATIONS: Subject = Subject {
    name: "dwarf-expressions",
    specimens: || {
        let expressions: [&[u8]; 4] = [
            // On the stack, in address space 1.
            b"\x91\x10\x31\x16\x18",
            // In two vector registers.
            b"\x90\x80\x14\x93\x04\x90\x81\x14\x93\x04",
            // A loop that counts down from three.
            b"\x33\x31\x1c\x12\x28\xfa\xff\x9f",
            // Bytes that are given, and then a sum of what is loaded.
            b"\x9e\x02\x01\x02\x93\x02\x77\x08\x06\x23\x04\x9f\x93\x08",
        ];
        Ok(expressions.map(Vec::from).into())
    },
    try_input: |input| locate(&LocationList::of_expression(input), 0),
};

/// Says whether any variable had a place.
fn explore(input: &[u8]) -> bool {
    let Ok(module) = Module::parse(input.to_vec()) else { return false };
    let code = Code::new(Arc::new(module), Target::Gfx90a);
    let (module, mut has_found) = (code.module(), false);
    module.statements_from(&|_| true, 24);
    for function in module.symbols().iter().filter(|symbol| symbol.is_function) {
        let address = function.range.start.midpoint(function.range.end) & !3;
        code.caller_rules(address);
        for scope in module.describe(address).into_iter().filter_map(|frame| frame.scope) {
            module.after_prologue(&scope.owner());
            for variable in scope.owner().variables() {
                if let TypeKind::Record(record) = variable.ty.kind() {
                    record.members();
                }
                has_found |=
                    !variable.ty.to_string().is_empty() && locate(&variable.location, address);
            }
        }
    }
    has_found
}

fn locate(locations: &LocationList, address: u64) -> bool {
    let location = locations.over(address, address).locate(&AnyFrame);
    let is_found = !matches!(location, Location::Unavailable(_));
    location.advance(5);
    is_found
}

/// It has every register and all memory, and its lanes differ.
struct AnyFrame;

fn varying(step: u64) -> PerLane {
    PerLane::from_fn(|lane| step.wrapping_mul(lane as u64))
}

impl Machine for AnyFrame {
    fn lanes(&self) -> LaneMask {
        0x8000_0000_0000_0005
    }

    fn load_bias(&self) -> u64 {
        0x7f00_0000_0000
    }

    fn register(&self, register: Register) -> Result<PerLane, Unavailable> {
        Ok(varying(register.0.into()))
    }

    fn register_in_lane(&self, register: Register, lane: usize) -> Option<u64> {
        Some(u64::from(register.0) ^ lane as u64)
    }

    fn frame_base(&self) -> Result<(AddressSpace, PerLane), Unavailable> {
        Ok((AddressSpace(1), PerLane::Uniform(16)))
    }

    fn call_frame_address(&self) -> Result<(AddressSpace, PerLane), Unavailable> {
        Ok((AddressSpace::DEFAULT, PerLane::Uniform(u64::MAX)))
    }

    fn pointer_size(&self, space: AddressSpace) -> u64 {
        if space == AddressSpace::DEFAULT { 8 } else { 4 }
    }

    fn load(&self, _: AddressSpace, at: &PerLane, _: u64) -> Result<PerLane, Unavailable> {
        Ok(at.clone().map(|address| !address))
    }

    fn place(&self, _: VariableId) -> Result<(AddressSpace, u64), Unavailable> {
        Err(Unavailable::OptimizedOut)
    }
}
