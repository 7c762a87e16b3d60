//! The names that a half-typed expression or place could go on with. Each request gives the offset
//! in its text at which they start, and the names in no order.

use wavebreak_symbols::Symbol;
use wavebreak_symbols::types::{Type, TypeKind};

use super::Debugger;
use super::symbols::Code;
use crate::registers;

/// The host's libraries have so many names that fewer letters would tell nothing.
const MIN_LETTERS_FOR_LIBRARIES: usize = 3;
const MAX_BASE_DEPTH: usize = 20;

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || "_$:".contains(character)
}

/// The operand that a text ends with, such as `tile[2].next`.
fn last_operand(text: &str) -> &str {
    let mut depth = 0;
    let before = text.trim_end_matches(|character| {
        depth += i32::from(")]".contains(character)) - i32::from("([".contains(character));
        depth > 0 || depth == 0 && (is_in_name(character) || "([.->".contains(character))
    });
    // A minus or a greater-than sign belongs to it only as part of an arrow.
    let operand = &text[before.len()..];
    let outside_brackets = operand.find(['(', '[']).unwrap_or(operand.len());
    let sign = operand[..outside_brackets].replace("->", "..").rfind(['-', '>']);
    &operand[sign.map_or(0, |at| at + 1)..]
}

fn member_names(ty: &Type, depth: usize, names: &mut Vec<String>) {
    match ty.kind() {
        _ if depth == 0 => {}
        TypeKind::Pointer(pointer) => member_names(&pointer.target, depth - 1, names),
        TypeKind::Record(record) => {
            for member in record.members().iter() {
                match &member.name {
                    Some(name) if !member.is_base => names.push(name.clone()),
                    _ => member_names(&member.ty, depth - 1, names),
                }
            }
        }
        _ => {}
    }
}

impl Debugger {
    pub fn complete_expression(&self, text: &str) -> (usize, Vec<String>) {
        let (before, word) = text.split_at(text.trim_end_matches(is_in_name).len());
        let mut names = Vec::new();
        if let Some(owner) = before.strip_suffix('.').or(before.strip_suffix("->")) {
            if let Ok((ty, _)) = self.type_of(last_operand(owner)) {
                member_names(&ty, MAX_BASE_DEPTH, &mut names);
            }
        } else if word.starts_with('$') {
            names = self.dollar_names();
        } else {
            names = self.names_in_frame();
            self.add_symbols(&mut names, word, false);
        }
        names.retain(|name| name.starts_with(word));
        (before.len(), names)
    }

    pub fn complete_place(&self, text: &str) -> (usize, Vec<String>) {
        // After a file's name only a function can follow.
        let colon = text.find(':').filter(|at| !text[*at..].starts_with("::"));
        let start = colon.map_or(0, |at| at + 1);
        let mut names = Vec::new();
        if colon.is_none() {
            let is_own = |code: &Code| !code.is_library();
            for code in self.all_code().into_iter().filter(is_own) {
                let paths = code.image.module.source_files().map(|file| self.sources.path_of(file));
                names.extend(paths.filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())));
            }
        }
        self.add_symbols(&mut names, &text[start..], true);
        (start, names)
    }

    /// Keeps the names with this start. The libraries' are added only if the program has none.
    fn add_symbols(&self, names: &mut Vec<String>, start: &str, only_functions: bool) {
        let identifier = start.rsplit("::").find(|part| !part.is_empty()).unwrap_or_default();
        let names_in = |code: Code| {
            let symbols = code.image.module.symbols().iter();
            // Demangling is slow, and most identifiers appear as they are.
            let likely = symbols.filter(|symbol| symbol.name.contains(identifier));
            let wanted = likely.filter(|symbol| symbol.is_function || !only_functions);
            let names = wanted.map(Symbol::short_name).filter(|name| !name.contains(['.', '@']));
            names.filter(|name| name.starts_with(start)).collect::<Vec<_>>()
        };
        let (libraries, own): (Vec<_>, Vec<_>) =
            self.all_code().into_iter().partition(|code| code.is_library());
        names.retain(|name| name.starts_with(start));
        names.extend(own.into_iter().flat_map(names_in));
        if names.is_empty() && start.len() >= MIN_LETTERS_FOR_LIBRARIES {
            let likely =
                libraries.into_iter().filter(|code| code.image.module.mentions(identifier));
            names.extend(likely.flat_map(names_in));
        }
    }

    fn names_in_frame(&self) -> Vec<String> {
        let names = self.with_frame(|frame, _| {
            let mut names = Vec::new();
            for variable in [true, false].into_iter().flat_map(|kind| frame.variables(kind)) {
                if variable.name == "this" {
                    member_names(&variable.ty, MAX_BASE_DEPTH, &mut names);
                }
                names.push(variable.name);
            }
            let built_in = frame.machine.architecture().map(|found| found.builtin_names());
            names.extend(built_in.unwrap_or_default().iter().map(|name| name.to_string()));
            Ok(names)
        });
        names.unwrap_or_default()
    }

    fn dollar_names(&self) -> Vec<String> {
        let registers = self.with_thread(|thread, _| {
            let all = registers::of_thread(thread, self.backend.target()).iter();
            Ok(all
                .filter(|found| found.exists_in(thread))
                .map(|found| format!("${}", found.name))
                .collect())
        });
        let mut names: Vec<_> = registers.unwrap_or_default();
        names.extend(self.convenience_variables().into_iter().map(|variable| variable.name));
        names
    }
}

#[cfg(test)]
mod tests {
    use super::last_operand;

    #[test]
    fn an_operand_reaches_back_over_brackets_and_arrows_but_not_operators() {
        for (text, operand) in [
            ("1 + tile[i - 1].next", "tile[i - 1].next"),
            ("a-b->c", "b->c"),
            ("a>b", "b"),
            ("f(x, (*p)", "(*p)"),
            ("out[settings", "settings"),
        ] {
            assert_eq!(last_operand(text), operand);
        }
    }
}
