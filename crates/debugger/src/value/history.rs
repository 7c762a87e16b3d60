//! The values that were printed, and the user's convenience variables.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use wavebreak_symbols::location::{Location, Unavailable};

use super::Snapshot;
use crate::expression::{Bound, ExpressionError};

#[derive(Default)]
pub(crate) struct History {
    printed: Vec<Snapshot>,
    /// A breakpoint's condition shares the variables that it names, and so sees later values.
    variables: Mutex<BTreeMap<String, Arc<RwLock<Snapshot>>>>,
}

impl History {
    /// Gives the value's number.
    pub fn push(&mut self, snapshot: Snapshot) -> usize {
        self.printed.push(snapshot);
        self.printed.len()
    }

    /// The name is without its `$`.
    pub fn set(&self, name: &str, value: Snapshot) {
        *self.cell(name).write() = value;
    }

    fn cell(&self, name: &str) -> Arc<RwLock<Snapshot>> {
        let void = || RwLock::new(Snapshot::void()).into();
        self.variables.lock().entry(name.into()).or_insert_with(void).clone()
    }

    /// Those that have been set, by name.
    pub fn variables(&self) -> impl Iterator<Item = (String, Snapshot)> + use<> {
        let all = self.variables.lock().clone().into_iter();
        let all = all.map(|(name, cell)| (name, cell.read().clone()));
        all.filter(|(_, value)| value.ty.size().is_some())
    }

    /// `$N` counts values from the first, and `$$N` back from the last, which is `$`.
    pub fn named(&self, name: &str) -> Result<Bound, ExpressionError> {
        let number = |digits: &str| digits.parse::<usize>().ok();
        let back = |count: usize| self.printed.len().checked_sub(count.saturating_add(1));
        let index = match (name, name.strip_prefix("$$").and_then(number), number(&name[1..])) {
            ("$" | "$0", ..) => back(0),
            ("$$", ..) => back(1),
            (_, Some(count), _) => back(count),
            (_, _, Some(position)) => position.checked_sub(1),
            _ => return Ok(self.variable(&name[1..])),
        };
        let snapshot = index.and_then(|index| self.printed.get(index));
        snapshot.map(Snapshot::as_bound).ok_or_else(|| ExpressionError::NoHistory(name[1..].into()))
    }

    fn variable(&self, name: &str) -> Bound {
        let cell = self.cell(name);
        let ty = cell.read().ty.clone();
        Bound::found(ty.clone(), move |evaluation| {
            let value = cell.read().as_bound();
            let changed = Unavailable::InDoubt("the convenience variable's type has changed");
            value
                .converted(&ty)
                .map_or(Location::Unavailable(changed), |now| evaluation.locate(&now))
        })
    }
}
