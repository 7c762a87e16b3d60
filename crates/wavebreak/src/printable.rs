//! Text from the program, made safe to show.

/// Keeps names, paths and source lines from acting on the terminal.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' | '\t' => safe.push(character),
            _ if character.is_control() => safe += &format!("\\{:03o}", u32::from(character)),
            _ => safe.push(character),
        }
    }
    safe
}
