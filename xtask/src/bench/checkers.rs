//! What all the checkers together cost, in time and in memory.

use std::path::Path;

use anyhow::Result;
use wavebreak_testbed::{Device, Measurement, Program, Run, Stack, Workload};

use super::table::{Column, MIB, Table, milliseconds, scaled};
use super::{Arguments, on_oclgrind};

pub const NAME: &str = "check";
const OCLGRIND_CHECKS: &[&str] = &["--data-races", "--uninitialized"];
/// Enough that wavebreak is larger than the program's runtime, and ten times that.
const FOOTPRINTS: [u32; 2] = [200, 2000];
const STRIDES: [(&str, u32); 2] = [("in order", 1), ("strided", 64)];

struct Row {
    oclgrind: Option<Measurement>,
    /// On one thread and then checked, for each target.
    wavebreak: Vec<[Measurement; 2]>,
}

pub fn run(binary: &Path, workloads: &[Workload], arguments: &Arguments, cores: u32) -> Result<()> {
    let table = table(arguments);
    for set in workloads.chunk_by(|left, right| left.set == right.set) {
        table.print_heading(&set[0].set);
        let mut rows = Vec::new();
        for workload in set {
            let pocl = workload.run(Device::Pocl, workload.groups)?;
            let on_target = |target: &String| {
                let under = |subcommand| {
                    workload.run_like(
                        &pocl,
                        Device::Wavebreak { binary, subcommand, target, simd: None },
                    )
                };
                Ok([under(&["run", "--threads", "1"])?, under(&["check"])?])
            };
            let oclgrind = (!arguments.no_oclgrind)
                .then(|| on_oclgrind(workload, OCLGRIND_CHECKS, cores))
                .and_then(|result| {
                    result.inspect_err(|error| eprintln!("{}: {error:#}", workload.name)).ok()
                });
            let row = Row {
                oclgrind,
                wavebreak: arguments.gpu.iter().map(on_target).collect::<Result<_>>()?,
            };
            table.print_row(&workload.name, &row);
            rows.push(row);
        }
        table.print_means(&rows);
    }
    println!("\nx run: the time of `check` over that of `run --threads 1`. The goal is at most 5.");
    if !arguments.no_oclgrind {
        let options = OCLGRIND_CHECKS.join(" ");
        println!("speed-up: over Oclgrind with {options}. The goal is at least 100.");
    }
    measure_memory(binary)
}

fn table(arguments: &Arguments) -> Table<Row> {
    let oclgrind = |row: &Row| Some(scaled(row.oclgrind.as_ref()?, &row.wavebreak.first()?[0]));
    let mut columns = Vec::new();
    if !arguments.no_oclgrind {
        columns.push(Column::new("Oclgrind ms", 0, oclgrind));
    }
    for (index, target) in arguments.gpu.iter().enumerate() {
        let plain = move |row: &Row| milliseconds(&row.wavebreak[index][0]);
        let checked = move |row: &Row| milliseconds(&row.wavebreak[index][1]);
        columns.extend([
            Column::new(&format!("  {target} run ms"), 2, move |row| Some(plain(row))),
            Column::new("check ms", 2, move |row| Some(checked(row))),
            Column::new("x run", 2, move |row| Some(checked(row) / plain(row))),
        ]);
        if !arguments.no_oclgrind {
            columns
                .push(Column::new("speed-up", 0, move |row| Some(oclgrind(row)? / checked(row))));
        }
    }
    Table { columns }
}

fn measure_memory(binary: &Path) -> Result<()> {
    let program = Program::new("bench/workloads/footprint.hip").flags(&["-O2"]).build(Stack::B)?;
    let table = Table {
        columns: vec![
            Column::new("touched MiB", 0, |&(touched, _): &(f64, f64)| Some(touched)),
            Column::new("peak MiB", 0, |&(_, peak)| Some(peak)),
            Column::new("x touched", 2, |&(touched, peak)| Some(peak / touched)),
        ],
    };
    table.print_heading("memory");
    for (name, stride) in STRIDES {
        for touched in FOOTPRINTS {
            let mut command = Stack::B.command(binary)?;
            command.arg("check").arg(&program).args([touched, stride].map(|it| it.to_string()));
            let peak = command.run()?.success()?.peak_memory;
            table.print_row(name, &(touched.into(), peak as f64 / MIB));
        }
    }
    println!(
        "\npeak: wavebreak's resident size, the GPU's memory included. The goal is at most 4 x."
    );
    Ok(())
}
