//! `debug --tui`, and pictures at the plain prompt, as a terminal shows them.

mod emulator;
mod progress;

use anyhow::{Result, ensure};
use vt100::{Color, Screen};
use wavebreak_testbed::Run;

use self::emulator::{Emulator, text};
use super::looking::pictures::debuggee;

const F1: &str = "\x1bOP";
const F2: &str = "\x1bOQ";
const F3: &str = "\x1bOR";
const F4: &str = "\x1bOS";
const F5: &str = "\x1b[15~";
const F6: &str = "\x1b[17~";
const SHIFT_F5: &str = "\x1b[15;2~";
const UP: &str = "\x1b[A";
const DOWN: &str = "\x1b[B";
const ALT_RIGHT: &str = "\x1b[1;3C";

const AT_THE_BRANCH: &str = "-ex 'break @TAKEN if id == 0' -ex run";
const RED: Color = Color::Rgb(255, 0, 0);
/// The ends of viridis.
const LOWEST: Color = Color::Rgb(68, 1, 84);
const HIGHEST: Color = Color::Rgb(253, 231, 37);

fn cells(screen: &Screen) -> impl Iterator<Item = &vt100::Cell> {
    let (rows, columns) = screen.size();
    let (rows, columns) = (rows.get(), columns.get());
    (0..rows).flat_map(move |row| (0..columns).filter_map(move |column| screen.cell(row, column)))
}

fn shows_matrix_in_colour(screen: &Screen) -> bool {
    let has = |text, colour| {
        cells(screen).any(|cell| cell.contents() == text && cell.bgcolor() == colour)
    };
    has("N", RED) && has(" ", LOWEST) && has(" ", HIGHEST)
}

#[test]
fn panes_follow_keys_clicks_and_commands() -> Result<()> {
    let mut terminal = Emulator::new(debuggee("")?)?;
    terminal.launch("", "--tui")?;
    terminal.expect("pictures.hip…void ramp(…No wave is on the GPU.…(wavebreak) …no process")?;
    let (row, column) = terminal.find("void ramp(")?;
    let colours = |screen: &Screen| {
        [0, 4, 5].map(|at| screen.cell(row, column + at).map(|cell| cell.fgcolor()))
    };
    let wanted = [Color::Idx(6), Color::Default, Color::Idx(3)].map(Some);
    terminal.wait_until("a type and a function in colour", |screen| colours(screen) == wanted)?;

    let every_fourth = format!("(0,0,0)/0 {}", "■···".repeat(16));
    terminal.check(&[
        ("break @TAKEN if id == 0\r", "Breakpoint 1"),
        (F5, "@BRANCH 48▷…●@TAKEN 16▶…@MEET   ›"),
        ("", &every_fourth),
        ("", "2 waves, lane 0 (0,0,0)[0,0,0]…0 done, 1 live, 0 waiting…stopped"),
        ("", "ratio…-0.5…#0 ramp pictures.hip:@TAKEN"),
        (&ALT_RIGHT.repeat(3), "lane 3 (0,0,0)[3,0,0]"),
        ("print rat\t", "print ratio"),
        ("\r", "$1 = 1"),
        (&format!("{UP} * 7\r"), "$2 = 7"),
        ("\x1b[200~if 1\rprint 40 + 2\rend\r\x1b[201~", "$3 = 42"),
        ("colour ratio\r", "ratio: -1 … 1  + +inf"),
        ("colour nothing\r", "No symbol \"nothing\""),
        ("colour id\r", "id: 0 … 95"),
    ])?;
    let (row, column) = terminal.find("(0,0,0)/1 ")?;
    let colour = |screen: &Screen| screen.cell(row, column + 10 + 31).map(|cell| cell.fgcolor());
    terminal.wait_until("the last lane's colour", |screen| colour(screen) == Some(HIGHEST))?;
    terminal.click("(0,0,0)/1 ", 10 + 7)?;
    terminal.check(&[
        ("", "lane 7 (0,0,0)[71,0,0]"),
        (UP, "lane 7 (0,0,0)[7,0,0]"),
        ("print id\r", "$4 = 7"),
    ])?;

    terminal.click("16▶", -3)?;
    terminal.expect("delete 1")?;
    terminal.click("tile[id / 48]", -11)?;
    terminal.check(&[
        ("", "Breakpoint 2 at"),
        (SHIFT_F5, "in the past"),
        ("goto present\rdelete\rplot matrix, 6, 16\r", "─ matrix: float[6][16]…NNNN"),
    ])?;
    terminal.wait_until("the picture", shows_matrix_in_colour)?;
    terminal.check(&[
        (F1, "─ Keys"),
        (F2, "pictures.hip…─ ramp(…▶ "),
        (&format!("{F2}{F6}"), "(wavebreak) nexti"),
        ("layout src\rlist main\r", "int main("),
    ])?;

    terminal.resize(30, 8)?;
    terminal.expect("This needs 40 columns")?;
    terminal.resize(160, 50)?;
    terminal.wait_until("the bar on the last row", |screen| {
        text(screen).lines().nth(49).is_some_and(|row| row.contains("F4 zoom"))
    })?;
    terminal.check(&[(&format!("{F3}{F3}{F3}{F3}{F4}{DOWN}"), "─ 2 waves"), ("quit 3\r", "")])?;
    terminal.expect_shell(3)?;
    terminal.close()
}

#[test]
fn the_program_has_its_own_pane_and_can_be_interrupted() -> Result<()> {
    let mut terminal = Emulator::new(debuggee("talk")?)?;
    terminal.launch("NO_COLOR=1", "--tui -ex run")?;
    terminal.resize(120, 30)?;
    terminal
        .check(&[("", "\\033[2J\\033]0;title\\007… é…name?…running"), ("print 5", "print 5")])?;
    terminal.press("\x15")?;
    terminal.click("name?", 0)?;
    terminal.check(&[
        ("Zoë\r", "hello Zoë"),
        ("\x04", "spinning"),
        (F1, "─ Keys"),
        ("\x03", "stopped"),
        (F3, "spin"),
        ("echo \\t\u{fdd1}tab\\n\rshell echo $((6 * 7))th; cat\r", "42th"),
        ("\x03", "stopped"),
        ("define half\r", "\n> "),
        ("\x03", "Quit"),
    ])?;
    let is_plain = |cell: &vt100::Cell| [cell.fgcolor(), cell.bgcolor()] == [Color::Default; 2];
    terminal.wait_until("a screen without colour", |screen| cells(screen).all(is_plain))?;
    terminal.press("\x04")?;
    terminal.expect_shell(0)?;
    terminal.close()
}

#[test]
fn the_terminal_is_given_back_however_the_session_ends() -> Result<()> {
    let mut terminal = Emulator::new(debuggee("")?)?;
    terminal.launch("ulimit -c 0;", &format!("--tui {AT_THE_BRANCH}"))?;
    terminal.check(&[("", "16▶…stopped"), ("\x1a", "")])?;
    terminal.expect_shell(128 + libc::SIGSTOP)?;
    terminal.check(&[("fg\r", "16▶…stopped"), ("print id + 9\r", "$1 = 9")])?;
    terminal.signal_debugger(libc::SIGTERM)?;
    terminal.expect_shell(128 + libc::SIGTERM)?;
    for signal in [libc::SIGHUP, libc::SIGQUIT, libc::SIGABRT] {
        terminal.launch("", "--tui")?;
        terminal.expect("no process")?;
        terminal.signal_debugger(signal)?;
        terminal.expect_shell(128 + signal)?;
    }
    terminal.launch("", "--tui --core /no/such/core")?;
    terminal.expect("wavebreak: …/no/such/core")?;
    terminal.expect_shell(125)?;
    terminal.close()?;

    let refused = debuggee("")?.command(["--tui"])?.run()?.exited_with(125)?;
    ensure!(refused.stdout.contains("--tui needs a terminal"), "{refused}");
    Ok(())
}

#[test]
fn the_plain_prompt_draws_in_colour_unless_asked_not_to() -> Result<()> {
    let mut terminal = Emulator::new(debuggee("")?)?;
    terminal.launch("", &format!("{AT_THE_BRANCH} -ex 'plot matrix, 6, 16'"))?;
    terminal.wait_until("the picture", shows_matrix_in_colour)?;
    terminal.check(&[
        ("", "-inf \n(wavebreak) "),
        ("plot large, 300, 500\r", "plot large…▀…each dot: the mean of 8 by 7 \n(wavebreak) "),
        ("set style enabled off\rplot tile\r", "-95 ▁▂▃▄▅▆▇█ 0 \n(wavebreak) "),
        ("quit\r", ""),
    ])?;
    terminal.expect_shell(0)?;
    terminal.close()
}
