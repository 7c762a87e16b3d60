//! The places that users name, and the code that they stand for.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use wavebreak_object::LAUNCH_STUB;
use wavebreak_symbols::{LineRow, Module, Position, Scope, SourceFile, Symbol, name_matches};

use crate::error::Error;
use crate::images::{Image, Role};
use crate::sources::{Sources, is_language_header};

/// Newer compilers move an OpenCL kernel's body into a function of this name, and call it.
const OPENCL_BODY_PREFIX: &str = "__clang_ocl_kern_imp_";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum PlaceSpec {
    /// Without a file, the line is in whichever file defines kernels.
    Line {
        file: Option<PathBuf>,
        line: u32,
    },
    Function {
        file: Option<PathBuf>,
        name: String,
    },
}

/// Where to stop in an image.
#[derive(Clone)]
pub(crate) struct Spot {
    pub address: u64,
    /// The block that the user means, which need not be the innermost one at the address.
    pub scope: Option<Scope>,
    pub position: Option<Position>,
}

impl FromStr for PlaceSpec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let malformed = || Error::MalformedPlace(text.into());
        let unquoted = |part: &'_ str| part.trim().trim_matches(['"', '\'']).to_owned();
        let whole = unquoted(text);
        let is_single =
            |&at: &usize| !whole[..at].ends_with(':') && !whole[at + 1..].starts_with(':');
        let (file, rest) = match whole.rmatch_indices(':').map(|(at, _)| at).find(is_single) {
            Some(at) => (Some(unquoted(&whole[..at])), unquoted(&whole[at + 1..])),
            None => (None, whole.clone()),
        };
        if file.as_deref() == Some("") {
            return Err(malformed());
        }
        let file = file.map(PathBuf::from);
        if rest.starts_with(|c: char| c.is_ascii_digit()) {
            let line = rest.parse().ok().filter(|line| *line > 0).ok_or_else(malformed)?;
            return Ok(Self::Line { file, line });
        }
        let starts_name = |c: char| c.is_alphabetic() || "_:".contains(c);
        let is_name = (rest.starts_with(starts_name) || rest.starts_with("(anonymous"))
            && !rest.ends_with(':')
            && (!rest.contains(' ') || rest.contains(['<', '(']) || rest.contains("operator"));
        if is_name { Ok(Self::Function { file, name: rest }) } else { Err(malformed()) }
    }
}

/// The files that hold an image's kernels.
pub(crate) fn kernel_positions(image: &Image) -> impl Iterator<Item = Position> {
    let declared = |entry| image.module.function_at(entry)?.root().subroutine().declared_at.clone();
    image
        .architecture
        .entry_points()
        .into_iter()
        .filter_map(declared)
        .filter(|at| !is_language_header(&at.file))
}

impl PlaceSpec {
    pub fn resolve(&self, image: &Image, sources: &Sources) -> Vec<Spot> {
        let is_the_systems = image.role == Role::SystemLibrary;
        let mut spots = match self {
            Self::Line { file, .. }
                if is_the_systems
                    && !file
                        .iter()
                        .filter_map(|file| file.file_name())
                        .any(|name| image.module.mentions_source(name.as_encoded_bytes())) =>
            {
                Vec::new()
            }
            Self::Line { file: Some(wanted), line } => {
                line_spots(image, &|file| sources.is_named(file, wanted), *line)
            }
            Self::Line { file: None, line } => {
                let files: Vec<Arc<SourceFile>> =
                    kernel_positions(image).map(|at| at.file).collect();
                line_spots(image, &|file| files.iter().any(|known| known.path == file.path), *line)
            }
            Self::Function { file, name } => {
                let find = if is_the_systems { exactly_named_spots } else { function_spots };
                let mut spots = find(&image.module, name);
                let is_in = |spot: &Spot, wanted| {
                    spot.position.as_ref().is_some_and(|at| sources.is_named(&at.file, wanted))
                };
                spots.retain(|spot| file.as_ref().is_none_or(|wanted| is_in(spot, wanted)));
                spots
            }
        };
        for spot in &mut spots {
            spot.address = image.architecture.stopping_point(spot.address);
        }
        spots.sort_by_key(|spot| spot.address);
        spots.dedup_by_key(|spot| spot.address);
        spots
    }
}

/// The first statement of the line in each instance of each function. A line without code stands
/// for the next that has some, but only within a function: the line may well be the host's.
fn line_spots(image: &Image, wanted: &dyn Fn(&SourceFile) -> bool, line: u32) -> Vec<Spot> {
    let module = &image.module;
    let mut rows = module.statements_from(wanted, line);
    rows.retain(|row| image.architecture.is_statement(row));
    rows.sort_by_key(|row| row.range.start);
    let (mut owners, mut last_symbol) = (Vec::new(), None);
    let spot = |row: LineRow| {
        let Some(scope) = module.scope_at(row.range.start) else {
            // Triton and assemblers give lines, but describe no function.
            let symbol = module.symbol_at(row.range.start).filter(|_| row.line() == line)?;
            let is_first = last_symbol.replace(symbol.range.start) != Some(symbol.range.start);
            return is_first.then_some(Spot {
                address: row.range.start,
                scope: None,
                position: row.position,
            });
        };
        let owner = scope.owner();
        let starts_later = owner.subroutine().declared_at.as_ref().is_none_or(|at| at.line > line);
        let is_stub = owner.subroutine().symbol_name.contains(LAUNCH_STUB);
        if row.line() != line && starts_later || is_stub || owners.contains(&owner) {
            return None;
        }
        owners.push(owner.clone());
        Some(match owner.caller().is_none() && row.range.start < module.after_prologue(&owner) {
            true => body_of(module, &owner),
            false => Spot { address: row.range.start, scope: Some(scope), position: row.position },
        })
    };
    rows.into_iter().filter_map(spot).collect()
}

pub(super) fn body_of(module: &Module, function: &Scope) -> Spot {
    let address = module.after_prologue(function);
    let mut frames = module.describe(address).into_iter();
    let frame =
        frames.find(|frame| frame.scope.as_ref().is_some_and(|scope| scope.owner() == *function));
    let (scope, position) = frame.map_or((None, None), |frame| (frame.scope, frame.position));
    Spot {
        address,
        scope,
        position: position.or_else(|| function.subroutine().declared_at.clone()),
    }
}

/// A word that the linker's name for a function must hold. It is empty for an operator.
fn plain_word(name: &str) -> &str {
    let before_arguments =
        name.rsplit(')').next().filter(|_| name.starts_with('(')).unwrap_or(name);
    let path = before_arguments.split(['(', '<']).next().unwrap_or_default();
    let word = path.rsplit([':', '~', ' ']).next().unwrap_or_default();
    // The names of the standard library's streams and strings are abbreviated.
    if name.contains("operator") || name.starts_with("std::") { "" } else { word }
}

fn function_spots(module: &Module, name: &str) -> Vec<Spot> {
    let mut functions = module.functions_named(name);
    let is_body =
        |function: &Scope| function.subroutine().symbol_name.starts_with(OPENCL_BODY_PREFIX);
    functions.retain(|function| !function.subroutine().symbol_name.contains(LAUNCH_STUB));
    if functions.iter().any(is_body) {
        functions.retain(is_body);
    }
    if !functions.is_empty() {
        return functions.iter().map(|function| body_of(module, function)).collect();
    }
    // By its linker's name, with its parameters, or without debug information.
    symbol_spots(module, name, name)
}

/// A kernel called `add` or `fill` must not be taken for the many methods of that name in LLVM.
fn exactly_named_spots(module: &Module, name: &str) -> Vec<Spot> {
    let (name, word) = (name.trim_start_matches("::"), plain_word(name));
    let spellings = match name.split('(').next() == Some(word) {
        true => vec![
            format!("{word}\0"),
            format!("_Z{}{word}", word.len()),
            format!("_ZL{}{word}", word.len()),
        ],
        false => vec![word.into()],
    };
    match spellings.iter().any(|spelling| module.mentions(spelling)) {
        true => symbol_spots(module, name, &format!("::{name}")),
        false => Vec::new(),
    }
}

fn symbol_spots(module: &Module, name: &str, pattern: &str) -> Vec<Spot> {
    let word = plain_word(name);
    let is_it = |symbol: &&Symbol| {
        let is_candidate = symbol.is_function && !symbol.is_indirect && symbol.name.contains(word);
        let is_spelled_so = || {
            name_matches(pattern, &symbol.short_name())
                || name_matches(pattern, &symbol.demangled())
        };
        is_candidate && (symbol.name == name || is_spelled_so())
    };
    let spot = |symbol: &Symbol| match module.function_at(symbol.range.start) {
        Some(function) => body_of(module, &function.root()),
        None => Spot { address: symbol.range.start, scope: None, position: None },
    };
    module.symbols().iter().filter(is_it).map(spot).collect()
}
