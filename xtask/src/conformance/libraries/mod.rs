//! The test suites of GPU libraries, and piglit's. `docs/conformance.md` describes their use.

mod clblast;
mod googletest;
mod known;
mod piglit;
mod record;
mod rocblas;
mod runner;
mod table;

use std::fs;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use wavebreak_testbed::{LibraryTests, checkout};
use wildmatch::WildMatch;

use self::known::KnownFailures;
use self::record::{Outcome, Record};
use self::runner::{Batch, Runner};
pub(super) use self::table::Table;
use super::Setting;

/// The targets, each with N if only one test in N runs on it.
const TARGETS: [(&str, u32); 4] = [("gfx90a", 1), ("gfx1100", 1), ("gfx900", 10), ("gfx1030", 10)];
/// The findings that have been shown to be real, each with the reason.
const KNOWN_FAULTS: &str = "xtask/src/conformance/libraries/known-faults.suppress";

/// Which of a suite's tests to run.
#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "For the libraries' suites and piglit")]
pub struct Selection {
    /// A target to run on [default: gfx90a and gfx1100, and a tenth on gfx900 and gfx1030]
    #[arg(long)]
    pub gpu: Vec<String>,
    /// Run one test in N, chosen by the seed and the target
    #[arg(long, value_name = "N")]
    pub sample: Option<NonZeroU32>,
    #[arg(long, default_value = "0")]
    pub seed: u64,
    /// Run only the tests whose names match, with * and ?
    #[arg(long, value_name = "PATTERN")]
    pub only: Vec<String>,
    /// Leave out the tests that an earlier run passed, skipped or failed for a known cause
    #[arg(long)]
    pub resume: bool,
    /// How many processes run at once [default: one for each core]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
}

/// How one project's tests are listed, started and read.
trait Harness: Sync {
    /// Their names, in a fixed order. Those with the same first word can share a process.
    fn tests(&self) -> Result<Vec<String>>;

    /// How many tests share a process, at most.
    fn batch_size(&self) -> usize {
        1
    }

    /// Adds the program and its arguments. It may keep files in `scratch`.
    fn start(&self, tests: &[String], command: &mut Command, scratch: &Path) -> Result<()>;

    /// Gives nothing if the process never came to the test.
    fn read(&self, test: &str, output: &str) -> Option<Outcome>;

    /// For each test, a part of the output that has all of it. Thousands may share a process.
    fn parts<'a>(&self, tests: &[String], output: &'a str) -> Vec<&'a str> {
        vec![output; tests.len()]
    }
}

/// What the tests run under.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Run,
    /// With every checker, which must find nothing.
    Check,
}

impl Mode {
    fn arguments(self) -> Vec<PathBuf> {
        match self {
            Self::Run => ["run", "--threads", "1"].map(PathBuf::from).into(),
            // Some test only what runs on the host.
            Self::Check => ["check", "--allow-no-kernels", "--suppress"]
                .map(PathBuf::from)
                .into_iter()
                .chain([checkout().join(KNOWN_FAULTS)])
                .collect(),
        }
    }
}

pub(super) fn run(setting: &Setting, library: LibraryTests, mode: Mode) -> Result<()> {
    let usr = library.install()?;
    let harness: Box<dyn Harness> = match library {
        LibraryTests::Rocrand => Box::new(googletest::Programs::rocrand(&usr)),
        LibraryTests::Rocprim => Box::new(googletest::Programs::rocprim(&usr, mode)),
        LibraryTests::Rocblas => Box::new(rocblas::Gemm::new(&usr)?),
        LibraryTests::Piglit => Box::new(piglit::Programs::new(&usr)),
        LibraryTests::Clblast => Box::new(clblast::Routines::new(&usr)),
    };
    let tests = harness.tests()?;
    let record = Record::new(&setting.folder);
    record.set_size(tests.len())?;
    let known = KnownFailures::of(&setting.name)?;
    let is_settled = |gpu: &str, test: &str, outcome: &Outcome| {
        outcome.failures.keys().all(|case| known.cause(gpu, test, case).is_some())
    };
    let unsettled = |gpu: &str, mut tests: Vec<String>| -> Result<Vec<String>> {
        let outcomes = record.outcomes(gpu)?;
        tests.retain(|test| !outcomes.get(test).is_some_and(|it| is_settled(gpu, test, it)));
        Ok(tests)
    };

    let selection = &setting.selection;
    let chosen = selection.choose(&tests, mode);
    ensure!(chosen.iter().any(|(_, tests)| !tests.is_empty()), "no test's name matches");
    let mut batches = Vec::new();
    for (gpu, tests) in &chosen {
        let tests = if selection.resume { unsettled(gpu, tests.clone())? } else { tests.clone() };
        batches.push(Batch::divide(gpu, tests, harness.batch_size()));
    }
    let runner = Runner { setting, library, mode, harness: &*harness, record: &record };
    runner.run_all(batches)?;

    let mut failed = Vec::new();
    for (gpu, tests) in chosen {
        failed.extend(unsettled(gpu, tests)?.iter().map(|test| format!("{gpu} {test}")));
    }
    let logs = setting.folder.display();
    ensure!(failed.is_empty(), "these failed, with logs in {logs}:\n{}", failed.join("\n"));
    Ok(())
}

impl Selection {
    /// Each target's tests, shuffled, so that a run which is cut short is a sample too. A larger
    /// sample holds all of a smaller one.
    fn choose(&self, tests: &[String], mode: Mode) -> Vec<(&str, Vec<String>)> {
        let targets = match (&self.gpu[..], mode) {
            ([], Mode::Run) => TARGETS.into(),
            ([], Mode::Check) => TARGETS[..1].into(),
            (named, _) => named.iter().map(|gpu| (gpu.as_str(), 1)).collect::<Vec<_>>(),
        };
        let patterns: Vec<_> = self.only.iter().map(|pattern| WildMatch::new(pattern)).collect();
        let is_wanted =
            |test: &&String| patterns.is_empty() || patterns.iter().any(|it| it.matches(test));
        let choose_for = |(gpu, usual): (_, u32)| {
            let mut chosen: Vec<_> = tests.iter().filter(is_wanted).cloned().collect();
            let seed = str::bytes(gpu).fold(self.seed, |seed, it| seed.rotate_left(8) ^ it as u64);
            fastrand::Rng::with_seed(seed).shuffle(&mut chosen);
            let one_in = self.sample.map_or(usual, NonZeroU32::get);
            chosen.truncate(chosen.len().div_ceil(one_in as usize));
            (gpu, chosen)
        };
        targets.into_iter().map(choose_for).collect()
    }
}

/// The names in a folder that start with `prefix`, in order.
fn programs(folder: &Path, prefix: &str) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        names.extend(entry?.file_name().into_string());
    }
    names.retain(|name| name.starts_with(prefix));
    names.sort();
    Ok(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_nest_and_differ_between_targets() {
        let tests: Vec<_> = (0..95).map(|number| number.to_string()).collect();
        let usual = Selection::default();
        let usual = usual.choose(&tests, Mode::Run);
        let sizes: Vec<_> = usual.iter().map(|(_, tests)| tests.len()).collect();
        assert_eq!(sizes, [95, 95, 10, 10]);
        assert_ne!(usual[2].1, usual[3].1);
        let small = Selection { sample: NonZeroU32::new(20), ..Selection::default() };
        for ((_, few), (_, many)) in small.choose(&tests, Mode::Run).iter().zip(&usual) {
            assert_eq!(few[..], many[..5]);
        }
    }
}
