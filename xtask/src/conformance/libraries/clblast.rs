//! CLBlast's tests, which compare each routine with OpenBLAS in every precision.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::{Harness, Outcome, programs};

/// A test is named by its program.
pub struct Routines {
    folder: PathBuf,
}

impl Routines {
    pub fn new(usr: &Path) -> Self {
        Self { folder: usr.join("bin") }
    }
}

impl Harness for Routines {
    fn tests(&self) -> Result<Vec<String>> {
        programs(&self.folder, "clblast_test_")
    }

    fn start(&self, tests: &[String], command: &mut Command, _: &Path) -> Result<()> {
        command.arg(self.folder.join(&tests[0]));
        Ok(())
    }

    /// The cases have no names, so failures go under their routine's, such as SGEMM.
    fn read(&self, _: &str, output: &str) -> Option<Outcome> {
        let mut outcome = None;
        for text in output.split("* Starting tests for the ").skip(1) {
            let outcome = outcome.get_or_insert_with(Outcome::default);
            let routine = text.split('\'').nth(1)?;
            let count = |verdict| {
                let (before, _) = text.split_once(&format!(" test(s) {verdict}"))?;
                before.rsplit(' ').next()?.parse::<u64>().ok()
            };
            match ["passed", "skipped", "failed"].map(count) {
                [Some(passed), Some(skipped), Some(failed)] => {
                    outcome.passed += passed;
                    outcome.skipped += skipped;
                    outcome.fail(routine, failed);
                }
                _ => outcome.fail(&format!("{routine} never ended"), 1),
            }
        }
        outcome
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adds_up_the_precisions_and_fails_one_that_never_ends() {
        let output = "* Starting tests for the \x1b[1m'SDOT'\x1b[0m routine.\n   \
                      30 test(s) passed\n\x1b[35m   4 test(s) skipped\n\x1b[31m   2 test(s) failed\n\
                      * Starting tests for the \x1b[1m'DDOT'\x1b[0m routine.\n";
        let failures = [("SDOT".into(), 2), ("DDOT never ended".into(), 1)].into();
        let expected = Outcome { passed: 30, skipped: 4, failures, seconds: 0.0 };
        assert_eq!(Routines::new(Path::new("")).read("", output), Some(expected));
    }
}
