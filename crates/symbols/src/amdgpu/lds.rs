//! Finds the variables in LDS, all of which upstream clang's DWARF puts at address 0.
//!
//! We repeat the compiler's layout. A kernel's LDS is one structure of the variables that it shares
//! with other kernels through functions, then one of the rest. Where it is not certain which of the
//! two a variable went into, we try each possibility, keep those that come to the size in the
//! kernel's descriptor, and trust an address only if all of those agree on it.
//!
//! The optimiser may delete a variable, or split a small one into its elements, in ways that the
//! size does not betray. Then only the large variables that come first are certain.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Code, Kernel};
use crate::dwarf::StaticVariable;
use crate::location::{Unavailable, VariableId};
use crate::types::{Type, TypeKind};

/// More possibilities than this would hardly ever agree.
const MAX_LAYOUTS: usize = 4096;
/// LLVM splits a variable into no more parts than this.
const MAX_SPLIT_PARTS: u64 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Home {
    Unused,
    Shared,
    Own,
}

struct Candidate {
    id: VariableId,
    size: u64,
    alignment: u64,
    /// Its name for the linker, where that breaks ties in the layout.
    sort_name: Option<String>,
    homes: &'static [Home],
    /// How many scalars it holds.
    parts: u64,
    /// Whether the DWARF would look the same had it been split.
    hides_split: bool,
}

/// One way in which the variables may lie.
#[derive(Default)]
struct Layout {
    /// In order of address.
    placed: Vec<(VariableId, u64)>,
    /// How many of them lie where they do whatever became of the small ones.
    firm: usize,
    may_be_split: bool,
    size: u64,
}

/// Holds none for a variable whose address is in doubt.
pub(super) struct LdsLayout(FxHashMap<VariableId, Option<u64>>);

impl LdsLayout {
    pub fn address_of(&self, variable: VariableId) -> Result<u64, Unavailable> {
        let doubt = "the compiler did not record its place in LDS, and it could not be worked out";
        self.0.get(&variable).ok_or(Unavailable::OptimizedOut)?.ok_or(Unavailable::InDoubt(doubt))
    }

    pub fn recover(code: &Code, kernel: &Kernel) -> Self {
        let candidates = candidates(code, kernel);
        let count = candidates.iter().try_fold(1usize, |n, c| n.checked_mul(c.homes.len()));
        let recorded = u64::from(kernel.static_lds_size);
        let function = code.module().function_at(kernel.symbol.range.start);
        let is_optimized =
            function.is_none_or(|function| function.root().subroutine().is_optimized);
        let trusted = |mut layout: Layout| {
            if is_optimized && (layout.may_be_split || layout.size != recorded) {
                layout.placed.truncate(layout.firm);
            }
            FxHashMap::from_iter(layout.placed)
        };
        let layouts: Vec<_> = (0..count.filter(|count| *count <= MAX_LAYOUTS).unwrap_or(0))
            .map(|choice| lay_out(&candidates, choice))
            .filter(|layout| size_fits(layout.size, recorded))
            .map(trusted)
            .collect();
        let agreed = |id| {
            let first = layouts.first()?.get(&id)?;
            layouts.iter().all(|layout| layout.get(&id) == Some(first)).then_some(*first)
        };
        Self(candidates.iter().map(|candidate| (candidate.id, agreed(candidate.id))).collect())
    }
}

/// The size is rounded up for the alignment of dynamic LDS, if the kernel uses that.
fn size_fits(computed: u64, recorded: u64) -> bool {
    [1, 2, 4, 8, 16].iter().any(|&alignment| computed.next_multiple_of(alignment) == recorded)
}

/// The names of the functions that a kernel may run, itself included.
fn reachable(code: &Code, kernel: &Kernel) -> FxHashSet<String> {
    let name = |entry| Some(code.module().symbol_at(entry)?.name.clone());
    code.reachable(kernel.symbol.range.start).into_keys().filter_map(name).collect()
}

fn candidates(code: &Code, kernel: &Kernel) -> Vec<Candidate> {
    let module = code.module();
    let statics = module.debug_info.static_variables();
    let called = reachable(code, kernel);
    let called_by_others = std::cell::LazyCell::new(|| {
        let others = code.kernels().iter().filter(|other| other.symbol != kernel.symbol);
        others.flat_map(|other| reachable(code, other)).collect::<FxHashSet<_>>()
    });
    let inlined: FxHashSet<_> = (module.symbols().iter())
        .filter(|symbol| called.contains(&symbol.name))
        .filter_map(|symbol| module.function_at(symbol.range.start))
        .flat_map(|function| function.inlined_symbols())
        .collect();

    let candidate = |found: StaticVariable| {
        let id = found.variable.location.unplaced()?;
        let size = found.variable.ty.size().filter(|size| (1..1 << 20).contains(size))?;
        // Before version 16 all that any function uses is shared, by all kernels.
        let version = super::dialect::clang_version(&found.producer).unwrap_or(u32::MAX);
        let is_old = version < 16;
        let homes: &[Home] = match &found.function {
            Some(name) if *name == kernel.symbol.name => &[Home::Own],
            Some(name) if code.kernels().iter().any(|other| other.symbol.name == *name) => {
                return None;
            }
            Some(name) if called.contains(name) && is_old => &[Home::Shared],
            Some(name) if called.contains(name) && called_by_others.contains(name) => {
                &[Home::Shared, Home::Own]
            }
            Some(name) if called.contains(name) || inlined.contains(name) => &[Home::Own],
            Some(_) if is_old => &[Home::Unused, Home::Shared],
            Some(_) => return None,
            None if !is_old && code.kernels().len() == 1 => &[Home::Unused, Home::Own],
            None => &[Home::Unused, Home::Shared, Home::Own],
        };
        let natural = found.alignment.unwrap_or_else(|| found.variable.ty.alignment());
        let alignment = natural.min(1 << 16).max(size.next_power_of_two().min(16));
        Some(Candidate {
            id,
            size,
            alignment,
            sort_name: (!is_old).then(|| linker_name(&found)),
            homes,
            parts: scalar_count(&found.variable.ty),
            hides_split: version >= 22,
        })
    };
    statics.into_iter().filter_map(candidate).collect()
}

/// For a record it is a low estimate, which errs towards doubt.
fn scalar_count(ty: &Type) -> u64 {
    match ty.kind() {
        TypeKind::Array(array) if !array.is_vector => {
            array.count.unwrap_or(1).saturating_mul(scalar_count(&array.element))
        }
        TypeKind::Record(record) => (record.size.unwrap_or(0) / 16).max(2),
        _ => 1,
    }
}

fn linker_name(found: &StaticVariable) -> String {
    let name = &found.variable.name;
    match &found.function {
        None => found.variable.symbol_name.clone(),
        Some(function) if found.is_opencl => format!("{function}.{name}"),
        Some(function) => match function.strip_prefix("_Z") {
            Some(mangled) => format!("_ZZ{mangled}E{}{name}", name.len()),
            None => format!("_ZZ{}{function}E{}{name}", function.len(), name.len()),
        },
    }
}

/// The choice of homes has a digit for each candidate.
fn lay_out(candidates: &[Candidate], mut choice: usize) -> Layout {
    let homes: Vec<_> = (candidates.iter())
        .map(|Candidate { homes, .. }| {
            let home = homes[choice % homes.len()];
            choice /= homes.len();
            home
        })
        .collect();
    let (mut layout, mut end) = (Layout::default(), 0u64);
    for structure in [Home::Shared, Home::Own] {
        let members = candidates.iter().zip(&homes).filter(|(_, home)| **home == structure);
        let mut members: Vec<_> = members.map(|(candidate, _)| candidate).collect();
        members.sort_by_key(|m| (Reverse(m.alignment), Reverse(m.size), &m.sort_name));
        end = end.next_multiple_of(members.first().map_or(1, |member| member.alignment));
        // Each time, the first of the members that need the least padding.
        while let Some(best) =
            (0..members.len()).min_by_key(|&n| end.next_multiple_of(members[n].alignment))
        {
            let member = members.remove(best);
            let address = end.next_multiple_of(member.alignment);
            let is_large = member.parts > MAX_SPLIT_PARTS;
            // A gap before it might have taken part of a small one.
            if is_large
                && layout.firm == layout.placed.len()
                && end.is_multiple_of(member.alignment)
            {
                layout.firm += 1;
            }
            layout.may_be_split |= member.hides_split && !is_large && member.parts > 1;
            layout.placed.push((member.id, address));
            end = address + member.size;
        }
    }
    Layout { size: end, ..layout }
}
