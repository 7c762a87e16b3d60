//! Going on, going back and pausing.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};
use wavebreak_debugger::data::{Motion, Reversal};

use super::{Context, Sequel};
use crate::dap::session::Phase;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resumption {
    thread_id: u32,
    granularity: Option<String>,
}

pub fn resume(context: &mut Context, command: &str, asked: Resumption) -> Result<Value> {
    let debugger = &mut context.console.debugger;
    let selected = debugger.select_thread(asked.thread_id);
    // Everything continues, so it does not matter if that thread has ended.
    if !["continue", "reverseContinue"].contains(&command) {
        selected?;
    }
    match (command, asked.granularity.as_deref() == Some("instruction")) {
        ("next", false) => debugger.proceed(Motion::Next),
        ("next", true) => debugger.proceed(Motion::NextInstruction),
        ("stepIn", false) => debugger.proceed(Motion::Step),
        ("stepIn", true) => debugger.proceed(Motion::StepInstruction),
        ("stepOut", _) => debugger.proceed(Motion::Finish),
        ("stepBack", false) => debugger.go_back(Reversal::Next),
        ("stepBack", true) => debugger.go_back(Reversal::StepInstruction),
        ("reverseContinue", _) => debugger.go_back(Reversal::Continue),
        _ => debugger.proceed(Motion::Continue),
    }?;
    (context.session.phase, context.sequel) = (Phase::Running, Some(Sequel::Follow));
    Ok(if command == "continue" { json!({"allThreadsContinued": true}) } else { Value::Null })
}

/// One that comes once the program is under way is acted on by the inbox.
pub fn pause(context: &mut Context) -> Result<Value> {
    if context.session.phase == Phase::Running {
        context.console.debugger.interrupter().interrupt();
    }
    Ok(Value::Null)
}
