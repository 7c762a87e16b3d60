//! A heat map in the cells of a terminal.

use anstyle::{Ansi256Color, RgbColor};
use ratatui::layout::Size;
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};

use super::{Dots, HeatMap, Palette, Shade, reduction};

/// The most cells that a dot is wide.
const MAX_ZOOM: usize = 4;

impl HeatMap {
    /// Rows of dots after their first index, and a legend. It fits if `room` is not tiny.
    pub fn draw(&self, room: Size, palette: Palette) -> Vec<Line<'static>> {
        let Dots { block, all, .. } = &self.dots;
        let labelled =
            if self.is_vector { all.len() * block[1] } else { self.dots.height() * block[0] };
        let margin = (labelled - 1).to_string().len();
        let width = usize::from(room.width).saturating_sub(margin + 1).max(1);
        let height = usize::from(room.height).saturating_sub(1).max(1);
        // With colour, a cell holds two dots, one above the other.
        let dots_high = if palette == Palette::None { height } else { height * 2 };
        let (dots, columns) = self.fitted(width, dots_high);
        let shades: Vec<_> = dots.all.iter().map(|dot| dot.shade()).collect();
        let rows: Vec<_> = shades.chunks(columns).collect();
        let is_halved = rows.len() > height;
        let zoom = if is_halved { 1 } else { (width / columns).clamp(1, MAX_ZOOM) };
        let stride = if self.is_vector { columns * dots.block[1] } else { dots.block[0] };

        let rows_a_line = 1 + usize::from(is_halved);
        let line = |(number, pair): (usize, &[&[Shade]])| {
            let label = format!("{:margin$} ", number * rows_a_line * stride).dim();
            let cell = |(column, upper): (usize, &Shade)| match is_halved {
                true => halves(palette, *upper, pair.get(1).and_then(|row| row.get(column))),
                false => palette.cell(*upper),
            };
            let cells = pair[0].iter().enumerate().map(cell);
            let cells = cells.map(|cell| Span::styled(cell.content.repeat(zoom), cell.style));
            std::iter::once(label).chain(cells).collect()
        };
        let mut lines: Vec<Line> = rows.chunks(rows_a_line).enumerate().map(line).collect();
        let mut legend = vec![Span::from(" ".repeat(margin + 1))];
        legend.extend(self.scale.legend(palette, |mark| shades.contains(&mark)));
        legend.extend(reduction(dots.block).map(|text| format!("  {text}").dim()));
        lines.push(legend.into());
        lines
    }

    /// The dots, and how many make a row. A vector is wrapped at a power of two.
    fn fitted(&self, width: usize, height: usize) -> (Dots, usize) {
        let own = &self.dots;
        if self.is_vector {
            let columns = 1 << width.ilog2();
            let dots = own.reduced([1, own.width.div_ceil(columns * height).next_power_of_two()]);
            let columns = columns.min(dots.width);
            return (dots, columns);
        }
        let dots = own.reduced([own.height().div_ceil(height), own.width.div_ceil(width)]);
        let columns = dots.width;
        (dots, columns)
    }
}

fn halves(palette: Palette, upper: Shade, lower: Option<&Shade>) -> Span<'static> {
    let lower = lower.map_or(Color::Reset, |lower| palette.colour(*lower));
    Span::styled("▀", Style::new().fg(palette.colour(upper)).bg(lower))
}

/// A line of a drawing, with the escape sequences for its colours.
pub fn to_ansi(line: &Line) -> String {
    let colour = |colour| match colour {
        Color::Rgb(red, green, blue) => Some(RgbColor(red, green, blue).into()),
        Color::Indexed(index) => Some(Ansi256Color(index).into()),
        _ => None,
    };
    let painted = |span: &Span| {
        let style = anstyle::Style::new()
            .fg_color(span.style.fg.and_then(colour))
            .bg_color(span.style.bg.and_then(colour));
        format!("{style}{}{style:#}", span.content)
    };
    line.iter().map(painted).collect()
}
