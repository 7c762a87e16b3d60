//! Expressions and variables in the selected frame and lane.

use wavebreak_symbols::Position;

use super::Debugger;
use crate::data::{Format, Named, Recorded, Value};
use crate::error::{Error, Result};
use crate::expression::{Binder, Bound, Environment, ExpressionError};
use crate::frame::Frame;
use crate::sources::Sources;
use crate::stack::StackFrame;
use crate::value::{Snapshot, Viewer};

/// The parts of the debugger that expressions can see.
pub(super) struct Session<'a> {
    pub history: &'a [Snapshot],
    pub sources: &'a Sources,
}

impl Environment for Session<'_> {
    /// `$N` counts values from the first, and `$$N` back from the last, which is `$`.
    fn convenience(&self, name: &str) -> std::result::Result<Bound, ExpressionError> {
        let unknown = || ExpressionError::NoSymbol(name.into());
        let number = |digits: &str| digits.parse::<usize>().map_err(|_| unknown());
        let back = |count: usize| self.history.len().checked_sub(count.saturating_add(1));
        let index = match (name, name.strip_prefix("$$")) {
            ("$" | "$0", _) => back(0),
            ("$$", _) => back(1),
            (_, Some(digits)) => back(number(digits)?),
            _ => number(&name[1..])?.checked_sub(1),
        };
        let snapshot = index.and_then(|index| self.history.get(index));
        snapshot.map(Snapshot::as_bound).ok_or_else(|| ExpressionError::NoHistory(name[1..].into()))
    }

    fn source_line(&self, position: &Position) -> Option<String> {
        self.sources.place(position).text.ok()
    }
}

impl Debugger {
    /// Evaluates an expression, and adds its value to the history.
    pub fn print(&mut self, expression: &str, format: Format) -> Result<Recorded> {
        let evaluate = |frame: Option<&StackFrame>, lane| {
            let environment = &Session { history: &self.history, sources: &self.sources };
            let bound = Binder { place: frame.and_then(StackFrame::place), environment }
                .expression(expression)?;
            let viewer = Viewer { format, ..self.viewer(frame.map(|frame| &*frame.machine), lane) };
            let snapshot = viewer.capture(&bound)?;
            Ok((viewer.show(&snapshot), snapshot))
        };
        let (value, snapshot) = match self.run.as_ref().and_then(|run| run.threads.selected) {
            Some(_) => self.with_frame(|frame, lane| evaluate(Some(frame), lane))?,
            None => evaluate(None, 0)?,
        };
        Ok(self.record(value, snapshot))
    }

    pub fn arguments(&self) -> Result<Vec<Named>> {
        self.variables(true)
    }

    /// Those of the innermost block come first.
    pub fn locals(&self) -> Result<Vec<Named>> {
        self.variables(false)
    }

    fn variables(&self, parameters: bool) -> Result<Vec<Named>> {
        self.run.as_ref().ok_or(ExpressionError::NoFrame)?;
        self.with_frame(|frame, lane| {
            let place =
                frame.place().filter(|place| place.scope.is_some()).ok_or(Error::NoDebugInfo)?;
            let viewer = self.viewer(Some(&frame.machine), lane);
            let named = frame.variables(parameters).into_iter().map(|variable| {
                self.interrupter.check()?;
                Ok(Named {
                    value: viewer.variable(&place.variable(&variable)),
                    name: variable.name,
                })
            });
            named.collect()
        })
    }

    pub(super) fn viewer<'a>(&'a self, frame: Option<&'a Frame<'a>>, lane: usize) -> Viewer<'a> {
        Viewer { frame, lane, images: &self.images, format: Format::Natural }
    }

    pub(super) fn record(&mut self, value: Value, snapshot: Snapshot) -> Recorded {
        let type_name = snapshot.ty.to_string();
        self.history.push(snapshot);
        Recorded { number: self.history.len(), type_name, value }
    }
}
