//! The benchmark's table, printed a row at a time as the figures come.

use wavebreak_testbed::Measurement;

pub const MIB: f64 = (1 << 20) as f64;

/// One workload's runs. One that failed, or was left out, is `None`.
pub struct Row {
    pub pocl: Measurement,
    pub oclgrind: Option<Measurement>,
    /// One for each target.
    pub wavebreak: Vec<Option<Measurement>>,
}

pub struct Table<R> {
    pub columns: Vec<Column<R>>,
}

type Figure<R> = Box<dyn Fn(&R) -> Option<f64>>;

pub struct Column<R> {
    heading: String,
    decimals: usize,
    figure: Figure<R>,
}

impl<R> Table<R> {
    pub fn print_heading(&self, set: &str) {
        println!();
        self.print(set, |column| column.heading.clone());
    }

    pub fn print_row(&self, name: &str, row: &R) {
        self.print(name, |column| column.format((column.figure)(row)));
    }

    pub fn print_means(&self, rows: &[R]) {
        self.print("geometric mean", |column| {
            column.format(geometric_mean(rows.iter().map(&column.figure)))
        });
    }

    fn print(&self, label: &str, cell: impl Fn(&Column<R>) -> String) {
        print!("{label:14}");
        for column in &self.columns {
            print!("  {:>width$}", cell(column), width = column.heading.len().max(5));
        }
        println!();
    }
}

impl Table<Row> {
    pub fn print_legend(has_oclgrind: bool) {
        println!(
            "\nms: the best of three launches. MiB: peak resident size of the largest process."
        );
        println!("x PoCL: Wavebreak's time over PoCL's.");
        if has_oclgrind {
            println!(
                "speed-up: Oclgrind's time, scaled up from fewer work-groups, over Wavebreak's."
            );
        }
    }

    pub fn of_speeds(targets: &[String], has_oclgrind: bool) -> Self {
        let mut columns = vec![
            Column::new("PoCL ms", 2, |row: &Row| Some(milliseconds(&row.pocl))),
            Column::new("MiB", 0, |row: &Row| Some(mebibytes(&row.pocl))),
        ];
        if has_oclgrind {
            columns.push(Column::new("Oclgrind ms", 0, scaled_oclgrind));
            columns.push(Column::new("MiB", 0, |row: &Row| row.oclgrind.as_ref().map(mebibytes)));
        }
        for (index, target) in targets.iter().enumerate() {
            let time = move |row: &Row| row.wavebreak[index].as_ref().map(milliseconds);
            columns.push(Column::new(&format!("  {target} ms"), 2, time));
            columns.push(Column::new("x PoCL", 2, move |row: &Row| {
                Some(time(row)? / milliseconds(&row.pocl))
            }));
            if has_oclgrind {
                columns.push(Column::new("speed-up", 0, move |row: &Row| {
                    Some(scaled_oclgrind(row)? / time(row)?)
                }));
            }
            columns.push(Column::new("MiB", 0, move |row: &Row| {
                row.wavebreak[index].as_ref().map(mebibytes)
            }));
        }
        Self { columns }
    }
}

impl<R> Column<R> {
    pub fn new(
        heading: &str,
        decimals: usize,
        figure: impl Fn(&R) -> Option<f64> + 'static,
    ) -> Self {
        Self { heading: heading.into(), decimals, figure: Box::new(figure) }
    }

    fn format(&self, figure: Option<f64>) -> String {
        figure.map_or("-".into(), |figure| format!("{figure:.*}", self.decimals))
    }
}

pub fn milliseconds(measurement: &Measurement) -> f64 {
    measurement.seconds * 1e3
}

fn mebibytes(measurement: &Measurement) -> f64 {
    measurement.peak_memory as f64 / MIB
}

fn scaled_oclgrind(row: &Row) -> Option<f64> {
    Some(scaled(row.oclgrind.as_ref()?, &row.pocl))
}

/// The milliseconds that a run of some work-groups would take for as many as `full` has.
pub fn scaled(part: &Measurement, full: &Measurement) -> f64 {
    milliseconds(part) * f64::from(full.groups) / f64::from(part.groups)
}

/// There is no mean if a figure is missing: one of the rest would flatter.
fn geometric_mean(figures: impl ExactSizeIterator<Item = Option<f64>>) -> Option<f64> {
    let count = figures.len() as f64;
    Some((figures.map(|figure| Some(figure?.ln())).sum::<Option<f64>>()? / count).exp())
}

#[cfg(test)]
mod tests {
    use super::geometric_mean;

    #[test]
    fn a_mean_needs_every_figure() {
        let mean = geometric_mean([Some(2.0), Some(4.0), Some(27.0)].into_iter()).unwrap();
        assert!((mean - 6.0).abs() < 1e-12);
        assert_eq!(geometric_mean([Some(2.0), None].into_iter()), None);
    }
}
