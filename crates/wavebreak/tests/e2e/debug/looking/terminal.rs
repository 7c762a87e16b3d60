//! The prompt, on a pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use nix::poll::{PollFd, PollFlags, poll};
use wavebreak_testbed::Run;

use super::case;

const PATIENCE_MILLISECONDS: u16 = 60_000;
const CYAN: &str = "\x1b[36m";

/// Types each text once the screen has shown the one before it, and gives all that was shown.
fn session(state: &Path, no_color: &str, dialogue: &[(&str, &str)]) -> Result<String> {
    let pty = nix::pty::openpty(None, None)?;
    let name = nix::unistd::ttyname(&pty.slave)?;
    let debuggee = case("calls")?;
    let mut command = debuggee.stack.command("sh")?;
    command.args(["-c", "exec \"$@\" <\"$0\" >\"$0\" 2>&1"]).arg(name);
    command.args([crate::support::WAVEBREAK, "debug"]).args(&debuggee.options);
    command.env("XDG_STATE_HOME", state).env("TERM", "xterm").env("NO_COLOR", no_color);
    let running = command.start()?;

    let (mut terminal, mut screen, mut seen) = (File::from(pty.master), Vec::new(), 0);
    for (awaited, keys) in dialogue {
        let find =
            |screen: &[u8]| screen.windows(awaited.len()).position(|at| at == awaited.as_bytes());
        while find(&screen[seen..]).is_none() {
            let readable = PollFd::new(std::os::fd::AsFd::as_fd(&terminal), PollFlags::POLLIN);
            let has_output = poll(&mut [readable], PATIENCE_MILLISECONDS)? > 0;
            ensure!(has_output, "no {awaited:?} in {:?}", String::from_utf8_lossy(&screen));
            let mut bytes = [0; 4096];
            let count = terminal.read(&mut bytes)?;
            screen.extend(&bytes[..count]);
        }
        seen += find(&screen[seen..]).unwrap_or(0) + awaited.len();
        terminal.write_all(debuggee.expand(keys)?.as_bytes())?;
    }
    running.finish()?.success()?;
    Ok(String::from_utf8_lossy(&screen).into())
}

#[test]
fn the_prompt_completes_repeats_remembers_and_has_colour() -> Result<()> {
    let (state, prompt) = (tempfile::tempdir()?, "(wavebreak) ");
    let screen = session(
        state.path(),
        "",
        &[
            // Several lines in one burst, as when they are pasted.
            (prompt, "break @QUARTER if id == 2\rrun\rprint produ\t\r"),
            ("$1 = 6", ""),
            (prompt, "\r"),
            ("$2 = 6", ""),
            (prompt, "half a line\x03"),
            ("Quit", ""),
            (prompt, "\x1b[200~if 1\rprint 3\rend\x1b[201~\r"),
            ("$3 = 3", ""),
            (prompt, "pirnt\r"),
            ("Undefined command", ""),
            (prompt, "print 6 * 7\r"),
            ("$4 = 42", ""),
            (prompt, "\x04"),
        ],
    )?;
    ensure!(screen.contains(&format!("{CYAN}out\x1b[0m=")), "{screen:?}");

    let again =
        [(prompt, "\x1b[A\r"), ("$1 = 42", ""), (prompt, "break calls\rrun\r"), ("out=", "quit\r")];
    let screen = session(state.path(), "1", &again)?;
    ensure!(!screen.contains(CYAN), "{screen:?}");
    Ok(())
}
