//! What recording costs in time and memory, and how quickly the debugger goes back.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use wavebreak_testbed::{Device, Workload};

use super::debugger::{EXITED, GROUP, Needle, REPEATS, against, print_row, verdict};

pub const NAME: &str = "history";

const UNRECORDED: &str = "record stop";
const MOST_SLOWDOWN: f64 = 2.0;
const LANE_OPERATIONS: u64 = 1_000_000_000;
/// Those of needle.hip's waves, which are all active.
const LANES: u64 = 64;
const STEPS: u32 = 100;
const LAUNCHES: u32 = 10_000;
const BUDGET_MEBIBYTES: u64 = 64;
/// Prints the time in nanoseconds, which costs a millisecond or two itself.
const CLOCK: &str = "shell date +clock=%s%N";
const PEAK_MEMORY: &str = "shell grep VmHWM /proc/$PPID/status";

/// The number after each place where a text appears.
fn numbers_after(output: &str, text: &str) -> Result<Vec<u64>> {
    let digits =
        |rest: &str| rest.trim_start().split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    let numbers: Option<Vec<_>> = output.split(text).skip(1).map(digits).collect();
    numbers.filter(|all| !all.is_empty()).with_context(|| format!("expected {text:?} in {output}"))
}

pub fn run(binary: &Path, workloads: &[Workload], target: &str, work_items: u32) -> Result<()> {
    let needle = Needle::new(binary, work_items)?;
    println!("\nHistory, on needle.hip at -O0 with {work_items} work-items (best of {REPEATS})");
    let plain = needle.debug(&[UNRECORDED, "run"], &[EXITED])?;
    print_row("whole run, not recorded", plain, "");
    let recorded = needle.debug(&["run"], &[EXITED])?;
    print_row("  recorded", recorded, &against(recorded, plain, Some(MOST_SLOWDOWN)));
    time_steps(&needle)?;
    weigh(&Needle { work_items: GROUP, launches: LAUNCHES, ..needle })?;

    println!(
        "\nEach kernel as it is optimised, in `debug` on {target}: not recorded, then recorded"
    );
    for workload in workloads {
        let time = |first: &str| {
            let subcommand = &["debug", "--batch", "--keep-optimized", "-ex", first, "-ex", "run"];
            workload
                .run(Device::Wavebreak { binary, subcommand, target, simd: None }, workload.groups)
        };
        let (plain, recorded) = (time(UNRECORDED)?, time("record")?);
        workload.verify(&recorded, &plain)?;
        let (plain, recorded) = (plain.seconds, recorded.seconds);
        let remark = format!(
            "{:10.3} ms  {}",
            recorded * 1e3,
            against(recorded, plain, Some(MOST_SLOWDOWN))
        );
        print_row(&workload.name, plain, &remark);
    }
    Ok(())
}

/// In the middle of the last wave's loop.
fn time_steps(needle: &Needle) -> Result<()> {
    let (line, item) = (Needle::source().line("LOOP")?, needle.work_items - 1);
    let stop = format!("tbreak needle.hip:{line} if i == {item} && round == 200");
    let steps = format!("reverse-next {STEPS}");
    let commands =
        [&stop, "run", "info record", CLOCK, "reverse-next", CLOCK, &steps, CLOCK, "print round"];
    let (mut first, mut later, mut operations) = (f64::INFINITY, f64::INFINITY, 0);
    for _ in 0..REPEATS {
        let output = needle.output(&commands)?;
        // The loop has three lines.
        let round = 200 - u64::from(STEPS + 1).div_ceil(3);
        ensure!(numbers_after(&output, "$1 = ")? == [round], "expected round {round} in {output}");
        let clocks = numbers_after(&output, "clock=")?;
        first = first.min((clocks[1] - clocks[0]) as f64 * 1e-9);
        later = later.min((clocks[2] - clocks[1]) as f64 * 1e-9 / f64::from(STEPS));
        operations = LANES * numbers_after(&output, "at tick ")?[0];
    }
    let remark = match operations >= LANE_OPERATIONS {
        true => verdict(first <= 0.05, "50 ms"),
        false => "too few work-items for the goal".into(),
    };
    let billions = operations as f64 * 1e-9;
    print_row(&format!("reverse-next, {billions:.1} billion lane operations in"), first, &remark);
    print_row(&format!("  the next {STEPS}, mean"), later, "");
    Ok(())
}

/// How far the debugger's peak memory exceeds that of the same session without a history.
fn weigh(needle: &Needle) -> Result<()> {
    let stop = format!("break needle launch {LAUNCHES}");
    let session = |first: &str| needle.output(&[first, &stop, "run", "info record", PEAK_MEMORY]);
    let (plain, recorded) =
        (session(UNRECORDED)?, session(&format!("set record budget {BUDGET_MEBIBYTES}M"))?);
    let kept = numbers_after(recorded.split("holds ticks").last().unwrap_or_default(), "with ")?[0];
    ensure!(kept < LAUNCHES.into(), "the budget was never reached: {recorded}");
    let peak = |output| Ok::<_, anyhow::Error>(numbers_after(output, "VmHWM:")?[0] as f64 / 1024.0);
    let growth = peak(&recorded)? - peak(&plain)?;
    let goal = verdict(growth <= BUDGET_MEBIBYTES as f64, &format!("{BUDGET_MEBIBYTES} MiB"));
    let what = format!("memory for {LAUNCHES} launches, {kept} kept");
    println!("{what:44}{growth:10.1} MiB {goal}");
    Ok(())
}
