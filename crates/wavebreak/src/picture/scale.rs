//! From numbers to colours, or to characters where there is no colour.

use ratatui::style::{Color, Style};
use ratatui::text::Span;

/// Evenly spaced samples of viridis (CC0), whose lightness rises steadily for colour-blind eyes too.
const RAMP: [[u8; 3]; 9] = [
    [68, 1, 84],
    [71, 45, 123],
    [59, 82, 139],
    [44, 114, 142],
    [33, 145, 140],
    [40, 174, 128],
    [94, 201, 98],
    [173, 220, 48],
    [253, 231, 37],
];
const BARS: [&str; 8] = ["▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];

/// The values at the two ends of the ramp.
#[derive(Clone, Copy, Default)]
pub struct Scale {
    pub low: f64,
    pub high: f64,
}

impl Scale {
    /// None if no value is finite.
    pub fn spanning(values: impl Iterator<Item = f64>) -> Option<Self> {
        let finite = values.filter(|value| value.is_finite());
        let ends = finite.map(|value| Self { low: value, high: value });
        ends.reduce(|a, b| Self { low: a.low.min(b.low), high: a.high.max(b.high) })
    }

    /// From 0 to 1, for a finite value.
    pub(super) fn place(self, value: f64) -> f64 {
        // The distance between two finite numbers may be infinite.
        let part = if (self.high - self.low).is_finite() { 1.0 } else { 0.5 };
        let span = self.high * part - self.low * part;
        if span > 0.0 { ((value * part - self.low * part) / span).clamp(0.0, 1.0) } else { 0.0 }
    }

    pub fn shade(self, value: f64) -> Shade {
        Shade::of_non_finite(value).unwrap_or_else(|| Shade::at(self.place(value)))
    }

    /// The ramp between its two ends, and then the marks that are in use.
    pub fn legend(self, palette: Palette, is_used: impl Fn(Shade) -> bool) -> Vec<Span<'static>> {
        let step = |index| palette.cell(Shade::at(index as f64 / (BARS.len() - 1) as f64));
        let mut spans = vec![Span::from(rounded(self.low) + " ")];
        if self.low < self.high {
            spans.extend((0..BARS.len()).map(step));
            spans.push(format!(" {}", rounded(self.high)).into());
        } else {
            spans.push(step(0));
        }
        for mark in Shade::MARKS.into_iter().filter(|mark| is_used(*mark)) {
            spans.extend(["  ".into(), palette.cell(mark), format!(" {}", mark.name()).into()]);
        }
        spans
    }
}

/// To six significant digits.
pub fn rounded(value: f64) -> String {
    let value = format!("{value:.5e}").parse().unwrap_or(value);
    match value.abs() {
        0.0 | 1e-4..1e6 => value.to_string(),
        _ => format!("{value:e}"),
    }
}

/// In the order in which they hide one another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shade {
    Level(u8),
    NegativeInfinity,
    Infinity,
    NotNumber,
}

impl Shade {
    pub(super) const MARKS: [Self; 3] = [Self::NotNumber, Self::Infinity, Self::NegativeInfinity];

    pub(super) fn at(place: f64) -> Self {
        Self::Level((place * f64::from(u8::MAX)).round() as u8)
    }

    pub(super) fn of_non_finite(value: f64) -> Option<Self> {
        match value {
            f64::INFINITY => Some(Self::Infinity),
            f64::NEG_INFINITY => Some(Self::NegativeInfinity),
            _ => value.is_nan().then_some(Self::NotNumber),
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Level(_) => "finite",
            Self::NegativeInfinity => "-inf",
            Self::Infinity => "+inf",
            Self::NotNumber => "NaN",
        }
    }

    pub fn character(self) -> &'static str {
        match self {
            Self::Level(level) => BARS[usize::from(level) * BARS.len() / 256],
            Self::NegativeInfinity => "-",
            Self::Infinity => "+",
            Self::NotNumber => "N",
        }
    }

    pub(super) fn rgb(self) -> [u8; 3] {
        match self {
            Self::Level(level) => {
                let along = f32::from(level) / f32::from(u8::MAX) * (RAMP.len() - 1) as f32;
                let stop = (along as usize).min(RAMP.len() - 2);
                let mix = |from: u8, to: u8| {
                    f32::from(from) + (f32::from(to) - f32::from(from)) * (along - stop as f32)
                };
                [0, 1, 2].map(|part| mix(RAMP[stop][part], RAMP[stop + 1][part]).round() as u8)
            }
            Self::NegativeInfinity => [255, 135, 255],
            Self::Infinity => [255, 255, 255],
            Self::NotNumber => [255, 0, 0],
        }
    }
}

/// The colours that a terminal has.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Palette {
    #[default]
    None,
    Indexed,
    Direct,
}

impl Palette {
    pub fn of_terminal(has_colour: bool) -> Self {
        match (has_colour, anstyle_query::truecolor()) {
            (false, _) => Self::None,
            (true, false) => Self::Indexed,
            (true, true) => Self::Direct,
        }
    }

    pub fn colour(self, shade: Shade) -> Color {
        let [red, green, blue] = shade.rgb();
        // The levels of xterm's cube are 0, 95, 135, 175, 215 and 255.
        let level = |part: u8| if part < 48 { 0 } else { (part.saturating_sub(35) / 40).max(1) };
        match self {
            Self::None => Color::Reset,
            Self::Indexed => Color::Indexed(16 + 36 * level(red) + 6 * level(green) + level(blue)),
            Self::Direct => Color::Rgb(red, green, blue),
        }
    }

    /// A whole cell of one shade.
    pub fn cell(self, shade: Shade) -> Span<'static> {
        let filled = Style::new().fg(Color::Indexed(16)).bg(self.colour(shade));
        match (self, shade) {
            (Self::None, _) => shade.character().into(),
            (_, Shade::Level(_)) => Span::styled(" ", filled),
            _ => Span::styled(shade.character(), filled),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_widest_and_narrowest_scales_keep_their_ends_apart() {
        for (low, high) in [(f64::MIN, f64::MAX), (0.0, f64::from_bits(1)), (-1.0, 1.0)] {
            let scale = Scale { low, high };
            assert_eq!([low, high].map(|end| scale.place(end)), [0.0, 1.0], "{low} to {high}");
        }
    }
}
