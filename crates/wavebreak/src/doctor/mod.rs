//! `wavebreak doctor`: what a machine can run and debug, and why not.

mod devices;
mod gpus;
mod hardware;
mod launcher;
mod software;
mod topology;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use wavebreak_report::{counted, printable};

pub use self::hardware::hardware_target;
use self::software::Runtimes;

#[derive(clap::Args)]
pub struct Arguments {
    /// Judge only this copy of a machine's /sys/class/kfd/kfd/topology
    #[arg(long, value_name = "DIR")]
    topology: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Fine,
    Note,
    Problem,
}

/// One thing that was looked at.
struct Check {
    status: Status,
    text: String,
    next_steps: Vec<String>,
}

impl Check {
    fn fine(text: impl Into<String>) -> Self {
        Self { status: Status::Fine, text: text.into(), next_steps: Vec::new() }
    }

    fn note(text: impl Into<String>) -> Self {
        Self { status: Status::Note, ..Self::fine(text) }
    }

    fn problem(text: impl Into<String>, next_step: impl Into<String>) -> Self {
        Self { status: Status::Problem, ..Self::fine(text) }.then(next_step)
    }

    fn then(mut self, next_step: impl Into<String>) -> Self {
        self.next_steps.push(next_step.into());
        self
    }
}

type Section = (String, Vec<Check>);

fn text_of(sections: &[Section]) -> String {
    let mut lines = Vec::new();
    for (title, checks) in sections {
        lines.push(title.clone());
        for Check { status, text, next_steps } in checks {
            let label = match status {
                Status::Fine => "ok",
                Status::Note => "note",
                Status::Problem => "PROBLEM",
            };
            lines.push(format!("  {label:8} {text}"));
            lines.extend(next_steps.iter().map(|step| format!("  {:8} next: {step}", "")));
        }
        lines.push(String::new());
    }
    printable(&lines.join("\n")).to_string()
}

pub fn main(arguments: Arguments) -> Result<ExitCode> {
    let sections = match &arguments.topology {
        Some(folder) => {
            let nodes =
                topology::read(folder).with_context(|| format!("cannot read {folder:?}"))?;
            gpus::sections(&nodes, None)
        }
        None => this_machine(),
    };
    let checks = sections.iter().flat_map(|(_, checks)| checks);
    let problems = checks.filter(|check| check.status == Status::Problem).count() as u64;
    let verdict = match problems {
        0 => "No problem found.\n".into(),
        _ => format!("{} found.\n", counted(problems, "problem")),
    };
    // The status still answers a reader who has closed the pipe.
    let _ = io::stdout().write_all(format!("{}\n{verdict}", text_of(&sections)).as_bytes());
    Ok(u8::from(problems > 0).into())
}

fn this_machine() -> Vec<Section> {
    let runtimes = Runtimes::find();
    let nodes = topology::read(Path::new(wavebreak_kfd::topology::ROOT)).unwrap_or_default();
    let has_gpu = nodes.iter().any(topology::Node::is_gpu);
    let driver = has_gpu.then(devices::Driver::open);
    let machine = driver.as_ref().map(|driver| gpus::Machine { driver, runtimes: &runtimes });
    let mut sections = vec![
        ("Wavebreak's software GPU".into(), launcher::checks()),
        ("ROCm".into(), software::checks(&runtimes)),
        ("Kernel driver".into(), devices::checks(driver.as_ref())),
    ];
    sections.extend(gpus::sections(&nodes, machine));
    sections
}
