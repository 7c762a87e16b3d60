//! Finds the variables in LDS, all of which upstream clang's DWARF puts at address 0.
//!
//! We repeat the compiler's layout. A kernel's LDS is one structure of the variables that it shares
//! with other kernels through functions, then one of the rest. Where it is not certain which of the
//! two a variable went into, we try each possibility, keep those that come to the size in the
//! kernel's descriptor, and trust an address only if all of those agree on it.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Code, Kernel};
use crate::dwarf::StaticVariable;
use crate::location::{Unavailable, VariableId};

/// More possibilities than this would hardly ever agree.
const MAX_LAYOUTS: usize = 4096;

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
        let layouts: Vec<_> = (0..count.filter(|count| *count <= MAX_LAYOUTS).unwrap_or(0))
            .map(|choice| lay_out(&candidates, choice))
            .filter(|(_, size)| size_fits(*size, kernel.static_lds_size.into()))
            .map(|(addresses, _)| addresses)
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
    let module = code.module();
    let (mut seen, mut names) = (FxHashSet::default(), FxHashSet::default());
    let mut pending = vec![kernel.symbol.range.start];
    while let Some(address) = pending.pop() {
        let Some(body) = code.body_at(address).filter(|_| seen.insert(address)) else { continue };
        names.extend(module.symbol_at(address).map(|symbol| symbol.name.clone()));
        pending.extend(&body.references);
    }
    names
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
        let is_old = super::dialect::clang_version(&found.producer).is_some_and(|v| v < 16);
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
        })
    };
    statics.into_iter().filter_map(candidate).collect()
}

fn linker_name(found: &StaticVariable) -> String {
    let name = &found.variable.name;
    match &found.function {
        None => found.linkage_name.clone().unwrap_or_else(|| name.clone()),
        Some(function) if found.is_opencl => format!("{function}.{name}"),
        Some(function) => match function.strip_prefix("_Z") {
            Some(mangled) => format!("_ZZ{mangled}E{}{name}", name.len()),
            None => format!("_ZZ{}{function}E{}{name}", function.len(), name.len()),
        },
    }
}

/// The addresses and the total size for one choice of homes, which has a digit for each candidate.
fn lay_out(candidates: &[Candidate], mut choice: usize) -> (FxHashMap<VariableId, u64>, u64) {
    let homes: Vec<_> = (candidates.iter())
        .map(|Candidate { homes, .. }| {
            let home = homes[choice % homes.len()];
            choice /= homes.len();
            home
        })
        .collect();
    let (mut addresses, mut end) = (FxHashMap::default(), 0u64);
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
            addresses.insert(member.id, address);
            end = address + member.size;
        }
    }
    (addresses, end)
}
