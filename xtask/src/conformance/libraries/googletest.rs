//! rocRAND's and rocPRIM's programs, which are written with GoogleTest.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use wavebreak_testbed::{LibraryTests, Run};

use super::{Harness, Mode, Outcome, programs};

/// Before the name of a case that begins.
pub const START: &str = "[ RUN      ] ";

/// A test is named `PROGRAM SUITE.CASE`.
pub struct Programs {
    library: LibraryTests,
    folder: PathBuf,
    filter: &'static str,
    is_wanted: fn(&str) -> bool,
}

impl Programs {
    pub fn rocrand(usr: &Path) -> Self {
        let folder = usr.join("libexec/rocm/librocrand1-tests");
        Self { library: LibraryTests::Rocrand, folder, filter: "*", is_wanted: |_| true }
    }

    pub fn rocprim(usr: &Path, mode: Mode) -> Self {
        let folder = usr.join("libexec/rocm/librocprim-tests");
        let is_wanted = match mode {
            Mode::Run => |_: &str| true,
            Mode::Check => |program: &str| program.contains("block") || program.contains("scan"),
        };
        // Those left out take 2^30 items and more.
        Self { library: LibraryTests::Rocprim, folder, filter: "-*Large*:*Over4G*", is_wanted }
    }
}

impl Harness for Programs {
    fn tests(&self) -> Result<Vec<String>> {
        let mut tests = Vec::new();
        for program in programs(&self.folder, "test_")?.iter().filter(|it| (self.is_wanted)(it)) {
            let mut command = self.library.command(self.folder.join(program))?;
            command.arg("--gtest_list_tests").env("GTEST_FILTER", self.filter);
            let mut suite = "";
            for line in command.run()?.success()?.stdout.lines() {
                let name = line.split_whitespace().next().unwrap_or_default();
                if !line.starts_with(' ') {
                    suite = name;
                } else if !suite.contains("DISABLED_") && !name.starts_with("DISABLED_") {
                    tests.push(format!("{program} {suite}{name}"));
                }
            }
        }
        Ok(tests)
    }

    fn batch_size(&self) -> usize {
        25
    }

    fn start(&self, tests: &[String], command: &mut Command, _: &Path) -> Result<()> {
        let (programs, cases): (Vec<_>, Vec<_>) =
            tests.iter().filter_map(|test| test.split_once(' ')).unzip();
        command.arg(self.folder.join(programs[0]));
        command.arg(format!("--gtest_filter={}", cases.join(":")));
        Ok(())
    }

    fn read(&self, test: &str, output: &str) -> Option<Outcome> {
        let (_, wanted) = test.split_once(' ')?;
        read(output, |case| case == wanted)
    }
}

/// The outcome of the wanted cases, if any was started. One that never ended has failed.
pub fn read(output: &str, is_wanted: impl Fn(&str) -> bool) -> Option<Outcome> {
    let mut outcome = None;
    for text in output.split(START).skip(1) {
        let case = text.split('\n').next().unwrap_or_default();
        if is_wanted(case) {
            let outcome = outcome.get_or_insert_with(Outcome::default);
            let ended = |verdict| text.contains(&format!("{verdict} ] {case} ("));
            if ended("OK") {
                outcome.passed += 1;
            } else if ended("SKIPPED") {
                outcome.skipped += 1;
            } else {
                outcome.fail(case, 1);
            }
        }
    }
    outcome
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_case_that_ends_well_passes() {
        let output = "[ RUN      ] A.b/1\n[       OK ] A.b/1 (0 ms)\n\
                      [ RUN      ] A.b/10\nwrong\n[  FAILED  ] A.b/10, where T = int (1 ms)\n\
                      [ RUN      ] A.c\n[  SKIPPED ] A.c (0 ms)\n[ RUN      ] A.crash\n";
        let counts = |wanted: &str| {
            read(output, |case| case == wanted).map(|it| (it.passed, it.skipped, it.failures.len()))
        };
        let found = ["A.b/1", "A.b/10", "A.c", "A.crash", "A.later"].map(counts);
        assert_eq!(found[..4], [(1, 0, 0), (0, 0, 1), (0, 1, 0), (0, 0, 1)].map(Some));
        assert_eq!(found[4], None);
    }
}
