//! Arrays as heat maps: on a terminal, and in files.

mod drawing;
pub mod files;
mod scale;

use wavebreak_debugger::data::{NumberArray, NumberKind};
use wavebreak_report::counted;

pub use self::drawing::to_ansi;
pub use self::scale::{Palette, Scale, Shade, rounded};

/// No terminal shows more along one side of a matrix, or in all of a vector.
const MAX_SIDE: usize = 1 << 10;
const MAX_LENGTH: usize = 1 << 16;

/// Some neighbouring elements, which make one dot of the picture.
#[derive(Clone, Copy, Default)]
struct Dot {
    /// Of the finite ones' places on the scale.
    sum: f64,
    finite: u32,
    /// The gravest of those that are not finite.
    mark: Option<Shade>,
}

impl Dot {
    fn add(&mut self, other: Self) {
        self.sum += other.sum;
        self.finite += other.finite;
        self.mark = self.mark.max(other.mark);
    }

    /// One NaN among a million numbers still shows.
    fn shade(self) -> Shade {
        self.mark.unwrap_or_else(|| Shade::at(self.sum / f64::from(self.finite)))
    }
}

/// Dots in rows. Each stands for a block of elements.
struct Dots {
    width: usize,
    /// Its rows and columns.
    block: [usize; 2],
    all: Vec<Dot>,
}

impl Dots {
    /// Joins blocks of the dots of a picture that has so many rows and columns.
    fn gather(dots: impl Iterator<Item = Dot>, size: [usize; 2], block: [usize; 2]) -> Self {
        let [height, width] = [0, 1].map(|axis| size[axis].div_ceil(block[axis]));
        let mut all = vec![Dot::default(); height * width];
        for (index, dot) in dots.enumerate() {
            all[index / size[1] / block[0] * width + index % size[1] / block[1]].add(dot);
        }
        Self { width, block, all }
    }

    fn height(&self) -> usize {
        self.all.len() / self.width
    }

    fn reduced(&self, by: [usize; 2]) -> Self {
        let dots = Self::gather(self.all.iter().copied(), [self.height(), self.width], by);
        Self { block: [0, 1].map(|axis| self.block[axis] * by[axis]), ..dots }
    }
}

/// Small enough to be drawn again at once, whatever the size of its array.
pub struct HeatMap {
    /// The array's name and type.
    pub title: String,
    /// Its range, and where it is not finite.
    summary: String,
    scale: Scale,
    is_vector: bool,
    dots: Dots,
}

/// An array of more than two dimensions has its planes one below the other.
fn rows_and_columns(array: &NumberArray) -> [usize; 2] {
    let (columns, outer) = array.shape.split_last().unwrap_or((&1, &[]));
    [outer.iter().product(), *columns]
}

fn dots_of(array: &NumberArray, scale: Scale, block: [usize; 2]) -> Dots {
    let dot = |value| match Shade::of_non_finite(value) {
        None => Dot { sum: scale.place(value), finite: 1, mark: None },
        mark => Dot { mark, ..Dot::default() },
    };
    Dots::gather(array.values().map(dot), rows_and_columns(array), block)
}

fn subscripts(indices: impl Iterator<Item = usize>) -> String {
    indices.map(|index| format!("[{index}]")).collect()
}

fn summary(array: &NumberArray, range: Option<Scale>) -> String {
    let spell = |value: f64| match array.kind() {
        NumberKind::Float | NumberKind::BrainFloat => rounded(value),
        _ if value.abs() < 2f64.powi(f64::MANTISSA_DIGITS as i32) => value.to_string(),
        _ => rounded(value),
    };
    let mut found = Shade::MARKS.map(|_| (0, 0));
    for (index, value) in array.values().enumerate().filter(|(_, value)| !value.is_finite()) {
        let kind = Shade::MARKS.iter().position(|mark| Some(*mark) == Shade::of_non_finite(value));
        let (count, first) = &mut found[kind.unwrap_or_default()];
        (*count, *first) = (*count + 1, if *count == 0 { index } else { *first });
    }
    let marks = Shade::MARKS.into_iter().zip(found).filter(|(_, (count, _))| *count > 0);
    let marks = marks.map(|(mark, (count, first))| {
        let stride = |axis: usize| array.shape[axis + 1..].iter().product::<usize>();
        let indices = (0..array.shape.len()).map(|axis| first / stride(axis) % array.shape[axis]);
        let from = if count == 1 { "at" } else { "from" };
        format!("{count} {} {from} {}", mark.name(), subscripts(indices))
    });
    let range = range.map(|Scale { low, high }| format!("{} to {}", spell(low), spell(high)));
    range.into_iter().chain(marks).collect::<Vec<_>>().join(", ")
}

impl HeatMap {
    /// Without a scale, that runs from the least finite value to the greatest.
    pub fn new(name: &str, array: &NumberArray, scale: Option<Scale>) -> Self {
        let range = Scale::spanning(array.values());
        let scale = scale.or(range).unwrap_or_default();
        let ([rows, columns], is_vector) = (rows_and_columns(array), array.shape.len() == 1);
        let block = match is_vector {
            true => [1, columns.div_ceil(MAX_LENGTH).next_power_of_two()],
            false => [rows.div_ceil(MAX_SIDE), columns.div_ceil(MAX_SIDE)],
        };
        let shape = subscripts(array.shape.iter().copied());
        Self {
            title: format!("{name}: {}{shape}", array.element_type),
            summary: summary(array, range),
            scale,
            is_vector,
            dots: dots_of(array, scale, block),
        }
    }

    pub fn heading(&self) -> String {
        format!("{}, {}", self.title, self.summary)
    }
}

/// What a dot stands for, if that is more than one element.
fn reduction(block: [usize; 2]) -> Option<String> {
    match block {
        [1, 1] => None,
        [1, count] => Some(format!("each dot: the mean of {}", counted(count as u64, "element"))),
        [rows, columns] => Some(format!("each dot: the mean of {rows} by {columns}")),
    }
}
