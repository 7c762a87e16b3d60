//! The ways in which a session begins and ends.

use anyhow::Result;
use serde_json::json;
use wavebreak_testbed::{Program, Run, Stack, TestGpu};

use super::client::{Client, cases};
use crate::debug::transcript::shell;
use crate::support::WAVEBREAK;

#[test]
fn the_program_gets_its_surroundings_and_none_of_the_protocols_streams() -> Result<()> {
    const SCRIPT: &str = r#"cat; pwd; echo "$GREETING $0"; printf '\303'; sleep 0.1; printf '\251\377\n'
        echo 'Content-Length: 2' >&2; ls /proc/self/fd | cat; exit 7"#;
    let folder = tempfile::Builder::new().prefix("é a").tempdir()?;
    let configuration = json!({
        "program": "sh", "args": ["-c", SCRIPT, "--gpu 'x'"], "cwd": folder.path(), "env": {"GREETING": "hello"},
    });
    let mut client = Client::new(Stack::A)?.begin("launch", configuration)?;
    client.ask("configurationDone", json!({}))?;
    assert_eq!(client.event("exited")?["exitCode"], 7);
    let inherited = Stack::A.command("ls")?.arg("/proc/self/fd").run()?.success()?.stdout;
    let expected = format!("{}\nhello --gpu 'x'\né\u{fffd}\n{inherited}", folder.path().display());
    assert_eq!(
        (client.output("stdout"), client.output("stderr").as_str()),
        (expected, "Content-Length: 2\n")
    );
    client.finish()
}

#[test]
fn a_bad_configuration_is_refused_and_another_may_follow() -> Result<()> {
    let (mut client, program) = (Client::new(Stack::B)?, cases().build(Stack::B)?);
    client.ask(
        "initialize",
        json!({"adapterID": "wavebreak", "linesStartAt1": false, "columnsStartAt1": false}),
    )?;
    for (request, configuration, complaint) in [
        ("threads", json!({}), "first"),
        ("launch", json!({}), "needs a \"program\""),
        ("launch", json!({"program": "/no/such/program"}), "/no/such/program"),
        ("launch", json!({"program": program, "gpu": "gfx1"}), "gfx1"),
        ("launch", json!({"program": program, "cwd": "/no/such/folder"}), "/no/such/folder"),
        ("launch", json!({"program": program, "args": "one"}), "expected a sequence"),
        ("attach", json!({"pid": "many"}), "many"),
        ("attach", json!({"coreFile": program}), "Cannot read"),
    ] {
        let message = client.refusal(request, configuration)?;
        assert!(message.contains(complaint), "{message}");
    }
    client.ask("launch", json!({"program": program, "args": ["calls"], "stopOnEntry": true}))?;
    client.set_lines(&cases(), json!([{"line": cases().line("CALLS")? - 1}]))?;
    assert!(client.start()?["reason"] == "entry" && client.frames[0]["name"] == "main");
    client.go("continue")?;
    assert_eq!(
        (client.line() + 1, &client.frames[0]["column"]),
        (cases().line("CALLS")?, &json!(0))
    );
    assert!(client.typed("frame")?.ends_with("// CALLS"));
    // An editor that goes without a word leaves nothing behind either.
    client.adapter.finish()?.success().map(drop)
}

#[test]
fn a_core_opens_in_the_lane_that_faulted() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let core = folder.path().join("crash.core");
    let mut client = Client::launch(&cases(), "wild")?;
    client.start()?;
    client.typed(&format!("gcore {}", core.display()))?;
    client.finish()?;

    let mut client = Client::new(Stack::B)?.begin("attach", json!({"coreFile": core}))?;
    assert_eq!(client.start()?["reason"], "exception");
    assert_eq!(
        client.ask("exceptionInfo", json!({"threadId": client.thread}))?["exceptionId"],
        "SIGSEGV"
    );
    assert_eq!(client.unfold(&["Locals", "target"])?["value"], "0x1230");
    assert!(client.refusal("next", json!({"threadId": client.thread}))?.contains("core file"));
    client.finish()
}

#[test]
fn a_process_on_a_real_gpu_is_attached_to_and_left_running() -> Result<()> {
    // The adapter is the program's parent, since many systems let a user trace nothing else.
    const SCRIPT: &str = r#""$1" </dev/null >"$2" & echo $! >"$2.pid"; exec "$0" dap"#;
    let program =
        Program::new("tests/programs/debug/waiting.hip").target("gfx90a").flags(&["-g", "-O0"]);
    let folder = tempfile::tempdir()?;
    let log = folder.path().join("log");
    let mut command = shell(Stack::B, "gfx90a", TestGpu::VirtualDriver)?;
    let client =
        Client::of(command.args([SCRIPT, WAVEBREAK]).arg(program.build(Stack::B)?).arg(&log))?;
    let has_logged = |text| std::fs::read_to_string(&log).is_ok_and(|all| all.contains(text));
    client.adapter.wait_until("the kernel", || has_logged("spinning"))?;
    let pid = std::fs::read_to_string(log.with_extension("pid"))?;

    let mut client = client.begin("attach", json!({"pid": pid.trim()}))?;
    client.set_lines(&program, json!([{"line": program.line("SPIN")?}]))?;
    client.start()?;
    assert_eq!(client.go("continue")?, "breakpoint");
    assert!(
        client.refusal("stepBack", json!({"threadId": client.thread}))?.contains("software GPU")
    );
    client.set(&["Locals", "flag"], "*flag", "1")?;
    client.ask("disconnect", json!({}))?;
    client.adapter.wait_until("the program's end", || has_logged("spun"))?;
    super::schema::validate(&client.received)
}
