//! The debug console, which takes the command line's commands.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Context, Sequel};
use crate::debug::complete as complete_line;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Typed {
    expression: String,
    frame_id: Option<usize>,
}

/// A frame of an earlier stop leaves the selection as it is.
fn enter_frame(context: &mut Context, id: Option<usize>) {
    if let Some(id) = id {
        let _ = context.session.show_frame(&mut context.console.debugger, id);
    }
}

pub fn run(context: &mut Context, typed: Typed) -> Result<Value> {
    enter_frame(context, typed.frame_id);
    context.sequel = Some(Sequel::Command(typed.expression.lines().map(Into::into).collect()));
    Ok(Value::Null)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Unfinished {
    text: String,
    line: Option<usize>,
    /// In UTF-16 code units, as are the answer's.
    column: usize,
    frame_id: Option<usize>,
}

pub fn complete(context: &mut Context, asked: Unfinished) -> Result<Value> {
    enter_frame(context, asked.frame_id);
    let (first_line, first_column) =
        (context.session.editor.first_line(), context.session.editor.first_column());
    let line = asked
        .text
        .lines()
        .nth(asked.line.map_or(0, |line| line.saturating_sub(first_line as usize)));
    let units =
        line.unwrap_or_default().encode_utf16().take(asked.column.saturating_sub(first_column));
    let before = String::from_utf16_lossy(&units.collect::<Vec<_>>());
    let found = complete_line(context.console, &before);
    let (kept, replaced) = before.split_at(found.start);
    let [start, length] = [kept, replaced].map(|text| text.encode_utf16().count());
    let kind = if found.is_whole { "keyword" } else { "variable" };
    let target = |word| json!({"label": word, "type": kind, "start": start + first_column, "length": length});
    Ok(json!({"targets": found.words.into_iter().map(target).collect::<Vec<_>>()}))
}
