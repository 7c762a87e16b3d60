//! An editor that follows a script.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use wavebreak_testbed::{Program, Run, Running, Stack};

use super::schema;
use crate::support::wavebreak;

pub fn cases() -> Program {
    Program::new("tests/programs/debug/cases.hip").target("gfx90a").flags(&[
        "-g",
        "-std=c++17",
        "-O0",
    ])
}

pub fn framed(body: &str) -> String {
    format!("Content-Length: {}\r\n\r\n{body}", body.len())
}

/// The first message, and what follows it. None if it has yet to come whole.
fn split_message(text: &str) -> Option<(&str, &str)> {
    let (header, rest) = text.split_once("\r\n\r\n")?;
    let length = header.strip_prefix("Content-Length: ").and_then(|length| length.parse().ok());
    rest.split_at_checked(
        length.unwrap_or_else(|| panic!("{header:?} is on the protocol's stream")),
    )
}

pub struct Client {
    pub adapter: Running,
    last_seq: i64,
    pub received: Vec<Value>,
    bytes_read: usize,
    /// Where the search for the next event begins.
    events_seen: usize,
    /// Those of the last stop.
    pub thread: Value,
    pub frames: Value,
}

impl Client {
    pub fn of(command: &mut Command) -> Result<Self> {
        let (last_seq, received, bytes_read, events_seen, thread, frames) = Default::default();
        Ok(Self {
            adapter: command.start()?,
            last_seq,
            received,
            bytes_read,
            events_seen,
            thread,
            frames,
        })
    }

    pub fn new(stack: Stack) -> Result<Self> {
        Self::of(wavebreak(stack)?.arg("dap"))
    }

    /// Ready for breakpoints.
    pub fn begin(mut self, request: &str, configuration: Value) -> Result<Self> {
        self.ask(
            "initialize",
            json!({"adapterID": "wavebreak", "supportsInvalidatedEvent": true, "supportsProgressReporting": true}),
        )?;
        self.ask(request, configuration)?;
        self.event("initialized")?;
        Ok(self)
    }

    pub fn launch(program: &Program, argument: &str) -> Result<Self> {
        let configuration =
            json!({"program": program.build(Stack::B)?, "args": [argument], "gpu": "gfx90a"});
        Self::new(Stack::B)?.begin("launch", configuration)
    }

    /// In a case of `cases.hip`.
    pub fn stopped_at(case: &str, marker: &str, condition: &str) -> Result<Self> {
        let mut client = Self::launch(&cases(), case)?;
        client.set_lines(
            &cases(),
            json!([{"line": cases().line(marker)?, "condition": condition}]),
        )?;
        client.start()?;
        client.set_lines(&cases(), json!([]))?;
        Ok(client)
    }

    pub fn set_lines(&mut self, program: &Program, all: Value) -> Result<Value> {
        let arguments = json!({"source": {"path": program.source()}, "breakpoints": all});
        Ok(self.ask("setBreakpoints", arguments)?["breakpoints"].take())
    }

    /// Gives the first stop.
    pub fn start(&mut self) -> Result<Value> {
        self.ask("configurationDone", json!({}))?;
        self.stop()
    }

    /// Gives the request's number.
    pub fn send(&mut self, command: &str, arguments: Value) -> Result<i64> {
        self.last_seq += 1;
        let request = json!({"seq": self.last_seq, "type": "request", "command": command, "arguments": arguments});
        self.adapter.send(&framed(&request.to_string())).and(Ok(self.last_seq))
    }

    /// The position of the first message from `start` on that passes a test.
    fn find(&mut self, start: usize, what: &str, is_it: impl Fn(&Value) -> bool) -> Result<usize> {
        for position in start.. {
            if position == self.received.len() {
                let has_come =
                    || split_message(&self.adapter.output()[self.bytes_read..]).is_some();
                self.adapter.wait_until(what, has_come)?;
                let output = self.adapter.output();
                while let Some((body, rest)) = split_message(&output[self.bytes_read..]) {
                    self.received.push(serde_json::from_str(body)?);
                    self.bytes_read = output.len() - rest.len();
                }
            }
            if is_it(&self.received[position]) {
                return Ok(position);
            }
        }
        unreachable!("the range has no end")
    }

    pub fn response(&mut self, seq: i64) -> Result<Value> {
        let position =
            self.find(0, &format!("response {seq}"), |message| message["request_seq"] == seq)?;
        Ok(self.received[position].clone())
    }

    /// The body of the response, which must be a success.
    pub fn ask(&mut self, command: &str, arguments: Value) -> Result<Value> {
        let mut response =
            self.send(command, arguments.clone()).and_then(|seq| self.response(seq))?;
        ensure!(response["success"] == true, "{command} {arguments} gave {response}");
        Ok(response["body"].take())
    }

    /// The message of the response, which must be a failure.
    pub fn refusal(&mut self, command: &str, arguments: Value) -> Result<String> {
        let response = self.send(command, arguments).and_then(|seq| self.response(seq))?;
        ensure!(response["success"] == false, "{response} should be a failure");
        Ok(response["message"].as_str().unwrap_or_default().into())
    }

    /// The body of the next such event, which must come before the session's end.
    pub fn event(&mut self, name: &str) -> Result<Value> {
        let is_it = |message: &Value| message["event"] == name || message["event"] == "terminated";
        let position = self.find(self.events_seen, name, is_it)?;
        ensure!(self.received[position]["event"] == name, "no {name} in {}", json!(self.received));
        self.events_seen = position + 1;
        Ok(self.received[position]["body"].clone())
    }

    pub fn stop(&mut self) -> Result<Value> {
        let stop = self.event("stopped")?;
        self.thread = stop["threadId"].clone();
        self.frames =
            self.ask("stackTrace", json!({"threadId": self.thread}))?["stackFrames"].take();
        Ok(stop)
    }

    /// Goes on in some way, and gives the reason for the next stop.
    pub fn go(&mut self, command: &str) -> Result<Value> {
        self.ask(command, json!({"threadId": self.thread}))?;
        Ok(self.stop()?["reason"].take())
    }

    pub fn run_to_exit(&mut self) -> Result<Value> {
        self.ask("continue", json!({"threadId": self.thread}))?;
        let code = self.event("exited")?["exitCode"].take();
        self.event("terminated").and(Ok(code))
    }

    pub fn line(&self) -> usize {
        self.frames[0]["line"].as_u64().unwrap_or(0) as usize
    }

    fn in_context(&mut self, context: &str, expression: &str) -> Result<Value> {
        self.ask(
            "evaluate",
            json!({"expression": expression, "context": context, "frameId": self.frames[0]["id"]}),
        )
    }

    pub fn watch(&mut self, expression: &str) -> Result<Value> {
        self.in_context("watch", expression)
    }

    pub fn value(&mut self, expression: &str) -> Result<Value> {
        Ok(self.watch(expression)?["result"].take())
    }

    pub fn typed(&mut self, line: &str) -> Result<String> {
        Ok(self.in_context("repl", line)?["result"].as_str().unwrap_or_default().into())
    }

    pub fn children(&mut self, parent: &Value) -> Result<Vec<Value>> {
        let mut body =
            self.ask("variables", json!({"variablesReference": parent["variablesReference"]}))?;
        Ok(serde_json::from_value(body["variables"].take())?)
    }

    /// Unfolds a scope of the innermost frame, and then each of the other names.
    pub fn unfold(&mut self, path: &[&str]) -> Result<Value> {
        let mut scopes = self.ask("scopes", json!({"frameId": self.frames[0]["id"]}))?;
        let (mut all, mut found): (Vec<Value>, _) =
            (serde_json::from_value(scopes["scopes"].take())?, None);
        for name in path {
            if let Some(parent) = &found {
                all = self.children(parent)?;
            }
            let named = all.iter().find(|it| it["name"] == *name);
            found = Some(named.with_context(|| format!("no {name} in {}", json!(all)))?.clone());
        }
        found.context("the path is empty")
    }

    /// Gives the new value.
    pub fn set(&mut self, parent: &[&str], name: &str, value: &str) -> Result<Value> {
        let parent = self.unfold(parent)?;
        self.children(&parent)?;
        let arguments = json!({"variablesReference": parent["variablesReference"], "name": name, "value": value});
        Ok(self.ask("setVariable", arguments)?["value"].take())
    }

    /// All that has come so far in one category.
    pub fn output(&self, category: &str) -> String {
        let bodies = self.received.iter().map(|message| &message["body"]);
        bodies
            .filter(|body| body["category"] == category)
            .filter_map(|body| body["output"].as_str())
            .collect()
    }

    /// Disconnects, and checks that no process is left and that all that was sent is valid.
    pub fn finish(mut self) -> Result<()> {
        self.ask("disconnect", json!({}))?;
        let finished = self.adapter.finish()?.success()?;
        ensure!(
            finished.stdout.len() == self.bytes_read && finished.stderr.is_empty(),
            "{finished}"
        );
        ensure!(
            (1..).zip(&self.received).all(|(seq, message)| message["seq"] == seq),
            "{finished}"
        );
        schema::validate(&self.received)
    }
}
