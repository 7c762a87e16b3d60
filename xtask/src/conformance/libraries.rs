//! The tests of AMD's libraries under `wavebreak check`, which must pass with no finding.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use wavebreak_testbed::{LibraryTests, Run, checkout};

use super::Setting;

/// The findings that have been shown to be real, each with the reason.
const KNOWN_FAULTS: &str = "xtask/src/conformance/libraries.suppress";
/// These take 2^30 items and more.
const LEFT_OUT: &str = "-*Large*";
const LIMIT: Duration = Duration::from_secs(4 * 3600);

pub(super) fn check_rocrand(setting: &Setting) -> Result<()> {
    check(setting, LibraryTests::Rocrand, |_| true)
}

pub(super) fn check_rocprim(setting: &Setting) -> Result<()> {
    check(setting, LibraryTests::Rocprim, |name| name.contains("block") || name.contains("scan"))
}

fn check(setting: &Setting, library: LibraryTests, is_wanted: fn(&str) -> bool) -> Result<()> {
    let mut failed = Vec::new();
    println!("{:44}{:>7}{:>9}  wavebreak", "program", "passed", "seconds");
    for program in library.install()? {
        let name = program.file_name().unwrap_or_default().to_string_lossy();
        if is_wanted(&name) && !check_program(setting, library, &program, &name)? {
            failed.push(name.into_owned());
        }
    }
    ensure!(failed.is_empty(), "see {} for {}", setting.folder.display(), failed.join(", "));
    Ok(())
}

/// Prints its row, and returns whether all went well.
fn check_program(
    setting: &Setting,
    library: LibraryTests,
    program: &Path,
    name: &str,
) -> Result<bool> {
    let mut command = library.command(setting.wavebreak())?;
    command.env("GTEST_FILTER", LEFT_OUT).env("GTEST_SHARD_INDEX", "0");
    command.env("GTEST_TOTAL_SHARDS", setting.sample.to_string());
    // Some test only what runs on the host.
    command.args(["check", "--allow-no-kernels", "--gpu", &setting.gpu, "--suppress"]);
    command.arg(checkout().join(KNOWN_FAULTS)).arg(program);
    let started = Instant::now();
    let finished = command.start()?.finish_within(LIMIT)?;
    fs::write(setting.folder.join(name).with_extension("log"), finished.to_string())?;
    let passed = finished.stdout.matches("[       OK ]").count();
    let summary = finished.stderr.lines().rev().find_map(|line| line.strip_prefix("wavebreak: "));
    let (seconds, summary) = (started.elapsed().as_secs(), summary.unwrap_or_default());
    let verdict = if finished.status.success() { "" } else { " FAILED" };
    println!("{name:44}{passed:7}{seconds:9}  {summary}{verdict}");
    Ok(finished.status.success())
}
