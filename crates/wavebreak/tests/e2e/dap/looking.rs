//! Threads, lanes, variables, memory and code.

use anyhow::Result;
use serde_json::json;
use wavebreak_testbed::{Program, Stack};

use super::client::{Client, cases};
use crate::support::{WAVEBREAK, wavebreak};

#[test]
fn variables_unfold_into_their_parts_and_lanes_and_can_be_set() -> Result<()> {
    let mut client = Client::stopped_at("variables", "VARIABLES", "id == 101")?;
    assert_eq!(client.frames[0]["source"]["path"], json!(cases().source()));
    for (path, value) in [
        (&["Locals", "id"][..], "101"),
        (&["Locals", "id", "lane 63"], "159"),
        (&["Locals", "settings", "steps", "[2]"], "6"),
        (&["Locals", "matrix", "[1]", "[2]"], "106"),
        (&["Locals", "matrix", "[1]", "[2]", "lane 0"], "101"),
        (&["Locals", "tagged", "<shapes::Point>", "x", "lane 7"], "103"),
        (&["Locals", "tagged", "[lanes]", "lane 2", "tag"], "99"),
        (&["Locals", "to_shared", "*to_shared"], "202"),
        (&["Locals", "packed", "middle"], "-37"),
        (&["Locals", "quad", "[3]"], "101"),
        (&["Locals", "alias", "lane 9"], "9"),
        (&["Lane", "lane"], "5"),
        (&["Lane", "work-group"], "1,0,0"),
        (&["Registers", "exec"], "0xffffffffffffffff"),
    ] {
        assert_eq!(client.unfold(path)?["value"], value, "{path:?}");
    }
    assert_eq!(client.unfold(&["Registers", "v0"])?["indexedVariables"], 64);

    let tile = client.watch("tile")?;
    assert!(tile["indexedVariables"] == 96 && tile["type"] == "int [96]", "{tile}");
    let page = json!({"variablesReference": tile["variablesReference"], "filter": "indexed", "start": 3, "count": 2, "format": {"hex": true}});
    let page = client.ask("variables", page)?["variables"].take();
    assert!(
        page[0]["value"] == "0xc6" && page[1]["evaluateName"] == "tile[4]" && page[2].is_null(),
        "{page}"
    );

    assert_eq!(client.set(&["Locals", "third"], "lane 9", "0.5")?, "0.5");
    assert_eq!(client.set(&["Locals", "tagged"], "tag", "id + 2")?, "103");
    client.event("invalidated")?;
    assert_eq!(client.typed("pl third == 0.5")?.lines().last(), Some("lane 9 = true"));
    let frame = client.frames[0]["id"].clone();
    client.ask(
        "setExpression",
        json!({"expression": "*to_shared", "value": "7", "frameId": frame}),
    )?;
    assert_eq!(client.value("tile[5]")?, "7");
    client
        .refusal("evaluate", json!({"expression": "id++", "context": "hover", "frameId": frame}))?;
    assert_eq!(client.value("id")?, "101");

    // The bytes are 192 and 194 as integers, and then 1.
    let memory = |offset: i32| json!({"memoryReference": tile["memoryReference"], "offset": offset, "count": 8, "data": "AQAAAA=="});
    assert_eq!(client.ask("readMemory", memory(0))?["data"], "wAAAAMIAAAA=");
    client.ask("writeMemory", memory(4))?;
    assert_eq!(client.value("tile[1]")?, "1");
    let beyond = client.ask("readMemory", json!({"memoryReference": "0x10", "count": 8}))?;
    assert!(beyond["data"] == "" && beyond["unreadableBytes"] == 8, "{beyond}");

    let pc = client.frames[0]["instructionPointerReference"].clone();
    let around =
        json!({"memoryReference": pc, "instructionOffset": -5000, "instructionCount": 5010});
    let code = client.ask("disassemble", around)?["instructions"].take();
    assert_eq!(code.as_array().map(Vec::len), Some(5010));
    assert!(code[5000]["address"] == pc && code[5000]["line"] == client.line(), "{}", code[5000]);
    assert!(
        client.typed("x/i $pc")?.ends_with(code[5000]["instruction"].as_str().unwrap_or("none"))
    );
    client.finish()
}

#[test]
fn a_lane_is_chosen_in_the_lane_scope_or_in_the_console() -> Result<()> {
    let mut client = Client::stopped_at("branches", "ODD", "")?;
    assert_eq!(client.unfold(&["Locals", "id", "lane 2 (inactive)"])?["value"], "2");
    client.set(&["Lane"], "lane", "4")?;
    client.stop()?;
    assert_eq!(client.value("id")?, "4");
    assert!(
        client.unfold(&["Lane", "state"])?["value"]
            .to_string()
            .contains("inactive, left off in branches")
    );

    let first_wave = client.thread.clone();
    client.set(&["Lane"], "work-item", "70")?;
    client.stop()?;
    assert!(client.thread != first_wave && client.value("threadIdx.x")? == "70");
    client.typed("work-item 9,0,0")?;
    client.stop()?;
    assert!(client.thread == first_wave && client.value("id")? == "9");
    client.finish()
}

#[test]
fn thousands_of_waves_are_a_few_threads() -> Result<()> {
    // Unoptimised code has a stack, and the driver's interface can name only 512 waves' stacks.
    let program = Program::new("bench/workloads/needle.hip").flags(&["-g", "-O2"]);
    // A real GPU starts all the waves that it has room for.
    let mut adapter = wavebreak(Stack::A)?;
    adapter.args(["run", "--compute-units=120", "--gpu=gfx90a", WAVEBREAK, "dap"]);
    let configuration =
        json!({"program": program.build(Stack::A)?, "args": ["131072"], "gpu": "hardware"});
    let mut client = Client::of(&mut adapter)?.begin("launch", configuration)?;
    client.ask("setFunctionBreakpoints", json!({"breakpoints": [{"name": "needle"}]}))?;
    client.start()?;
    let waves = client.typed("info threads")?.matches("AMDGPU Wave").count();
    let threads = client.ask("threads", json!({}))?["threads"].take();
    let threads = threads.as_array().cloned().unwrap_or_default();
    let stands_for = |name: &str| match name.split_once(" + ") {
        Some((_, more)) => 1 + more.trim_end_matches(" more waves").parse::<usize>().unwrap_or(0),
        None => name.contains(" lane ").into(),
    };
    // The runtime's control stack has room for a few less than all 2,048.
    assert!((2000..2048).contains(&waves), "{waves}");
    assert!(threads.len() < 20, "{threads:?}");
    assert_eq!(
        threads.iter().filter_map(|it| it["name"].as_str()).map(stands_for).sum::<usize>(),
        waves
    );
    assert!(threads.iter().any(|thread| thread["id"] == client.thread));
    client.finish()
}

#[test]
fn host_containers_unfold_and_the_console_completes() -> Result<()> {
    let program = Program::demo();
    let mut client =
        Client::new(Stack::A)?.begin("launch", json!({"program": program.build(Stack::A)?}))?;
    client.ask("setFunctionBreakpoints", json!({"breakpoints": [{"name": "check"}]}))?;
    assert_eq!(client.start()?["reason"], "function breakpoint");
    assert!(client.typed("up")?.contains("main"));
    assert_eq!(client.typed("print count")?, "$1 = 1000");
    client.frames = json!([client.frames[1]]);
    assert_eq!(client.unfold(&["Locals", "signal", "[999]"])?["value"], "2997");
    assert_eq!(client.unfold(&["Locals", "signal", "..."])?["value"], "24 more");

    let mut complete = |text: &str| {
        client.ask("completions", json!({"text": text, "column": text.chars().count() + 1}))
    };
    assert_eq!(complete("reverse-c")?["targets"][0]["label"], "reverse-continue");
    let found = complete("p 'é' + smoothe")?;
    assert_eq!(
        found["targets"],
        json!([{"label": "smoothed", "type": "variable", "start": 9, "length": 7}])
    );
    assert!(
        client
            .refusal("evaluate", json!({"expression": "nonsense", "context": "repl"}))?
            .starts_with("Undefined command")
    );
    client.finish()
}
