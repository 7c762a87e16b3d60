//! What keys and the mouse do. Whatever concerns the program becomes a command for the console.

use ratatui::crossterm::event::{
    Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::layout::Position;

use super::app::{Activity, App, Cover};
use super::messages::Request;
use super::panes::{GUTTER, Pane};
use super::streams::ProgramInput;
use crate::debug::CodeLayout;

const WHEEL_ROWS: isize = 3;
const MAX_REPEATS: usize = 3;

pub const HELP: &[(&str, &str)] = &[
    ("F5", "run or continue; with Shift, F5 to F8 go backwards"),
    ("F6 F7 F8", "next, step, finish; by instructions where those have the focus"),
    ("F9", "set or delete a breakpoint at the cursor; or click in the margin"),
    ("F2", "source, instructions or both"),
    ("F3", "move the focus; Esc or typing returns to the prompt"),
    ("F4", "fill the screen with the pane that has the focus, and back"),
    ("Arrows", "choose a line, wave, lane or frame; PgUp and PgDn go by pages"),
    ("Alt-arrows", "choose a wave or lane from anywhere"),
    ("Ctrl-C", "interrupt; Ctrl-D quits, Ctrl-Z suspends and Ctrl-L redraws"),
    ("colour EXPR", "colour the lanes by a value"),
    ("plot ARRAY", "draw an array as a heat map"),
    ("help", "list all commands"),
];

impl App {
    pub fn on_event(&mut self, event: Event) {
        match event {
            Event::Key(key) => self.on_key(key),
            Event::Mouse(mouse) => self.on_mouse(mouse),
            Event::Paste(text) => {
                self.focus_on_typing();
                let text = text.replace("\r\n", "\n");
                for (number, line) in text.split(['\r', '\n']).enumerate() {
                    if number > 0 && !self.editor.is_empty() {
                        self.enter();
                    }
                    self.editor.insert(line);
                }
            }
            Event::Resize(..) => self.needs_repaint = true,
            Event::FocusGained | Event::FocusLost => {}
        }
    }

    fn on_key(&mut self, key: KeyEvent) {
        let has = |modifier| key.modifiers.contains(modifier);
        let had_help = self.cover.take_if(|cover| matches!(cover, Cover::Help)).is_some();
        let is_at_prompt = matches!(self.focus, Pane::Commands | Pane::Output);
        let page = self.height_of(self.focus).saturating_sub(1).max(1) as isize;
        match key.code {
            KeyCode::F(1) if had_help => {}
            KeyCode::F(number) => self.on_function_key(number, has(KeyModifiers::SHIFT)),
            KeyCode::BackTab => self.move_focus(-1),
            KeyCode::Esc => {
                (self.cover, self.focus, self.is_zoomed) = (None, Pane::Commands, false)
            }
            KeyCode::Char('l') if has(KeyModifiers::CONTROL) => self.needs_repaint = true,
            KeyCode::Char('d') if has(KeyModifiers::CONTROL) && self.editor.is_empty() => {
                self.end_input()
            }
            KeyCode::Enter => self.enter(),
            KeyCode::Tab if self.focus != Pane::Commands => self.move_focus(1),
            KeyCode::Tab => self.ask(Request::Complete(self.editor.before_cursor())),
            KeyCode::Up if has(KeyModifiers::ALT) => self.move_in(Pane::Grid, -1),
            KeyCode::Down if has(KeyModifiers::ALT) => self.move_in(Pane::Grid, 1),
            KeyCode::Left if has(KeyModifiers::ALT) => self.move_across(Pane::Grid, -1),
            KeyCode::Right if has(KeyModifiers::ALT) => self.move_across(Pane::Grid, 1),
            KeyCode::Up if self.focus == Pane::Commands => self.editor.recall(1),
            KeyCode::Down if self.focus == Pane::Commands => self.editor.recall(-1),
            KeyCode::Up => self.move_in(self.focus, -1),
            KeyCode::Down => self.move_in(self.focus, 1),
            KeyCode::PageUp => self.move_in(self.focus, -page),
            KeyCode::PageDown => self.move_in(self.focus, page),
            KeyCode::Home if !is_at_prompt => self.move_in(self.focus, isize::MIN),
            KeyCode::End if !is_at_prompt => self.move_in(self.focus, isize::MAX),
            KeyCode::Left if !is_at_prompt => self.move_across(self.focus, -1),
            KeyCode::Right if !is_at_prompt => self.move_across(self.focus, 1),
            _ => {
                self.focus_on_typing();
                self.editor.edit(&Event::Key(key));
            }
        }
    }

    fn on_function_key(&mut self, number: u8, is_shifted: bool) {
        let by_instruction =
            self.focus == Pane::Instructions || self.layout == CodeLayout::Instructions;
        let unit = if by_instruction { "i" } else { "" };
        let motion = match number {
            1 => return self.cover = Some(Cover::Help),
            2 => return self.next_layout(),
            3 => return self.move_focus(if is_shifted { -1 } else { 1 }),
            4 => return self.is_zoomed = !self.is_zoomed,
            5 if !self.scene.has_process && !is_shifted => "run".into(),
            5 => "continue".into(),
            6 | 10 => format!("next{unit}"),
            7 | 11 => format!("step{unit}"),
            8 => "finish".into(),
            9 => return self.toggle_breakpoint(by_instruction || !self.scene.has_source()),
            _ => return,
        };
        let command = Some(if is_shifted { format!("reverse-{motion}") } else { motion });
        // A key that is held down must not run on after it is let go.
        if self.waiting.iter().filter(|waiting| **waiting == command).count() < MAX_REPEATS {
            self.waiting.push_back(command);
        }
    }

    fn on_mouse(&mut self, mouse: MouseEvent) {
        let point = Position::new(mouse.column, mouse.row);
        let Some(&(pane, area)) = self.areas.iter().find(|(_, area)| area.contains(point)) else {
            return;
        };
        let (column, row) = (usize::from(point.x - area.x), usize::from(point.y - area.y));
        match mouse.kind {
            MouseEventKind::ScrollUp => self.scroll(pane, -WHEEL_ROWS),
            MouseEventKind::ScrollDown => self.scroll(pane, WHEEL_ROWS),
            MouseEventKind::Down(MouseButton::Left) => {
                self.focus = pane;
                self.click(pane, column, row);
            }
            _ => {}
        }
    }

    fn click(&mut self, pane: Pane, column: usize, row: usize) {
        match pane {
            Pane::Source | Pane::Instructions => {
                let is_source = pane == Pane::Source;
                let rows =
                    if is_source { &mut self.source.rows } else { &mut self.instructions.rows };
                if rows.point_at(row) && column < GUTTER {
                    self.toggle_breakpoint(!is_source);
                }
            }
            Pane::Locals => {
                if let Some((wave, lane)) = self.scene.wave_index().zip(self.locals.lane_at(column))
                {
                    self.select_lane(wave, lane);
                }
            }
            Pane::Backtrace => self.select_frame(self.backtrace.rows.top + row),
            Pane::Grid => {
                if let Some((wave, lane)) = self.grid.lane_at(&self.scene, column, row) {
                    self.select_lane(wave, lane);
                }
            }
            Pane::Commands | Pane::Output => {}
        }
    }

    fn scroll(&mut self, pane: Pane, by: isize) {
        match pane {
            Pane::Source => self.source.rows.scroll(by),
            Pane::Instructions => self.instructions.rows.scroll(by),
            Pane::Locals => self.locals.rows.scroll(by),
            Pane::Backtrace => self.backtrace.rows.scroll(by),
            Pane::Grid => self.grid.rows.scroll(by),
            Pane::Commands => self.commands.scroll(by),
            Pane::Output => self.output.scroll(by),
        }
    }

    fn move_in(&mut self, pane: Pane, by: isize) {
        match pane {
            Pane::Source => self.source.rows.move_cursor(by),
            Pane::Instructions => self.instructions.rows.move_cursor(by),
            Pane::Backtrace => {
                let level = self.scene.frame().map_or(0, |frame| frame.level);
                self.select_frame(level.saturating_add_signed(by));
            }
            Pane::Grid => {
                let wave = self.scene.wave_index().map_or(0, |wave| wave.saturating_add_signed(by));
                self.select_lane(wave, self.scene.lane());
            }
            Pane::Locals | Pane::Commands | Pane::Output => self.scroll(pane, by),
        }
    }

    fn move_across(&mut self, pane: Pane, by: isize) {
        match (pane, self.scene.wave_index()) {
            (Pane::Source, _) => self.source.shift(by),
            (Pane::Grid | Pane::Locals, Some(wave)) => {
                self.select_lane(wave, self.scene.lane().saturating_add_signed(by));
            }
            _ => {}
        }
    }

    /// Or the nearest that exists. It shows at once, so that a second key goes on from there.
    fn select_lane(&mut self, wave: usize, lane: usize) {
        let (waves, is_ready) = (&self.scene.waves, self.activity == Activity::Ready);
        let Some(wave) = waves.get(wave).or(waves.last()).filter(|_| is_ready) else { return };
        let (thread, lane) = (wave.thread, lane.min(wave.used_lanes.saturating_sub(1)));
        let mut commands = vec![format!("thread {thread}"), format!("lane {lane}")];
        if let Some(focus) = &mut self.scene.focus {
            // Selecting a thread would forget its frame.
            commands.drain(..usize::from(focus.thread == thread));
            focus.thread = thread;
            focus.lane.iter_mut().for_each(|selected| selected.number = lane);
        }
        self.selection.extend(commands);
    }

    fn select_frame(&mut self, level: usize) {
        let level = level.min(self.scene.frames.len().saturating_sub(1));
        if let Some(focus) = self.scene.focus.as_mut().filter(|_| self.activity == Activity::Ready)
        {
            focus.frame.level = level;
            self.selection.push(format!("frame {level}"));
        }
    }

    fn toggle_breakpoint(&mut self, is_instruction: bool) {
        let command = match is_instruction {
            true => self.instructions.breakpoint_command(&self.scene),
            false => self.source.breakpoint_command(&self.scene),
        };
        self.waiting.extend(command.map(Some));
    }

    fn next_layout(&mut self) {
        self.layout = match self.layout {
            CodeLayout::Source => CodeLayout::Both,
            CodeLayout::Both => CodeLayout::Instructions,
            CodeLayout::Instructions => CodeLayout::Source,
        };
    }

    fn move_focus(&mut self, by: isize) {
        let panes = self.panes();
        let now = panes.iter().position(|pane| *pane == self.focus).unwrap_or(0);
        self.focus = panes[(now as isize + by).rem_euclid(panes.len() as isize) as usize];
        self.cover = None;
    }

    fn height_of(&self, wanted: Pane) -> u16 {
        self.areas.iter().find(|(pane, _)| *pane == wanted).map_or(0, |(_, area)| area.height)
    }

    pub fn is_typing_to_program(&self) -> bool {
        self.focus == Pane::Output && self.program_input.is_some()
    }

    fn focus_on_typing(&mut self) {
        if self.focus != Pane::Commands && !self.is_typing_to_program() {
            (self.focus, self.is_zoomed) = (Pane::Commands, false);
        }
    }

    fn enter(&mut self) {
        let line = self.editor.take();
        let Some(input) = self.program_input.as_mut().filter(|_| self.focus == Pane::Output) else {
            self.editor.remember(&line);
            return self.waiting.push_back(Some(line));
        };
        match input.send(&format!("{line}\n")) {
            Ok(()) => self.output.add(&format!("{line}\n"), false),
            Err(_) => self.output.add("The program has yet to read what was typed before.\n", true),
        }
    }

    fn end_input(&mut self) {
        if self.is_typing_to_program() {
            self.program_input = ProgramInput::open().ok();
            return;
        }
        self.waiting.push_back(None);
        if self.activity == Activity::Running {
            self.interrupt();
        }
    }
}
