//! All waves at a glance. Nothing here changes the program.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use wavebreak_symbols::lanes::LaneMask;

use super::Debugger;
use crate::backend::Thread;
use crate::data::{CodePlace, Format, View, WaveRow};
use crate::error::{Error, Result};
use crate::expression::{ExpressionError, Scalar};
use crate::sources::{is_language_header, is_language_header_path};
use crate::stack::Stack;

impl Debugger {
    /// In the order of their dispatches, and then of their places in the grid.
    pub fn waves(&self) -> Vec<WaveRow> {
        let Some(run) = &self.run else { return Vec::new() };
        let (halted, mut places) = (self.backend.halt(), FxHashMap::default());
        let row = |key| {
            let thread = halted.thread(key)?;
            let (wave, pc) = (thread.wave()?, thread.pc());
            let place = places.entry((thread.process(), pc));
            let place = place.or_insert_with(|| Arc::new(self.code_place(&*thread, pc))).clone();
            Some(WaveRow {
                thread: run.threads.number_of(key),
                dispatch: wave.dispatch,
                group: wave.is_placed().then_some(wave.group),
                index_in_group: wave.index_in_group,
                used_lanes: wave.used_lanes(),
                active: thread.active_lanes(),
                place: self.users_call(&*thread, &place).map_or(place, Arc::new),
            })
        };
        let mut rows: Vec<_> = run.threads.keys().filter_map(row).collect();
        rows.sort_by_key(|row| {
            (row.dispatch, row.group.map(|[x, y, z]| [z, y, x]), row.index_in_group)
        });
        rows
    }

    /// The line of the user's that has led to a place in the language's headers, as to a barrier.
    fn users_call(&self, thread: &dyn Thread, from: &CodePlace) -> Option<CodePlace> {
        is_language_header_path(&from.place.as_ref()?.path.to_string_lossy()).then_some(())?;
        Stack::new(thread, &self.images, 0).find_map(|frame| {
            let position = frame.source.position.filter(|at| !is_language_header(&at.file))?;
            let place = Some(self.sources.place(&position));
            Some(CodePlace { pc: from.pc, function: frame.source.function, place })
        })
    }

    /// An expression's value in each lane of a wave, where it has one. It is taken in the wave's
    /// call of the selected function, or else in the innermost frame that knows its names.
    pub fn lane_numbers(&mut self, thread: u32, expression: &str) -> Result<Vec<Option<f64>>> {
        let selected = self.view().filter(|view| view.thread == thread).map(|view| view.level);
        let function = self.with_frame(|frame, _| Ok(frame.source.function.clone())).ok();
        let view = |level| View { thread, level, lane: None };
        let functions: Vec<_> = self.visit(view(0), |debugger| {
            debugger.with_stack(&*debugger.backend.halt(), |stack, _| {
                Ok(stack.map(|frame| frame.source.function).collect())
            })
        })?;
        let same = functions.iter().position(|found| Some(found) == function.as_ref());
        let mut first_error = None;
        for level in selected.or(same).into_iter().chain(0..functions.len()) {
            match self.visit(view(level), |debugger| debugger.numbers_here(expression)) {
                Err(Error::Expression(error)) => first_error = first_error.or(Some(error)),
                result => return result,
            }
        }
        Err(first_error.unwrap_or(ExpressionError::NoFrame).into())
    }

    fn numbers_here(&self, expression: &str) -> Result<Vec<Option<f64>>> {
        let used = self.selected_wave().ok_or(Error::NoWave)?.used_lanes();
        let lanes = (0..used).fold(0, |mask: LaneMask, lane| mask | 1 << lane);
        let numbers = self.in_lanes(expression, Format::Natural, lanes, |viewer, bound| {
            let Ok(bound) = bound.and_then(|bound| bound.referent()) else { return Ok(None) };
            let scalar = Scalar::of(&bound.ty).ok_or(Error::NotNumber(bound.ty.to_string()))?;
            let number = viewer.capture(&bound).ok().and_then(|snapshot| snapshot.number());
            Ok(number.map(|number| scalar.real(number)))
        });
        numbers?.into_iter().collect()
    }
}
