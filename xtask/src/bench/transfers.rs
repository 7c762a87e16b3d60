//! What the driver itself costs: a launch, an idle program, and copies and fills.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use wavebreak_testbed::{Program, Run, Stack};

use super::table::{Column, Table};

pub const NAME: &str = "transfers";
/// A GPU polls less and less often, for about this long.
const SETTLING: Duration = Duration::from_millis(500);
const IDLING: Duration = Duration::from_secs(3);
const TRANSFERS: [&str; 5] = ["to-device", "from-pinned", "to-host", "on-device", "fill"];

/// A figure, and what it is held against, on each stack.
type Row = [[f64; 2]; Stack::ROCM.len()];

pub fn run(wavebreak: &Path) -> Result<()> {
    let all: Vec<_> =
        Stack::ROCM.iter().map(|&it| measure(wavebreak, it)).collect::<Result<_>>()?;
    let table = |peer: &str| {
        let columns = Stack::ROCM.iter().enumerate().flat_map(|(index, stack)| {
            [
                Column::new(&format!("  stack {stack:?}"), 2, move |row: &Row| Some(row[index][0])),
                Column::new(&format!("x {peer}"), 2, move |row: &Row| {
                    Some(row[index][0] / row[index][1])
                }),
            ]
        });
        Table { columns: columns.collect() }
    };
    let costs = table("limit");
    costs.print_heading("driver");
    for (label, name, limit) in [("launch, us", "launch", 50.0), ("idle, % core", "idle", 1.0)] {
        costs.print_row(label, &std::array::from_fn(|stack| [all[stack][name], limit]));
    }
    let rates = table("memcpy");
    rates.print_heading("GB/s");
    for name in TRANSFERS {
        rates.print_row(
            name,
            &std::array::from_fn(|stack| [name, "memcpy"].map(|it| all[stack][it])),
        );
    }
    println!("\nlaunch: the median of an empty launch and its wait. The limit is 50 microseconds.");
    println!("idle: all of wavebreak's and the program's threads. The limit is 1% of a core.");
    println!("x memcpy: over memcpy's speed on the same 256 MiB. The goal is at least 0.5.");
    Ok(())
}

fn measure(wavebreak: &Path, stack: Stack) -> Result<HashMap<String, f64>> {
    let program = Program::new("bench/workloads/transfers.hip").flags(&["-O2"]).build(stack)?;
    let mut command = stack.command(wavebreak)?;
    let printed = command.arg("run").arg(program).run()?.success()?.stdout;
    let mut figures = HashMap::new();
    for (name, figure) in printed.lines().filter_map(|line| line.split_once(' ')) {
        figures.insert(name.into(), figure.parse()?);
    }
    let idler = command.arg("idle").start()?;
    idler.wait_for("idle")?;
    std::thread::sleep(SETTLING);
    let pids = Vec::from_iter(idler.processes().into_iter().map(|(pid, _)| pid.as_raw()));
    let (before, start) = (busy_seconds(&pids)?, Instant::now());
    std::thread::sleep(IDLING);
    let share = (busy_seconds(&pids)? - before) / start.elapsed().as_secs_f64();
    figures.insert("idle".into(), share * 100.0);
    idler.finish()?.success()?;
    Ok(figures)
}

fn busy_seconds(pids: &[i32]) -> Result<f64> {
    let mut nanoseconds = 0.0;
    for pid in pids {
        for thread in fs::read_dir(format!("/proc/{pid}/task"))? {
            let text = fs::read_to_string(thread?.path().join("schedstat"))?;
            nanoseconds += text.split(' ').next().context("empty schedstat")?.parse::<f64>()?;
        }
    }
    Ok(nanoseconds / 1e9)
}
