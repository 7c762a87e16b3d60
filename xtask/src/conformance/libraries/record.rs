//! What a suite's runs have found so far, kept in its folder.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

/// How the cases of one test ended.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub passed: u64,
    pub skipped: u64,
    /// How many failed under each name.
    pub failures: BTreeMap<String, u64>,
    /// Its share of its process's processor time.
    pub seconds: f64,
}

impl Outcome {
    pub fn fail(&mut self, case: &str, count: u64) {
        if count > 0 {
            *self.failures.entry(case.into()).or_default() += count;
        }
    }
}

/// For each target, a file with a line of JSON for each time that a test ran.
pub struct Record {
    folder: PathBuf,
}

impl Record {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.into() }
    }

    pub fn set_size(&self, tests: usize) -> Result<()> {
        Ok(fs::write(self.folder.join("size"), tests.to_string())?)
    }

    /// How many tests the whole suite has.
    pub fn size(&self) -> Result<usize> {
        Ok(fs::read_to_string(self.folder.join("size"))?.parse()?)
    }

    pub fn targets(&self) -> Result<Vec<String>> {
        let names = super::programs(&self.folder, "gfx")?;
        Ok(names.iter().filter_map(|name| name.strip_suffix(".jsonl")).map(Into::into).collect())
    }

    pub fn add(&self, gpu: &str, test: &str, outcome: &Outcome) -> Result<()> {
        let line = serde_json::to_string(&(test, outcome))? + "\n";
        let mut file = File::options().create(true).append(true).open(self.file(gpu))?;
        // One write, so that the lines of several threads do not mix.
        Ok(file.write_all(line.as_bytes())?)
    }

    /// The latest of each test. A line that was cut short counts as never run.
    pub fn outcomes(&self, gpu: &str) -> Result<BTreeMap<String, Outcome>> {
        let file = self.file(gpu);
        let text = if file.exists() { fs::read_to_string(file)? } else { String::new() };
        let mut latest = BTreeMap::new();
        latest.extend(text.lines().flat_map(serde_json::from_str::<(String, Outcome)>));
        Ok(latest)
    }

    fn file(&self, gpu: &str) -> PathBuf {
        self.folder.join(gpu).with_added_extension("jsonl")
    }
}
