//! Reading the arguments of commands.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Result, anyhow, ensure};
use regex_lite::Regex;

/// An argument that may be left out.
pub fn optional(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|text| !text.is_empty())
}

pub fn required<'a>(text: &'a str, what: &str) -> Result<&'a str> {
    optional(text).ok_or_else(|| anyhow!("Argument required ({what})."))
}

pub fn number<T: FromStr>(text: &str) -> Result<T> {
    text.parse().map_err(|_| anyhow!("Invalid number \"{text}\"."))
}

pub fn optional_number<T: FromStr>(text: &str) -> Result<Option<T>> {
    optional(text).map(number).transpose()
}

/// A list such as `1 3-5`, as its ranges.
pub fn ranges(text: &str) -> Result<Vec<RangeInclusive<u32>>> {
    let range = |word: &str| {
        let (first, last) =
            word.split_once('-').filter(|(first, _)| !first.is_empty()).unwrap_or((word, word));
        let range = number(first)?..=number(last)?;
        ensure!(!range.is_empty(), "Inverted range \"{word}\".");
        Ok(range)
    };
    text.split_whitespace().map(range).collect()
}

/// Whether a list from [`ranges`] selects a number. An empty list selects all.
pub fn selects(list: &[RangeInclusive<u32>], number: u32) -> bool {
    list.is_empty() || list.iter().any(|range| range.contains(&number))
}

/// Which of some words a text starts with, in any order, and the rest of it. `--` ends them.
pub fn flags<'a, const N: usize>(mut text: &'a str, known: [&str; N]) -> ([bool; N], &'a str) {
    let mut given = [false; N];
    loop {
        let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        match known.iter().position(|flag| *flag == word) {
            Some(index) => (given[index], text) = (true, rest.trim_start()),
            None => return (given, if word == "--" { rest.trim_start() } else { text }),
        }
    }
}

pub fn pattern(text: &str) -> Result<Regex> {
    Regex::new(text).map_err(|error| anyhow!("Invalid regular expression: {error}."))
}

/// A file's name, which may be quoted, have `\ ` for a space, and start with `~/`.
pub fn path(text: &str) -> PathBuf {
    let text = text.trim_matches(['"', '\'']).replace("\\ ", " ");
    match (text.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => text.into(),
    }
}

/// Splits at spaces, but not between quotes.
pub fn words(text: &str) -> Vec<&str> {
    let mut open_quote = None;
    let separates = |character: char| {
        if "\"'".contains(character) && open_quote.is_none_or(|open| open == character) {
            open_quote = open_quote.xor(Some(character));
        }
        character.is_whitespace() && open_quote.is_none()
    };
    text.split(separates).filter(|word| !word.is_empty()).collect()
}

/// The two ends of a range. A comma in a function's template arguments or parameters makes none.
pub fn split_at_comma(text: &str) -> Option<(&str, &str)> {
    let closes = |last: &str, open, close| last.matches(close).count() > last.matches(open).count();
    let is_inner = |last: &str| closes(last, '(', ')') || closes(&last.replace("->", ""), '<', '>');
    text.rsplit_once(',').filter(|(_, last)| !is_inner(last))
}

/// Splits at the commas that are outside quotes and brackets.
pub fn expressions(text: &str) -> Vec<&str> {
    let (mut depth, mut quote, mut is_escaped) = (0, None, false);
    let separates = |character| {
        match (quote, character) {
            _ if is_escaped => is_escaped = false,
            (Some(_), '\\') => is_escaped = true,
            (Some(open), _) => quote = quote.filter(|_| open != character),
            (None, '"' | '\'') => quote = Some(character),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => depth -= 1,
            (None, _) => return character == ',' && depth == 0,
        }
        false
    };
    text.split(separates).map(str::trim).collect()
}
