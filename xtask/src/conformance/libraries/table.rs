//! What the suites' folders hold, as Markdown.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use anyhow::Result;

use super::TARGETS;
use super::known::KnownFailures;
use super::record::Record;

#[derive(Default)]
pub struct Table {
    rows: Vec<String>,
    /// How many cases failed on each target, by suite and cause.
    failures: BTreeMap<(String, String), BTreeMap<String, u64>>,
}

impl Table {
    /// Adds a row for each target that the suite has run on.
    pub fn add(&mut self, suite: &str, folder: &Path) -> Result<()> {
        let (record, known) = (Record::new(folder), KnownFailures::of(suite)?);
        let mut targets = record.targets()?;
        targets.sort_by_key(|gpu| TARGETS.iter().take_while(|(usual, _)| usual != gpu).count());
        for gpu in targets {
            let outcomes = record.outcomes(&gpu)?;
            let (mut passed, mut skipped, mut failed, mut seconds) = (0, 0, 0, 0.0);
            for (test, outcome) in &outcomes {
                passed += outcome.passed;
                skipped += outcome.skipped;
                seconds += outcome.seconds;
                for (case, count) in &outcome.failures {
                    failed += count;
                    let cause = known.cause(&gpu, test, case);
                    let cause = cause.map_or_else(|| format!("Unknown: `{test}`"), String::from);
                    let counts = self.failures.entry((suite.into(), cause)).or_default();
                    *counts.entry(gpu.clone()).or_default() += count;
                }
            }
            let tests = match (outcomes.len(), record.size()?) {
                (run, size) if run == size => format!("all {size}"),
                (run, size) => format!("{run} of {size}"),
            };
            // Rounded down, so that only a clean run shows 100%.
            let rate = (10_000 * passed).checked_div(passed + failed);
            let rate = rate.map_or("-".into(), |it| format!("{}.{:02}%", it / 100, it % 100));
            self.rows.push(format!(
                "| {suite} | {gpu} | {tests} | {passed} | {failed} | {skipped} | {rate} | {:.1} |",
                seconds / 60.0
            ));
        }
        Ok(())
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if !self.rows.is_empty() {
            let cases = "Cases passed | Failed | Skipped | Pass rate";
            writeln!(out, "\n| Suite | Target | Tests run | {cases} | CPU minutes |")?;
            writeln!(out, "|---|---|--:|--:|--:|--:|--:|--:|\n{}", self.rows.join("\n"))?;
        }
        if !self.failures.is_empty() {
            writeln!(out, "\n| Suite | Failed cases | Cause |\n|---|---|---|")?;
        }
        for ((suite, cause), counts) in &self.failures {
            let counts: Vec<_> = counts.iter().map(|(gpu, it)| format!("{it} on {gpu}")).collect();
            writeln!(out, "| {suite} | {} | {cause} |", counts.join(", "))?;
        }
        Ok(())
    }
}
