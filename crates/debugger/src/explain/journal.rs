//! The findings of a run so far, and the file that holds them.

use std::path::{Path, PathBuf};

use wavebreak_output::is_stream;
use wavebreak_report::{FileError, Finding, Kind, Report, expand_path, rank, screen};

#[derive(Debug, thiserror::Error)]
#[error("cannot write {path:?}")]
pub struct JournalError {
    path: PathBuf,
    source: FileError,
}

pub struct Journal {
    pub report: Report,
    file: Option<PathBuf>,
}

impl Journal {
    /// Writes the empty report, so that a bad path is known before the program runs.
    pub fn new(report: Report, pattern: Option<&Path>) -> Result<Self, JournalError> {
        let expand = |path: &Path| {
            // A program that we are inside may change its working folder.
            let expanded = expand_path(path).and_then(|path| Ok(std::path::absolute(path)?));
            expanded.map_err(|source| JournalError { path: path.into(), source })
        };
        let journal = Self { report, file: pattern.map(expand).transpose()? };
        journal.save_so_far()?;
        Ok(journal)
    }

    pub fn record(&mut self, findings: Vec<Finding>) {
        let ranked = |finding| Finding { ranks: rank().into_iter().collect(), ..finding };
        self.report.findings.extend(findings.into_iter().map(ranked));
        self.report.fold();
        // If the file cannot be written, the last attempt will say so.
        let _ = self.save_so_far();
    }

    /// Gives the text to show, which is one line if all of them are known: other queues may run the
    /// same kernel into the same fault before the runtime aborts.
    pub fn record_crash(&mut self, findings: Vec<Finding>) -> Option<String> {
        let first = findings.first()?;
        let again =
            format!("again, in dispatch {}: {}", first.dispatch.unwrap_or(0), first.message);
        let (text, known) = (screen(&findings), self.report.findings.len());
        self.record(findings);
        Some(if self.report.findings.len() > known { text } else { again })
    }

    /// They take the place of all that the checkers had found, and come before the rest.
    pub fn record_checked(&mut self, mut findings: Vec<Finding>) {
        let earlier = std::mem::take(&mut self.report.findings).into_iter();
        findings.extend(earlier.filter(|finding| !Kind::CHECKED.contains(&finding.kind)));
        self.record(findings);
    }

    /// It takes the place of any earlier one.
    pub fn record_hang(&mut self, findings: Vec<Finding>) {
        self.report.findings.retain(|earlier| earlier.kind != Kind::HANG);
        self.record(findings);
    }

    /// A launcher such as `mpirun` may kill us as soon as the program aborts.
    fn save_so_far(&self) -> Result<(), JournalError> {
        if self.file.as_deref().is_some_and(is_stream) { Ok(()) } else { self.save() }
    }

    fn save(&self) -> Result<(), JournalError> {
        let Some(path) = &self.file else { return Ok(()) };
        self.report.write(path).map_err(|source| JournalError { path: path.clone(), source })
    }

    pub fn finish(&mut self, is_complete: bool) -> Result<Report, JournalError> {
        self.report.complete = is_complete;
        self.save().map(|()| self.report.clone())
    }
}
