//! Whatever an editor sends gets an answer, and the session goes on.

use anyhow::Result;
use fastrand::Rng;
use serde_json::{Value, json};
use wavebreak_testbed::Stack;

use super::client::{Client, framed};

const REQUESTS: &str = "initialize launch attach configurationDone setBreakpoints setFunctionBreakpoints \
    setInstructionBreakpoints setDataBreakpoints setExceptionBreakpoints dataBreakpointInfo threads source pause \
    stackTrace exceptionInfo scopes variables setVariable setExpression evaluate completions readMemory \
    writeMemory disassemble restartFrame";
const NUMBERS: &str = "threadId frameId variablesReference start count startFrame levels offset line column \
    instructionOffset instructionCount sourceReference";
const TEXTS: &str = "name value expression text memoryReference data filter path instructionReference dataId \
    condition hitCondition logMessage";

fn number(rng: &mut Rng) -> Value {
    let extremes = [json!(-1), json!(u32::MAX), json!(i64::MIN), json!(u64::MAX), json!(0.5)];
    if rng.u8(..12) == 0 { extremes[rng.usize(..5)].clone() } else { json!(rng.u8(..9)) }
}

fn text(rng: &mut Rng) -> Value {
    const PIECES: [&str; 12] =
        ["id", "lane", "out", "$pc", "0", "é", "{", "}", "*", ":", "\n", "\u{0}"];
    (0..rng.usize(..3)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect::<String>().into()
}

/// Most have every field with the right type, so that they get past the parser.
fn arguments(rng: &mut Rng, depth: usize) -> Value {
    let mut all = json!({"filters": []});
    NUMBERS.split(' ').for_each(|name| all[name] = number(rng));
    TEXTS
        .split(' ')
        .for_each(|name| all[name] = if rng.u8(..40) == 0 { number(rng) } else { text(rng) });
    if depth > 0 {
        (all["source"], all["breakpoints"]) = (arguments(rng, 0), json!([arguments(rng, 0)]));
    }
    if rng.u8(..20) == 0 {
        [number(rng), text(rng), json!([all])][rng.usize(..3)].take()
    } else {
        all
    }
}

#[test]
fn each_request_gets_one_answer_whatever_its_arguments() -> Result<()> {
    let (mut client, mut rng) =
        (Client::stopped_at("variables", "VARIABLES", "")?, Rng::with_seed(9));
    client.unfold(&["Locals", "matrix", "[1]"])?;
    let (commands, mut sent): (Vec<_>, _) = (REQUESTS.split(' ').collect(), Vec::new());
    for _ in 0..1000 {
        sent.push(client.send(commands[rng.usize(..commands.len())], arguments(&mut rng, 1))?);
    }
    client.ask("threads", json!({}))?;
    for seq in sent {
        assert_eq!(
            client.received.iter().filter(|message| message["request_seq"] == seq).count(),
            1
        );
    }
    client.finish()
}

#[test]
fn each_malformed_message_gets_an_error_and_the_next_is_understood() -> Result<()> {
    const WHOLE: &str =
        r#"{"seq":-5,"type":"request","command":"threads","arguments":{"a":[1,"é"]}}"#;
    let (mut client, mut rng) = (Client::new(Stack::A)?, Rng::with_seed(9));
    let mut all = vec![
        "\r\nContent-Type: text\r\n\r\n".into(),
        "Content-Length: -1\r\n\r\n".into(),
        "Content-Length: 99999999999\r\n\r\n".into(),
        "x".repeat(100_000),
        framed(&"[".repeat(100_000)),
        framed(r#"{"seq":1e99,"type":"request","command":"threads"}"#),
        framed(r#"{"seq":-5,"type":"event","event":"stopped"}"#),
        framed(""),
    ];
    for _ in 0..100 {
        let (head, tail) = WHOLE.split_at(WHOLE.floor_char_boundary(rng.usize(1..WHOLE.len())));
        all.push(match rng.u8(..4) {
            0 => framed(head),
            1 => framed(&format!("{head}{}{tail}", rng.char(..' '))),
            2 => format!("Content-Length: {}\r\n\r\n{WHOLE}", head.len()),
            _ => format!("{tail}\r\n\r\n"),
        });
    }
    for malformed in all {
        let before = client.received.len();
        client.adapter.send(&malformed)?;
        client.ask("initialize", json!({"adapterID": "wavebreak"}))?;
        assert!(
            client.received[before]["success"] == false,
            "{malformed:?} gave {}",
            client.received[before]
        );
    }
    client.finish()
}
