//! Evaluates the user's expressions in the selected frame and lane, and carries out their effects.

use std::borrow::Cow;
use std::ops::ControlFlow::{self, Break, Continue};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;

use wavebreak_symbols::lanes::{LaneMask, PerLane, lanes_of};
use wavebreak_symbols::location::{AddressSpace, Location, Unavailable};
use wavebreak_symbols::types::{Type, TypeKind};
use wavebreak_symbols::{Position, name_matches};

use super::Debugger;
use super::threads::ThreadNumbers;
use crate::architecture::spell_address;
use crate::data::{Format, Value};
use crate::error::Result;
use crate::expression::{
    Binder, Bound, Effect, Environment, Evaluation, ExpressionError, Outcome, Scalar, Write,
    primitive,
};
use crate::frame::Frame;
use crate::images::{Image, Loaded};
use crate::registers::{self, RegisterInfo};
use crate::sources::Sources;
use crate::stack::{Stack, StackFrame};
use crate::value::{History, Snapshot, Viewer, failure};

pub(super) const THREAD_VARIABLES: [&str; 2] = ["$_thread", "$_gthread"];
/// Those that only [`Surroundings`] provides.
const STOP_VARIABLES: [&str; 4] =
    ["$_wave_id", "$_dispatch_pos", "$_thread_workgroup_pos", "$_lane_workgroup_pos"];

/// The parts of the debugger that any expression can see, even one for a later stop.
pub(super) struct Session<'a> {
    pub history: &'a History,
    pub sources: &'a Sources,
    pub thread_numbers: &'a ThreadNumbers,
}

impl Environment for Session<'_> {
    fn convenience(&self, name: &str) -> std::result::Result<Bound, ExpressionError> {
        if THREAD_VARIABLES.contains(&name) {
            let numbers = self.thread_numbers.clone();
            return Ok(Bound::computed(primitive::int(), move |frame| {
                Some(PerLane::Uniform((*numbers.read().get(&frame.thread.key())?).into()))
            }));
        }
        match STOP_VARIABLES.contains(&name) {
            true => Err(ExpressionError::OnlyAtStop(name.into())),
            false => self.history.named(name),
        }
    }

    fn source_line(&self, position: &Position) -> Option<String> {
        self.sources.place(position).text.ok()
    }
}

/// What an expression can see that is evaluated at once.
pub(super) struct Surroundings<'a> {
    debugger: &'a Debugger,
    frame: Option<&'a StackFrame<'a>>,
    lane: usize,
    images: Cow<'a, [Loaded]>,
    allows_effects: bool,
}

impl<'a> Surroundings<'a> {
    pub fn binder(&'a self) -> Binder<'a> {
        Binder { place: self.frame.and_then(StackFrame::place), environment: self }
    }

    fn machine(&self) -> Option<&'a Frame<'a>> {
        self.frame.map(|frame| &*frame.machine)
    }

    pub fn viewer(&self) -> Viewer<'a> {
        self.debugger.viewer(self.machine(), self.lane)
    }
}

impl Environment for Surroundings<'_> {
    fn convenience(&self, name: &str) -> std::result::Result<Bound, ExpressionError> {
        self.debugger.history.named(name)
    }

    fn source_line(&self, position: &Position) -> Option<String> {
        self.debugger.sources.place(position).text.ok()
    }

    fn allows_effects(&self) -> bool {
        self.allows_effects
    }

    fn images(&self) -> &[Loaded] {
        &self.images
    }

    fn is_before_run(&self) -> bool {
        self.debugger.run.is_none()
    }

    fn registers(&self) -> Option<&'static [RegisterInfo]> {
        Some(registers::of_thread(self.machine()?.thread, self.debugger.backend.target()))
    }

    fn position(&self, name: &str) -> Option<Bound> {
        let thread = self.machine().map(|frame| frame.thread);
        if matches!(name, "_thread" | "_gthread") {
            let run = self.debugger.run.as_ref();
            let number =
                run.zip(thread).map_or(0, |(run, thread)| run.threads.number_of(thread.key()));
            return Some(Bound::constant(primitive::int(), number.into()));
        }
        let wave = thread?.wave().filter(|wave| wave.is_placed())?;
        let list = |[x, y, z]: [u32; 3]| format!("{x},{y},{z}");
        let text = match name {
            "_wave_id" | "_dispatch_pos" => {
                format!("({})/{}", list(wave.group), wave.index_in_group)
            }
            "_thread_workgroup_pos" => wave.index_in_group.to_string(),
            "_lane_workgroup_pos" => format!("[{}]", list(wave.work_items().nth(self.lane)?)),
            _ => return None,
        };
        Some(Bound::text(format!("{text}\0").as_bytes()))
    }

    fn number(&self, bound: &Bound) -> Option<u64> {
        self.viewer().number(bound).ok()
    }

    fn variable_in(&self, function: &str, name: &str) -> Option<Bound> {
        let is_it = |frame: &StackFrame| {
            frame.source.function.as_ref().is_some_and(|found| name_matches(function, found))
        };
        let stack = Stack::new(self.machine()?.thread, &self.debugger.images, 0);
        let frame = stack.skip(self.frame?.level).find(is_it)?;
        let bound = frame.place()?.local(name)?;
        // Memory is the same from any frame, but registers are not.
        let snapshot =
            self.debugger.viewer(Some(&frame.machine), self.lane).capture(&bound).ok()?;
        Some(snapshot.in_memory().unwrap_or_else(|| snapshot.as_bound()))
    }
}

impl Debugger {
    /// For expressions without effects, in any frame and lane.
    pub(super) fn surroundings<'a>(
        &'a self,
        frame: Option<&'a StackFrame<'a>>,
        lane: usize,
    ) -> Surroundings<'a> {
        let unloaded =
            |image: &Arc<Image>| Loaded { name: String::new(), image: image.clone(), load_bias: 0 };
        let images = match frame {
            Some(frame) => self.images.loaded(frame.machine.thread.process()).into(),
            None if self.run.is_some() => Cow::default(),
            None => self.images.current().map(unloaded).collect(),
        };
        Surroundings { debugger: self, frame, lane, images, allows_effects: false }
    }

    pub(super) fn with_surroundings<T>(
        &self,
        allows_effects: bool,
        look: impl FnOnce(&Surroundings) -> Result<T>,
    ) -> Result<T> {
        let select = |frame: Option<&StackFrame>, lane| {
            look(&Surroundings { allows_effects, ..self.surroundings(frame, lane) })
        };
        match self.run.as_ref().and_then(|run| run.threads.selected) {
            Some(_) => self.with_frame(|frame, lane| select(Some(frame), lane)),
            None => select(None, 0),
        }
    }

    pub(super) fn evaluate(&mut self, text: &str) -> Result<Snapshot> {
        let bound = self.with_surroundings(true, |at| Ok(at.binder().expression(text)?))?;
        self.snapshot_of(&bound)
    }

    pub(super) fn evaluate_as(&mut self, text: &str, ty: &Type) -> Result<Snapshot> {
        let bound = self.with_surroundings(true, |at| Ok(at.binder().converted(text, ty)?))?;
        self.snapshot_of(&bound)
    }

    fn snapshot_of(&mut self, bound: &Bound) -> Result<Snapshot> {
        let mut snapshot = self.reduce(bound, |viewer, location| {
            Snapshot::take(viewer, viewer.type_of(bound), location)
        })?;
        snapshot.register = bound.register();
        Ok(snapshot)
    }

    /// The address that a pointer or integer holds, or else that of the value.
    pub(super) fn evaluate_address(&mut self, text: &str) -> Result<(AddressSpace, u64, Type)> {
        let bound =
            self.with_surroundings(true, |at| Ok(at.binder().expression(text)?.referent()?))?;
        let ty = bound.ty.clone();
        self.reduce(&bound, |viewer, location| match (Scalar::of(&ty), location) {
            (Some(scalar), location) if !scalar.is_float() => {
                let value = viewer.number(&Bound::fixed(ty.clone(), location))?;
                let space = match ty.kind() {
                    TypeKind::Pointer(pointer) => pointer.space,
                    _ => AddressSpace::DEFAULT,
                };
                Ok((space, value, ty.clone()))
            }
            (_, Location::Memory { space, address }) => {
                Ok((space, address.get(viewer.lane), ty.clone()))
            }
            (_, Location::Unavailable(reason)) => Err(reason.into()),
            _ => Err(ExpressionError::NotInMemory),
        })
    }

    /// Where a value is in memory.
    pub(super) fn evaluate_place(&mut self, text: &str) -> Result<(AddressSpace, u64, Type)> {
        let bound =
            self.with_surroundings(true, |at| Ok(at.binder().expression(text)?.referent()?))?;
        self.reduce(&bound, |viewer, location| match location {
            Location::Memory { space, address } => {
                Ok((space, address.get(viewer.lane), bound.ty.clone()))
            }
            Location::Unavailable(reason) => Err(reason.into()),
            _ => Err(ExpressionError::NotInMemory),
        })
    }

    /// Carries out an expression's effects one by one, and gives its result's place to `finish`.
    fn reduce<T>(
        &mut self,
        bound: &Bound,
        finish: impl Fn(&Viewer, Location) -> std::result::Result<T, ExpressionError>,
    ) -> Result<T> {
        loop {
            let round = self.with_surroundings(true, |at| {
                let mut evaluation = Evaluation::with_effects(at.machine(), at.lane);
                let location = evaluation.locate(bound);
                Ok::<ControlFlow<_, _>, _>(match evaluation.pending.take() {
                    Some(pending) => Continue(pending),
                    None => Break(finish(&at.viewer(), evaluation.checked(location)?)?),
                })
            })?;
            match round {
                Continue((effect, outcome)) => self.carry_out(effect, &outcome)?,
                Break(result) => return Ok(result),
            }
        }
    }

    fn carry_out(&mut self, effect: Effect, outcome: &Outcome) -> Result<()> {
        if !matches!(effect, Effect::Set { .. }) {
            self.require_present()?;
        }
        let result = match effect {
            Effect::Write { .. } | Effect::Call { .. } if self.core.is_some() => {
                return Err(crate::Error::NeedsLiveProgram);
            }
            Effect::Set { name, ty, bytes, result } => {
                self.history.set(&name, Snapshot::of_bytes(ty, bytes));
                result
            }
            Effect::Write { writes, result } => self.carry_out_writes(writes).map(|()| result)?,
            Effect::Call { function, arguments, result } => self.with_surroundings(true, |at| {
                let frame = at.machine().ok_or(ExpressionError::NoProcess)?;
                let architecture = frame.architecture().ok_or(ExpressionError::NoFrame)?;
                let function = self.implementation_of(frame, function)?;
                let bytes = architecture.call(frame, function, &arguments, &result)?;
                Ok(Location::Bytes { bytes: bytes.into(), offset: 0 })
            })?,
        };
        outcome.get_or_init(|| result);
        Ok(())
    }

    pub(super) fn carry_out_writes(&mut self, writes: Vec<Write>) -> Result<()> {
        let (key, lane) = self.with_frame(|frame, lane| Ok((frame.machine.thread.key(), lane)))?;
        let mut halted = self.backend.halt();
        for write in writes {
            match write {
                Write::Memory { space, address, bytes } => {
                    if !halted.write(key, space, address, lane, &bytes) {
                        let spelled = spell_address(halted.thread(key).as_deref(), space, address);
                        return Err(Unavailable::Unreadable(spelled).into());
                    }
                }
                Write::Register { register, lane, value } => {
                    if !halted.set_register(key, register, lane, value) {
                        return Err(ExpressionError::NotAssignable.into());
                    }
                }
            }
        }
        Ok(())
    }

    /// Sets `$_exitcode` or `$_exitsignal`, and clears the other.
    pub(super) fn note_exit(&self, status: ExitStatus) {
        for (name, number) in [("_exitcode", status.code()), ("_exitsignal", status.signal())] {
            let value = number.map(|number| Snapshot::integer(number.into()));
            self.history.set(name, value.unwrap_or_else(Snapshot::void));
        }
    }

    pub(super) fn show(&self, snapshot: &Snapshot, format: Format) -> Value {
        let shown =
            self.with_surroundings(false, |at| Ok(Viewer { format, ..at.viewer() }.show(snapshot)));
        shown.unwrap_or_else(|_| Viewer { format, ..self.viewer(None, 0) }.show(snapshot))
    }

    /// Lanes with equal values share a mask. The lowest lane comes first.
    pub(super) fn evaluate_lanes(
        &self,
        text: &str,
        format: Format,
        lanes: LaneMask,
    ) -> Result<Vec<(LaneMask, Value)>> {
        let values = self.in_lanes(text, format, lanes, |viewer, bound| {
            bound.map_or_else(failure, |bound| viewer.variable(&bound))
        })?;
        let mut groups: Vec<(LaneMask, Value)> = Vec::new();
        for (lane, value) in lanes_of(lanes).zip(values) {
            match groups.iter_mut().find(|(_, known)| *known == value) {
                Some((mask, _)) => *mask |= 1 << lane,
                None => groups.push((1 << lane, value)),
            }
        }
        Ok(groups)
    }

    /// Gives an expression without effects to `look`, as each of the lanes sees it.
    pub(super) fn in_lanes<T>(
        &self,
        text: &str,
        format: Format,
        lanes: LaneMask,
        look: impl Fn(&Viewer, std::result::Result<Bound, ExpressionError>) -> T,
    ) -> Result<Vec<T>> {
        self.with_surroundings(false, |at| {
            let shared = at.binder().expression(text)?;
            // These are resolved for one lane when they are bound.
            let is_per_lane = ["$_lane_", "::", "@"].iter().any(|part| text.contains(part));
            let in_lane = |lane| {
                self.interrupter.check()?;
                let at = self.surroundings(at.frame, lane);
                let own =
                    if is_per_lane { at.binder().expression(text) } else { Ok(shared.clone()) };
                Ok(look(&Viewer { format, ..at.viewer() }, own))
            };
            lanes_of(lanes).map(in_lane).collect()
        })
    }

    /// The type of an expression, which is not evaluated, or the one that the text names if true.
    pub(super) fn type_of(&self, text: &str) -> Result<(Type, bool)> {
        self.with_surroundings(true, |at| {
            let binder = at.binder();
            Ok(match binder.named_type(text) {
                Some(ty) => (ty?, true),
                None => (at.viewer().type_of(&binder.expression(text)?), false),
            })
        })
    }
}
