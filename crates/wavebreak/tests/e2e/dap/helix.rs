//! A real editor, with the settings in `editors/helix`, on a terminal whose screen we read.

use std::fs;
use std::num::NonZeroU16;
use std::path::Path;

use anyhow::{Context, Result};
use wavebreak_testbed::{Run, Running, Stack, checkout, helix};

use super::client::cases;
use crate::support::WAVEBREAK;

const ROWS: NonZeroU16 = NonZeroU16::new(60).unwrap();
const COLUMNS: NonZeroU16 = NonZeroU16::new(160).unwrap();

/// The usual keys are in a menu that would cover the screen.
const KEYS: &str = r#"keys.normal = { B = "dap_toggle_breakpoint", N = "dap_next", V = "dap_variables", C = "dap_continue" }"#;

fn screen(editor: &Running) -> String {
    let mut terminal = vt100::Parser::new(ROWS, COLUMNS, 0);
    terminal.process(editor.output().as_bytes());
    terminal.screen().contents()
}

#[test]
fn helix_stops_in_a_kernel_steps_and_shows_variables() -> Result<()> {
    let (home, program) = (tempfile::tempdir()?, cases());
    let settings = fs::read_to_string(checkout().join("editors/helix/languages.toml"))?;
    fs::create_dir(home.path().join("helix"))?;
    let settings =
        settings.replacen(r#"program = "{0}""#, r#"program = "{0}", args = ["calls"]"#, 1);
    fs::write(home.path().join("helix/languages.toml"), settings)?;
    fs::write(home.path().join("helix/config.toml"), KEYS)?;
    let folder = Path::new(WAVEBREAK).parent().context("the binary has no folder")?;
    let script =
        format!(r#"stty rows {ROWS} cols {COLUMNS}; PATH="$FOLDER:$PATH" exec "$EDITOR" "$FILE""#);
    let mut editor = (Stack::B.command("script")?.args([
        "--quiet",
        "--flush",
        "--return",
        "--command",
        &script,
        "/dev/null",
    ]))
    .envs([("EDITOR", &*helix()?), ("FILE", program.source()), ("FOLDER", folder)])
    .envs(["HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"].map(|name| (name, home.path())))
    .envs([("TERM", "xterm-256color"), ("SHELL", "/bin/sh")])
    .start()?;

    let line = program.line("CALLS")?;
    let launch = format!("Bgg:debug-start launch '{}'\r", program.build(Stack::B)?.display());

    for (keys, awaited) in [
        ("", "cases.hip"),
        (&format!(":{line}\r"), &format!(" {line}:1")),
        (&launch, "stopped because of breakpoint"),
        ("", &format!(" {line}:1")),
        ("N", &format!(" {}:1", line + 1)),
        (":debug-eval product + blockDim.x * 1000\r", "16001"),
        ("V", "product: int = 1"),
        ("C", "Terminated debugging session"),
    ] {
        editor.send(keys)?;
        let shown = editor.wait_until(awaited, || screen(&editor).contains(awaited));
        shown.map_err(|_| {
            anyhow::anyhow!("{awaited:?} is not on the screen:\n{}", screen(&editor))
        })?;
    }
    editor.send(":quit!\r")?;
    editor.finish()?.success().map(drop)
}
