//! `printf`, whose numbers are written by the C library's own.

use std::ffi::CString;

use wavebreak_symbols::location::AddressSpace;
use wavebreak_symbols::location::Unavailable;
use wavebreak_symbols::types::TypeKind;

use super::Debugger;
use super::memory::{MAX_TEXT_BYTES, read_text};
use crate::architecture::spell_address;
use crate::data::Format;
use crate::error::Result;
use crate::expression::Scalar;
use crate::spelling::plain;
use crate::stack::StackFrame;
use crate::value::Snapshot;

const MAX_WIDTH: usize = 4096;

#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    #[error("Bad format string")]
    NotQuoted,
    #[error("Bad format string, non-terminated '\"'")]
    Unterminated,
    #[error("Invalid argument syntax")]
    NoComma,
    #[error("Unrecognized format specifier '%{0}' in printf")]
    UnknownConversion(String),
    #[error("A width or precision in printf is over {MAX_WIDTH}.")]
    TooWide,
    #[error("Wrong number of arguments for specified format-string")]
    ArgumentCount,
}

/// Such as `%-8.3ld`.
struct Conversion {
    /// Its flags, width and precision.
    layout: String,
    width: usize,
    precision: Option<usize>,
    /// How many bits of an integer count.
    bits: u32,
    letter: char,
}

/// Takes a conversion, from after its `%`, off the start of a text.
fn take_conversion(text: &mut &[u8]) -> std::result::Result<Conversion, FormatError> {
    let whole = *text;
    let mut take = |set: &str| {
        let count = text.iter().take_while(|byte| set.as_bytes().contains(byte)).count();
        String::from_utf8_lossy(text.split_off(..count).unwrap_or_default()).into_owned()
    };
    let [flags, width, point, precision, length] =
        ["-+ #0", "0123456789", ".", "0123456789", "hlLzjt"].map(&mut take);
    let letter = text.split_off_first().map_or(' ', |byte| char::from(*byte));
    if point.len() > 1 || !"diuxXocspeEfFgGaAV%".contains(letter) {
        let spelt = String::from_utf8_lossy(&whole[..whole.len() - text.len()]);
        return Err(FormatError::UnknownConversion(spelt.into()));
    }
    let number = |digits: &str| {
        format!("0{digits}").parse().ok().filter(|n| *n <= MAX_WIDTH).ok_or(FormatError::TooWide)
    };
    Ok(Conversion {
        layout: format!("{flags}{width}{point}{precision}"),
        width: number(&width)?,
        precision: Some(number(&precision)?).filter(|_| !point.is_empty()),
        bits: [("hh", 8), ("h", 16), ("", 32)]
            .iter()
            .find(|known| known.0 == length)
            .map_or(64, |known| known.1),
        letter,
    })
}

/// The bytes of the string literal that a text starts with, and the rest of the text.
fn split_literal(text: &str) -> std::result::Result<(Vec<u8>, &str), FormatError> {
    let mut rest = text.strip_prefix('"').ok_or(FormatError::NotQuoted)?.as_bytes();
    let mut bytes = Vec::new();
    loop {
        match *rest.split_off_first().ok_or(FormatError::Unterminated)? {
            b'"' => return Ok((bytes, text[text.len() - rest.len()..].trim())),
            b'\\' => {
                let digits = rest.iter().take(3).take_while(|d| (b'0'..b'8').contains(*d)).count();
                let escape = rest.split_off(..digits.max(1)).ok_or(FormatError::Unterminated)?;
                bytes.push(match b"abtnvfr".iter().position(|known| *known == escape[0]) {
                    Some(at) => 7 + at as u8,
                    None if digits > 0 => {
                        escape.iter().fold(0, |all, digit| (all << 3) | (digit - b'0'))
                    }
                    None => escape[0],
                });
            }
            byte => bytes.push(byte),
        }
    }
}

/// Splits at the commas that are outside brackets and quotes.
fn split_arguments(text: &str) -> impl Iterator<Item = &str> {
    let (mut depth, mut quote, mut is_escaped) = (0, None, false);
    text.split(move |character| {
        match (character, quote) {
            _ if is_escaped => is_escaped = false,
            ('\\', _) => is_escaped = true,
            (_, Some(open)) => quote = Some(open).filter(|open| *open != character),
            ('"' | '\'', None) => quote = Some(character),
            ('(' | '[' | '{', None) => depth += 1,
            (')' | ']' | '}', None) => depth -= 1,
            _ => return character == ',' && depth == 0,
        }
        false
    })
}

/// What a conversion needs to know of an expression.
enum Argument {
    Bits(u64),
    Text(Vec<u8>),
}

impl Conversion {
    /// The expression, converted to what [`Conversion::write`] takes.
    fn cast(&self, expression: &str) -> String {
        match self.letter {
            's' | 'V' => expression.into(),
            'd' | 'i' | 'u' | 'x' | 'X' | 'o' | 'c' | 'p' => format!("(long) ({expression})"),
            _ => format!("(double) ({expression})"),
        }
    }

    fn write(&self, argument: Argument) -> Vec<u8> {
        let mut text = match (argument, self.letter) {
            (Argument::Text(mut bytes), _) => {
                bytes.truncate(self.precision.unwrap_or(usize::MAX));
                bytes
            }
            (Argument::Bits(bits), 'c') => vec![bits as u8],
            (Argument::Bits(0), 'p') => "(nil)".into(),
            (Argument::Bits(bits), 'p') => format!("{bits:#x}").into(),
            (Argument::Bits(bits), _) => self.number(bits),
        };
        let at = if self.layout.contains('-') { text.len() } else { 0 };
        text.splice(at..at, std::iter::repeat_n(b' ', self.width.saturating_sub(text.len())));
        text
    }

    fn number(&self, bits: u64) -> Vec<u8> {
        let is_integer = "diuxXo".contains(self.letter);
        let length = if is_integer { "ll" } else { "" };
        let format = CString::new(format!("%{}{length}{}", self.layout, self.letter));
        let format = format.unwrap_or_default();
        // The largest double has 309 digits before its point.
        let mut text = vec![0u8; MAX_WIDTH + 400];
        let (out, room) = (text.as_mut_ptr().cast(), text.len());
        let integer = wavebreak_symbols::lanes::extend(bits, self.bits, "di".contains(self.letter));
        // SAFETY: the format is one conversion, of just the type that is passed, and `out` has `room`.
        let count = unsafe {
            match is_integer {
                true => libc::snprintf(out, room, format.as_ptr(), integer),
                false => libc::snprintf(out, room, format.as_ptr(), f64::from_bits(bits)),
            }
        };
        text.truncate(count.max(0) as usize);
        text
    }
}

/// `argument` evaluates an expression for a conversion's letter.
fn format(text: &str, mut argument: impl FnMut(&str, char) -> Result<Argument>) -> Result<Vec<u8>> {
    let (template, rest) = split_literal(text.trim())?;
    let mut expressions = split_arguments(rest);
    if expressions.next() != Some("") {
        return Err(FormatError::NoComma.into());
    }
    let (mut template, mut out) = (template.as_slice(), Vec::new());
    while let Some(&byte) = template.split_off_first() {
        match (byte == b'%').then(|| take_conversion(&mut template)).transpose()? {
            None | Some(Conversion { letter: '%', .. }) => out.push(byte),
            Some(conversion) => {
                let expression = expressions.next().ok_or(FormatError::ArgumentCount)?;
                let value = argument(&conversion.cast(expression), conversion.letter)?;
                out.extend(conversion.write(value));
            }
        }
    }
    if expressions.next().is_some() { Err(FormatError::ArgumentCount.into()) } else { Ok(out) }
}

/// `frame` is where the string is, if the value only points to one.
fn argument(
    value: &Snapshot,
    is_text: bool,
    frame: Option<(&StackFrame, usize)>,
) -> Result<Argument> {
    let bytes = value.bytes(0, value.length())?;
    let bits = || bytes.iter().take(8).rfold(0, |all, &byte| all << 8 | u64::from(byte));
    let space = match value.ty.kind() {
        _ if !is_text => return Ok(Argument::Bits(bits())),
        TypeKind::Array(_) => {
            return Ok(Argument::Text(
                bytes.iter().copied().take_while(|byte| *byte != 0).collect(),
            ));
        }
        TypeKind::Pointer(_) if bits() == 0 => return Ok(Argument::Text("(null)".into())),
        TypeKind::Pointer(pointer) => pointer.space,
        // A register may well hold a string's address.
        _ if Scalar::of(&value.ty).is_some_and(|it| it.is_integer()) => AddressSpace::DEFAULT,
        _ => return Err(crate::ExpressionError::NotPointer.into()),
    };
    let (frame, lane) = frame.ok_or(crate::ExpressionError::NoFrame)?;
    let thread = frame.machine.thread;
    let byte_at = |offset| {
        let (address, mut byte) = (bits().wrapping_add(offset), [0]);
        match thread.read(space, address, lane, &mut byte) {
            true => Ok(byte[0]),
            false => {
                Err(Unavailable::Unreadable(spell_address(Some(thread), space, address)).into())
            }
        }
    };
    Ok(Argument::Text(read_text(MAX_TEXT_BYTES, byte_at)?.0))
}

impl Debugger {
    /// The text is a quoted format, and an expression after a comma for each of its conversions.
    pub fn printf(&mut self, text: &str) -> Result<Vec<u8>> {
        format(text, |expression, letter| {
            let (value, is_text) = (self.evaluate(expression)?, letter == 's');
            if letter == 'V' {
                return Ok(Argument::Text(plain(&self.show(&value, Format::Natural)).into()));
            }
            match self.run.is_some() && is_text {
                true => self.with_frame(|frame, lane| argument(&value, true, Some((frame, lane)))),
                false => argument(&value, is_text, None),
            }
        })
    }

    /// As [`Debugger::printf`], but in any frame and lane, and without changing anything.
    pub(super) fn format_in(
        &self,
        frame: Option<&StackFrame>,
        lane: usize,
        text: &str,
    ) -> Result<Vec<u8>> {
        let surroundings = self.surroundings(frame, lane);
        let (binder, viewer) = (surroundings.binder(), surroundings.viewer());
        format(text, |expression, letter| {
            let value = viewer.capture(&binder.expression(expression)?)?;
            match letter {
                'V' => Ok(Argument::Text(plain(&viewer.show(&value)).into())),
                _ => argument(&value, letter == 's', frame.zip(Some(lane))),
            }
        })
    }
}
