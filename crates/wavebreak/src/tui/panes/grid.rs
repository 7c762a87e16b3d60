//! The dispatch at a glance: a strip of its work-groups, then a row for each wave and a cell for
//! each lane, coloured by its state or by an expression's value.

use std::ops::Range;

use ratatui::layout::Size;
use ratatui::style::{Color, Stylize};
use ratatui::text::{Line, Span};
use rustc_hash::FxHashMap;
use wavebreak_debugger::backend::devices::Dispatch;
use wavebreak_debugger::data::{CodePlace, WaveRow};
use wavebreak_report::counted;

use super::{Contents, Rows};
use crate::debug::render::triple;
use crate::picture::{Palette, Scale, Shade};
use crate::tui::messages::{LaneNumbers, Request};
use crate::tui::scene::Scene;
use crate::tui::text;

const STRIP_LABEL: &str = "work-groups";

#[derive(Default)]
pub struct Grid {
    pub rows: Rows,
    /// The columns scroll as rows do.
    lanes: Rows,
    expression: Option<String>,
    /// By thread. Those of an earlier scene stay in sight until the new ones come.
    numbers: FxHashMap<u32, LaneNumbers>,
    /// The waves whose numbers have been asked for in this scene.
    asked: Option<Range<usize>>,
    shown: Range<usize>,
    /// The columns before the first lane.
    margin: usize,
    /// For each cell of the strip, the first wave of its work-groups.
    strip: Vec<Option<usize>>,
}

/// Lines, or addresses where there is no source.
fn place_of(place: &CodePlace) -> Result<(&str, u32), u64> {
    place.place.as_ref().map(|place| (&*place.file, place.line)).ok_or(place.pc)
}

fn groups_along(dispatch: &Dispatch) -> [u64; 3] {
    [0, 1, 2].map(|axis| dispatch.grid[axis].div_ceil(dispatch.group_size[axis].max(1)).into())
}

fn label(wave: &WaveRow) -> String {
    format!("({})/{}", wave.group.map_or("?".into(), triple), wave.index_in_group)
}

impl Grid {
    pub fn colour_by(&mut self, expression: Option<String>) {
        (self.expression, self.asked) = (expression, None);
        self.numbers.clear();
    }

    pub fn forget(&mut self) {
        self.asked = None;
    }

    pub fn wish(&mut self, scene: &Scene) -> Option<Request> {
        let expression = self.expression.clone()?;
        (self.asked.replace(self.shown.clone()).as_ref() != Some(&self.shown)).then_some(())?;
        let threads = scene.waves.get(self.shown.clone())?.iter().map(|wave| wave.thread).collect();
        Some(Request::Numbers { expression, threads })
    }

    pub fn accept(&mut self, numbers: Vec<(u32, LaneNumbers)>) {
        self.numbers = numbers.into_iter().collect();
    }

    /// The index of a wave, and one of its lanes.
    pub fn lane_at(&self, scene: &Scene, column: usize, row: usize) -> Option<(usize, usize)> {
        let cell = column.checked_sub(self.margin);
        let Some(row) = row.checked_sub(1) else { return Some(((*self.strip.get(cell?)?)?, 0)) };
        let wave = Some(self.rows.top + row).filter(|wave| *wave < scene.waves.len())?;
        let lane = cell
            .map(|cell| self.lanes.top + cell)
            .filter(|lane| *lane < scene.waves[wave].used_lanes);
        Some((wave, lane.unwrap_or(scene.lane())))
    }

    pub fn draw(&mut self, scene: &Scene, room: Size, palette: Palette) -> Contents {
        if scene.waves.is_empty() {
            (self.shown, self.strip) = Default::default();
            return Contents::excuse("Waves", "No wave is on the GPU.", room.width);
        }
        self.rows.track(scene.wave_index().unwrap_or(0));
        self.shown = self.rows.in_sight(scene.waves.len(), room.height.saturating_sub(1).into());
        let waves = &scene.waves[self.shown.clone()];
        let digits =
            scene.waves.iter().map(|wave| wave.thread).max().unwrap_or(0).to_string().len();
        let size = scene.waves.iter().map(|wave| wave.used_lanes).max().unwrap_or(0);
        let widest = waves.iter().map(|wave| label(wave).len() + 1).max().unwrap_or(0);
        // Lanes matter more than the thread's number.
        let is_numbered = digits + 1 + widest + size <= room.width.into();
        self.margin =
            (widest + if is_numbered { digits + 1 } else { 0 }).max(STRIP_LABEL.len() + 1);
        let beside = usize::from(room.width).saturating_sub(self.margin).max(1);
        self.lanes.track(scene.lane());
        let lanes = self.lanes.in_sight(size, beside);

        let mut lines = vec![self.draw_strip(scene, beside)];
        let numbers = waves.iter().filter_map(|wave| self.numbers.get(&wave.thread)?.as_ref().ok());
        let numbers: Vec<f64> = numbers.flatten().flatten().copied().collect();
        let scale = Scale::spanning(numbers.iter().copied()).unwrap_or_default();
        let selected = scene.wave();
        for wave in waves {
            let is_selected = selected.is_some_and(|own| own.thread == wave.thread);
            let is_with_selected =
                selected.is_some_and(|own| place_of(&own.place) == place_of(&wave.place));
            let number =
                if is_numbered { format!("{:digits$} ", wave.thread) } else { String::new() };
            let name = format!("{:1$}", number + &label(wave), self.margin);
            let mut line = Line::from(if is_selected { name.bold() } else { name.dim() });
            line.extend(lanes.clone().map(|lane| {
                let is_active = wave.active >> lane & 1 != 0;
                let cell = match &self.expression {
                    _ if lane >= wave.used_lanes => " ".into(),
                    Some(_) => value_cell(
                        self.number(wave, lane).map(|it| scale.shade(it)),
                        is_active,
                        palette,
                    ),
                    None if !is_active => "·".yellow(),
                    None => "■".fg(if is_with_selected { Color::Green } else { Color::LightBlue }),
                };
                // The selected lane keeps its colour, on a ground of the terminal's text colour.
                let colour = cell.style.bg.or(cell.style.fg).unwrap_or_default();
                if is_selected && lane == scene.lane() {
                    cell.fg(Color::Reset).bg(colour).reversed()
                } else {
                    cell
                }
            }));
            let function = text::plain(wave.place.function.as_deref().unwrap_or("??"));
            let number =
                place_of(&wave.place).map_or(String::new(), |(_, line)| format!(":{line}"));
            text::add_if_room(&mut line, format!(" {function}{number}").dim(), room.width);
            lines.push(line);
        }
        let note = match &self.expression {
            None => vec![
                "■".green(),
                " here  ".into(),
                "■".light_blue(),
                " elsewhere  ".into(),
                "·".yellow(),
                " inactive".into(),
            ],
            Some(expression) => {
                let name = format!("{}: ", text::cut(&text::plain(expression), 16)).cyan();
                let legend = match numbers.is_empty() {
                    true => vec!["no value here".dim()],
                    false => scale
                        .legend(palette, |mark| numbers.iter().any(|it| scale.shade(*it) == mark)),
                };
                [vec![name], legend].concat()
            }
        };
        Contents { title: title(scene), note: note.into(), lines }
    }

    fn number(&self, wave: &WaveRow, lane: usize) -> Option<f64> {
        *self.numbers.get(&wave.thread)?.as_ref().ok()?.get(lane)?
    }

    /// A cell stands for as many work-groups as it must, and shows the liveliest of them.
    fn draw_strip(&mut self, scene: &Scene, width: usize) -> Line<'static> {
        self.strip.clear();
        let Some(dispatch) = &scene.dispatch else { return Line::default() };
        let [across, down, deep] = groups_along(dispatch);
        let total = (across * down).saturating_mul(deep);
        let waiting: u64 =
            dispatch.waiting_groups.iter().map(|groups| groups.end - groups.start).sum();
        let number = |wave: &WaveRow| {
            let [x, y, z] = wave.group.filter(|_| wave.dispatch == dispatch.number)?.map(u64::from);
            Some((z * down + y).saturating_mul(across).saturating_add(x))
        };
        let mut live: Vec<_> = scene.waves.iter().filter_map(number).collect();
        live.dedup();
        let done = total.saturating_sub(waiting + live.len() as u64);
        let counts = format!(" {done} done, {} live, {waiting} waiting", live.len());
        let per_cell = total.div_ceil(width.saturating_sub(counts.len()).max(1) as u64).max(1);
        self.strip.resize(total.div_ceil(per_cell) as usize, None);
        for (index, wave) in scene.waves.iter().enumerate().rev() {
            if let Some(cell) =
                number(wave).and_then(|at| self.strip.get_mut((at / per_cell) as usize))
            {
                *cell = Some(index);
            }
        }
        let selected = scene.wave().and_then(number).map(|at| at / per_cell);
        let cell = |(index, wave): (u64, &Option<usize>)| {
            let is_waiting = |groups: &Range<u64>| {
                !groups.is_empty()
                    && (groups.start / per_cell..=(groups.end - 1) / per_cell).contains(&index)
            };
            match wave {
                Some(_) if selected == Some(index) => "◆".green(),
                Some(_) => "■".light_blue(),
                None if dispatch.waiting_groups.iter().any(is_waiting) => "□".dim(),
                None => "─".dim(),
            }
        };
        let mut line = Line::from(format!("{STRIP_LABEL:0$}", self.margin).dim());
        line.extend((0..).zip(&self.strip).map(cell));
        line.push_span(counts.dim());
        line
    }
}

fn value_cell(shade: Option<Shade>, is_active: bool, palette: Palette) -> Span<'static> {
    match shade {
        None => if is_active { "?" } else { "·" }.dim(),
        Some(shade @ Shade::Level(_)) if palette != Palette::None => {
            if is_active { "■" } else { "□" }.fg(palette.colour(shade))
        }
        Some(shade) if is_active => palette.cell(shade),
        Some(shade) => palette.cell(shade).dim(),
    }
}

/// Such as `16 waves, lane 3 (2,0,0)[3,0,0]`.
fn title(scene: &Scene) -> String {
    let waves = counted(scene.waves.len() as u64, "wave");
    let Some(lane) = scene.focus.as_ref().and_then(|focus| focus.lane.as_ref()) else {
        return waves;
    };
    format!(
        "{waves}, lane {} {}",
        lane.number,
        lane.target_id.rsplit(' ').next().unwrap_or_default()
    )
}
