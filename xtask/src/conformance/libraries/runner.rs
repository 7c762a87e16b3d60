//! Running tests in batches, a process for each, and finding which test to blame for a failed one.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;
use std::{fs, thread};

use anyhow::Result;
use wavebreak_testbed::{LibraryTests, Run};

use super::record::{Outcome, Record};
use super::{Harness, Mode, Setting};

/// It is there to end a hang.
const LIMIT: Duration = Duration::from_secs(4 * 3600);
/// The case that fails if the process does, and no case of the test's own explains it.
const PROCESS: &str = "the process failed";
const NO_START: &str = "no test started";

/// Tests that share a process.
pub struct Batch<'a> {
    gpu: &'a str,
    tests: Vec<String>,
}

impl<'a> Batch<'a> {
    pub fn divide(gpu: &'a str, tests: Vec<String>, size: usize) -> Vec<Self> {
        let (mut batches, mut open) = (Vec::<Self>::new(), HashMap::new());
        for test in tests {
            let program = test.split(' ').next().unwrap_or_default().to_owned();
            let index = open.entry(program).or_insert(batches.len());
            if batches.get(*index).is_none_or(|batch| batch.tests.len() == size) {
                *index = batches.len();
                batches.push(Self { gpu, tests: Vec::new() });
            }
            batches[*index].tests.push(test);
        }
        batches
    }
}

pub struct Runner<'a> {
    pub setting: &'a Setting,
    pub library: LibraryTests,
    pub mode: Mode,
    pub harness: &'a dyn Harness,
    pub record: &'a Record,
}

impl Runner<'_> {
    /// Takes the batches of each target in turns.
    pub fn run_all(&self, targets: Vec<Vec<Batch>>) -> Result<()> {
        let mut batches: Vec<_> =
            targets.into_iter().flat_map(|batches| batches.into_iter().enumerate()).collect();
        batches.sort_by_key(|&(turn, _)| turn);
        let queue = Mutex::new(batches.into_iter());
        let next = || queue.lock().ok()?.next();
        let work = || std::iter::from_fn(next).try_for_each(|(_, it)| self.run(it.gpu, &it.tests));
        let jobs = self.setting.selection.jobs.unwrap_or(thread::available_parallelism()?);
        thread::scope(|scope| {
            let workers: Vec<_> = (0..jobs.get()).map(|_| scope.spawn(work)).collect();
            workers.into_iter().try_for_each(|worker| worker.join().expect("a worker panicked"))
        })
    }

    /// Records an outcome for every test, with more processes if the first gives none.
    fn run(&self, gpu: &str, tests: &[String]) -> Result<()> {
        let (output, succeeded, cpu_time) = self.execute(gpu, tests)?;
        let name = tests[0].replace(|it: char| !it.is_ascii_alphanumeric(), "_");
        let logs = self.setting.folder.join(gpu);
        fs::create_dir_all(&logs)?;
        fs::write(logs.join(format!("{name:.200}.log")), &output)?;

        let (mut outcomes, mut unreached) = (Vec::new(), Vec::new());
        for (test, part) in tests.iter().zip(self.harness.parts(tests, &output)) {
            match self.harness.read(test, part) {
                Some(outcome) => outcomes.push((test, outcome)),
                None => unreached.push(test.clone()),
            }
        }
        let is_explained = outcomes.iter().any(|(_, outcome)| !outcome.failures.is_empty());
        if outcomes.is_empty() {
            outcomes.extend(tests.iter().map(|test| (test, Outcome::default())));
            outcomes.iter_mut().for_each(|(_, outcome)| outcome.fail(NO_START, 1));
            unreached.clear();
        } else if !succeeded && !is_explained {
            if tests.len() > 1 {
                let (first, second) = tests.split_at(tests.len() / 2);
                return self.run(gpu, first).and_then(|()| self.run(gpu, second));
            }
            outcomes[0].1.fail(PROCESS, 1);
        }

        let seconds = cpu_time.as_secs_f64() / outcomes.len() as f64;
        let (mut passed, mut skipped, mut failed) = (0, 0, 0);
        for (test, outcome) in &mut outcomes {
            outcome.seconds = seconds;
            self.record.add(gpu, test, outcome)?;
            (passed, skipped) = (passed + outcome.passed, skipped + outcome.skipped);
            for (case, count) in &outcome.failures {
                println!("{gpu} {test}: {case}: FAILED");
                failed += count;
            }
        }
        let more = if tests.len() > 1 { " and others" } else { "" };
        println!(
            "{gpu} {}{more}: {passed} passed, {skipped} skipped, {failed} failed, {cpu_time:.1?}",
            tests[0]
        );
        if unreached.is_empty() { Ok(()) } else { self.run(gpu, &unreached) }
    }

    /// Gives all the process's output, whether it succeeded, and its processor time.
    fn execute(&self, gpu: &str, tests: &[String]) -> Result<(String, bool, Duration)> {
        let scratch = tempfile::tempdir()?;
        let mut command = self.library.command(self.setting.wavebreak())?;
        command.args(self.mode.arguments()).args(["--gpu", gpu, "--"]).current_dir(&scratch);
        self.harness.start(tests, &mut command, scratch.path())?;
        Ok(match command.start()?.finish_within(LIMIT) {
            Ok(finished) => (finished.to_string(), finished.status.success(), finished.cpu_time),
            Err(error) => (format!("{error:#}"), false, Duration::ZERO),
        })
    }
}
