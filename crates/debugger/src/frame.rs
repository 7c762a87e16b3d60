//! A machine frame: one activation of a real function, with its registers.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use wavebreak_symbols::lanes::{LaneMask, MAX_LANES, PerLane, extend, lanes_of};
use wavebreak_symbols::location::{
    AddressSpace, Location, Locator, Machine, Register, Unavailable, VariableId,
};

use crate::architecture::{Architecture, SavedRegisters, Unwound, spell_address, unwind_wild_call};
use crate::backend::Thread;
use crate::data::BacktraceEnd;
use crate::images::{Images, Loaded};

pub(crate) struct Frame<'a> {
    pub thread: &'a dyn Thread,
    /// The next instruction that it will run.
    pub pc: u64,
    pub code: Option<&'a Loaded>,
    callee: Option<Callee<'a>>,
}

struct Callee<'a> {
    frame: Rc<Frame<'a>>,
    saved: Box<dyn SavedRegisters>,
    /// Without this, finding a register would ask each deeper frame again for every frame above.
    found: RefCell<FxHashMap<(Register, usize), Option<u64>>>,
}

impl<'a> Frame<'a> {
    pub fn innermost(thread: &'a dyn Thread, code: Option<&'a Loaded>) -> Self {
        Self { thread, pc: thread.pc(), code, callee: None }
    }

    pub fn of(thread: &'a dyn Thread, images: &'a Images) -> Self {
        Self::innermost(thread, images.at(thread.process(), thread.pc()))
    }

    pub fn caller(self: &Rc<Self>, images: &'a Images) -> Result<Self, BacktraceEnd> {
        let unwound = self.architecture().map(|architecture| architecture.unwind(self));
        match unwound.or_else(|| unwind_wild_call(self)).ok_or(BacktraceEnd::Lost)? {
            Unwound::Caller { pc, registers } => Ok(Self {
                thread: self.thread,
                pc,
                code: images.at(
                    self.thread.process(),
                    pc.wrapping_sub(u64::from(!registers.was_interrupted())),
                ),
                callee: Some(Callee {
                    // A host caller knows its registers, and a deep stack would make a chain too
                    // long to walk or to drop.
                    frame: match &self.callee {
                        Some(own) if self.thread.key().is_host() => own.frame.clone(),
                        _ => self.clone(),
                    },
                    saved: registers,
                    found: RefCell::default(),
                }),
            }),
            Unwound::Outermost => Err(BacktraceEnd::Outermost),
            Unwound::Lost => Err(BacktraceEnd::Lost),
        }
    }

    pub fn architecture(&self) -> Option<&'a dyn Architecture> {
        Some(&*self.code?.image.architecture)
    }

    pub fn is_innermost(&self) -> bool {
        self.callee.is_none()
    }

    /// Whether it stands at its next instruction, rather than in a call.
    pub fn is_interrupted(&self) -> bool {
        self.callee.as_ref().is_none_or(|callee| callee.saved.was_interrupted())
    }

    /// Its `pc`, in its image's file.
    pub fn address(&self) -> u64 {
        self.pc.wrapping_sub(self.code.map_or(0, |code| code.load_bias))
    }

    /// The address that gives its line and scope: a caller is still in its call.
    pub fn lookup_address(&self) -> u64 {
        self.address().wrapping_sub(u64::from(!self.is_interrupted()))
    }

    /// This frame, its callee, and so on. On the host it goes straight to the innermost.
    pub fn inwards(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |frame| Some(&frame.callee.as_ref()?.frame))
    }

    pub fn innermost_running_lanes(&self) -> LaneMask {
        let frame = self.inwards().last().unwrap_or(self);
        match frame.architecture() {
            Some(architecture) => {
                architecture.running_lanes(self.thread.active_lanes(), frame.address())
            }
            None => self.thread.active_lanes(),
        }
    }

    pub fn register_in_lane(&self, register: Register, lane: usize) -> Option<u64> {
        let Some(callee) = &self.callee else {
            return Some(self.thread.register(register)?.get(lane));
        };
        if let Some(found) = callee.found.borrow().get(&(register, lane)) {
            return *found;
        }
        let value = callee.saved.get(&callee.frame, register, lane);
        callee.found.borrow_mut().insert((register, lane), value);
        value
    }

    /// A register, if it is known in all of `lanes`.
    pub fn register(&self, register: Register, lanes: LaneMask) -> Option<PerLane> {
        let Some(callee) = &self.callee else { return self.thread.register(register) };
        if callee.saved.is_uniform(register) {
            return self.register_in_lane(register, 0).map(PerLane::Uniform);
        }
        let mut values = Box::new([0; MAX_LANES]);
        for lane in lanes_of(lanes) {
            values[lane] = self.register_in_lane(register, lane)?;
        }
        Some(PerLane::Varying(values))
    }

    /// Evaluates a location that belongs to this frame's image.
    pub fn locate(
        &self,
        locator: &Locator,
        frame_base: Option<&Locator>,
        lanes: LaneMask,
    ) -> Location {
        match self.code {
            Some(code) => locator.locate(&FrameMachine { frame: self, code, frame_base, lanes }),
            None => Location::Unavailable(Unavailable::OptimizedOut),
        }
    }
}

#[derive(Clone, Copy)]
struct FrameMachine<'a> {
    frame: &'a Frame<'a>,
    code: &'a Loaded,
    frame_base: Option<&'a Locator>,
    lanes: LaneMask,
}

impl Machine for FrameMachine<'_> {
    fn lanes(&self) -> LaneMask {
        self.lanes
    }

    fn load_bias(&self) -> u64 {
        self.code.load_bias
    }

    fn register(&self, register: Register) -> Result<PerLane, Unavailable> {
        self.frame.register(register, self.lanes).ok_or(Unavailable::NotSaved)
    }

    fn register_in_lane(&self, register: Register, lane: usize) -> Option<u64> {
        self.frame.register_in_lane(register, lane)
    }

    fn frame_base(&self) -> Result<(AddressSpace, PerLane), Unavailable> {
        let located = self.frame_base.map(|base| base.locate(&Self { frame_base: None, ..*self }));
        let register = match located {
            None => None,
            Some(Location::Register { register, .. }) => Some(register),
            Some(Location::Memory { space, address }) => return Ok((space, address)),
            Some(Location::Unavailable(reason)) => return Err(reason),
            Some(_) => return Err(Unavailable::Malformed),
        };
        let base = self.code.image.architecture.frame_base(self.frame, register);
        let (space, address) = base.ok_or(Unavailable::InDoubt("its frame cannot be found"))?;
        Ok((space, PerLane::Uniform(address)))
    }

    fn call_frame_address(&self) -> Result<(AddressSpace, PerLane), Unavailable> {
        let found = self.code.image.architecture.call_frame_address(self.frame);
        let (space, address) = found.ok_or(Unavailable::InDoubt("its frame cannot be found"))?;
        Ok((space, PerLane::Uniform(address)))
    }

    fn thread_local_block(&self) -> Result<u64, Unavailable> {
        let block = self.frame.thread.thread_local_block(self.code.load_bias);
        block.ok_or(Unavailable::InDoubt("this thread has no storage for it yet"))
    }

    fn pointer_size(&self, space: AddressSpace) -> u64 {
        self.code.image.architecture.pointer_size(space)
    }

    fn load(&self, space: AddressSpace, at: &PerLane, size: u64) -> Result<PerLane, Unavailable> {
        let thread = self.frame.thread;
        let (values, failed) = thread.gather(space, at, size as usize, self.lanes);
        match lanes_of(failed).next() {
            Some(lane) => {
                Err(Unavailable::Unreadable(spell_address(Some(thread), space, at.get(lane))))
            }
            None => Ok(values.map(|bits| extend(bits, size as u32 * 8, false))),
        }
    }

    fn place(&self, variable: VariableId) -> Result<(AddressSpace, u64), Unavailable> {
        self.code.image.architecture.place(self.frame, variable)
    }
}
