//! One run under the checkers: what is shown as it goes on, and what is said at its end.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use wavebreak_debugger::checks::{Inquiry, MAX_FINDINGS};
use wavebreak_debugger::explain::{Journal, MAX_PLACES};
use wavebreak_driver::{Inventory, Selector};
use wavebreak_gpu::Inspector;
use wavebreak_report::{Finding, Kind, Report, counted, one_line, screen};

use super::Plan;
use super::suppressions::{Suppressions, rule_for};
use crate::{OWN_FAILURE, notify};

/// The exit status for a run with findings, as ThreadSanitizer has it.
const FOUND: u8 = 66;
/// How many findings, or names of kernels, the summary lists.
const MAX_LISTED: usize = 100;

pub struct Session {
    inquiry: Inquiry,
    suppressions: Suppressions,
    allows_no_kernels: bool,
    shown: AtomicUsize,
}

impl Session {
    pub fn new(plan: Plan, inventory: Arc<Inventory>) -> Self {
        let Plan { checks, selection, suppressions, allows_no_kernels } = plan;
        inventory.guard_allocations(true);
        let inquiry = Inquiry::new(inventory, checks, selection);
        Self { inquiry, suppressions, allows_no_kernels, shown: 0.into() }
    }

    pub fn inspector(&self) -> &Mutex<dyn Inspector> {
        self.inquiry.inspector()
    }

    /// Shows the findings that are new, and returns whether there were any.
    pub fn close_dispatch(&self, dispatch: u64) -> bool {
        self.show(self.inquiry.close_dispatch(dispatch))
    }

    /// Shows what the dispatches that are running have brought to light so far.
    pub fn settle(&self) {
        self.show(self.inquiry.settle());
    }

    fn show(&self, mut new: Vec<Finding>) -> bool {
        new.retain(|finding| !self.suppressions.hide(finding));
        for finding in &new {
            if self.shown.fetch_add(1, Ordering::Relaxed) < MAX_PLACES {
                notify(screen(std::slice::from_ref(finding)) + "\n");
            }
        }
        !new.is_empty()
    }

    pub fn update(&self, journal: &mut Journal) {
        let (hidden, findings): (Vec<_>, _) =
            self.inquiry.findings().into_iter().partition(|it| self.suppressions.hide(it));
        journal.report.checked = Some(self.inquiry.with_selector(Selector::taken));
        journal.report.suppressed = Some(hidden.len() as u64);
        journal.record_checked(findings);
    }

    /// Gives the exit status, unless that is the program's to give.
    pub fn sum_up(&self, report: &Report) -> Option<u8> {
        let (launched, checked) = (report.dispatches.unwrap_or(0), report.checked.unwrap_or(0));
        if launched == 0 && !self.allows_no_kernels {
            notify("nothing was checked, which counts as a failure without --allow-no-kernels");
            return Some(OWN_FAILURE);
        }
        if launched > 0 && checked == 0 {
            let mut kernels = self.inquiry.with_selector(Selector::kernels_seen);
            kernels.truncate(MAX_LISTED);
            let kernels = one_line(&kernels.join(", "));
            notify(format_args!("warning: no dispatch was chosen; the kernels were {kernels}"));
        }
        let findings = Vec::from_iter(report.findings.iter().filter(|it| it.kind != Kind::HANG));
        let part = if checked == launched { String::new() } else { format!("{checked} of ") };
        let noun = if launched == 1 { "dispatch" } else { "dispatches" };
        let mut text = match findings.len() as u64 {
            0 => format!("checked {part}{launched} {noun}: no findings"),
            count => format!("checked {part}{launched} {noun}: {}", counted(count, "finding")),
        };
        if let Some(hidden @ 1..) = report.suppressed {
            text += &format!(", {hidden} suppressed");
        }
        for finding in findings.iter().take(MAX_LISTED) {
            text += &format!("\n  {}", one_line(&summary_line(finding)));
        }
        if findings.len() > MAX_LISTED {
            text +=
                &format!("\n  # and {} more, which --report lists", findings.len() - MAX_LISTED);
        }
        if self.inquiry.has_overflowed() {
            text += &format!("\n  # Findings after the first {MAX_FINDINGS} were left out.");
        }
        if findings.iter().any(|finding| Kind::CHECKED.contains(&finding.kind)) {
            text += "\n  # To hide a finding, copy its line to a file for --suppress.";
        }
        notify(text);
        (!findings.is_empty()).then_some(FOUND)
    }
}

/// It is also a line of a file for `--suppress`, which cannot hide a crash.
fn summary_line(finding: &Finding) -> String {
    let Finding { kind, count, message, .. } = finding;
    match Kind::CHECKED.contains(kind) {
        true => format!("{}  # {}: {message}", rule_for(finding), counted(*count, "work-item")),
        false => format!("# {}: {message}", kind.0),
    }
}
