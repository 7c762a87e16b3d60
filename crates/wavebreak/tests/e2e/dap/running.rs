//! Stepping in both directions, and requests that come while the program runs.

use anyhow::Result;
use serde_json::json;
use wavebreak_testbed::Program;

use super::client::{Client, cases};

#[test]
fn steps_go_forwards_and_backwards() -> Result<()> {
    let mut client = Client::stopped_at("calls", "CALLS", "id == 2")?;
    let (start, stale_frame) = (client.line(), client.frames[0]["id"].clone());
    assert_eq!(client.go("stepIn")?, "step");
    assert!(client.frames[0]["name"] == "factorial" && client.value("n")? == "3");
    client.refusal("scopes", json!({"frameId": stale_frame}))?;
    client.go("stepOut")?;
    assert!(client.output("console").contains("Value returned is $1 = 6"));
    for (command, line) in [("next", 1), ("next", 2), ("stepBack", 1)] {
        client.go(command)?;
        assert_eq!(client.line(), start + line);
    }
    let pc = client.frames[0]["instructionPointerReference"].clone();
    for (command, is_back) in [("stepIn", false), ("stepBack", true)] {
        client.ask(command, json!({"threadId": client.thread, "granularity": "instruction"}))?;
        client.stop()?;
        assert_eq!(client.frames[0]["instructionPointerReference"] == pc, is_back);
    }
    client.set_lines(&cases(), json!([{"line": cases().line("BASE")?}]))?;
    assert_eq!(client.go("reverseContinue")?, "breakpoint");
    assert_eq!(client.line(), cases().line("BASE")?);
    client.finish()
}

#[test]
fn console_commands_run_the_program_and_only_their_last_stop_is_announced() -> Result<()> {
    let mut client = Client::stopped_at("calls", "CALLS", "id == 2")?;
    let start = client.line();
    client.typed(&format!(
        "break {}\ncommands\nsilent\nprint product\ncontinue\nend\ndisplay id",
        start + 1
    ))?;
    client.typed(&format!("tbreak {} if id == 2", start + 3))?;
    client.typed("continue")?;
    client.event("continued")?;
    client.stop()?;
    assert_eq!(client.line(), start + 3);
    let console = client.output("console");
    assert!(console.contains("$1 = 1\n") && console.ends_with("1: id = 2\n"), "{console}");
    client.typed("quit")?;
    client.event("terminated")?;
    client.finish()
}

#[test]
fn a_running_program_takes_breakpoints_and_can_be_paused_and_left() -> Result<()> {
    let program =
        Program::new("tests/programs/debug/waiting.hip").target("gfx90a").flags(&["-g", "-O0"]);
    let mut client = Client::launch(&program, "")?;
    client.ask("configurationDone", json!({}))?;
    client.adapter.wait_for("spinning")?;
    let thread = client.ask("threads", json!({}))?["threads"][0]["id"].take();
    assert_eq!(client.refusal("stackTrace", json!({"threadId": thread}))?, "notStopped");
    client.adapter.wait_for("): 0 of 1 work-group")?;
    client.event("progressStart")?;
    client.ask("pause", json!({"threadId": thread}))?;
    client.event("progressEnd")?;
    assert_eq!(client.stop()?["reason"], "pause");
    assert_eq!(client.frames[0]["name"], "spin");

    client.ask("continue", json!({"threadId": client.thread}))?;
    client.set_lines(&program, json!([{"line": program.line("SPIN")?}]))?;
    assert_eq!(client.stop()?["reason"], "breakpoint");
    client.set_lines(&program, json!([]))?;

    let endless =
        json!({"expression": "shell echo begun\nwhile 1\nset $n = 1\nend", "context": "repl"});
    let (endless, queued) = (client.send("evaluate", endless)?, client.send("threads", json!({}))?);
    client.adapter.wait_for("begun")?;
    for seq in [queued, endless] {
        client.ask("cancel", json!({"requestId": seq}))?;
        assert_eq!(client.response(seq)?["message"], "cancelled");
    }
    client.typed("while 1\ncontinue\nend")?;
    client.finish()
}
