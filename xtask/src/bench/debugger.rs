//! Times the debugger on `needle.hip`. Each figure comes from whole sessions, as a script runs them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use wavebreak_testbed::{Program, Run, Stack};

pub const NAME: &str = "debugger";
pub const STACK: Stack = Stack::A;

pub const REPEATS: usize = 3;
const STEPS: u32 = 1000;
const LAUNCHES: u32 = 5000;
pub const GROUP: u32 = 256;
pub const EXITED: &str = "exited normally";

pub struct Needle<'a> {
    pub wavebreak: &'a Path,
    pub program: PathBuf,
    pub work_items: u32,
    pub launches: u32,
}

fn batch<'a>(commands: &[&'a str]) -> Vec<&'a str> {
    let commands = commands.iter().flat_map(|command| ["-ex", command]);
    ["debug", "--batch"].into_iter().chain(commands).collect()
}

impl<'a> Needle<'a> {
    pub fn source() -> Program {
        Program::new("bench/workloads/needle.hip").flags(&["-g", "-O0"])
    }

    pub fn new(wavebreak: &'a Path, work_items: u32) -> Result<Self> {
        ensure!(
            work_items > 0 && work_items.is_multiple_of(GROUP),
            "work-items come in groups of {GROUP}"
        );
        Ok(Self { wavebreak, program: Self::source().build(STACK)?, work_items, launches: 1 })
    }

    fn command(&self, options: &[&str]) -> Result<Command> {
        let mut command = STACK.command(self.wavebreak)?;
        command.args(options).arg(&self.program);
        command.args([self.work_items, self.launches].map(|count| count.to_string()));
        Ok(command)
    }

    /// What one session of the debugger prints.
    pub fn output(&self, commands: &[&str]) -> Result<String> {
        Ok(self.command(&batch(commands))?.run()?.success()?.stdout)
    }

    /// The best time in seconds. Each run must print all of `expected`.
    fn time(&self, options: &[&str], expected: &[&str]) -> Result<f64> {
        let mut best = f64::INFINITY;
        for _ in 0..REPEATS {
            let mut command = self.command(options)?;
            let start = Instant::now();
            let finished = command.run()?.success()?;
            best = best.min(start.elapsed().as_secs_f64());
            let has_printed = |text: &&str| finished.stdout.contains(text);
            ensure!(expected.iter().all(has_printed), "expected {expected:?} from {finished}");
        }
        Ok(best)
    }

    pub fn debug(&self, commands: &[&str], expected: &[&str]) -> Result<f64> {
        self.time(&batch(commands), expected)
    }

    /// Stops once, checks a value there, and runs to the end.
    fn stop_and_finish(&self, stop: &str, expression: &str, value: u32) -> Result<f64> {
        let (print, answer) = (format!("print {expression}"), format!("$1 = {value}\n"));
        self.debug(&[stop, "run", &print, "delete", "continue"], &[&answer, EXITED])
    }
}

pub fn print_row(what: &str, seconds: f64, remark: &str) {
    println!("{what:44}{:10.3} ms  {remark}", seconds * 1e3);
}

pub fn against(seconds: f64, base: f64, goal: Option<f64>) -> String {
    let verdict =
        goal.map(|goal| format!("; {}", verdict(seconds <= goal * base, &format!("{goal}x"))));
    format!("{:.2}x{}", seconds / base, verdict.unwrap_or_default())
}

pub fn verdict(is_met: bool, goal: &str) -> String {
    format!("goal {goal}: {}", if is_met { "met" } else { "MISSED" })
}

pub fn run(wavebreak: &Path, work_items: u32) -> Result<()> {
    let (source, needle) = (Needle::source(), Needle::new(wavebreak, work_items)?);
    let (outside, inside) = (source.line("HERE")?, source.line("LOOP")?);
    println!(
        "\nThe debugger, on needle.hip at -O0 with {work_items} work-items (best of {REPEATS})"
    );

    let stop = format!("tbreak needle.hip:{outside}");
    let first_stop = needle.debug(&[&stop, "run"], &["Temporary breakpoint 1, "])?;
    print_row("launch to first stop, and quit", first_stop, &verdict(first_stop <= 0.5, "500 ms"));
    // The loop has three lines.
    let (steps, round) = (format!("next {STEPS}"), format!("$1 = {}\n", (STEPS - 1) / 3 - 1));
    let stepping = needle.debug(&[&stop, "run", &steps, "print round"], &[&round])?;
    let step = (stepping - first_stop) / f64::from(STEPS);
    print_row(&format!("next, mean of {STEPS}"), step, &verdict(step <= 1e-3, "1 ms"));

    let plain = needle.debug(&["run"], &[EXITED])?;
    print_row("whole run, no breakpoint", plain, "");
    for (what, line, goal) in [("before the loop", outside, 2.0), ("in the loop", inside, 5.0)] {
        let stop = format!("break needle.hip:{line} if i == {}", work_items - 1);
        let time = needle.stop_and_finish(&stop, "i", work_items - 1)?;
        print_row(&format!("  last work-item, {what}"), time, &against(time, plain, Some(goal)));
    }

    let needle = Needle { work_items: GROUP, launches: LAUNCHES, ..needle };
    let plain = needle.time(&["run"], &[])?;
    print_row(&format!("{LAUNCHES} launches of one work-group, in `run`"), plain, "");
    let time = needle.debug(&["run"], &[EXITED])?;
    print_row("  in `debug`, no breakpoint", time, &against(time, plain, None));
    for command in ["break", "catch dispatch"] {
        let stop = format!("{command} needle launch {LAUNCHES}");
        let time =
            needle.debug(&[&stop, "run", "delete", "continue"], &["\"needle\" hit", EXITED])?;
        print_row(&format!("  {stop}"), time, &against(time, plain, None));
    }
    Ok(())
}
