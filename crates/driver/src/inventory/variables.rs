//! Which bytes of a code object are the program's device variables, and which belong to nothing.

use std::ops::Range;
use std::sync::Arc;

use wavebreak_symbols::{Module, Symbol};

/// The sections that hold variables, and the others that kernels have cause to read.
const DATA_SECTIONS: [&str; 3] = [".rodata", ".data", ".bss"];
const OTHER_READ_SECTIONS: [&str; 4] = [".got", ".text", ".init_array", ".fini_array"];
/// Longer runs of zeros between constants are not taken for padding.
const MAX_CONSTANT_PADDING: u64 = 255;

/// Bytes that a kernel may read.
pub struct Piece {
    pub addresses: Range<u64>,
    /// Its name. What the compiler and its libraries keep for themselves has none.
    pub variable: Option<Arc<str>>,
}

#[derive(Default)]
pub struct Layout {
    pub extent: Range<u64>,
    /// In order of address.
    pub pieces: Vec<Piece>,
}

impl Layout {
    pub fn read(module: &Module, load_bias: u64) -> Self {
        let mut pieces = Vec::new();
        for (name, addresses) in module.sections() {
            let is = |names: &[&str]| names.iter().any(|known| name.starts_with(known));
            if is(&DATA_SECTIONS) && !module.is_stripped() {
                divide(module, addresses, &mut pieces);
            } else if is(&DATA_SECTIONS) || is(&OTHER_READ_SECTIONS) {
                pieces.push(Piece { addresses, variable: None });
            }
        }
        let loaded = |range: &Range<u64>| {
            range.start.wrapping_add(load_bias)..range.end.wrapping_add(load_bias)
        };
        pieces.iter_mut().for_each(|piece| piece.addresses = loaded(&piece.addresses));
        pieces.sort_by_key(|piece| piece.addresses.start);
        Self { extent: loaded(&module.extent()), pieces }
    }

    /// The piece that holds an address and all of it, or the nearest and its half of the gap.
    pub fn nearest(&self, address: u64) -> (Option<&Piece>, Range<u64>) {
        let index = self.pieces.partition_point(|piece| piece.addresses.end <= address);
        let (below, above) = (self.pieces[..index].last(), self.pieces.get(index));
        if let Some(holder) = above.filter(|above| above.addresses.contains(&address)) {
            return (above, holder.addresses.clone());
        }
        let start = below.map_or(0, |below| below.addresses.end);
        let end = above.map_or(u64::MAX, |above| above.addresses.start);
        let middle = if below.is_some() { start + (end - start).div_ceil(2) } else { 0 };
        if address < middle { (below, start..middle) } else { (above, middle..end) }
    }
}

fn divide(module: &Module, section: Range<u64>, pieces: &mut Vec<Piece>) {
    let mut reached = section.start;
    for symbol in module.symbols().iter().filter(|symbol| section.contains(&symbol.range.start)) {
        let Range { start, end } = symbol.range;
        if start > reached && !is_padding(module, reached..start) {
            pieces.push(Piece { addresses: reached..start, variable: None });
        }
        if end > reached && !is_never_read(symbol) {
            // Names that begin like this are reserved for the implementation.
            let variable = (!symbol.name.starts_with("__") && !symbol.name.starts_with(".L"))
                .then(|| symbol.demangled().into());
            pieces.push(Piece { addresses: start.max(reached)..end, variable });
        }
        reached = reached.max(end);
    }
    if reached < section.end {
        pieces.push(Piece { addresses: reached..section.end, variable: None });
    }
}

/// A kernel's descriptor, or the byte by which HIP tells its translation units apart.
fn is_never_read(symbol: &Symbol) -> bool {
    symbol.name.ends_with(".kd") || symbol.name.starts_with("__hip_cuid")
}

/// Strings and other constants have no symbol, so what lies between two symbols may be in use.
fn is_padding(module: &Module, between: Range<u64>) -> bool {
    let length = between.end - between.start;
    let is_blank = match module.bytes_at(between.start).filter(|bytes| !bytes.is_empty()) {
        Some(bytes) => {
            length <= MAX_CONSTANT_PADDING
                && bytes.iter().take(length as usize).all(|&byte| byte == 0)
        }
        None => true,
    };
    is_blank && length < 1 << between.end.trailing_zeros()
}
