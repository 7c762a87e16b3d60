//! Source, with a mark wherever lanes and waves stand.

use std::collections::BTreeMap;
use std::sync::Arc;

use ratatui::layout::Size;
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use wavebreak_debugger::data::{SourcePlace, SourceText};
use wavebreak_report::counted;

use super::{Contents, Rows, breakpoint_mark, breakpoints_at, toggle};
use crate::debug::render::lane_list;
use crate::tui::scene::Scene;
use crate::tui::{highlight, text};

const SHIFT_COLUMNS: isize = 8;
/// Only so much of a line is looked at.
const MAX_CHARACTERS: usize = 1000;

#[derive(Default)]
pub struct Source {
    pub rows: Rows,
    /// The columns that are out of sight to the left.
    shift: usize,
    begins_in_comment: Vec<bool>,
}

/// Who is at a line.
#[derive(Clone, Copy, Default)]
struct Standing {
    is_frame: bool,
    /// Lanes of the selected wave.
    active: u64,
    inactive: u64,
    other_waves: u64,
}

fn line_in(source: &SourceText, place: Option<&SourcePlace>) -> Option<u32> {
    place.filter(|place| place.path == source.path).map(|place| place.line)
}

fn frame_line(scene: &Scene) -> Option<u32> {
    line_in(scene.source.as_ref()?, scene.frame()?.place.as_ref())
}

fn standings(scene: &Scene, source: &SourceText) -> BTreeMap<u32, Standing> {
    let mut all = BTreeMap::<_, Standing>::new();
    let own = scene.wave();
    if let Some(line) = frame_line(scene) {
        let active = own.map_or(0, |wave| wave.active);
        all.insert(line, Standing { is_frame: true, active, ..Standing::default() });
    }
    for (lane, left_off) in &scene.left_off {
        if let Some(line) = line_in(source, left_off.place.as_ref()) {
            all.entry(line).or_default().inactive |= 1 << lane;
        }
    }
    for wave in scene.waves.iter().filter(|wave| own.is_none_or(|own| own.thread != wave.thread)) {
        if let Some(line) = line_in(source, wave.place.place.as_ref()) {
            all.entry(line).or_default().other_waves += 1;
        }
    }
    all
}

impl Standing {
    /// Three columns: an arrow, and how many lanes it stands for.
    fn arrow(self) -> Span<'static> {
        let count =
            |lanes: u64| if lanes == 0 { String::new() } else { lanes.count_ones().to_string() };
        match self {
            Self { is_frame: true, active, .. } => format!("{:>2}▶", count(active)).green().bold(),
            Self { inactive: inactive @ 1.., .. } => format!("{:>2}▷", count(inactive)).yellow(),
            Self { other_waves: 1.., .. } => "  ›".light_blue(),
            _ => "   ".into(),
        }
    }

    fn remarks(self) -> impl Iterator<Item = Span<'static>> {
        let Self { active, inactive, other_waves, .. } = self;
        let remarks = [
            (active != 0).then(|| format!("  ◀ {}", lane_list(active)).green()),
            (inactive != 0).then(|| format!("  ◁ {}", lane_list(inactive)).yellow()),
            (other_waves != 0)
                .then(|| format!("  ‹ {}", counted(other_waves, "other wave")).light_blue()),
        ];
        remarks.into_iter().flatten()
    }
}

impl Source {
    /// Goes to the line that the new scene is about, unless the old one was about that too.
    pub fn follow(&mut self, old: &Scene, new: &Scene) {
        let Some(source) = &new.source else { return };
        let is_same = old.source.as_ref().is_some_and(|old| Arc::ptr_eq(&old.lines, &source.lines));
        if !is_same {
            self.begins_in_comment = highlight::comment_states(&source.lines);
        }
        let subject = |scene: &Scene| {
            let source = scene.source.as_ref()?;
            let line = frame_line(scene).filter(|_| !source.is_listed).unwrap_or(source.centre);
            Some((line, scene.frame().map(|frame| frame.pc)))
        };
        if let Some((line, _)) = subject(new).filter(|new| !is_same || Some(*new) != subject(old)) {
            self.rows.go_to((line as usize).saturating_sub(1));
        }
    }

    pub fn shift(&mut self, by: isize) {
        self.shift = self.shift.saturating_add_signed(by * SHIFT_COLUMNS).min(MAX_CHARACTERS);
    }

    pub fn breakpoint_command(&self, scene: &Scene) -> Option<String> {
        let (source, line) = (scene.source.as_ref()?, self.rows.cursor as u32 + 1);
        let here = breakpoints_at(scene, |at| line_in(source, at.place.as_ref()) == Some(line));
        let folder = std::env::current_dir().unwrap_or_default();
        let path = source.path.strip_prefix(folder).unwrap_or(&source.path);
        Some(toggle(&here, &format!("{}:{line}", path.display())))
    }

    pub fn draw(&mut self, scene: &Scene, room: Size, has_focus: bool) -> Contents {
        let Some(source) = &scene.source else {
            return Contents::excuse(
                "Source",
                scene.source_error.as_deref().unwrap_or(""),
                room.width,
            );
        };
        let (standings, digits) = (standings(scene, source), source.lines.len().to_string().len());
        let rows = self.rows.in_sight(source.lines.len(), room.height.into());
        let draw_line = |index: usize| {
            let line = index as u32 + 1;
            let standing = standings.get(&line).copied().unwrap_or_default();
            let here = breakpoints_at(scene, |at| line_in(source, at.place.as_ref()) == Some(line));
            let number = Span::from(format!("{line:digits$}"));
            let number = if has_focus && index == self.rows.cursor {
                number.reversed()
            } else {
                number.dim()
            };
            let mut spans =
                vec![breakpoint_mark(&here), number, " ".into(), standing.arrow(), " ".into()];
            let code =
                text::plain(&source.lines[index].chars().take(MAX_CHARACTERS).collect::<String>());
            let emphasis = if standing.is_frame { Style::new().bold() } else { Style::new() };
            let mut hidden = self.shift;
            for piece in highlight::source(&code, &mut { self.begins_in_comment[index] }) {
                let shown: String = piece.content.chars().skip(hidden).collect();
                hidden = hidden.saturating_sub(piece.content.chars().count());
                spans.push(Span::styled(shown, piece.style.patch(emphasis)));
            }
            let mut line = Line::from(spans);
            standing.remarks().for_each(|remark| text::add_if_room(&mut line, remark, room.width));
            line
        };
        let function = scene.frame().and_then(|frame| frame.function.as_deref());
        let function = function.filter(|_| frame_line(scene).is_some()).map(text::plain);
        Contents {
            note: Span::styled(function.unwrap_or_default(), Color::Yellow).into(),
            ..Contents::new(text::file_name(&source.name), rows.map(draw_line).collect())
        }
    }
}
