//! Breakpoints: what the user asked for, and where that is in each image. Catchpoints and
//! watchpoints are kinds of them.

mod origin;
mod place;
mod sites;
mod target;
mod tracer;
mod watch;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

pub(crate) use self::place::{PlaceSpec, Spot, kernel_positions};
pub(crate) use self::sites::{Sites, Verdict};
pub(crate) use self::target::{Target, function_body};
pub(crate) use self::tracer::Region;
pub(crate) use self::watch::{Inspector, Update, Watch};
use crate::backend::{ThreadKey, Wave};
use crate::data::{
    AwaitedLane, BreakpointInfo, BreakpointKind, BreakpointLocation, BreakpointRequest, Disposition,
};
use crate::expression::{Binder, Bound, Environment, ExpressionError, Place};
use crate::images::{Image, Images, Role};
use crate::sources::Sources;

/// The number of the debugger's own breakpoint, which lasts until the next stop.
pub(crate) const INTERNAL: u32 = 0;

pub(crate) struct Breakpoint {
    pub number: u32,
    pub kind: BreakpointKind,
    /// As the user wrote it.
    pub text: String,
    pub subject: Subject,
    pub condition: Option<String>,
    pub disposition: Disposition,
    pub is_enabled: bool,
    /// The only thread that it is for, and that thread's number.
    pub thread: Option<(ThreadKey, u32)>,
    pub launch: Option<u64>,
    /// The only work-item that it is for.
    pub work_item: Option<AwaitedLane>,
    pub commands: Vec<String>,
    pub tally: Arc<Tally>,
    /// The thread that last stopped for it.
    pub last_thread: Option<ThreadKey>,
    locations: Vec<Arc<Location>>,
    /// The locations that the user has turned off.
    disabled: Vec<Arc<Location>>,
    /// How many of the known images have been searched.
    searched: usize,
}

pub(crate) enum Subject {
    Code(Target),
    Data(Box<Watch>),
    /// Of these kinds, or of any if there are none.
    Findings(Vec<wavebreak_report::Kind>),
    NonFinite,
}

impl AwaitedLane {
    fn is_in(&self, wave: &Wave) -> bool {
        (self.dispatch, self.group, self.index_in_group)
            == (wave.dispatch, wave.group, wave.index_in_group)
    }
}

/// Shared with the back end's threads, so that a hit which is ignored stops nothing.
#[derive(Default)]
pub(crate) struct Tally {
    hits: AtomicU64,
    pub ignore: AtomicU64,
    /// The dispatches that a catchpoint has seen, and the wave in which it saw each.
    caught: Mutex<FxHashMap<u64, ThreadKey>>,
}

impl Tally {
    /// Counts a hit, and says whether it is one to act on.
    pub fn count(&self, caught_dispatch: Option<(u64, ThreadKey)>) -> bool {
        self.hits.fetch_add(1, Ordering::Relaxed);
        caught_dispatch.into_iter().for_each(|(id, wave)| _ = self.caught.lock().insert(id, wave));
        let one_less = |left: u64| left.checked_sub(1);
        self.ignore.fetch_update(Ordering::Relaxed, Ordering::Relaxed, one_less).is_err()
    }
}

/// A breakpoint's place in one image.
pub(crate) struct Location {
    image: Arc<Image>,
    spot: Spot,
    condition: Option<Result<Bound, ExpressionError>>,
}

impl Breakpoint {
    pub fn new(number: u32, request: &BreakpointRequest, subject: Subject) -> Self {
        let prefix = if request.fixes_location { "-location " } else { "" };
        Self {
            number,
            kind: request.kind.clone(),
            text: format!("{prefix}{}", request.place.as_deref().unwrap_or_default()),
            subject,
            condition: request.condition.clone(),
            disposition: if request.is_temporary { Disposition::Delete } else { Disposition::Keep },
            is_enabled: true,
            thread: None,
            launch: request.launch,
            work_item: None,
            commands: Vec::new(),
            tally: Arc::default(),
            last_thread: None,
            locations: Vec::new(),
            disabled: Vec::new(),
            searched: 0,
        }
    }

    pub fn is_pending(&self) -> bool {
        self.locations.is_empty()
    }

    pub fn watch(&self) -> Option<&Watch> {
        match &self.subject {
            Subject::Data(watch) => Some(watch),
            _ => None,
        }
    }

    pub fn forget_hits(&mut self) {
        self.tally.hits.store(0, Ordering::Relaxed);
        self.tally.caught.lock().clear();
        self.last_thread = None;
    }

    /// Looks in the images that are new since the last call.
    pub fn resolve(&mut self, images: &Images, sources: &Sources, environment: &dyn Environment) {
        let Subject::Code(target) = &self.subject else { return };
        for image in &images.known()[self.searched..] {
            let locate = |spot| Location::new(image, spot, self.condition.as_deref(), environment);
            self.locations.extend(target.resolve(image, sources).into_iter().map(locate));
        }
        self.searched = images.known().len();
    }

    /// Gives the old condition back.
    pub fn bind_condition(
        &mut self,
        condition: Option<String>,
        environment: &dyn Environment,
    ) -> Option<String> {
        for location in &mut self.locations {
            let spot = location.spot.clone();
            *location = Location::new(&location.image, spot, condition.as_deref(), environment);
        }
        std::mem::replace(&mut self.condition, condition)
    }

    /// Leaves out the host's locations that only look like what the user asked for: a system
    /// library's function with the name of one of the program's, `std::fill` beside a kernel called
    /// `fill`, or the line after some GPU code.
    fn meant_locations(&self) -> impl Iterator<Item = &Arc<Location>> {
        let current = || self.locations.iter().filter(|location| !location.image.is_replaced());
        let on_gpu = || current().filter(|location| !location.image.is_host());
        let is_line = matches!(self.subject, Subject::Code(Target::Named(PlaceSpec::Line { .. })));
        let gpu_line = on_gpu().filter_map(|location| location.line()).min().filter(|_| is_line);
        let kernel = on_gpu().find(|location| !is_line && location.is_in_kernel());
        let has_own = current().any(|location| location.image.role != Role::SystemLibrary);
        current().filter(move |location| match location.image.role {
            Role::Gpu => true,
            Role::SystemLibrary => !has_own,
            Role::Program | Role::Library => {
                (gpu_line.is_none() || location.line() <= gpu_line)
                    && kernel.is_none_or(|kernel| kernel.function() == location.function())
            }
        })
    }

    /// What is wrong with the condition, if it makes sense at none of the locations.
    pub fn condition_error(&self) -> Option<&ExpressionError> {
        let errors: Option<Vec<_>> =
            self.meant_locations().map(|location| location.error()).collect();
        errors?.first().copied()
    }

    /// As in gdb, those where the condition makes no sense are left out. But if it makes sense
    /// nowhere, a stop says so.
    fn armed_locations(&self) -> impl Iterator<Item = &Arc<Location>> {
        let keeps_all = self.condition_error().is_some();
        self.meant_locations().filter(move |location| keeps_all || location.error().is_none())
    }

    /// `number` counts from 1, as they are listed. False if there is no such location.
    pub fn enable_location(&mut self, number: u32, is_enabled: bool) -> bool {
        let found = (1..).zip(self.armed_locations()).find(|(own, _)| *own == number);
        let Some(location) = found.map(|(_, location)| location.clone()) else { return false };
        self.disabled.retain(|other| !other.is_same_place(&location));
        self.disabled.extend((!is_enabled).then_some(location));
        true
    }

    fn is_enabled_at(&self, location: &Location) -> bool {
        !self.disabled.iter().any(|other| other.is_same_place(location))
    }

    pub fn is_at(&self, image: &Arc<Image>, spot: &Spot, by_line: bool) -> bool {
        self.locations.iter().any(|own| {
            Arc::ptr_eq(&own.image, image) && own.spot.address == spot.address
                || by_line && spot.position.is_some() && own.spot.position == spot.position
        })
    }

    pub fn info(&self, images: &Images, sources: &Sources) -> BreakpointInfo {
        let describe = |location: &Arc<Location>| {
            let Location { image, spot, .. } = &**location;
            let bias = images.instances(image).next().map_or(0, |(_, loaded)| loaded.load_bias);
            let function = spot.scope.as_ref().map(|scope| scope.subroutine().name.clone());
            BreakpointLocation {
                is_enabled: self.is_enabled_at(location),
                address: spot.address.wrapping_add(bias),
                function: function
                    .or_else(|| Some(image.module.symbol_at(spot.address)?.demangled())),
                place: spot.position.as_ref().map(|position| sources.place(position)),
            }
        };
        BreakpointInfo {
            number: self.number,
            kind: self.kind.clone(),
            place: self.text.clone(),
            condition: self.condition.clone(),
            disposition: self.disposition,
            is_enabled: self.is_enabled,
            thread: self.thread.map(|(_, number)| number),
            launch: self.launch,
            hits: self.tally.hits.load(Ordering::Relaxed),
            ignore: self.tally.ignore.load(Ordering::Relaxed),
            commands: self.commands.clone(),
            locations: self.armed_locations().map(describe).collect(),
        }
    }
}

impl Location {
    fn new(
        image: &Arc<Image>,
        spot: Spot,
        condition: Option<&str>,
        environment: &dyn Environment,
    ) -> Arc<Self> {
        let place = Some(Place {
            is_in_prologue: false,
            image,
            scope: spot.scope.clone(),
            span: [spot.address; 2],
        });
        let condition = condition.map(|text| Binder { place, environment }.condition(text));
        Arc::new(Self { image: image.clone(), spot, condition })
    }

    fn is_same_place(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.image, &other.image) && self.spot.address == other.spot.address
    }

    fn line(&self) -> Option<u32> {
        self.spot.position.as_ref().map(|position| position.line)
    }

    fn function(&self) -> Option<String> {
        let named = self.spot.scope.as_ref().map(|scope| scope.subroutine().name.clone());
        named.or_else(|| Some(self.image.module.symbol_at(self.spot.address)?.short_name()))
    }

    /// False in a function that was inlined into a kernel.
    fn is_in_kernel(&self) -> bool {
        let symbol = self.image.module.symbol_at(self.spot.address);
        self.spot.scope.as_ref().is_none_or(|scope| scope.caller().is_none())
            && symbol.is_some_and(|symbol| {
                self.image.architecture.entry_points().contains(&symbol.range.start)
            })
    }

    fn error(&self) -> Option<&ExpressionError> {
        self.condition.as_ref()?.as_ref().err()
    }
}
