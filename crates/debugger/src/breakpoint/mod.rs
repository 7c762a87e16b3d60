//! Breakpoints: what the user asked for, and where that is in each image.

mod place;
mod sites;

use std::sync::Arc;

pub(crate) use self::place::{PlaceSpec, Spot, kernel_positions};
pub(crate) use self::sites::{Hit, Sites};
use crate::backend::ThreadKey;
use crate::data::{BreakpointInfo, BreakpointLocation};
use crate::expression::{Binder, Bound, Environment, ExpressionError, Place};
use crate::images::{Image, Images};
use crate::sources::Sources;

pub(crate) struct Breakpoint {
    pub number: u32,
    /// As the user wrote it.
    pub text: String,
    pub spec: PlaceSpec,
    pub condition: Option<String>,
    pub hits: u64,
    /// The thread that last stopped for it.
    pub last_thread: Option<ThreadKey>,
    locations: Vec<Arc<Location>>,
    /// How many of the known images have been searched.
    searched: usize,
}

/// A breakpoint's place in one image.
pub(crate) struct Location {
    number: u32,
    image: Arc<Image>,
    spot: Spot,
    condition: Option<Result<Bound, ExpressionError>>,
}

impl Breakpoint {
    pub fn new(number: u32, text: &str, spec: PlaceSpec, condition: Option<&str>) -> Self {
        let (text, condition) = (text.into(), condition.map(Into::into));
        Self {
            number,
            text,
            spec,
            condition,
            hits: 0,
            last_thread: None,
            locations: Vec::new(),
            searched: 0,
        }
    }

    pub fn is_pending(&self) -> bool {
        self.locations.is_empty()
    }

    /// Looks in the images that are new since the last call.
    pub fn resolve(&mut self, images: &Images, sources: &Sources, environment: &dyn Environment) {
        for image in &images.known()[self.searched..] {
            for spot in self.spec.resolve(image, sources) {
                let place =
                    Some(Place { image, scope: spot.scope.clone(), span: [spot.address; 2] });
                let binder = Binder { place, environment };
                let condition = self.condition.as_ref().map(|text| binder.condition(text));
                self.locations.push(Arc::new(Location {
                    number: self.number,
                    image: image.clone(),
                    spot,
                    condition,
                }));
            }
        }
        self.searched = images.known().len();
    }

    /// What is wrong with the condition, if it makes sense at none of the locations.
    pub fn condition_error(&self) -> Option<&ExpressionError> {
        let errors: Option<Vec<_>> =
            self.locations.iter().map(|location| location.error()).collect();
        errors?.first().copied()
    }

    /// As in gdb, those where the condition makes no sense are left out. But if it makes sense
    /// nowhere, a stop says so.
    fn armed_locations(&self) -> impl Iterator<Item = &Arc<Location>> {
        let keeps_all = self.condition_error().is_some();
        self.locations.iter().filter(move |location| keeps_all || location.error().is_none())
    }

    pub fn info(&self, images: &Images, sources: &Sources) -> BreakpointInfo {
        let describe = |location: &Arc<Location>| {
            let Location { image, spot, .. } = &**location;
            let bias = images.instances(image).next().map_or(0, |(_, loaded)| loaded.load_bias);
            let function = spot.scope.as_ref().map(|scope| scope.subroutine().name.clone());
            BreakpointLocation {
                address: spot.address.wrapping_add(bias),
                function: function
                    .or_else(|| Some(image.module.symbol_at(spot.address)?.demangled())),
                place: spot.position.as_ref().map(|position| sources.place(position)),
            }
        };
        BreakpointInfo {
            number: self.number,
            place: self.text.clone(),
            condition: self.condition.clone(),
            hits: self.hits,
            locations: self.armed_locations().map(describe).collect(),
        }
    }
}

impl Location {
    fn error(&self) -> Option<&ExpressionError> {
        self.condition.as_ref()?.as_ref().err()
    }
}
