//! Expressions and variables in the selected frame and lane.

use wavebreak_symbols::types::TypeKind;

use super::Debugger;
use crate::data::{Format, LaneVariable, Named, Recorded, Value};
use crate::error::{Error, Result};
use crate::expression::{Bound, ExpressionError, Scalar};
use crate::frame::Frame;
use crate::value::{Snapshot, Viewer};

/// How much of an array is shown where each lane has its own.
const ELEMENTS_A_LANE: usize = 16;

impl Debugger {
    /// Evaluates an expression, and adds its value to the history.
    pub fn print(&mut self, expression: &str, format: Format) -> Result<Recorded> {
        let snapshot = self.evaluate(expression)?;
        Ok(self.record(self.show(&snapshot, format), snapshot))
    }

    /// As [`Debugger::print`], but gives nothing for a function that returns nothing.
    pub fn call(&mut self, expression: &str) -> Result<Option<Recorded>> {
        let snapshot = self.evaluate(expression)?;
        let has_value = !matches!(snapshot.ty.kind(), TypeKind::Void);
        Ok(has_value.then(|| self.record(self.show(&snapshot, Format::Natural), snapshot)))
    }

    /// The name of an expression's type, and its value, which stays out of the history.
    pub fn value_of(&mut self, expression: &str, format: Format) -> Result<(String, Value)> {
        let snapshot = self.evaluate(expression)?;
        Ok((snapshot.ty.to_string(), self.show(&snapshot, format)))
    }

    /// Evaluates an expression for its effects alone.
    pub fn assign(&mut self, expression: &str) -> Result<()> {
        self.evaluate(expression).map(drop)
    }

    pub fn holds(&mut self, condition: &str) -> Result<bool> {
        Ok(self.integer_value(&format!("!({condition})"))? == 0)
    }

    pub fn integer_value(&mut self, expression: &str) -> Result<i64> {
        let snapshot = self.evaluate(expression)?;
        snapshot.bytes(0, snapshot.length())?;
        let is_integer = Scalar::of(&snapshot.ty).is_some_and(|scalar| !scalar.is_float());
        Ok(snapshot.number().filter(|_| is_integer).ok_or(ExpressionError::NotInteger)? as i64)
    }

    /// The name of an expression's type, or what a type's name stands for.
    pub fn type_name(&self, text: &str) -> Result<String> {
        let (ty, is_name) = self.type_of(text)?;
        Ok(if is_name { ty.one_alias_less() } else { ty }.to_string())
    }

    pub fn type_definition(&self, text: &str) -> Result<String> {
        Ok(self.type_of(text)?.0.definition())
    }

    /// With the offsets and sizes of its members, if it has any.
    pub fn type_layout(&self, text: &str) -> Result<Option<String>> {
        Ok(self.type_of(text)?.0.layout())
    }

    /// Those that have been set, by name.
    pub fn convenience_variables(&self) -> Vec<Named> {
        let named = |(name, snapshot)| Named {
            name: format!("${name}"),
            value: self.show(&snapshot, Format::Natural),
        };
        let mut variables: Vec<_> = self.history.variables().map(named).collect();
        variables.sort_by(|a, b| a.name.cmp(&b.name));
        variables
    }

    /// How many elements of an array, or characters of a string, a value shows.
    pub fn max_elements(&self) -> usize {
        self.max_elements
    }

    pub fn set_max_elements(&mut self, count: usize) {
        self.max_elements = count;
    }

    pub fn arguments(&self) -> Result<Vec<Named>> {
        self.variables(true, None)
    }

    /// Those of the innermost block come first.
    pub fn locals(&self) -> Result<Vec<Named>> {
        self.variables(false, None)
    }

    pub fn locals_of_frame(&self, level: usize) -> Result<Vec<Named>> {
        self.variables(false, Some(level))
    }

    /// The selected frame's locals and then its arguments, in every lane.
    pub fn variables_across_lanes(&self) -> Result<Vec<LaneVariable>> {
        let lanes = self.selected_wave().map_or(1, |wave| wave.used_lanes());
        let show = |viewer: Viewer, name, bound: Bound| {
            let max_elements = viewer.max_elements.min(ELEMENTS_A_LANE);
            let value = |lane| Viewer { lane, max_elements, ..viewer }.variable(&bound);
            LaneVariable { name, values: (0..lanes).map(value).collect() }
        };
        let mut all = self.each_variable(false, None, show)?;
        all.extend(self.each_variable(true, None, show)?);
        Ok(all)
    }

    fn variables(&self, parameters: bool, level: Option<usize>) -> Result<Vec<Named>> {
        self.each_variable(parameters, level, |viewer, name, bound| Named {
            name,
            value: viewer.variable(&bound),
        })
    }

    /// By default those of the selected frame.
    fn each_variable<T>(
        &self,
        parameters: bool,
        level: Option<usize>,
        show: impl Fn(Viewer, String, Bound) -> T,
    ) -> Result<Vec<T>> {
        let level =
            level.unwrap_or(self.run.as_ref().ok_or(ExpressionError::NoFrame)?.threads.level);
        self.with_stack(&*self.backend.halt(), |mut stack, lane| {
            let frame = stack.nth(level).ok_or(Error::UnknownFrame(level))?;
            let place = frame.place().ok_or(Error::NoDebugInfo)?;
            let local =
                |found: wavebreak_symbols::Variable| (found.name.clone(), place.variable(&found));
            let variables = match parameters {
                true => place.arguments(),
                false => frame.variables(false).into_iter().map(local).collect(),
            };
            if variables.is_empty() && place.scope.is_none() {
                return Err(Error::NoDebugInfo);
            }
            let viewer = self.viewer(Some(&frame.machine), lane);
            let named = variables.into_iter().map(|(name, bound)| {
                self.interrupter.check()?;
                Ok(show(viewer, name, bound))
            });
            named.collect()
        })
    }

    pub(super) fn viewer<'a>(&'a self, frame: Option<&'a Frame<'a>>, lane: usize) -> Viewer<'a> {
        Viewer {
            frame,
            lane,
            images: &self.images,
            format: Format::Natural,
            max_elements: self.max_elements,
        }
    }

    pub(super) fn record(&mut self, value: Value, snapshot: Snapshot) -> Recorded {
        let type_name = snapshot.ty.to_string();
        Recorded { number: self.history.push(snapshot), type_name, value }
    }
}
