//! Which of the program's dispatches are checked or recorded: `--kernel`, `--skip` and `--count`.

use std::collections::HashMap;
use std::convert::Infallible;
use std::str::FromStr;

use wavebreak_symbols::{Symbol, name_matches};
use wildmatch::WildMatch;

/// A function's name, in which `*` stands for any text and `?` for any character. As in a
/// breakpoint, namespaces, template arguments and parameters may be left out.
#[derive(Clone, Debug)]
pub struct NamePattern {
    text: String,
    wildcards: WildMatch,
}

impl FromStr for NamePattern {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(Self { text: text.into(), wildcards: WildMatch::new(text) })
    }
}

impl NamePattern {
    /// `name` is spelt as in the source.
    pub fn matches(&self, name: &str) -> bool {
        self.wildcards.matches(name) || name_matches(&self.text, name)
    }

    fn matches_symbol(&self, mangled: &str) -> bool {
        let symbol = Symbol::function(mangled);
        [symbol.short_name(), symbol.demangled(), symbol.name].iter().any(|name| self.matches(name))
    }
}

/// The default selects every dispatch.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Any of them may match. With none, every kernel does.
    pub kernels: Vec<NamePattern>,
    /// Of the dispatches that match, how many are passed over, and how many are then taken.
    pub skip: u64,
    pub count: Option<u64>,
}

/// Applies a [`Selection`] to the dispatches of one run.
#[derive(Debug)]
pub struct Selector {
    selection: Selection,
    /// Whether each kernel that has run matches, by its mangled name.
    verdicts: HashMap<String, bool>,
    matched: u64,
}

impl Selector {
    pub fn new(selection: Selection) -> Self {
        Self { selection, verdicts: HashMap::new(), matched: 0 }
    }

    /// Ask once for each dispatch, in order, with what [`super::Process::program_kernel`] gave.
    pub fn takes(&mut self, mangled_kernel: String) -> bool {
        let Selection { kernels, skip, count } = &self.selection;
        let matches = *self.verdicts.entry(mangled_kernel).or_insert_with_key(|name| {
            kernels.is_empty() || kernels.iter().any(|pattern| pattern.matches_symbol(name))
        });
        let position = self.matched.checked_sub(*skip);
        self.matched += u64::from(matches);
        matches && position.is_some_and(|position| count.is_none_or(|count| position < count))
    }

    /// How many dispatches have been taken.
    pub fn taken(&self) -> u64 {
        let Selection { skip, count, .. } = self.selection;
        self.matched.saturating_sub(skip).min(count.unwrap_or(u64::MAX))
    }

    /// The kernels that were asked about, as the source spells them, in alphabetical order.
    pub fn kernels_seen(&self) -> Vec<String> {
        let mut names: Vec<_> =
            self.verdicts.keys().map(|name| Symbol::function(name).short_name()).collect();
        names.sort();
        names.dedup();
        names
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `void grid::fill<int>(int*, int)`, `fill_rows(int*)` and OpenCL's `scale`.
    const KERNELS: [&str; 3] = ["_ZN4grid4fillIiEEvPT_i", "_Z9fill_rowsPi", "scale"];

    fn taken(pattern: &str, skip: u64, count: Option<u64>) -> Vec<usize> {
        let kernels = vec![pattern.parse().unwrap()];
        let mut selector = Selector::new(Selection { kernels, skip, count });
        let taken = Vec::from_iter((0..9).filter(|n| selector.takes(KERNELS[n % 3].into())));
        assert_eq!(selector.taken(), taken.len() as u64);
        taken
    }

    #[test]
    fn a_pattern_matches_a_whole_name_in_any_spelling() {
        for pattern in ["fill", "grid::fill", "fill<int>", "grid::*", "*(int*, int)", KERNELS[0]] {
            assert_eq!(taken(pattern, 0, None), [0, 3, 6], "{pattern}");
        }
        assert_eq!(taken("*fill*", 0, Some(4)), [0, 1, 3, 4]);
        assert_eq!(taken("scal", 0, None), []);
    }

    #[test]
    fn only_dispatches_that_match_are_skipped_and_counted() {
        assert_eq!(taken("sca?e", 1, Some(1)), [5]);
        assert_eq!(taken("*", 7, Some(u64::MAX)), [7, 8]);
        assert_eq!(taken("*", u64::MAX, None), []);
    }
}
