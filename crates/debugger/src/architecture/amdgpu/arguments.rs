//! Recovers a kernel's arguments from the segment in which the launch passed them. The code
//! object's metadata gives their places, and the DWARF, if any, their names and types.

use wavebreak_object::Argument;
use wavebreak_symbols::amdgpu::space;
use wavebreak_symbols::lanes::PerLane;
use wavebreak_symbols::location::{AddressSpace, Location, Unavailable};
use wavebreak_symbols::types::Type;
use wavebreak_symbols::{Scope, Symbol};

use super::Amdgpu;
use crate::expression::{Bound, Place, primitive};

/// No launch can pass more.
const MAX_SIZE: u64 = 1 << 16;

pub(super) fn at_launch(architecture: &Amdgpu, place: &Place) -> Option<Vec<(String, Bound)>> {
    let kernel = &architecture.code.kernel_at(place.span[0])?.symbol;
    let function = place.scope.as_ref().map(Scope::owner);
    function.as_ref().is_none_or(|function| is_body_of(function, kernel)).then_some(())?;
    let passed = architecture.arguments().get(&kernel.range.start)?.iter();
    let passed: Vec<_> = passed
        .filter(|found| !found.kind.starts_with("hidden_") && found.size <= MAX_SIZE)
        .collect();

    let declared = function.iter().flat_map(Scope::variables).filter(|found| found.is_parameter);
    let mut named: Vec<_> = declared.map(|found| (found.name.clone(), found.ty.clone())).collect();
    let sizes = passed.iter().map(|argument| Some(argument.size));
    if !sizes.eq(named.iter().map(|(_, ty)| ty.size())) {
        let spelled = parameter_types(kernel).filter(|types| types.len() == passed.len());
        let describe = |(position, argument): (usize, &&Argument)| {
            let name = argument.name.clone().unwrap_or_else(|| format!("arg{}", position + 1));
            (name, guess_type(argument, spelled.as_ref().map(|types| &*types[position])))
        };
        named = passed.iter().enumerate().map(describe).collect();
    }
    let bind = |((name, ty), argument): (_, &Argument)| (name, in_segment(ty, argument));
    Some(named.into_iter().zip(passed).map(bind).collect())
}

/// Newer compilers move an OpenCL kernel's body into a function, which they inline when they optimise.
fn is_body_of(function: &Scope, kernel: &Symbol) -> bool {
    function.caller().is_none_or(|caller| {
        let name = function.subroutine().symbol_name.strip_prefix("__clang_ocl_kern_imp_");
        caller.caller().is_none() && name == Some(&kernel.name)
    })
}

/// A copy, as a change to the segment would not reach the registers that the kernel has loaded.
fn in_segment(ty: Type, argument: &Argument) -> Bound {
    let (offset, size) = (argument.offset, argument.size);
    Bound::found(ty, move |evaluation| {
        let Some(wave) = evaluation.frame().and_then(|frame| frame.thread.wave()) else {
            return Location::Unavailable(Unavailable::OptimizedOut);
        };
        let address = PerLane::Uniform(wave.kernel_arguments.wrapping_add(offset));
        let mut bytes = vec![0; size as usize];
        evaluation.read(Location::Memory { space: AddressSpace::DEFAULT, address }, &mut bytes);
        Location::Bytes { bytes: bytes.into(), offset: 0 }
    })
}

/// From a C++ kernel's mangled name.
fn parameter_types(kernel: &Symbol) -> Option<Vec<String>> {
    let demangled = kernel.demangled();
    let (mut types, mut depth, mut end) = (Vec::new(), 0, demangled.strip_suffix(')')?.len());
    for (at, character) in demangled[..end].char_indices().rev() {
        match (character, depth) {
            (',' | '(', 0) => {
                types.insert(0, demangled[at + 1..end].trim().to_owned());
                if character == '(' {
                    return Some(types);
                }
                end = at;
            }
            (')' | '>', _) => depth += 1,
            ('(' | '<', _) => depth -= 1,
            _ => {}
        }
    }
    None
}

/// What cannot be told is shown as hexadecimal words.
fn guess_type(argument: &Argument, spelled: Option<&str>) -> Type {
    let word = |size| Type::void().pointer(AddressSpace::DEFAULT, size);
    let named = argument.type_name.as_deref().or(spelled).and_then(primitive::named);
    match (named.filter(|ty| ty.size() == Some(argument.size)), argument.size) {
        (_, size) if argument.kind == "dynamic_shared_pointer" => {
            Type::void().pointer(space::LOCAL, size)
        }
        (Some(ty), _) => ty,
        (None, size @ ..=8) => word(size),
        (None, size) if size % 4 == 0 => word(4).array(size / 4),
        (None, size) => word(1).array(size),
    }
}
