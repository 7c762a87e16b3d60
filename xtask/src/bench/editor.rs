//! A session of `wavebreak dap`, as an editor has it. Nothing here polls, so that it can be timed.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

struct Editor {
    adapter: Child,
    output: BufReader<ChildStdout>,
    last_seq: u32,
}

/// Runs to a line, and asks for all that an editor shows there.
pub fn stop_at(adapter: &mut Command, launch: Value, (file, line): (&Path, usize)) -> Result<()> {
    let mut adapter = adapter.arg("dap").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let output = BufReader::new(adapter.stdout.take().context("no pipe")?);
    let mut editor = Editor { adapter, output, last_seq: 0 };
    editor.ask("initialize", json!({"adapterID": "wavebreak"}))?;
    editor.ask("launch", launch)?;
    editor.ask(
        "setBreakpoints",
        json!({"source": {"path": file}, "breakpoints": [{"line": line}]}),
    )?;
    editor.ask("configurationDone", json!({}))?;
    let stop = editor.receive(|message| message["event"] == "stopped")?;
    editor.ask("threads", json!({}))?;
    let stack = editor.ask("stackTrace", json!({"threadId": stop["body"]["threadId"]}))?;
    let frame = &stack["stackFrames"][0];
    ensure!(frame["line"] == line, "the editor's session stopped at {frame}");
    let scopes = editor.ask("scopes", json!({"frameId": frame["id"]}))?;
    editor.ask("variables", scopes["scopes"][0].clone())?;
    editor.ask("disconnect", json!({}))?;
    editor.adapter.wait()?;
    Ok(())
}

impl Editor {
    fn ask(&mut self, command: &str, arguments: Value) -> Result<Value> {
        self.last_seq += 1;
        let seq = self.last_seq;
        let body =
            json!({"seq": seq, "type": "request", "command": command, "arguments": arguments});
        let (body, input) = (body.to_string(), self.adapter.stdin.as_mut().context("no pipe")?);
        write!(input, "Content-Length: {}\r\n\r\n{body}", body.len())?;
        let mut response = self.receive(|message| message["request_seq"] == seq)?;
        ensure!(response["success"] == true, "{command} gave {response}");
        Ok(response["body"].take())
    }

    fn receive(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Result<Value> {
        loop {
            let mut header = String::new();
            self.output.read_line(&mut header)?;
            self.output.read_line(&mut header)?;
            let length = header.trim().strip_prefix("Content-Length: ");
            let length = length.context("the adapter has ended")?.parse()?;
            let message = serde_json::from_reader(self.output.by_ref().take(length))?;
            if is_wanted(&message) {
                return Ok(message);
            }
        }
    }
}
