//! The benchmark's table, printed a row at a time as the figures come.

use wavebreak_testbed::Measurement;

const MIB: f64 = (1 << 20) as f64;

/// One workload's runs. One that failed, or was left out, is `None`.
pub struct Row {
    pub pocl: Measurement,
    pub oclgrind: Option<Measurement>,
    /// One for each target.
    pub wavebreak: Vec<Option<Measurement>>,
}

pub struct Table<'a> {
    pub targets: &'a [String],
    pub has_oclgrind: bool,
}

type Figure = Box<dyn Fn(&Row) -> Option<f64>>;

struct Column {
    heading: String,
    decimals: usize,
    figure: Figure,
}

impl Table<'_> {
    pub fn print_heading(&self, set: &str) {
        println!();
        self.print(set, |column| column.heading.clone());
    }

    pub fn print_row(&self, name: &str, row: &Row) {
        self.print(name, |column| column.format((column.figure)(row)));
    }

    pub fn print_means(&self, rows: &[Row]) {
        self.print("geometric mean", |column| {
            column.format(geometric_mean(rows.iter().map(&column.figure)))
        });
    }

    pub fn print_legend(&self) {
        println!(
            "\nms: the best of three launches. MiB: peak resident size of the largest process."
        );
        println!("x PoCL: Wavebreak's time over PoCL's.");
        if self.has_oclgrind {
            println!(
                "speed-up: Oclgrind's time, scaled up from fewer work-groups, over Wavebreak's."
            );
        }
    }

    fn print(&self, label: &str, cell: impl Fn(&Column) -> String) {
        print!("{label:14}");
        for column in self.columns() {
            print!("  {:>width$}", cell(&column), width = column.heading.len().max(5));
        }
        println!();
    }

    fn columns(&self) -> Vec<Column> {
        let mut columns = vec![
            Column::new("PoCL ms", 2, |row| Some(milliseconds(&row.pocl))),
            Column::new("MiB", 0, |row| Some(mebibytes(&row.pocl))),
        ];
        if self.has_oclgrind {
            columns.push(Column::new("Oclgrind ms", 0, scaled_oclgrind));
            columns.push(Column::new("MiB", 0, |row| row.oclgrind.as_ref().map(mebibytes)));
        }
        for (index, target) in self.targets.iter().enumerate() {
            let time = move |row: &Row| row.wavebreak[index].as_ref().map(milliseconds);
            columns.push(Column::new(&format!("  {target} ms"), 2, time));
            columns.push(Column::new("x PoCL", 2, move |row| {
                Some(time(row)? / milliseconds(&row.pocl))
            }));
            if self.has_oclgrind {
                columns.push(Column::new("speed-up", 0, move |row| {
                    Some(scaled_oclgrind(row)? / time(row)?)
                }));
            }
            columns.push(Column::new("MiB", 0, move |row| {
                row.wavebreak[index].as_ref().map(mebibytes)
            }));
        }
        columns
    }
}

impl Column {
    fn new(heading: &str, decimals: usize, figure: impl Fn(&Row) -> Option<f64> + 'static) -> Self {
        Self { heading: heading.into(), decimals, figure: Box::new(figure) }
    }

    fn format(&self, figure: Option<f64>) -> String {
        figure.map_or("-".into(), |figure| format!("{figure:.*}", self.decimals))
    }
}

fn milliseconds(measurement: &Measurement) -> f64 {
    measurement.seconds * 1e3
}

fn mebibytes(measurement: &Measurement) -> f64 {
    measurement.peak_memory as f64 / MIB
}

fn scaled_oclgrind(row: &Row) -> Option<f64> {
    let oclgrind = row.oclgrind.as_ref()?;
    Some(milliseconds(oclgrind) * f64::from(row.pocl.groups) / f64::from(oclgrind.groups))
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
