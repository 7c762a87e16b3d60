//! The selected frame's variables: a row for each, and a column for each lane.

use std::ops::Range;

use ratatui::layout::Size;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use wavebreak_debugger::data::{LaneVariable, Value};
use wavebreak_debugger::spelling;

use super::{Contents, Rows};
use crate::picture::rounded;
use crate::tui::scene::Scene;
use crate::tui::text;

const TITLE: &str = "Locals";
const MAX_NAME_WIDTH: usize = 16;
const MAX_VALUE_WIDTH: usize = 24;

#[derive(Default)]
pub struct Locals {
    pub rows: Rows,
    /// The columns scroll as rows do.
    lanes: Rows,
    /// Each lane in sight, and its columns.
    columns: Vec<(usize, Range<usize>)>,
}

/// The selected lane's value, if no lane is known to have another. It is then shown once.
fn shared_with(lane: usize, variable: &LaneVariable) -> Option<&Value> {
    let own = variable.values.get(lane)?;
    let agrees = |value: &Value| value == own || matches!(value, Value::Unavailable(_));
    variable.values.iter().all(agrees).then_some(own)
}

fn spell(value: &Value) -> String {
    text::plain(&spelling::value(value))
}

/// In a column there is no room for a reason, or for all the digits of a fraction.
fn spell_briefly(value: &Value) -> String {
    match value {
        Value::Unavailable(_) => "?".into(),
        Value::Scalar(text) if text.contains('.') => {
            text.parse().map_or_else(|_| spell(value), rounded)
        }
        _ => spell(value),
    }
}

fn width(text: &str) -> usize {
    Span::from(text).width()
}

impl Locals {
    pub fn lane_at(&self, column: usize) -> Option<usize> {
        self.columns.iter().find(|(_, columns)| columns.contains(&column)).map(|(lane, _)| *lane)
    }

    pub fn draw(&mut self, scene: &Scene, room: Size) -> Contents {
        self.columns.clear();
        if let Some(reason) = &scene.variables_error {
            return Contents::excuse(TITLE, reason, room.width);
        }
        let (all, room_width) = (&scene.variables, usize::from(room.width));
        let shared = |variable| shared_with(scene.lane(), variable);
        let has_columns = all.iter().any(|variable| shared(variable).is_none());
        let rows =
            self.rows.in_sight(all.len(), room.height.saturating_sub(has_columns.into()).into());
        let name = |variable: &LaneVariable| text::plain(&variable.name);
        let margin = all.iter().map(|variable| width(&name(variable))).fold(4, usize::max);
        let margin = margin.min(MAX_NAME_WIDTH).min(room_width / 3);
        let beside = room_width - margin;

        let varying = all[rows.clone()].iter().filter(|variable| shared(variable).is_none());
        let widths =
            varying.flat_map(|variable| &variable.values).map(|value| width(&spell_briefly(value)));
        let cell_width =
            widths.fold(2, usize::max).min(MAX_VALUE_WIDTH).min(beside.saturating_sub(1));
        let count = all.first().map_or(0, |variable| variable.values.len());
        self.lanes.track(scene.lane());
        let lanes = self.lanes.in_sight(count, beside / (cell_width + 1));
        let start = |lane: usize| margin + (lane - lanes.start) * (cell_width + 1);
        self.columns.extend(
            lanes.clone().filter(|_| has_columns).map(|lane| (lane, start(lane)..start(lane + 1))),
        );

        let active = scene.wave().map_or(u64::MAX, |wave| wave.active);
        let cell = |lane: usize, text: String| {
            let text = text::cut(&text, cell_width);
            let padding = Span::from(" ".repeat((cell_width + 1).saturating_sub(width(&text))));
            let text = if lane == scene.lane() { text.reversed() } else { text.into() };
            [padding, if active >> lane & 1 == 0 { text.dim() } else { text }]
        };
        let heading = has_columns.then(|| {
            let numbers = lanes.clone().flat_map(|lane| cell(lane, lane.to_string()));
            std::iter::once(format!("{:margin$}", "lane").into())
                .chain(numbers)
                .collect::<Line>()
                .bold()
        });
        let row = |variable| {
            let name = text::cut(&name(variable), margin);
            let padding = " ".repeat(margin.saturating_sub(width(&name)));
            let mut line = Line::from(vec![name.cyan(), padding.into()]);
            match shared(variable) {
                Some(value) => line.push_span(format!(" {}", spell(value))),
                None => line.extend(
                    lanes
                        .clone()
                        .flat_map(|lane| cell(lane, spell_briefly(&variable.values[lane]))),
                ),
            }
            line
        };
        let note = (rows.len() < all.len())
            .then(|| format!("{}-{} of {}", rows.start + 1, rows.end, all.len()));
        let lines = heading.into_iter().chain(all[rows].iter().map(row)).collect();
        Contents { note: note.unwrap_or_default().dim().into(), ..Contents::new(TITLE, lines) }
    }
}
