//! The findings of one run, or of several together.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use serde::{Deserialize, Serialize};

use crate::Finding;
use crate::finding::{Unknown, keep_unknown};

pub(crate) const VERSION: u64 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    version: u64,
    /// A merged report lists each that it met, with commas between.
    pub gpu: String,
    /// None if the order of waves was left to chance, or merged runs had different seeds.
    pub seed: Option<u64>,
    /// Of the program's own kernels. A real GPU does not count them.
    pub dispatches: Option<u64>,
    /// How many of them the checkers followed, and how many findings the user's rules hid.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checked: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suppressed: Option<u64>,
    /// Whether the program ended without being cut short.
    pub complete: bool,
    pub findings: Vec<Finding>,
    #[serde(flatten)]
    unknown: Unknown,
}

impl Report {
    pub fn new(gpu: &str, seed: Option<u64>) -> Self {
        Self {
            version: VERSION,
            gpu: gpu.into(),
            seed,
            dispatches: None,
            checked: None,
            suppressed: None,
            complete: false,
            findings: Vec::new(),
            unknown: Unknown::new(),
        }
    }

    /// Makes one of each set of equal findings, described as the first of them was.
    pub fn fold(&mut self) {
        let mut positions = HashMap::new();
        for finding in std::mem::take(&mut self.findings) {
            match positions.entry(finding.identity()) {
                Entry::Vacant(entry) => {
                    entry.insert(self.findings.len());
                    self.findings.push(finding);
                }
                Entry::Occupied(entry) => self.findings[*entry.get()].absorb(finding),
            }
        }
    }

    /// Adds those of a list, with commas between, that it does not name yet.
    pub fn add_gpus(&mut self, list: &str) {
        for gpu in list.split(',') {
            if !self.gpu.split(',').any(|known| known == gpu) {
                self.gpu += &format!(",{gpu}");
            }
        }
    }

    /// None if there are no reports.
    pub fn merge(reports: impl IntoIterator<Item = Self>) -> Option<Self> {
        let mut merged = reports.into_iter().reduce(|mut all, next| {
            all.add_gpus(&next.gpu);
            all.seed = all.seed.filter(|&seed| next.seed == Some(seed));
            all.dispatches = all.dispatches.zip(next.dispatches).map(|(a, b)| a.saturating_add(b));
            let sum =
                |both: [Option<u64>; 2]| both.into_iter().flatten().reduce(u64::saturating_add);
            all.checked = sum([all.checked, next.checked]);
            all.suppressed = sum([all.suppressed, next.suppressed]);
            all.complete &= next.complete;
            all.findings.extend(next.findings);
            keep_unknown(&mut all.unknown, next.unknown);
            all
        })?;
        merged.fold();
        Some(merged)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn merged(reports: &[Value]) -> Value {
        let reports = reports.iter().map(|json| Report::deserialize(json).unwrap());
        serde_json::to_value(Report::merge(reports)).unwrap()
    }

    fn report(gpu: &str, rank: u32, message: &str, line: u32) -> Value {
        json!({"version": 1, "gpu": gpu, "seed": 0, "dispatches": 2, "complete": rank != 1,
            "site": {"rank": rank}, "findings": [{
            "kind": "leak", "message": message, "kernel": "fill(int*)", "ranks": [rank],
            "workgroup": [rank, 0, 0], "work_item": [0, 0, 0], "count": 3, "severity": 7,
            "frames": [{"function": "fill", "file": "fill.hip", "line": line, "column": 9}],
            "related": [{"role": "allocated", "frames": [], "thread": "main"}]}]})
    }

    #[test]
    fn a_report_with_unknown_kinds_and_fields_comes_back_whole() {
        let report = report("gfx90a", 0, "lost 4 bytes", 6);
        assert_eq!(merged(std::slice::from_ref(&report)), report);
    }

    #[test]
    fn findings_fold_across_numbers_but_not_across_places_or_words() {
        let all = merged(&[
            report("gfx90a", 0, "write to 0x7f00, 4 bytes past", 6),
            report("gfx900", 1, "write to 0x7e00, 16 bytes past", 6),
            report("gfx90a", 2, "read from 0x7f00, 4 bytes past", 6),
            report("gfx900", 3, "write to 0x7f00, 4 bytes past", 7),
        ]);
        let column = |name| -> Value {
            all["findings"].as_array().unwrap().iter().map(|found| found[name].clone()).collect()
        };
        assert_eq!(column("count"), json!([6, 3, 3]));
        assert_eq!(column("ranks"), json!([[0, 1], [2], [3]]));
        let totals = json!([all["gpu"], all["seed"], all["dispatches"], all["complete"]]);
        assert_eq!(totals, json!(["gfx90a,gfx900", 0, 8, false]));
    }
}
