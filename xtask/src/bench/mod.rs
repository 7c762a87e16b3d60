//! `cargo xtask bench`: times the workloads on the software GPU, PoCL and Oclgrind, and the debugger.

mod checkers;
mod debugger;
mod editor;
mod history;
mod scale;
mod table;
mod transfers;

use std::num::NonZero;
use std::path::Path;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use wavebreak_testbed::{Device, Measurement, Stack, Workload, install_while};

use crate::dist::Build;
use table::{Row, Table};

/// About how long one launch on Oclgrind should take, for its fixed costs not to count.
const OCLGRIND_SECONDS: f64 = 0.5;

/// Set WAVEBREAK_SIMD to time a vector path other than the best that this CPU has.
#[derive(clap::Args)]
pub struct Arguments {
    /// Kernels, folders of kernels, `debugger`, `transfers`, `scale`, or `check` or `history` to time them under the checkers or recorded [default: all]
    kernels: Vec<String>,
    /// The GPUs to time
    #[arg(long, value_delimiter = ',', default_value = "gfx90a,gfx1100")]
    gpu: Vec<String>,
    /// Leave out Oclgrind, which takes most of the time
    #[arg(long)]
    no_oclgrind: bool,
    #[command(flatten)]
    build: Build,
    /// The size of the debugger's workload
    #[arg(long, default_value_t = 1 << 20)]
    work_items: u32,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let workloads = choose(&arguments.kernels)?;
    let names = &arguments.kernels;
    let has = |part: &str| names.is_empty() || names.iter().any(|name| name == part);
    let has_debugger = has(debugger::NAME);
    let mut stacks =
        Vec::from_iter((has_debugger || has(history::NAME)).then_some(debugger::STACK));
    stacks.extend(has(scale::NAME).then_some(scale::STACK));
    if has(transfers::NAME) {
        stacks.extend(Stack::ROCM);
    }
    if !workloads.is_empty() {
        stacks.extend([Stack::B, Stack::Pocl]);
    }
    let binary = install_while(&stacks, || arguments.build.run())?.join("wavebreak");
    let cores = u32::try_from(thread::available_parallelism().map_or(1, NonZero::get))?;
    print!("\n{}", crate::describe_wavebreak(&binary)?);
    println!("CPU: {}, {cores} cores", cpu_name()?);

    if has_debugger {
        debugger::run(&binary, arguments.work_items)?;
    }
    if has(transfers::NAME) {
        transfers::run(&binary)?;
    }
    if has(scale::NAME) {
        scale::run(&binary)?;
    }
    if workloads.is_empty() {
        return Ok(());
    }

    if !names.iter().any(|name| is_way_of_running(name)) {
        time_kernels(&binary, &workloads, &arguments, cores)?;
    }
    if has(history::NAME) {
        history::run(&binary, &workloads, &arguments.gpu[0], arguments.work_items)?;
    }
    if has(checkers::NAME) {
        checkers::run(&binary, &workloads, &arguments, cores)?;
    }
    Ok(())
}

fn time_kernels(
    binary: &Path,
    workloads: &[Workload],
    arguments: &Arguments,
    cores: u32,
) -> Result<()> {
    let has_oclgrind = !arguments.no_oclgrind;
    let table = Table::of_speeds(&arguments.gpu, has_oclgrind);
    let mut failures = 0;
    // One wrong kernel should not hide the times of the others.
    let mut unless_failed = |what: String, result: Result<Measurement>| {
        failures += usize::from(result.is_err());
        result.inspect_err(|error| eprintln!("{what}: {error:#}")).ok()
    };
    for set in workloads.chunk_by(|left, right| left.set == right.set) {
        table.print_heading(&set[0].set);
        let mut rows = Vec::new();
        for workload in set {
            let name = &workload.name;
            let pocl = workload.run(Device::Pocl, workload.groups)?;
            let oclgrind = has_oclgrind.then(|| on_oclgrind(workload, &[], cores));
            let oclgrind =
                oclgrind.and_then(|result| unless_failed(format!("{name} on Oclgrind"), result));
            let on_target = |target: &String| {
                let device = Device::Wavebreak { binary, subcommand: &["run"], target, simd: None };
                unless_failed(format!("{name} on {target}"), workload.run_like(&pocl, device))
            };
            let wavebreak = arguments.gpu.iter().map(on_target).collect();
            let row = Row { pocl, oclgrind, wavebreak };
            table.print_row(name, &row);
            rows.push(row);
        }
        table.print_means(&rows);
    }
    Table::print_legend(has_oclgrind);
    ensure!(failures == 0, "{failures} runs failed");
    println!("Every checksum agrees with PoCL's.");
    Ok(())
}

fn is_way_of_running(name: &str) -> bool {
    [checkers::NAME, history::NAME].contains(&name)
}

fn choose(names: &[String]) -> Result<Vec<Workload>> {
    let mut workloads = Workload::all()?;
    let names = Vec::from_iter(names.iter().filter(|name| !is_way_of_running(name)).cloned());
    let matches =
        |workload: &Workload, name: &String| [&workload.name, &workload.set].contains(&name);
    for name in names
        .iter()
        .filter(|name| ![debugger::NAME, transfers::NAME, scale::NAME].contains(&name.as_str()))
    {
        let known = workloads.iter().any(|workload| matches(workload, name));
        ensure!(known, "bench/workloads has no kernel or folder called {name:?}");
    }
    workloads
        .retain(|workload| names.is_empty() || names.iter().any(|name| matches(workload, name)));
    Ok(workloads)
}

/// Oclgrind is too slow for a full run, so it gets the same number of groups for each core.
fn on_oclgrind(workload: &Workload, options: &[&str], cores: u32) -> Result<Measurement> {
    let trial = workload.run(Device::Oclgrind(options), cores.min(workload.groups))?;
    let rounds = (OCLGRIND_SECONDS / trial.seconds).ceil() as u32;
    let groups = rounds.saturating_mul(cores).min(workload.groups);
    workload.run_like(&workload.run(Device::Pocl, groups)?, Device::Oclgrind(options))
}

fn cpu_name() -> Result<String> {
    let text = fs::read_to_string("/proc/cpuinfo")?;
    let name = text.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    Ok(name.context("/proc/cpuinfo names no CPU")?.1.trim().into())
}
