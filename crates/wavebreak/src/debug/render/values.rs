//! Values.

use wavebreak_debugger::data::{Named, Recorded, Value};

/// A character that repeats more often is shown once, with a count.
const MAX_REPEATS: usize = 9;

/// `$1 = VALUE`, with the type of a pointer or reference unless a string makes that plain.
pub fn recorded(Recorded { number, type_name, value: shown }: &Recorded) -> String {
    let prefix = match shown {
        Value::Pointer { .. } if type_name.ends_with("char *") => String::new(),
        Value::Pointer { .. } if type_name.ends_with(')') && !type_name.contains("(*") => {
            format!("{{{type_name}}} ")
        }
        Value::Pointer { .. } | Value::Reference { .. } => format!("({type_name}) "),
        _ => String::new(),
    };
    format!("${number} = {prefix}{}", value(shown))
}

pub fn value(shown: &Value) -> String {
    let ellipsis = |is_cut: &bool| if *is_cut { "..." } else { "" };
    match shown {
        Value::Scalar(text) => text.clone(),
        Value::Character { number, byte } => format!("{number} {}", quoted(&[*byte], '\'')),
        Value::Pointer { address, symbol, text } => {
            let symbol = symbol.as_ref().map_or(String::new(), |symbol| format!(" <{symbol}>"));
            let text = text.as_ref().map_or(String::new(), |text| format!(" {}", value(text)));
            format!("{address}{symbol}{text}")
        }
        Value::Reference { address, target } => format!("@{address}: {}", value(target)),
        Value::Text { bytes, is_cut } => format!("{}{}", text(bytes), ellipsis(is_cut)),
        Value::Array { runs, is_cut } => {
            let run = |(element, count): &(Value, u64)| repeated(value(element), *count as usize);
            format!(
                "{{{}{}}}",
                runs.iter().map(run).collect::<Vec<_>>().join(", "),
                ellipsis(is_cut)
            )
        }
        Value::Record { bases, members } => {
            let base = |base: &Named| format!("<{}> = {}", base.name, value(&base.value));
            let member = |member: &Named| match member.name.as_str() {
                "" => value(&member.value),
                name => format!("{name} = {}", value(&member.value)),
            };
            let none = members.is_empty().then(|| "<No data fields>".into());
            let parts: Vec<_> =
                bases.iter().map(base).chain(members.iter().map(member)).chain(none).collect();
            format!("{{{}}}", parts.join(", "))
        }
        Value::Elided => "...".into(),
        Value::Unavailable(reason) => format!("<{reason}>"),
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
                None if character.is_control() => octal(character.to_string().as_bytes()),
                None => character.into(),
            };
        }
        text += &octal(chunk.invalid());
    }
    text.push(quote);
    text
}
