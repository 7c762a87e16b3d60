//! Splits an expression into tokens.

use wavebreak_symbols::types::Type;

use super::{ExpressionError, Result, primitive};

/// Bounds the depth of every tree that is built from the tokens.
const MAX_TOKENS: usize = 512;

/// Longer ones come before their prefixes.
const PUNCTUATION: [&str; 32] = [
    "->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "::", "+", "-", "*", "/", "%", "&", "|",
    "^", "~", "!", "<", ">", "(", ")", "[", "]", ".", ",", "?", ":", "@", "=",
];

#[derive(Clone, Debug)]
pub(super) enum Token<'a> {
    /// An identifier, a keyword, or a name that starts with `$`.
    Word(&'a str),
    /// With its value as [`Scalar`](super::Scalar) holds it.
    Literal(Type, u64),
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
        .or_else(|| character(text.as_bytes()))
        .ok_or_else(|| ExpressionError::Syntax(text.into()))
}

fn character(text: &[u8]) -> Option<(Token<'static>, usize)> {
    let (byte, length) = match *text {
        [b'\'', b'\\', escaped, b'\'', ..] => {
            let at = b"0abtnvfr\\'\"".iter().position(|known| *known == escaped)?;
            (b"\0\x07\x08\t\n\x0b\x0c\r\\'\""[at], 4)
        }
        [b'\'', byte, b'\'', ..] => (byte, 3),
        _ => return None,
    };
    Some((Token::Literal(primitive::character(), byte.into()), length))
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
