//! A watchpoint: its value, the memory that the value comes from, and the frame that it lives in.
//! The back end reports accesses to that memory, and the expression is then evaluated afresh.

use std::sync::Arc;

use wavebreak_symbols::Scope;
use wavebreak_symbols::lanes::{LaneMask, PerLane};
use wavebreak_symbols::location::Location;
use wavebreak_symbols::types::{PointerKind, Type, TypeKind};

use super::Verdict;
use super::origin::Origin;
use super::tracer::{Region, Trace, Tracer};
use crate::backend::{Halted, Memory, ProcessKey, Thread, ThreadKey, Watched};
use crate::data::{Value, WatchKind};
use crate::error::{Error, Result};
use crate::expression::{Binder, Bound, Environment, Evaluation, ExpressionError, Place};
use crate::frame::Frame;
use crate::images::{Image, Images};
use crate::stack::{Stack, StackFrame};
use crate::stepping::instructions;
use crate::value::Viewer;

/// The whole value is compared at each access.
const MAX_BYTES: u64 = 16 << 20;

/// What it takes to look at a watchpoint.
pub(crate) struct Inspector<'a> {
    pub halted: &'a dyn Halted,
    pub images: &'a Images,
    pub environment: &'a dyn Environment,
    pub viewer: Viewer<'a>,
}

pub(crate) struct Watch {
    pub kind: WatchKind,
    source: Source,
    /// Where its names are looked up.
    image: Arc<Image>,
    scope: Option<Scope>,
    origin: Option<Origin>,
    reading: Reading,
    /// Where its own thread must be looked at, to see the frame end or a register change.
    checkpoints: Vec<u64>,
}

enum Source {
    Fixed(Type, Region),
    /// An expression that means the same in every thread and frame.
    Global(String),
    InFrame(String),
}

#[derive(Default)]
struct Reading {
    /// None while it cannot be read.
    value: Option<Value>,
    /// The value's own memory, if it is in memory, and what that holds.
    cells: Option<(Type, Region)>,
    bytes: Vec<u8>,
    /// What it took to find the value.
    trace: Trace,
}

pub(crate) enum Update {
    Same,
    /// It had this value.
    Changed(Value),
    LeftScope,
}

fn shown(value: Option<Value>) -> Value {
    value.unwrap_or_else(|| Value::Unavailable("unreadable".into()))
}

impl Watch {
    pub fn in_frame(
        inspector: &Inspector,
        (kind, text, fixes_location): (WatchKind, &str, bool),
        frame: &StackFrame,
        lane: usize,
    ) -> Result<Self> {
        let (machine, place) = (&*frame.machine, frame.place().ok_or(Error::NoDebugInfo)?);
        let (image, scope) = (machine.code.ok_or(Error::NoDebugInfo)?.image.clone(), place.scope);
        let mut watch = Self::new(kind, Source::InFrame(text.into()), image, scope);
        watch.origin = Some(Origin::new(frame, lane, inspector.images));
        let own = watch.read_in_origin(inspector, text).ok_or(Error::NoStack)??;

        // A frame that knows nothing but its thread shows whether the real one is needed.
        let tracer = Tracer::new(machine.thread);
        let bare = Frame::innermost(&tracer, machine.code);
        let bare = watch.evaluate(inspector, text, &tracer, &bare, lane).ok();
        let bare = bare.filter(|reading| !reading.trace.used_registers);
        let is_global = bare.as_ref().is_some_and(|reading| {
            !reading.trace.used_position && reading.regions().all(|at| at.memory == Memory::Global)
        });
        let is_shared_variable = bare.is_some_and(|reading| {
            let is_local = |at: &Region| matches!(at.memory, Memory::Local { .. });
            reading.trace.regions.is_empty() && reading.regions().any(is_local)
        });
        match own.cells.clone() {
            None if fixes_location => return Err(ExpressionError::NotInMemory.into()),
            None if kind != WatchKind::Change => return Err(Error::UnwatchableRead),
            None if own.trace.regions.is_empty() && !own.trace.used_registers => {
                return Err(Error::ConstantWatch(text.into()));
            }
            Some((ty, region)) if fixes_location || is_shared_variable => {
                watch.source = Source::Fixed(ty, region)
            }
            _ if is_global => watch.source = Source::Global(text.into()),
            _ => watch.checkpoints = watch.checkpoints_for(&own, text, machine),
        }
        watch.update(inspector, Some(machine.thread.key()));
        Ok(watch)
    }

    /// For a global variable of a program that has not started.
    pub fn before_run(inspector: &Inspector, kind: WatchKind, text: &str) -> Result<Self> {
        let mut failure = ExpressionError::NoSymbol(text.into());
        for image in inspector.images.current() {
            let watch = Self::new(kind, Source::Global(text.into()), image.clone(), None);
            match watch.binder(inspector, [0; 2]).expression(text) {
                Ok(bound) if inspector.viewer.capture(&bound).is_ok() => {
                    return Err(Error::ConstantWatch(text.into()));
                }
                Ok(_) => return Ok(watch),
                Err(error) => failure = error,
            }
        }
        Err(failure.into())
    }

    fn new(kind: WatchKind, source: Source, image: Arc<Image>, scope: Option<Scope>) -> Self {
        let (reading, checkpoints) = (Reading::default(), Vec::new());
        Self { kind, source, image, scope, origin: None, reading, checkpoints }
    }

    /// No access tells of a change in a register, so then every instruction is a checkpoint.
    fn checkpoints_for(&self, reading: &Reading, text: &str, frame: &Frame) -> Vec<u64> {
        let function = self.scope.as_ref().map(|scope| scope.function().root());
        let is_optimized = function.is_none_or(|function| function.subroutine().is_optimized);
        // Otherwise registers only served to find the frame.
        let may_be_in_register =
            is_optimized || text.contains('$') || reading.regions().count() == 0;
        let ends = self.origin.iter().flat_map(|origin| origin.ends.iter().copied());
        match reading.trace.used_registers && may_be_in_register {
            true => ends.chain(instructions(frame)).collect(),
            false => ends.collect(),
        }
    }

    pub fn value(&self) -> Value {
        shown(self.reading.value.clone())
    }

    pub fn is_readable(&self) -> bool {
        self.reading.value.is_some()
    }

    /// Whether it can be looked at while the host runs.
    pub fn was_set_in_wave(&self) -> bool {
        self.origin.as_ref().is_some_and(|origin| !origin.thread.is_host())
    }

    pub fn is_global_in_gpu_code(&self) -> bool {
        let cells = self.reading.cells.as_ref();
        !self.image.is_host() && cells.is_none_or(|(_, region)| region.memory == Memory::Global)
    }

    pub fn lanes(&self) -> LaneMask {
        self.origin.as_ref().map_or(0, |origin| 1 << origin.lane)
    }

    pub fn watched(&self, number: u32) -> Vec<Watched> {
        let watch = |Region { memory, range }: &Region, reads| Watched {
            number,
            memory: *memory,
            range: range.clone(),
            reads,
        };
        let reads = self.kind != WatchKind::Change;
        let own = self.reading.cells.iter().map(|(_, region)| watch(region, reads));
        own.chain(self.reading.trace.regions.iter().map(|region| watch(region, false))).collect()
    }

    pub fn checkpoints(&self) -> impl Iterator<Item = (ThreadKey, ProcessKey, u64)> {
        let of = |origin: &Origin| (origin.thread, origin.process);
        let owner = self.origin.as_ref().map(of).into_iter();
        owner.flat_map(|(thread, process)| {
            self.checkpoints.iter().map(move |pc| (thread, process, *pc))
        })
    }

    /// Whether the thread or work-group that it belongs to is gone.
    pub fn has_outlived(&self, halted: &dyn Halted) -> bool {
        let sees = |region: &Region, key| {
            halted.thread(key).is_some_and(|thread| region.seen_from(&*thread).is_some())
        };
        match (&self.source, &self.origin) {
            (Source::Fixed(_, region), _) if region.memory != Memory::Global => {
                !halted.threads().into_iter().any(|key| sees(region, key))
            }
            (Source::InFrame(_), Some(origin)) => halted.thread(origin.thread).is_none(),
            _ => false,
        }
    }

    /// Says whether it means anything in another run.
    pub fn end_run(&mut self) -> bool {
        (self.origin, self.reading) = (None, Reading::default());
        match &self.source {
            Source::Fixed(_, region) => region.memory == Memory::Global,
            Source::Global(_) => true,
            Source::InFrame(_) => false,
        }
    }

    /// Reads the value again, through the thread `near` if it will do.
    pub fn update(&mut self, inspector: &Inspector, near: Option<ThreadKey>) -> Update {
        let Inspector { halted, images, .. } = inspector;
        let others = std::iter::once_with(|| halted.threads()).flatten();
        let mut threads = near.into_iter().chain(others).filter_map(|key| halted.thread(key));
        let new = match &self.source {
            Source::InFrame(text) => match self.read_in_origin(inspector, text) {
                Some(reading) => reading.unwrap_or_else(|_| self.unreadable()),
                None => return Update::LeftScope,
            },
            Source::Fixed(ty, region) => {
                let cells = Some((ty.clone(), region.clone()));
                let found = threads.find_map(|thread| inspector.read(&*thread, ty, region));
                found.unwrap_or(Reading { cells, ..Reading::default() })
            }
            Source::Global(text) => {
                let code = images.instances(&self.image).next().map(|(_, loaded)| loaded);
                let read = |thread: Box<dyn Thread + '_>| {
                    let tracer = Tracer::new(&*thread);
                    let frame = Frame::innermost(&tracer, Some(code?));
                    self.evaluate(inspector, text, &tracer, &frame, 0).ok()
                };
                let mut readings = threads.filter_map(read);
                let first = readings.next().unwrap_or_else(|| self.unreadable());
                match first.value {
                    Some(_) => first,
                    None => readings.find(|other| other.value.is_some()).unwrap_or(first),
                }
            }
        };
        let old = std::mem::replace(&mut self.reading, new);
        let is_same = match old.bytes.is_empty() {
            true => old.value == self.reading.value,
            false => old.bytes == self.reading.bytes,
        };
        if is_same { Update::Same } else { Update::Changed(shown(old.value)) }
    }

    /// Goes on watching what the value last came from, in the hope that it becomes readable.
    fn unreadable(&self) -> Reading {
        let trace = Trace { regions: self.reading.trace.regions.clone(), ..Trace::default() };
        Reading { trace, ..Reading::default() }
    }

    fn binder<'a>(&'a self, inspector: &Inspector<'a>, span: [u64; 2]) -> Binder<'a> {
        let place =
            Place { is_in_prologue: false, image: &self.image, scope: self.scope.clone(), span };
        Binder { place: Some(place), environment: inspector.environment }
    }

    /// None if the frame is over.
    fn read_in_origin(&self, inspector: &Inspector, text: &str) -> Option<Result<Reading>> {
        let origin = self.origin.as_ref()?;
        let thread = inspector.halted.thread(origin.thread)?;
        let tracer = Tracer::new(&*thread);
        let frame = origin.frame(&tracer, inspector.images)?;
        Some(self.evaluate(inspector, text, &tracer, &frame.machine, origin.lane))
    }

    fn evaluate(
        &self,
        inspector: &Inspector,
        text: &str,
        tracer: &Tracer,
        frame: &Frame,
        lane: usize,
    ) -> Result<Reading> {
        let span = match (&self.source, &self.scope) {
            (Source::Global(_), Some(scope)) => [scope.entry(); 2],
            _ => [frame.lookup_address(), frame.address()],
        };
        let bound = self.binder(inspector, span).expression(text)?;
        // What it took to unwind is no part of the value.
        tracer.trace.take();
        let mut evaluation = Evaluation::new(Some(frame), 1 << lane);
        let (mut ty, mut location) = (bound.ty.clone(), evaluation.locate(&bound));
        if let TypeKind::Pointer(to) = bound.ty.kind()
            && to.kind != PointerKind::Pointer
        {
            let address = evaluation.value(&bound);
            (ty, location) = (to.target.clone(), Location::Memory { space: to.space, address });
        }
        if let Location::Unavailable(reason) = location {
            return Err(reason.into());
        }
        let Location::Memory { space, address } = evaluation.checked(location.clone())? else {
            let viewer = Viewer { frame: Some(frame), lane, ..inspector.viewer };
            let snapshot = viewer.capture(&Bound::fixed(ty, location))?;
            let trace = tracer.trace.take();
            return Ok(Reading {
                trace,
                value: Some(viewer.show(&snapshot)),
                ..Reading::default()
            });
        };
        let size = ty.size().filter(|size| (1..=MAX_BYTES).contains(size));
        let size = size.ok_or(Error::UnwatchableSize { limit: MAX_BYTES })?;
        let region = Region::of(tracer.inner(), lane, (space, address.get(lane)), size)
            .ok_or(Error::UnwatchableSpace)?;
        let reading = inspector.read(tracer.inner(), &ty, &region).unwrap_or_default();
        Ok(Reading { cells: Some((ty, region)), trace: tracer.trace.take(), ..reading })
    }

    /// A condition is tested where the watchpoint was set if its value belongs there. Otherwise it is
    /// tested in the lanes that made the access, if it means anything to them.
    pub fn test(
        &self,
        inspector: &Inspector,
        condition: &str,
        accessor: Option<ThreadKey>,
        lanes: LaneMask,
    ) -> Option<Verdict> {
        let Inspector { halted, images, environment, .. } = *inspector;
        let is_own = matches!(self.source, Source::InFrame(_));
        let thread = accessor.or_else(|| halted.threads().first().copied());
        let thread = thread.and_then(|key| halted.thread(key));
        let frame = thread.as_deref().and_then(|thread| Stack::new(thread, images, 0).next());
        let place = frame.as_ref().and_then(StackFrame::place);
        let bound = Binder { place, environment }.condition(condition);

        let owner = self.origin.as_ref().filter(|_| is_own || bound.is_err());
        let owner = owner.and_then(|origin| halted.thread(origin.thread));
        let home = owner.as_deref().and_then(|owner| self.origin.as_ref()?.frame(owner, images));
        match home.as_ref().map(|home| &*home.machine) {
            Some(home) => {
                let binder = self.binder(inspector, [home.lookup_address(), home.address()]);
                let bound = binder.condition(condition);
                Some(Verdict { lanes, ..Verdict::of(Some(&bound), Some(home), self.lanes())? })
            }
            None => {
                let frame = frame.as_ref().map(|frame| &*frame.machine);
                Verdict::of(Some(&bound), frame, lanes.max(1))
            }
        }
    }
}

impl Reading {
    fn regions(&self) -> impl Iterator<Item = &Region> {
        self.cells.iter().map(|(_, region)| region).chain(&self.trace.regions)
    }
}

impl Inspector<'_> {
    /// With its bytes, through any thread that can see it.
    pub fn value_in(&self, ty: &Type, region: &Region) -> Option<(Value, Vec<u8>)> {
        let mut threads =
            self.halted.threads().into_iter().filter_map(|key| self.halted.thread(key));
        let reading = threads.find_map(|thread| self.read(&*thread, ty, region))?;
        Some((reading.value?, reading.bytes))
    }

    fn read(&self, thread: &dyn Thread, ty: &Type, region: &Region) -> Option<Reading> {
        let ((space, lane), start) = (region.seen_from(thread)?, region.range.start);
        let bytes = region.read(thread)?;
        let frame = Frame::innermost(thread, None);
        let location = Location::Memory { space, address: PerLane::Uniform(start) };
        let viewer = Viewer { frame: Some(&frame), lane, ..self.viewer };
        Some(Reading {
            value: Some(viewer.variable(&Bound::fixed(ty.clone(), location))),
            cells: Some((ty.clone(), region.clone())),
            bytes,
            trace: Trace::default(),
        })
    }
}
