//! The instructions of the selected frame's function.

use ratatui::layout::Size;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use wavebreak_debugger::data::InstructionInfo;

use super::{Contents, Rows, breakpoint_mark, breakpoints_at, toggle};
use crate::debug::render;
use crate::tui::messages::Request;
use crate::tui::scene::Scene;
use crate::tui::{highlight, text};

const TITLE: &str = "Instructions";

#[derive(Default)]
pub struct Instructions {
    pub rows: Rows,
    /// Those of an earlier scene stay in sight until the new ones come.
    all: Vec<InstructionInfo>,
    error: Option<String>,
    has_asked: bool,
}

impl Instructions {
    pub fn forget(&mut self) {
        self.has_asked = false;
    }

    pub fn wish(&mut self) -> Option<Request> {
        (!std::mem::replace(&mut self.has_asked, true)).then_some(Request::Instructions)
    }

    pub fn accept(&mut self, found: Result<Vec<InstructionInfo>, String>) {
        let current = |all: &[InstructionInfo]| {
            all.iter().enumerate().find(|(_, it)| it.is_current).map(|(row, it)| (row, it.address))
        };
        let before = current(&self.all);
        self.error = found.as_ref().err().cloned();
        self.all = found.unwrap_or_default();
        if let Some((row, _)) = current(&self.all).filter(|now| Some(*now) != before) {
            self.rows.go_to(row);
        }
    }

    pub fn breakpoint_command(&self, scene: &Scene) -> Option<String> {
        let address = self.all.get(self.rows.cursor)?.address;
        Some(toggle(&breakpoints_at(scene, |at| at.address == address), &format!("*{address:#x}")))
    }

    pub fn draw(&mut self, scene: &Scene, room: Size, has_focus: bool) -> Contents {
        let (Some(first), Some(last)) = (self.all.first(), self.all.last()) else {
            return Contents::excuse(TITLE, self.error.as_deref().unwrap_or(""), room.width);
        };
        let offset = |it: &InstructionInfo| format!("+{}", it.address - first.address);
        let digits = offset(last).len();
        let rows = self.rows.in_sight(self.all.len(), room.height.into());
        let top = rows.start;
        let draw_line = |index: usize| {
            let instruction = &self.all[index];
            let is_here = |pc| pc == instruction.address;
            let arrow = match instruction.is_current {
                true => "▶".green().bold(),
                _ if scene.left_off.iter().any(|(_, place)| is_here(place.pc)) => "▷".yellow(),
                _ if scene.waves.iter().any(|wave| is_here(wave.place.pc)) => "›".light_blue(),
                _ => " ".into(),
            };
            let label = Span::from(format!("{:>digits$}", offset(instruction)));
            let label =
                if has_focus && index == self.rows.cursor { label.reversed() } else { label.dim() };
            let mark = breakpoint_mark(&breakpoints_at(scene, |at| is_here(at.address)));
            let mut line = Line::from(vec![mark, label, " ".into(), arrow, " ".into()]);
            line.extend(highlight::assembly(&text::plain(&render::assembly(instruction))));
            let number = |index: usize| self.all[index].place.as_ref().map(|place| place.line);
            if let Some(own) =
                number(index).filter(|own| index == top || number(index - 1) != Some(*own))
            {
                text::add_if_room(&mut line, format!("  ; line {own}").dim(), room.width);
            }
            if instruction.is_current { line.bold() } else { line }
        };
        let start = first.label.symbol.as_ref().filter(|(_, offset)| *offset == 0);
        let title = start.map_or(TITLE, |(name, _)| name);
        Contents {
            note: format!("{:#x}", first.address).dim().into(),
            ..Contents::new(title, rows.map(draw_line).collect())
        }
    }
}
