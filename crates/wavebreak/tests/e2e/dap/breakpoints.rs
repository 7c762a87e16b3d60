//! Each kind of breakpoint, and stops for findings and faults.

use std::fs;

use anyhow::Result;
use serde_json::json;
use wavebreak_testbed::{Program, Stack};

use super::client::{Client, cases};
use crate::support::has_in_order;

#[test]
fn lines_take_conditions_hit_counts_and_messages() -> Result<()> {
    let (mut client, line) = (Client::launch(&cases(), "branches")?, |marker| cases().line(marker));
    let wanted = json!([
        {"line": line("JOIN")?, "condition": "id == 3 || id == 66", "logMessage": "{id}: \"{sum * 0.5}\" 100% {blockDim}"},
        {"line": line("BODY")?, "hitCondition": "2"},
        {"line": line("LAST")?, "condition": "missing > 1"},
        {"line": line("LAST")?, "hitCondition": "% 2"},
        {"line": 100_000},
    ]);
    let set = client.set_lines(&cases(), wanted.clone())?;
    assert_eq!(
        [0, 1, 2, 3, 4].map(|at| set[at]["verified"] == true),
        [true, true, false, false, false],
        "{set}"
    );
    assert!(
        set[2]["message"].to_string().contains("missing") && set[2]["line"] == line("LAST")?,
        "{set}"
    );
    assert_eq!(client.start()?["hitBreakpointIds"], json!([set[1]["id"]]));
    assert_eq!(client.value("round")?, "1");

    assert_eq!(client.set_lines(&cases(), wanted)?[1]["id"], set[1]["id"]);
    client.typed(&format!("delete {}", set[1]["id"]))?;
    let removal = client.event("breakpoint")?;
    assert!(removal["reason"] == "removed" && removal["breakpoint"]["id"] == set[1]["id"]);
    assert_eq!(client.run_to_exit()?, 0);
    has_in_order(
        &client.output("console"),
        &["3: \"50\" 100% {x = 128, y = 1, z = 1}\n", "66: \"100\""],
    )?;
    assert_eq!(client.output("stdout"), "work-item 70 has 100\n");
    client.finish()
}

#[test]
fn data_and_instructions_can_be_stopped_at() -> Result<()> {
    let mut client = Client::stopped_at("branches", "IF", "id == 5")?;
    let here = client.frames[0]["instructionPointerReference"].clone();
    let code = client.ask(
        "disassemble",
        json!({"memoryReference": here, "instructionOffset": 2, "instructionCount": 1}),
    )?;
    let later = &code["instructions"][0]["address"];
    client.ask(
        "setInstructionBreakpoints",
        json!({"breakpoints": [{"instructionReference": later}]}),
    )?;
    assert_eq!(client.go("continue")?, "instruction breakpoint");
    assert_eq!(&client.frames[0]["instructionPointerReference"], later);
    client.ask("setInstructionBreakpoints", json!({"breakpoints": []}))?;

    let lanes = client.unfold(&["Locals", "sum"])?;
    client.children(&lanes)?;
    let local = client.ask(
        "dataBreakpointInfo",
        json!({"variablesReference": lanes["variablesReference"], "name": "lane 7"}),
    )?;
    let element = client.ask("dataBreakpointInfo", json!({"name": "out[69]"}))?;
    assert!(client.ask("dataBreakpointInfo", json!({"name": "missing"}))?["dataId"].is_null());
    client.ask("setDataBreakpoints", json!({"breakpoints": [{"dataId": local["dataId"]}]}))?;
    assert_eq!(client.go("continue")?, "data breakpoint");
    assert!(client.value("id % 64")? == "7" && client.value("sum")? == "100");
    client.ask("setDataBreakpoints", json!({"breakpoints": [{"dataId": element["dataId"]}]}))?;
    assert_eq!(client.go("continue")?, "data breakpoint");
    assert_eq!(client.value("id")?, "69");
    client.finish()
}

#[test]
fn findings_and_faults_are_exceptions() -> Result<()> {
    let mut client = Client::launch(&cases(), "wild")?;
    client.ask("setExceptionBreakpoints", json!({"filters": ["dispatch"]}))?;
    assert_eq!(client.start()?["reason"], "entry");
    assert_eq!(client.go("continue")?, "exception");
    let fault = client.ask("exceptionInfo", json!({"threadId": client.thread}))?;
    assert!(
        fault["exceptionId"] == "SIGSEGV" && fault["description"].to_string().contains("0x1230"),
        "{fault}"
    );
    assert_eq!((client.line(), client.value("id")?), (cases().line("WILD")?, json!("9")));
    client.finish()?;

    let program = crate::check::hip(Stack::A, "-O0").build(Stack::A)?;
    let mut client = Client::new(Stack::A)?
        .begin("launch", json!({"program": program, "args": ["overrun_by_one"]}))?;
    let filters = json!({"filters": ["nan"], "filterOptions": [{"filterId": "finding", "condition": "out-of-bounds"}]});
    client.ask("setExceptionBreakpoints", filters)?;
    assert_eq!(client.start()?["text"], "4-byte write 0 bytes past a 4000-byte allocation");
    let finding = client.ask("exceptionInfo", json!({"threadId": client.thread}))?;
    assert_eq!(finding["exceptionId"], "out-of-bounds");
    assert!(finding["details"]["stackTrace"].to_string().contains("allocated by"), "{finding}");
    assert_eq!(client.value("i")?, "1000");
    client.finish()
}

#[test]
fn kernels_built_at_run_time_have_their_source() -> Result<()> {
    let kernel = Program::new("tests/programs/debug/scale.cl");
    let host = Program::new("tests/programs/debug/opencl_host.c").target("gfx90a");
    let mut client = Client::launch(&host, &kernel.source().to_string_lossy())?;
    let pending = client.set_lines(&kernel, json!([{"line": kernel.line("COLOUR")?}]))?;
    assert_eq!(pending[0]["reason"], "pending");
    client.ask("configurationDone", json!({}))?;
    assert_eq!(client.event("breakpoint")?["breakpoint"]["verified"], true);
    client.stop()?;
    assert_eq!(client.frames[0]["source"]["path"], json!(kernel.source()));
    client.finish()?;

    // Text that was changed on its way is in no file.
    let script = [
        "-c".into(),
        r#"sed s/Built/Made/ "$1" | "$0" /dev/stdin"#.into(),
        host.build(Stack::B)?,
        kernel.source().into(),
    ];
    let configuration = json!({"program": "sh", "args": script});
    let mut client = Client::new(Stack::B)?.begin("launch", configuration)?;
    client.ask("setFunctionBreakpoints", json!({"breakpoints": [{"name": "scale"}]}))?;
    client.start()?;
    client.ask("setFunctionBreakpoints", json!({"breakpoints": []}))?;
    let source = client.frames[0]["source"].clone();
    let text = client.ask("source", json!({"sourceReference": source["sourceReference"]}))?;
    assert_eq!(text["content"], fs::read_to_string(kernel.source())?.replace("Built", "Made"));
    client.ask(
        "setBreakpoints",
        json!({"source": source, "breakpoints": [{"line": kernel.line("GATHER")?}]}),
    )?;
    assert_eq!(client.go("continue")?, "breakpoint");
    assert_eq!(client.frames[0]["name"], "gather");
    client.finish()
}
