//! The failures whose cause has been found, and lies outside Wavebreak.

use std::fs;

use anyhow::{Context, Result, ensure};
use wavebreak_testbed::checkout;
use wildmatch::WildMatch;

const FILE: &str = "xtask/src/conformance/libraries/known-failures.txt";

/// Patterns for `TARGET TEST: CASE`, each with the first line of its cause.
pub struct KnownFailures(Vec<(WildMatch, String)>);

impl KnownFailures {
    pub fn of(suite: &str) -> Result<Self> {
        let text = fs::read_to_string(checkout().join(FILE))?;
        // What fails by itself also fails under the checkers.
        Self::parse(&text, suite.trim_start_matches("check-")).context(FILE)
    }

    fn parse(text: &str, suite: &str) -> Result<Self> {
        let (mut known, mut cause) = (Vec::new(), None);
        for line in text.lines().map(str::trim) {
            if line.is_empty() {
                cause = None;
            } else if let Some(comment) = line.strip_prefix('#') {
                cause.get_or_insert(comment.trim());
            } else {
                ensure!(cause.is_some(), "no cause stands above {line:?}");
                let pattern = line.strip_prefix(suite).and_then(|rest| rest.strip_prefix(' '));
                known.extend(pattern.map(WildMatch::new).zip(cause.map(String::from)));
            }
        }
        Ok(Self(known))
    }

    pub fn cause(&self, gpu: &str, test: &str, case: &str) -> Option<&str> {
        let name = format!("{gpu} {test}: {case}");
        self.0.iter().find(|(pattern, _)| pattern.matches(&name)).map(|(_, cause)| &**cause)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cause_covers_only_its_suite_target_and_cases() -> Result<()> {
        let text = "# A race.\r\n# In detail.\r\none gfx9* a.cl: *\r\ntwo * b.cl: *\r\n";
        let known = KnownFailures::parse(text, "one")?;
        assert_eq!(known.cause("gfx90a", "a.cl", "sum"), Some("A race."));
        assert_eq!(known.cause("gfx1100", "a.cl", "sum"), None);
        assert_eq!(known.cause("gfx90a", "b.cl", "sum"), None);
        assert!(KnownFailures::parse("# A race.\n\none * a.cl: *\n", "one").is_err());
        Ok(())
    }
}
