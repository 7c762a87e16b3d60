//! Values as text, the same in the debugger and in reports.

mod style;

use wavebreak_report::printable;

use self::style::is_mark;
pub use self::style::{END_MARK, Style, without_marks};
use crate::data::{Label, Named, Recorded, Value};

/// A character that repeats more often is shown once, with a count.
const MAX_REPEATS: usize = 9;

/// How structures are laid out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Flat,
    /// A member on each line, within braces that are so many columns in.
    Indented(usize),
}

pub fn recorded(recorded: &Recorded) -> String {
    Layout::Flat.recorded(recorded)
}

pub fn value(shown: &Value) -> String {
    Layout::Flat.value(shown)
}

/// Without colour.
pub fn plain(shown: &Value) -> String {
    without_marks(&printable(&value(shown)))
}

impl Layout {
    pub fn indented(self, columns: usize) -> Self {
        match self {
            Self::Flat => self,
            Self::Indented(outer) => Self::Indented(outer + columns),
        }
    }

    /// `$1 = VALUE`.
    pub fn recorded(self, Recorded { number, type_name, value }: &Recorded) -> String {
        format!("${number} = {}", self.typed(type_name, value))
    }

    /// With the type of a pointer or reference, unless a string makes that plain.
    pub fn typed(self, type_name: &str, shown: &Value) -> String {
        let prefix = match shown {
            Value::Pointer { .. } if type_name.ends_with("char *") => String::new(),
            Value::Pointer { .. } if type_name.ends_with(')') && !type_name.contains("(*") => {
                format!("{{{type_name}}} ")
            }
            Value::Pointer { .. } | Value::Reference { .. } => format!("({type_name}) "),
            _ => String::new(),
        };
        prefix + &self.value(shown)
    }

    pub fn value(self, shown: &Value) -> String {
        let ellipsis = |is_cut: &bool| if *is_cut { "..." } else { "" };
        let inner = |shown| self.indented(2).value(shown);
        match shown {
            Value::Scalar(text) => text.clone(),
            Value::Character { number, byte } => format!("{number} {}", quoted(&[*byte], '\'')),
            Value::Pointer { address, symbol, text } => {
                let symbol = symbol.as_ref().map_or(String::new(), |symbol| format!(" <{symbol}>"));
                let text = text.as_ref().map_or(String::new(), |text| format!(" {}", value(text)));
                format!("{}{symbol}{text}", Style::Address.paint(address))
            }
            Value::Reference { address, target } => format!("@{address}: {}", self.value(target)),
            Value::Text { bytes, is_cut } => format!("{}{}", text(bytes), ellipsis(is_cut)),
            Value::Array { runs, is_cut } => {
                let runs =
                    runs.iter().map(|(element, count)| repeated(inner(element), *count as usize));
                format!("{{{}{}}}", runs.collect::<Vec<_>>().join(", "), ellipsis(is_cut))
            }
            Value::Record { bases, members } => {
                let bases =
                    bases.iter().map(|base| format!("<{}> = {}", base.name, inner(&base.value)));
                let none = members.is_empty().then(|| "<No data fields>".into());
                let members = members.iter().map(|Named { name, value }| match name.as_str() {
                    "" => inner(value),
                    name => format!("{} = {}", Style::Variable.paint(name), inner(value)),
                });
                self.braced(bases.chain(members).chain(none).collect())
            }
            Value::Container { summary, entries, is_cut: false } if entries.is_empty() => {
                summary.clone()
            }
            Value::Container { summary, entries, is_cut } => {
                let entry = |(label, entry): &(Label, Value)| match label {
                    Label::None => value(entry),
                    Label::Name(name) => format!("{name} = {}", value(entry)),
                    Label::Key(key) => format!("[{}] = {}", value(key), value(entry)),
                };
                let entries: Vec<_> = entries.iter().map(entry).collect();
                format!("{summary} = {{{}{}}}", entries.join(", "), ellipsis(is_cut))
            }
            Value::Elided => "...".into(),
            Value::Unavailable(reason) => format!("<{reason}>"),
        }
    }

    fn braced(self, parts: Vec<String>) -> String {
        let Self::Indented(columns) = self else { return format!("{{{}}}", parts.join(", ")) };
        let margin = format!("\n{:columns$}", "");
        format!("{{{margin}  {}{margin}}}", parts.join(&format!(",{margin}  ")))
    }
}

fn repeated(element: String, count: usize) -> String {
    if count > 1 { format!("{element} <repeats {count} times>") } else { element }
}

/// Such as `"abc", '\000' <repeats 12 times>`.
fn text(bytes: &[u8]) -> String {
    let (mut parts, mut plain) = (Vec::new(), Vec::new());
    for run in bytes.chunk_by(u8::eq) {
        if run.len() <= MAX_REPEATS {
            plain.extend(run);
            continue;
        }
        parts.extend((!plain.is_empty()).then(|| quoted(&std::mem::take(&mut plain), '"')));
        parts.push(repeated(quoted(&run[..1], '\''), run.len()));
    }
    parts.extend((!plain.is_empty() || parts.is_empty()).then(|| quoted(&plain, '"')));
    parts.join(", ")
}

fn quoted(bytes: &[u8], quote: char) -> String {
    let octal = |bytes: &[u8]| bytes.iter().map(|byte| format!("\\{byte:03o}")).collect::<String>();
    let mut text = String::from(quote);
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            text += &match "\x07\x08\t\n\x0b\x0c\r".find(character) {
                Some(at) => format!("\\{}", &"abtnvfr"[at..=at]),
                None if character == quote || character == '\\' => format!("\\{character}"),
                None if character.is_control() || is_mark(character) => {
                    octal(character.to_string().as_bytes())
                }
                None => character.into(),
            };
        }
        text += &octal(chunk.invalid());
    }
    text.push(quote);
    text
}
