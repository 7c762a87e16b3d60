//! Variables as trees, in the selected frame and lane. Nothing here changes the program.

use std::ops::Range;

use rustc_hash::FxHashSet;
use wavebreak_symbols::location::AddressSpace;
use wavebreak_symbols::types::TypeKind;

use super::Debugger;
use crate::data::{Address, Format, Label, Named, Value, Variable};
use crate::error::Result;
use crate::expression::NULL_IN_APERTURE;
use crate::spelling::plain;
use crate::value::Viewer;

/// The expression, ready for `.` or `[` to follow it.
fn operand(expression: &str) -> String {
    let is_postfix = expression.chars().all(|c| c.is_alphanumeric() || "_$.[]".contains(c));
    if is_postfix { expression.into() } else { format!("({expression})") }
}

impl Variable {
    fn of_value(name: String, value: Value) -> Self {
        let value = match value {
            Value::Reference { target, .. } => *target,
            value => value,
        };
        let (elements, has_members) = match &value {
            Value::Array { runs, .. } => (runs.iter().map(|(_, count)| count).sum(), false),
            Value::Record { bases, members } => (0, bases.len() + members.len() > 0),
            Value::Container { entries, .. } => (0, !entries.is_empty()),
            _ => (0, false),
        };
        let (expression, type_name, address, target, member_prefix) = Default::default();
        Self {
            name,
            value,
            expression,
            type_name,
            address,
            target,
            elements,
            has_members,
            member_prefix,
        }
    }
}

impl Debugger {
    pub fn variable(&self, expression: &str, format: Format) -> Result<Variable> {
        let (snapshot, value, type_name) = self.with_surroundings(false, |at| {
            let (bound, viewer) =
                (at.binder().expression(expression)?, Viewer { format, ..at.viewer() });
            let (type_name, register) = (viewer.type_of(&bound).to_string(), bound.register());
            let mut snapshot = viewer.capture(&bound.referent()?)?;
            snapshot.register = register;
            let value = viewer.show(&snapshot);
            Ok((snapshot, value, type_name))
        })?;
        let mut variable = Variable {
            expression: Some(expression.into()),
            type_name: Some(type_name),
            address: snapshot.place().map(|(space, offset)| Address { space, offset }),
            member_prefix: Some(operand(expression) + "."),
            ..Variable::of_value(expression.into(), value)
        };
        match (snapshot.ty.kind(), &variable.value) {
            (_, Value::Unavailable(_)) => {}
            (TypeKind::Array(array), _) => variable.elements = array.count.unwrap_or(0),
            (TypeKind::Pointer(pointer), _) => {
                let space = pointer.space;
                let null = if space == AddressSpace::DEFAULT { 0 } else { NULL_IN_APERTURE };
                let offset = snapshot.number().filter(|offset| *offset != null);
                variable.target = offset.map(|offset| Address { space, offset });
                let is_object = pointer.target.size().is_some()
                    && !matches!(pointer.target.kind(), TypeKind::Void | TypeKind::Function { .. });
                variable.has_members = offset.is_some() && is_object;
            }
            (_, Value::Container { entries, .. })
                if matches!(entries[..], [(Label::None, _), ..]) =>
            {
                let size = format!("{}.size()", operand(expression));
                let count = self.with_surroundings(false, |at| {
                    Ok(at.viewer().number(&at.binder().expression(&size)?)?)
                });
                if let Ok(count) = count {
                    (variable.elements, variable.has_members) = (count, false);
                }
            }
            _ => {}
        }
        Ok(variable)
    }

    /// What the expression gives, or if there is none or it fails, just the value that is known.
    fn part(
        &self,
        Named { name, value }: Named,
        expression: Option<String>,
        format: Format,
    ) -> Variable {
        match expression.and_then(|expression| self.variable(&expression, format).ok()) {
            Some(found) => Variable { name, ..found },
            None => Variable::of_value(name, value),
        }
    }

    /// The arguments, and then the locals from the innermost block outwards.
    pub fn frame_variables(&self, format: Format) -> Result<Vec<Variable>> {
        let mut visible = FxHashSet::default();
        let mut describe = |Named { name, value }| match visible.insert(name.clone()) {
            true => self.part(Named { name: name.clone(), value }, Some(name), format),
            false => Variable::of_value(format!("{name} (hidden)"), value),
        };
        let locals: Vec<_> = self.locals()?.into_iter().map(&mut describe).collect();
        Ok(self.arguments()?.into_iter().map(describe).chain(locals).collect())
    }

    /// Bases and members, the entries of a container, or what a pointer points to.
    pub fn members(&self, whole: &Variable, format: Format) -> Result<Vec<Variable>> {
        let prefix = whole.member_prefix.as_deref();
        Ok(match (&whole.value, &whole.expression) {
            _ if !whole.has_members => Vec::new(),
            (Value::Record { bases, members }, _) => {
                let base = |Named { name, value }: &Named| {
                    let object = prefix.and_then(|prefix| prefix.rsplit_once('.'));
                    Variable {
                        member_prefix: object.map(|(object, _)| format!("{object}.{name}::")),
                        ..Variable::of_value(format!("<{name}>"), value.clone())
                    }
                };
                let member = |member: &Named| match member.name.trim_start_matches("static ") {
                    "" => Variable {
                        member_prefix: whole.member_prefix.clone(),
                        ..Variable::of_value("<anonymous>".into(), member.value.clone())
                    },
                    name => {
                        self.part(member.clone(), prefix.map(|it| format!("{it}{name}")), format)
                    }
                };
                bases.iter().map(base).chain(members.iter().map(member)).collect()
            }
            (Value::Container { entries, .. }, _) => {
                let entry = |(index, (label, value)): (usize, &(Label, Value))| {
                    let name = match label {
                        Label::None => format!("[{index}]"),
                        Label::Name(name) => name.clone(),
                        Label::Key(key) => format!("[{}]", plain(key)),
                    };
                    let call =
                        prefix.filter(|_| name.ends_with("()")).map(|it| format!("{it}{name}"));
                    self.part(Named { name, value: value.clone() }, call, format)
                };
                entries.iter().enumerate().map(entry).collect()
            }
            (_, Some(pointer)) => {
                let expression = format!("*{}", operand(pointer));
                vec![self.variable_or_failure(expression.clone(), &expression, format)]
            }
            (_, None) => Vec::new(),
        })
    }

    /// Those that it has of the elements with these indices.
    pub fn elements(
        &self,
        whole: &Variable,
        indices: Range<u64>,
        format: Format,
    ) -> Result<Vec<Variable>> {
        let indices = indices.start..indices.end.min(whole.elements);
        let name = |index| format!("[{index}]");
        if let (None, Value::Array { runs, .. }) = (&whole.expression, &whole.value) {
            let all =
                runs.iter().flat_map(|(value, count)| std::iter::repeat_n(value, *count as usize));
            let wanted = indices.clone().zip(all.skip(indices.start as usize));
            return Ok(wanted
                .map(|(index, value)| Variable::of_value(name(index), value.clone()))
                .collect());
        }
        let array = operand(whole.expression.as_deref().unwrap_or_default());
        let element = |index| {
            self.interrupter.check()?;
            Ok(self.variable_or_failure(name(index), &format!("{array}[{index}]"), format))
        };
        indices.map(element).collect()
    }

    /// A failure becomes the value, so that the variables beside it still show.
    pub fn variable_or_failure(&self, name: String, expression: &str, format: Format) -> Variable {
        match self.variable(expression, format) {
            Ok(found) => Variable { name, ..found },
            Err(error) => Variable::of_value(name, Value::Unavailable(format!("error: {error}"))),
        }
    }
}
