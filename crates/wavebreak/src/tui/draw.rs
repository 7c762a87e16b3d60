//! Where the panes go, and the bar beneath them.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect, Size};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Paragraph, Wrap};

use super::app::{Activity, App, Cover};
use super::controls::HELP;
use super::panes::{Contents, Pane};
use super::text;
use crate::debug::CodeLayout;
use crate::picture::Palette;

const LEAST: Size = Size::new(40, 12);
/// The width from which source and instructions lie side by side.
const WIDE: u16 = 110;
const KEYS: [(&str, &str); 9] = [
    ("F1", "help"),
    ("F5", "go"),
    ("F6", "next"),
    ("F7", "step"),
    ("F8", "finish"),
    ("F9", "break"),
    ("F2", "layout"),
    ("F3", "focus"),
    ("F4", "zoom"),
];

impl App {
    /// Those that the focus goes through, in order.
    pub fn panes(&self) -> Vec<Pane> {
        let code: &[_] = match self.layout {
            CodeLayout::Both => &[Pane::Source, Pane::Instructions],
            CodeLayout::Source if self.scene.has_source() => &[Pane::Source],
            _ => &[Pane::Instructions],
        };
        [code, &[Pane::Locals, Pane::Backtrace, Pane::Grid, Pane::Commands, Pane::Output]].concat()
    }

    pub fn draw(&mut self, frame: &mut Frame) {
        let whole = frame.area();
        self.areas.clear();
        if whole.width < LEAST.width || whole.height < LEAST.height {
            let notice = format!("This needs {} columns and {} rows.", LEAST.width, LEAST.height);
            return frame.render_widget(Paragraph::new(notice).wrap(Wrap { trim: true }), whole);
        }
        if !self.panes().contains(&self.focus) {
            self.focus = self.panes()[0];
        }
        let [body, bar] = Layout::vertical([Fill(1), Length(1)]).areas(whole);
        let lower_height = (body.height * 3 / 10).clamp(4, 16);
        let [upper, lower] = Layout::vertical([Fill(1), Length(lower_height)]).areas(body);
        let [commands, output] = Layout::horizontal([Fill(5), Fill(3)]).areas(lower);
        let mut places = vec![(Pane::Commands, commands), (Pane::Output, output)];
        match &self.cover {
            Some(cover) => self.draw_cover(frame, upper, cover),
            None if self.is_zoomed => places = vec![(self.focus, body)],
            None => places.extend(self.upper_places(upper)),
        }
        for (pane, area) in places {
            self.draw_pane(frame, pane, area);
        }
        self.draw_bar(frame, bar);
        if self.palette == Palette::None {
            for cell in &mut frame.buffer_mut().content {
                (cell.fg, cell.bg) = (Color::Reset, Color::Reset);
            }
        }
    }

    fn upper_places(&self, area: Rect) -> Vec<(Pane, Rect)> {
        let wanted = u16::try_from(self.scene.waves.len() + 2).unwrap_or(u16::MAX);
        let grid_height = wanted.min(area.height * 3 / 8).max(3);
        let [top, grid] = Layout::vertical([Fill(1), Length(grid_height)]).areas(area);
        let [code, side] = Layout::horizontal([Fill(5), Fill(3)]).areas(top);
        let frames = (self.scene.frames.len() as u16).clamp(1, (side.height / 3).max(2) - 1);
        let [locals, backtrace] = Layout::vertical([Fill(1), Length(frames + 1)]).areas(side);
        let mut places =
            vec![(Pane::Grid, grid), (Pane::Locals, locals), (Pane::Backtrace, backtrace)];
        if self.layout == CodeLayout::Both {
            let halves = if code.width >= WIDE { Layout::horizontal } else { Layout::vertical };
            let [source, instructions] = halves([Fill(1); 2]).areas(code);
            places.extend([(Pane::Source, source), (Pane::Instructions, instructions)]);
        } else {
            places.push((self.panes()[0], code));
        }
        places
    }

    fn draw_pane(&mut self, frame: &mut Frame, pane: Pane, area: Rect) {
        let sides = if area.x > 0 { Borders::TOP | Borders::LEFT } else { Borders::TOP };
        let block = Block::new().borders(sides).border_style(Style::new().dim());
        let (inside, has_focus) = (block.inner(area), pane == self.focus);
        let is_typing_to_program = self.is_typing_to_program();
        let has_prompt = pane == if is_typing_to_program { Pane::Output } else { Pane::Commands };
        let room = Size::new(inside.width, inside.height.saturating_sub(has_prompt.into()));
        let scene = &self.scene;
        let Contents { title, note, lines } = match pane {
            Pane::Source => self.source.draw(scene, room, has_focus),
            Pane::Instructions => self.instructions.draw(scene, room, has_focus),
            Pane::Locals => self.locals.draw(scene, room),
            Pane::Backtrace => self.backtrace.draw(scene, room),
            Pane::Grid => self.grid.draw(scene, room, self.palette),
            Pane::Commands => self.commands.draw("Commands", room),
            Pane::Output => self.output.draw("Output", room),
        };
        frame.render_widget(titled(block, area.width, &title, note, has_focus), area);
        let below = Rect { y: inside.y + lines.len() as u16, height: 1, ..inside };
        let lines = lines.into_iter().map(|line| text::cut_line(line, inside.width));
        let mut paragraph = Paragraph::new(lines.collect::<Vec<_>>());
        // What is shown of a program that runs is from its last stop.
        if self.activity == Activity::Running && !matches!(pane, Pane::Commands | Pane::Output) {
            paragraph = paragraph.dim();
        }
        frame.render_widget(paragraph, inside);
        if has_prompt {
            let prompt = match self.activity {
                _ if is_typing_to_program => "input> ".dim(),
                Activity::Ready => text::plain(&self.prompt).bold(),
                _ => Span::default(),
            };
            self.editor.draw(frame, below.intersection(inside), prompt.into(), has_focus);
        }
        self.areas.push((pane, inside));
    }

    fn draw_cover(&self, frame: &mut Frame, area: Rect, cover: &Cover) {
        let block = Block::new().borders(Borders::TOP).border_style(Style::new().dim());
        let (title, lines) = match cover {
            Cover::Picture(map) => {
                (&*map.title, map.draw(block.inner(area).as_size(), self.palette))
            }
            Cover::Help => {
                let line = |(key, does): &(_, &'static str)| {
                    Line::from(vec![format!("{key:12}").bold(), (*does).into()])
                };
                ("Keys", HELP.iter().map(line).collect())
            }
        };
        let block = titled(block, area.width, title, "Esc closes".into(), false);
        let lines: Vec<_> =
            lines.into_iter().map(|line| text::cut_line(line, area.width)).collect();
        frame.render_widget(Paragraph::new(lines).block(block), area);
    }

    fn draw_bar(&self, frame: &mut Frame, area: Rect) {
        let scene = &self.scene;
        let (state, colour) = match self.activity {
            Activity::Running => ("running", Color::Green),
            Activity::Busy => ("working", Color::Yellow),
            _ if scene.is_core => ("core file", Color::Magenta),
            _ if scene.is_in_past => ("in the past", Color::Magenta),
            _ if scene.has_process => ("stopped", Color::Yellow),
            _ => ("no process", Color::Blue),
        };
        let mut bar = Line::from(format!(" {state} ").fg(colour).reversed());
        bar.extend(self.progress.as_deref().map(|work| format!(" {}", text::plain(work)).into()));
        let keys =
            if self.activity == Activity::Running { &[("Ctrl-C", "interrupt")][..] } else { &KEYS };
        for (key, does) in keys {
            let spans = [format!("  {key} ").bold(), does.dim()];
            if bar.width() + spans.iter().map(Span::width).sum::<usize>() <= area.width.into() {
                bar.extend(spans);
            }
        }
        frame.render_widget(text::cut_line(bar, area.width), area);
    }
}

/// The note goes to the right, if there is room for it.
fn titled<'a>(
    block: Block<'a>,
    width: u16,
    title: &str,
    mut note: Line<'a>,
    has_focus: bool,
) -> Block<'a> {
    let width = usize::from(width);
    let title =
        Span::from(format!(" {} ", text::cut(&text::plain(title), width.saturating_sub(4))));
    let has_note = note.width() > 0 && title.width() + note.width() + 5 <= width;
    let title = title.bold().not_dim();
    let title = if has_focus { title.cyan().reversed() } else { title };
    let block = block.title(Line::from(vec!["─".into(), title]));
    note.spans.insert(0, " ".into());
    note.push_span(" ");
    if has_note { block.title(note.not_dim().right_aligned()) } else { block }
}
