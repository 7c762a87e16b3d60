//! piglit's tests of OpenCL programs.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde_json::Value;
use wavebreak_testbed::files;

use super::{Harness, Outcome, programs};

const TESTER: &str = "cl-program-tester";

/// A test is named by the file that the tester runs, or by a program of its own.
pub struct Programs {
    folder: PathBuf,
}

impl Programs {
    pub fn new(usr: &Path) -> Self {
        Self { folder: usr.join("lib/x86_64-linux-gnu/piglit") }
    }
}

impl Harness for Programs {
    fn tests(&self) -> Result<Vec<String>> {
        let mut tests = programs(&self.folder.join("bin"), "cl-program-")?;
        tests.retain(|program| program != TESTER);
        for folder in ["tests/cl/program", "generated_tests/cl"] {
            for file in files(&self.folder.join(folder), &["cl", "program_test"])? {
                tests.push(file.strip_prefix(&self.folder)?.display().to_string());
            }
        }
        Ok(tests)
    }

    fn start(&self, tests: &[String], command: &mut Command, _: &Path) -> Result<()> {
        let (bin, test) = (self.folder.join("bin"), &tests[0]);
        if test.contains('/') {
            command.arg(bin.join(TESTER)).arg(test);
        } else {
            command.arg(bin.join(test));
        }
        // The files name their headers from there.
        command.current_dir(&self.folder);
        Ok(())
    }

    /// Counts as piglit does: the subtests if there are any, and otherwise the whole.
    fn read(&self, _: &str, output: &str) -> Option<Outcome> {
        let (mut outcome, mut whole) = (Outcome::default(), Value::Null);
        for line in output.lines().filter_map(|line| line.strip_prefix("PIGLIT: ")) {
            let mut report: Value = serde_json::from_str(line).ok()?;
            for (case, verdict) in report["subtest"].as_object().into_iter().flatten() {
                count(&mut outcome, case, verdict);
            }
            whole = report["result"].take();
        }
        let ended_well = whole == "pass" || whole == "skip";
        if outcome == Outcome::default() || (!ended_well && outcome.failures.is_empty()) {
            count(&mut outcome, "the whole", &whole);
        } else if whole.is_null() {
            outcome.fail("the end", 1);
        }
        Some(outcome)
    }
}

fn count(outcome: &mut Outcome, case: &str, verdict: &Value) {
    match verdict.as_str() {
        Some("pass") => outcome.passed += 1,
        Some("skip") => outcome.skipped += 1,
        _ => outcome.fail(case, 1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_subtests_and_fails_a_test_that_never_ends() {
        let counts = |output: &str| {
            let outcome = Programs::new(Path::new("")).read("", output)?;
            Some((outcome.passed, outcome.skipped, outcome.failures.len()))
        };
        let subtest = |verdict| format!("PIGLIT: {{\"subtest\": {{\"a\" : \"{verdict}\"}}}}\n");
        let result = |verdict| format!("PIGLIT: {{\"result\": \"{verdict}\" }}\n");
        assert_eq!(counts(&result("skip")), Some((0, 1, 0)));
        assert_eq!(counts(&(subtest("pass") + &result("pass"))), Some((1, 0, 0)));
        assert_eq!(counts(&(subtest("fail") + &result("fail"))), Some((0, 0, 1)));
        assert_eq!(counts(&subtest("pass")), Some((1, 0, 1)));
        assert_eq!(counts(""), Some((0, 0, 1)));
    }
}
