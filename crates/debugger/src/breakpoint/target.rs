//! The code that a breakpoint is for.

use std::collections::BTreeSet;
use std::sync::Arc;

use wavebreak_driver::RUNTIME_KERNEL_PREFIX;
use wavebreak_symbols::name_matches;

use super::place::{PlaceSpec, Spot, body_of};
use crate::images::Image;
use crate::sources::Sources;

pub(crate) enum Target {
    Named(PlaceSpec),
    /// So many bytes after a function's entry.
    Offset(PlaceSpec, u64),
    /// In an image's file, so that it holds wherever that is loaded.
    Address(Arc<Image>, u64),
    /// The program's kernels of this name, or all of them.
    Kernels(Option<String>),
}

impl Target {
    /// Reads `FUNCTION` or `FUNCTION+OFFSET`, which need neither a process nor debug information.
    pub fn offset(text: &str) -> Option<Self> {
        let (name, offset) = text.split_once('+').unwrap_or((text, "0"));
        let offset = match offset.trim().strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16),
            None => offset.trim().parse(),
        };
        let function = name.parse().ok().filter(|spec| matches!(spec, PlaceSpec::Function { .. }));
        Some(Self::Offset(function?, offset.ok()?))
    }

    pub fn resolve(&self, image: &Arc<Image>, sources: &Sources) -> Vec<Spot> {
        match self {
            Self::Named(spec @ PlaceSpec::Function { file: None, name }) if image.is_host() => {
                let mut spots = [spec.resolve(image, sources), versions(image, name)].concat();
                spots.sort_by_key(|spot| spot.address);
                spots.dedup_by_key(|spot| spot.address);
                spots
            }
            Self::Named(spec) => spec.resolve(image, sources),
            Self::Offset(function, offset) => (function.resolve(image, sources).into_iter())
                .filter(|spot| spot.scope.as_ref().is_none_or(|scope| scope.caller().is_none()))
                .filter_map(|spot| image.module.symbol_at(spot.address))
                .filter_map(|symbol| instruction(image, symbol.range.start.checked_add(*offset)?))
                .collect(),
            Self::Address(own, address) if Arc::ptr_eq(own, image) => {
                instruction(image, *address).into_iter().collect()
            }
            Self::Address(..) => Vec::new(),
            Self::Kernels(_) if image.is_host() => Vec::new(),
            Self::Kernels(name) => (image.architecture.entry_points().into_iter())
                .filter_map(|entry| image.module.symbol_at(entry))
                .filter(|symbol| match name {
                    Some(name) => symbol.name == *name || name_matches(name, &symbol.short_name()),
                    None => !symbol.name.starts_with(RUNTIME_KERNEL_PREFIX),
                })
                .map(|symbol| function_body(image, symbol.range.start))
                .collect(),
        }
    }
}

/// The symbol of a function such as `strlen` is that of a chooser, which returns the address of the
/// version for this processor. It may have run already, or not be fit to run yet, so this gives all
/// that it chooses among.
fn versions(image: &Image, name: &str) -> Vec<Spot> {
    let module = &image.module;
    if !module.mentions(&format!("{name}\0")) {
        return Vec::new();
    }
    let mut sections = module.sections().into_iter();
    let Some((_, code)) = sections.find(|(name, _)| name == ".text") else { return Vec::new() };
    let addresses: BTreeSet<_> = (module.symbols().iter())
        .filter(|symbol| symbol.is_indirect && symbol.name.split('@').next() == Some(name))
        .flat_map(|chooser| image.architecture.addresses_taken(chooser.range.clone()))
        .filter(|address| code.contains(address))
        .collect();
    addresses.into_iter().map(|entry| function_body(image, entry)).collect()
}

/// None if no instruction starts there.
fn instruction(image: &Image, address: u64) -> Option<Spot> {
    image.architecture.transfer(address)?;
    let frame = image.module.describe(address).into_iter().next()?;
    Some(Spot { address, scope: frame.scope, position: frame.position })
}

/// Where the arguments of the function that starts at `entry` can first be read.
pub(crate) fn function_body(image: &Image, entry: u64) -> Spot {
    match image.module.function_at(entry) {
        Some(function) => body_of(&image.module, &function.root()),
        None => Spot { address: entry, scope: None, position: None },
    }
}
