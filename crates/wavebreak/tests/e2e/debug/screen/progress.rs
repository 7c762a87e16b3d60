//! Long work shows on the terminal's last row, and leaves no trace. The kernel never ends by itself.

use anyhow::{Result, ensure};
use wavebreak_testbed::{Program, Run, Stack, TestGpu};

use super::emulator::{Emulator, text};
use crate::debug::transcript::Debuggee;
use crate::support::{WAVEBREAK, wavebreak};

const SPINNING: &str = "spin (dispatch …): 0 of 1 work-group";

fn waiting() -> Result<Debuggee> {
    let program =
        Program::new("tests/programs/debug/waiting.hip").target("gfx90a").flags(&["-g", "-O0"]);
    Ok(Debuggee::new(Stack::B, "gfx90a", &program, "")?.on(TestGpu::Software))
}

impl Emulator {
    fn expect_last_row(&mut self, start: &str) -> Result<()> {
        let is_there =
            |screen: &_| text(screen).lines().last().is_some_and(|it| it.starts_with(start));
        self.wait_until(&format!("{start:?} on the last row"), is_there)
    }

    fn expect_progress(&mut self) -> Result<()> {
        self.expect_last_row("wavebreak: spin (")?;
        self.expect(SPINNING)
    }

    /// No progress is left, and the shell's text reaches the last row again.
    fn expect_whole_screen(&mut self, status: i32) -> Result<()> {
        self.wait_until("no progress", |screen| !text(screen).contains("wavebreak: spin ("))?;
        self.expect_shell(status)?;
        self.press("seq 100\r")?;
        self.expect_last_row("shell>")
    }
}

#[test]
fn the_program_writes_around_it_under_run_and_check() -> Result<()> {
    const SCRIPT: &str = r#""$0" & read go; seq 50; printf half; read go; seq 40 49; read go"#;
    let (program, mut terminal) = (waiting()?.options.remove(2), Emulator::new(waiting()?)?);
    // The whole text then shows only once the next size has been noticed.
    terminal.resize(30, 24)?;
    terminal.press(&format!("'{WAVEBREAK}' run sh -c '{SCRIPT}' '{program}'\r"))?;
    terminal.expect_last_row("wavebreak: spin (")?;
    terminal.check(&[("\r", "\n48 \n49 \n50 \nhalf \nwavebreak: spin (")])?;
    terminal.resize(60, 30)?;
    terminal.expect_progress()?;
    terminal.wait_until("one row of progress", |it| text(it).matches("spin (").count() == 1)?;
    terminal.check(&[("way\r", "\n50 \nhalfway \n40 \n41 \n…49 \n \nwavebreak: spin (")])?;
    terminal.press("\x1a")?;
    terminal.expect_whole_screen(128 + libc::SIGTSTP)?;
    terminal.press("fg\r")?;
    terminal.expect_progress()?;
    terminal.signal_debugger(libc::SIGTERM)?;
    terminal.expect_whole_screen(128 + libc::SIGTERM)?;

    terminal.press(&format!("WAVEBREAK_PROGRESS=0 '{WAVEBREAK}' check '{program}'\r"))?;
    terminal.expect_progress()?;
    terminal.check(&[("\x03", "wavebreak: checked 1 dispatch: no findings \n")])?;
    terminal.expect_whole_screen(128 + libc::SIGINT)?;
    terminal.close()
}

#[test]
fn the_prompt_and_the_full_screen_show_it_while_the_program_runs() -> Result<()> {
    let mut terminal = Emulator::new(waiting()?)?;
    terminal.launch("WAVEBREAK_PROGRESS=0", "-ex run")?;
    terminal.expect_progress()?;
    terminal
        .check(&[("\x03", "SIGINT…\n(wavebreak) "), ("shell seq 100\r", "100 \n(wavebreak) ")])?;
    terminal.expect_last_row("(wavebreak)")?;
    terminal.press("continue\r")?;
    terminal.expect_progress()?;
    terminal.signal_debugger(libc::SIGTERM)?;
    terminal.expect_whole_screen(128 + libc::SIGTERM)?;

    terminal.launch("WAVEBREAK_PROGRESS=0", "--tui -ex run")?;
    terminal.check(&[("", &format!(" running  {SPINNING}")), ("\x03", " stopped   F1 help")])?;
    terminal.press("quit\r")?;
    terminal.expect_shell(0)?;

    // Our own file has many units, each of which a function could be in.
    let command =
        format!("WAVEBREAK_PROGRESS=0 '{WAVEBREAK}' debug -ex 'break nowhere' '{WAVEBREAK}'");
    terminal.check(&[(&format!("{command}\r"), "wavebreak: indexing symbols: … of … units")])?;
    terminal.signal_debugger(libc::SIGTERM)?;
    terminal.expect_shell(128 + libc::SIGTERM)?;
    terminal.close()
}

#[test]
fn a_file_gets_none_of_it() -> Result<()> {
    let run = |setting| {
        let mut command = wavebreak(Stack::B)?;
        command.envs([("WAVEBREAK_PROGRESS", setting), ("TERM", "xterm")]);
        command.args(["run", "--timeout=0.5"]).args(waiting()?.options).run()
    };
    let timed_out = run("0")?.exited_with(124)?;
    ensure!(!timed_out.stderr.contains('\x1b'), "{timed_out}");
    let refused = run("-1")?.exited_with(125)?;
    ensure!(refused.stderr.contains("WAVEBREAK_PROGRESS must be") && refused.stdout.is_empty());
    Ok(())
}
