//! Splits an expression into tokens.

use wavebreak_symbols::types::Type;

use super::{ExpressionError, Result, primitive};

/// Bounds the depth of every tree that is built from the tokens.
const MAX_TOKENS: usize = 512;

/// Longer ones come before their prefixes.
const PUNCTUATION: &[&str] = &[
    "<<=", ">>=", "->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "::", "++", "--", "+=",
    "-=", "*=", "/=", "%=", "&=", "|=", "^=", "+", "-", "*", "/", "%", "&", "|", "^", "~", "!",
    "<", ">", "(", ")", "[", "]", "{", "}", ".", ",", "?", ":", "@", "=", "#",
];

#[derive(Clone, Debug)]
pub(super) enum Token<'a> {
    /// An identifier, a keyword, or a name that starts with `$`.
    Word(&'a str),
    /// With its value as [`Scalar`](super::Scalar) holds it.
    Literal(Type, u64),
    Text(Vec<u8>),
    /// A name between single quotes, which may hold any character.
    Quoted(&'a str),
    Punctuation(&'static str),
}

/// Each token, with the text from its start to the end of the expression.
pub(super) fn tokens(text: &str) -> Result<Vec<(Token<'_>, &str)>> {
    let mut tokens = Vec::new();
    let mut rest = text.trim();
    while !rest.is_empty() {
        if tokens.len() == MAX_TOKENS {
            return Err(ExpressionError::TooComplex);
        }
        let (token, length) = token(rest)?;
        tokens.push((token, rest));
        rest = rest[length..].trim_start();
    }
    Ok(tokens)
}

fn token(text: &str) -> Result<(Token<'_>, usize)> {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
    if text.strip_prefix('.').unwrap_or(text).starts_with(|c: char| c.is_ascii_digit()) {
        let digits = &text[..number_length(text)];
        let literal =
            number(digits).ok_or_else(|| ExpressionError::InvalidNumber(digits.into()))?;
        return Ok((literal, digits.len()));
    }
    if text.starts_with(is_in_word) {
        let length = text.find(|c| !is_in_word(c)).unwrap_or(text.len());
        return Ok((Token::Word(&text[..length]), length));
    }
    let punctuation = PUNCTUATION.iter().find(|sign| text.starts_with(**sign));
    (punctuation.map(|sign| (Token::Punctuation(sign), sign.len())))
        .or_else(|| quoted(text))
        .ok_or_else(|| ExpressionError::Syntax(text.into()))
}

/// A string, a character or a quoted name.
fn quoted(text: &str) -> Option<(Token<'_>, usize)> {
    let quote = text.bytes().next().filter(|first| b"'\"".contains(first))?;
    let (mut bytes, mut rest) = (Vec::new(), &text[1..]);
    while let Some(next) = Some(rest.chars().next()?).filter(|next| *next != char::from(quote)) {
        let (character, after) = rest.split_at(next.len_utf8());
        rest = after;
        if next == '\\' {
            let (byte, length) = escape(rest)?;
            bytes.push(byte);
            rest = &rest[length..];
        } else {
            bytes.extend(character.bytes());
        }
    }
    let end = text.len() - rest.len();
    let token = match (quote, &bytes[..]) {
        (b'"', _) => Token::Text(bytes),
        (_, []) => return None,
        (_, [byte]) => Token::Literal(primitive::character(), *byte as i8 as u64),
        _ => Token::Quoted(&text[1..end]),
    };
    Some((token, end + 1))
}

/// The byte that the text after a backslash stands for, and that text's length.
fn escape(text: &str) -> Option<(u8, usize)> {
    let (radix, start, most) = if text.starts_with('x') { (16, 1, 2) } else { (8, 0, 3) };
    let end = start + text[start..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
    if end > start {
        return Some((u8::from_str_radix(&text[start..end], radix).ok()?, end));
    }
    let at = "abtnvfre\\'\"?".find(text.chars().next()?)?;
    Some((b"\x07\x08\t\n\x0b\x0c\r\x1b\\'\"?"[at], 1))
}

fn number_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let is_hexadecimal = text.starts_with("0x") || text.starts_with("0X");
    let continues = |at: usize| match bytes[at] {
        b'+' | b'-' => !is_hexadecimal && bytes[at - 1].eq_ignore_ascii_case(&b'e'),
        byte => byte.is_ascii_alphanumeric() || byte == b'.',
    };
    (1..bytes.len()).find(|&at| !continues(at)).unwrap_or(bytes.len())
}

fn number(text: &str) -> Option<Token<'static>> {
    let text = text.to_ascii_lowercase();
    let (radix, digits) = match text.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0b", digits)) => (2, digits),
        _ if text.contains(['.', 'e']) => {
            let (size, value) = match text.strip_suffix('f') {
                Some(digits) => (4, digits.parse::<f32>().ok()?.into()),
                None => (8, text.parse::<f64>().ok()?),
            };
            return Some(Token::Literal(primitive::float(size), value.to_bits()));
        }
        _ => (if text.starts_with('0') { 8 } else { 10 }, text.as_str()),
    };
    let bare = digits.trim_end_matches(['u', 'l']);
    let (value, suffix) = (u64::from_str_radix(bare, radix).ok()?, &digits[bare.len()..]);
    let (is_unsigned, is_long) = (suffix.contains('u'), suffix.contains('l'));
    // The first type that holds it, as in C. Only a decimal number skips `unsigned int`.
    let ty = match value {
        ..=0x7fff_ffff if !is_long => primitive::integer(4, !is_unsigned),
        ..=0xffff_ffff if !is_long && (is_unsigned || radix != 10) => primitive::unsigned(),
        _ => primitive::integer(8, !is_unsigned && value as i64 >= 0),
    };
    Some(Token::Literal(ty, value))
}
