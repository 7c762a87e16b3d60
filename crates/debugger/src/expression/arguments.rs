//! A function's arguments. An optimised kernel keeps no record of where they are, but the launch
//! still has the values that they started with.

use wavebreak_symbols::Variable;
use wavebreak_symbols::location::Unavailable;

use super::{Bound, Place};

/// What follows a name to mean its value when the function was entered.
const ENTRY: &str = "@entry";

impl Place<'_> {
    pub(super) fn at_entry(&self, name: &str) -> Option<Bound> {
        let launched = self.image.architecture.launch_arguments(self);
        launched.into_iter().find(|(found, _)| found == name).map(|(_, bound)| bound)
    }

    fn is_lost(&self, variable: &Variable) -> bool {
        variable.is_parameter && variable.location.over(self.span[0], self.span[1]).is_nowhere()
    }

    /// Stands in for a parameter that has no location. Only a constant one surely has its first value.
    pub(super) fn recovered(&self, parameter: &Variable) -> Option<Bound> {
        let at_entry = self.is_lost(parameter).then(|| self.at_entry(&parameter.name))??;
        let doubt = Unavailable::InDoubt("optimized out; add @entry for its value at the launch");
        let is_current = parameter.ty.is_const();
        Some(if is_current { at_entry } else { Bound::unavailable(at_entry.ty, doubt) })
    }

    /// The arguments as a frame lists them, with `NAME@entry` for those that only the launch has.
    pub fn arguments(&self) -> Vec<(String, Bound)> {
        let owner = self.scope.as_ref().map(|scope| scope.owner());
        let parameters =
            owner.iter().flat_map(|owner| owner.variables()).filter(|v| v.is_parameter);
        let mut launched = self.image.architecture.launch_arguments(self);
        let list = |parameter: &Variable| {
            let position = launched.iter().position(|(name, _)| *name == parameter.name);
            match position.map(|position| launched.remove(position)) {
                Some((name, bound))
                    if self.is_in_prologue
                        || self.is_lost(parameter) && !parameter.ty.is_const() =>
                {
                    (name + ENTRY, bound)
                }
                _ => (parameter.name.clone(), self.variable(parameter)),
            }
        };
        let mut arguments: Vec<_> = parameters.map(list).collect();
        if arguments.is_empty() || owner.is_some_and(|owner| owner.subroutine().is_optimized) {
            arguments.extend(launched.into_iter().map(|(name, bound)| (name + ENTRY, bound)));
        }
        arguments
    }
}
