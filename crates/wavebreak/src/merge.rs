//! `wavebreak merge`: one report from those of several runs, such as the ranks of an MPI job.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use wavebreak_report::{Report, counted, screen};

use crate::notify;

#[derive(clap::Args)]
pub struct Arguments {
    /// Write the merged report to this file [default: standard output]
    #[arg(long, short = 'o', value_name = "FILE")]
    report: Option<PathBuf>,
    /// Reports that --report wrote
    #[arg(value_name = "REPORT", required = true)]
    reports: Vec<PathBuf>,
}

pub fn main(arguments: Arguments) -> Result<ExitCode> {
    let read = |path: &PathBuf| Report::read(path).with_context(|| format!("cannot read {path:?}"));
    let reports = arguments.reports.iter().map(read).collect::<Result<Vec<_>>>()?;
    let cut_short = reports.iter().filter(|report| !report.complete).count();
    let merged = Report::merge(reports).context("no report was named")?;
    match &arguments.report {
        Some(path) => merged.write(path).with_context(|| format!("cannot write {path:?}"))?,
        None => io::stdout().write_all(merged.to_json()?.as_bytes())?,
    }
    let summary = [
        format!(
            "{} in {}",
            counted(merged.findings.len() as u64, "finding"),
            counted(arguments.reports.len() as u64, "report")
        ),
        if cut_short > 0 { format!(", {cut_short} of them cut short") } else { String::new() },
        if merged.findings.is_empty() {
            String::new()
        } else {
            format!(":\n{}", screen(&merged.findings))
        },
    ];
    notify(summary.concat());
    Ok(ExitCode::SUCCESS)
}
