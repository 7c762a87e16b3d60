//! The protocol's messages, and how they are framed.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, Read, Write};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

const MAX_MESSAGE_BYTES: u64 = 32 << 20;
/// Of a longer line only the end is kept, where the next message's header may have begun.
const MAX_HEADER_BYTES: usize = 1024;
const LENGTH_FIELD: &str = "content-length:";

#[derive(Clone, Default)]
pub struct Request {
    pub seq: i32,
    pub command: String,
    pub arguments: Value,
}

#[derive(Debug, thiserror::Error)]
pub enum Malformed {
    #[error("A message has no Content-Length header with a number in it.")]
    NoLength,
    #[error("Text that is no header came before a message.")]
    StrayText,
    #[error("A message is longer than {MAX_MESSAGE_BYTES} bytes.")]
    TooLong,
    #[error("The input ended in the middle of a message.")]
    CutShort,
    #[error("A message is not JSON: {0}.")]
    NotJson(serde_json::Error),
    #[error("A request needs the type \"request\", an integer \"seq\" and a string \"command\".")]
    NotRequest,
}

/// Reads to the end of the input. What is wrong comes with as much of its request as is known.
pub fn read_requests(
    mut input: impl BufRead,
    mut deliver: impl FnMut(Request, Option<Malformed>),
) -> io::Result<()> {
    let (mut length, mut has_begun, mut has_stray_text) = (None, false, false);
    while let Some(line) = read_line(&mut input)? {
        if !line.is_empty() {
            has_begun = true;
            match line.rsplit_once(LENGTH_FIELD) {
                Some((before, number)) => {
                    length = number.trim().parse::<u64>().ok();
                    has_stray_text |= !before.is_empty();
                }
                None => has_stray_text |= !is_header(&line),
            }
            continue;
        }
        let (was_begun, was_stray) =
            (std::mem::take(&mut has_begun), std::mem::take(&mut has_stray_text));
        match length.take() {
            None if was_begun => deliver(Request::default(), Some(Malformed::NoLength)),
            None => {}
            Some(length) if length > MAX_MESSAGE_BYTES => {
                deliver(Request::default(), Some(Malformed::TooLong));
            }
            Some(length) => {
                if was_stray {
                    deliver(Request::default(), Some(Malformed::StrayText));
                }
                let mut body = Vec::new();
                let is_whole = input.by_ref().take(length).read_to_end(&mut body)? as u64 == length;
                let (request, fault) = if is_whole {
                    parse(&body)
                } else {
                    (Request::default(), Some(Malformed::CutShort))
                };
                deliver(request, fault);
            }
        }
    }
    if has_begun {
        deliver(Request::default(), Some(Malformed::CutShort));
    }
    Ok(())
}

fn is_header(line: &str) -> bool {
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    line.split_once(':').is_some_and(|(name, _)| is_name(name))
}

/// In lower case, and without its end.
fn read_line(input: &mut impl BufRead) -> io::Result<Option<String>> {
    let mut line = Vec::new();
    while input.by_ref().take(MAX_HEADER_BYTES as u64).read_until(b'\n', &mut line)? > 0
        && !line.ends_with(b"\n")
    {
        line.drain(..line.len().saturating_sub(MAX_HEADER_BYTES));
    }
    let text = String::from_utf8_lossy(&line);
    Ok((!line.is_empty()).then(|| text.trim_start_matches('\u{feff}').trim().to_lowercase()))
}

fn parse(body: &[u8]) -> (Request, Option<Malformed>) {
    let message: Value = match serde_json::from_slice(body) {
        Ok(message) => message,
        Err(error) => return (Request::default(), Some(Malformed::NotJson(error))),
    };
    let seq = message["seq"].as_i64().and_then(|seq| seq.try_into().ok());
    let command = message["command"].as_str();
    let is_request = message["type"] == "request" && seq.is_some() && command.is_some();
    let request = Request {
        seq: seq.unwrap_or(0),
        command: command.unwrap_or_default().into(),
        arguments: match &message["arguments"] {
            Value::Null => json!({}),
            given => given.clone(),
        },
    };
    (request, (!is_request).then_some(Malformed::NotRequest))
}

/// Numbers messages and sends them, from any thread. Fields that are null are left out.
#[derive(Clone)]
pub struct Outbox(Arc<Mutex<(File, u64)>>);

impl Outbox {
    pub fn new(to_editor: File) -> Self {
        Self(Arc::new(Mutex::new((to_editor, 0))))
    }

    pub fn respond(&self, to: &Request, body: Value) {
        self.send(json!({
            "type": "response", "request_seq": to.seq, "command": to.command, "success": true, "body": body,
        }));
    }

    pub fn refuse(&self, request: &Request, reason: impl Display) {
        let reason = reason.to_string();
        self.refuse_as(request, &reason, &reason);
    }

    /// `message` may be one of the protocol's own words, and `text` is for the user.
    pub fn refuse_as(&self, request: &Request, message: &str, text: &str) {
        self.send(json!({
            "type": "response", "request_seq": request.seq, "command": request.command, "success": false,
            "message": message, "body": {"error": {"id": 1, "format": text}},
        }));
    }

    pub fn refuse_as_cancelled(&self, request: &Request) {
        self.refuse_as(request, "cancelled", "The request was cancelled.");
    }

    pub fn event(&self, name: &str, body: Value) {
        self.send(json!({"type": "event", "event": name, "body": body}));
    }

    pub fn output(&self, category: &str, text: &str) {
        self.event("output", json!({"category": category, "output": text}));
    }

    fn send(&self, mut message: Value) {
        drop_nulls(&mut message);
        let (to_editor, last_seq) = &mut *self.0.lock();
        *last_seq += 1;
        message["seq"] = json!(last_seq);
        let text = message.to_string();
        // An editor that has gone also ends our input, and with that the session.
        let _ =
            to_editor.write_all(format!("Content-Length: {}\r\n\r\n{text}", text.len()).as_bytes());
    }
}

pub fn drop_nulls(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        Value::Object(fields) => {
            // The one field that must be there, null or not.
            fields.retain(|name, field| !field.is_null() || name == "dataId");
            fields.values_mut().for_each(drop_nulls);
        }
        _ => {}
    }
}
