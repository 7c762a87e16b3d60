//! Evaluates a bound expression for many lanes at once.

use wavebreak_symbols::lanes::{LaneMask, PerLane, extend, lanes_of};
use wavebreak_symbols::location::{AddressSpace, Location, Piece, Unavailable};
use wavebreak_symbols::types::TypeKind;

use super::bound::Node;
use super::convenience::register_location;
use super::effects::{Effect, Outcome};
use super::{Bound, ExpressionError, Result, Scalar};
use crate::architecture::spell_address;
use crate::frame::Frame;
use crate::registers::PC;

/// What a lane holds once it has failed.
const UNKNOWN: PerLane = PerLane::Uniform(0);

/// A null pointer into a space that has an aperture, where address 0 is in use.
pub(crate) const NULL_IN_APERTURE: u64 = u32::MAX as u64;

/// A lane that fails drops out, and the others go on.
pub(crate) struct Evaluation<'a> {
    frame: Option<&'a Frame<'a>>,
    /// The lanes that have not failed.
    pub known: LaneMask,
    /// The first failure, and a lane that it struck.
    pub failure: Option<(usize, ExpressionError)>,
    /// The effect that must happen before the evaluation can go on.
    pub pending: Option<(Effect, Outcome)>,
    keeps_choices: bool,
}

impl<'a> Evaluation<'a> {
    pub fn new(frame: Option<&'a Frame<'a>>, lanes: LaneMask) -> Self {
        Self { frame, known: lanes, failure: None, pending: None, keeps_choices: false }
    }

    /// For an expression that will be evaluated again after each of its effects.
    pub fn with_effects(frame: Option<&'a Frame<'a>>, lane: usize) -> Self {
        Self { keeps_choices: true, ..Self::new(frame, 1 << lane) }
    }

    /// Fails if any lane has.
    pub fn checked<T>(self, result: T) -> Result<T> {
        self.failure.map_or(Ok(result), |(_, error)| Err(error))
    }

    fn fail(&mut self, lanes: LaneMask, error: impl FnOnce(usize) -> ExpressionError) {
        if let (Some(lane), None) = (lanes_of(lanes & self.known).next(), &self.failure) {
            self.failure = Some((lane, error(lane)));
        }
        self.known &= !lanes;
    }

    pub(super) fn fail_all(&mut self, error: impl Into<ExpressionError>) -> PerLane {
        self.fail(self.known, |_| error.into());
        UNKNOWN
    }

    pub fn frame(&mut self) -> Option<&'a Frame<'a>> {
        if self.frame.is_none() {
            self.fail_all(ExpressionError::NoFrame);
        }
        self.frame
    }

    pub fn locate(&mut self, bound: &Bound) -> Location {
        match &bound.node {
            Node::Fixed(location) => location.clone(),
            Node::Variable { locator, frame_base } => match self.frame() {
                Some(frame) => {
                    let location = frame.locate(locator, frame_base.as_ref(), self.known);
                    self.drop_absent_lanes(frame, &location);
                    location
                }
                None => Location::Value(UNKNOWN),
            },
            Node::Foreign(loaded, locator) => match self.frame() {
                Some(frame) => {
                    Frame::innermost(frame.thread, Some(loaded)).locate(locator, None, self.known)
                }
                None => Location::Value(UNKNOWN),
            },
            Node::Register(register) => register_location(register),
            Node::Counted(operands) => self.locate(&operands[0]),
            Node::Found(search) => search(self),
            Node::VirtualBase(whole, in_table) => self.virtual_base(whole, *in_table),
            Node::Sequence(operands) => {
                self.locate(&operands[0]);
                self.locate(&operands[1])
            }
            Node::Effect(action, outcome) => self.outcome(&bound.ty, action, outcome),
            Node::InImage(address) => {
                let bias =
                    self.frame().and_then(|frame| frame.code).map_or(0, |code| code.load_bias);
                let address = PerLane::Uniform(address.wrapping_add(bias));
                Location::Memory { space: AddressSpace::DEFAULT, address }
            }
            Node::Part(whole, offset) => self.part(whole, *offset, bound.ty.size()),
            Node::Element(operands) => {
                self.element(&operands[0], &operands[1], bound.ty.size().unwrap_or(0))
            }
            Node::Dereference(pointer, space) => {
                Location::Memory { space: *space, address: self.value(pointer) }
            }
            Node::Aggregate(parts) => Location::Pieces(
                (parts.iter())
                    .map(|part| Piece {
                        size: part.ty.size().unwrap_or(0),
                        location: self.locate(part),
                    })
                    .collect(),
            ),
            _ => Location::Value(
                bound.scalar.map_or(UNKNOWN, |scalar| scalar.pack(self.value(bound))),
            ),
        }
    }

    /// A lane that took no part in a call has only leftovers where its variables would be.
    fn drop_absent_lanes(&mut self, frame: &Frame, location: &Location) {
        let inactive = self.known & !frame.thread.active_lanes();
        if inactive != 0
            && let Some(architecture) = frame.architecture()
            && !matches!(location, Location::Memory { space, .. } if !architecture.is_private(*space))
            && let Some(calling) = architecture.calling_lanes(frame)
        {
            let reason = |lane| match frame.thread.left_off(lane) {
                Some(_) => "this lane did not make this call",
                None => "this lane is inactive, and may not have made this call",
            };
            self.fail(inactive & !calling, |lane| Unavailable::InDoubt(reason(lane)).into());
        }
    }

    fn virtual_base(&mut self, whole: &Bound, in_table: u64) -> Location {
        let whole = self.locate(whole);
        let address = self.load(whole.clone(), 8).map(|table| table.wrapping_sub(in_table));
        let offset = self.load(Location::Memory { space: AddressSpace::DEFAULT, address }, 8);
        match whole {
            Location::Memory { space, address } => {
                Location::Memory { space, address: address.zip(offset, u64::wrapping_add) }
            }
            copy => copy.advance(offset.common(self.known).unwrap_or(u64::MAX)),
        }
    }

    fn part(&mut self, whole: &Bound, offset: u64, size: Option<u64>) -> Location {
        // For `threadIdx.x`, do not compute `y` and `z`.
        if let Node::Aggregate(parts) = &whole.node
            && let Some(part) = size.and_then(|size| parts.get(offset.checked_div(size)? as usize))
            && part.ty.size() == size
            && offset.is_multiple_of(size.unwrap_or(1))
        {
            return self.locate(part);
        }
        self.locate(whole).advance(offset)
    }

    fn element(&mut self, array: &Bound, index: &Bound, stride: u64) -> Location {
        let (whole, index) = (self.locate(array), self.value(index));
        let offset = |index: u64| index.wrapping_mul(stride);
        if let Location::Memory { space, address } = whole {
            return Location::Memory {
                space,
                address: address.zip(index, |a, i| a.wrapping_add(offset(i))),
            };
        }
        let count = if let TypeKind::Array(array) = array.ty.kind() { array.count } else { None };
        self.fail(index.mask_where(|index| Some(index) >= count), |_| ExpressionError::OutOfBounds);
        if let Some(index) = index.common(self.known) {
            return whole.advance(offset(index));
        }
        // The array is in registers, and lanes want different elements of it.
        let (mut values, mut remaining) = (UNKNOWN, self.known);
        while let Some(lane) = lanes_of(remaining).next() {
            let lanes = index.mask_where(|other| other == index.get(lane)) & remaining;
            let element = whole.clone().advance(offset(index.get(lane)));
            values =
                self.only_in(lanes, |this| this.load(element, stride.min(8))).merge(lanes, &values);
            remaining &= !lanes;
        }
        Location::Value(values)
    }

    /// The value of an expression of scalar type, as [`Scalar`] holds it.
    pub fn value(&mut self, bound: &Bound) -> PerLane {
        let Some(scalar) = bound.scalar else { return self.fail_all(ExpressionError::NotNumber) };
        match &bound.node {
            Node::Constant(value) => PerLane::Uniform(*value),
            Node::Computed(compute) => match self.frame().and_then(&**compute) {
                Some(value) => value,
                None => self.fail_all(Unavailable::InDoubt("this thread does not have it")),
            },
            Node::BitField { bytes, offset, width } => {
                let location = self.locate(bytes);
                let bits = self.load(location, u64::from(offset + width).div_ceil(8));
                bits.map(|bits| extend(bits >> offset, *width, scalar.is_signed()))
            }
            Node::AddressOf(value) => match self.locate(value) {
                Location::Memory { space, address } => self.change_space(address, space, scalar),
                Location::Unavailable(reason) => self.fail_all(reason),
                _ => self.fail_all(ExpressionError::NotInMemory),
            },
            Node::Convert(operand) => {
                match (self.value(operand), operand.scalar.unwrap_or(scalar), scalar) {
                    (value, Scalar::Pointer { space, .. }, Scalar::Boolean) => {
                        let null =
                            if space == AddressSpace::DEFAULT { 0 } else { NULL_IN_APERTURE };
                        value.map(|address| (address != null).into())
                    }
                    (value, Scalar::Pointer { space, .. }, Scalar::Pointer { .. }) => {
                        self.change_space(value, space, scalar)
                    }
                    (value, from, to) => from.convert(value, to),
                }
            }
            Node::Binary { operation, operands, is_integer_division } => {
                let (left, right) = (self.value(&operands[0]), self.value(&operands[1]));
                if *is_integer_division {
                    self.fail(right.mask_where(|divisor| divisor == 0), |_| {
                        ExpressionError::DivisionByZero
                    });
                }
                let result = operation(left, right);
                if scalar == Scalar::Boolean { result } else { scalar.narrow(result) }
            }
            Node::Choice(operands, kept) => {
                let [condition, if_true, if_false] = &**operands;
                let chosen = kept.get().copied().unwrap_or_else(|| self.true_lanes(condition));
                if self.keeps_choices && self.known != 0 {
                    kept.get_or_init(|| chosen);
                }
                match (chosen, self.known & !chosen) {
                    (0, _) => self.value(if_false),
                    (_, 0) => self.value(if_true),
                    (_, others) => (self.only_in(chosen, |this| this.value(if_true)))
                        .merge(chosen, &self.only_in(others, |this| this.value(if_false))),
                }
            }
            _ => {
                let location = self.locate(bound);
                scalar.unpack(self.load(location, scalar.size()))
            }
        }
    }

    /// The lanes in which a boolean is known to be true.
    pub fn true_lanes(&mut self, condition: &Bound) -> LaneMask {
        self.value(condition).mask_where(|value| value != 0) & self.known
    }

    pub(super) fn only_in<T>(
        &mut self,
        lanes: LaneMask,
        evaluate: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let others = self.known & !lanes;
        self.known &= lanes;
        let value = evaluate(self);
        self.known |= others;
        value
    }

    /// Converts an address by way of the default space, in which the others have apertures.
    fn change_space(
        &mut self,
        mut address: PerLane,
        from: AddressSpace,
        pointer: Scalar,
    ) -> PerLane {
        let Scalar::Pointer { space: to, .. } = pointer else { return address };
        let aperture = |this: &mut Self, space| {
            let base = this.frame().and_then(|frame| frame.thread.aperture(space));
            base.unwrap_or_else(|| this.fail_all(ExpressionError::OutsideSpace).get(0))
        };
        if from != to && from != AddressSpace::DEFAULT {
            let base = aperture(self, from);
            address =
                address.map(|at| if at == NULL_IN_APERTURE { 0 } else { base.wrapping_add(at) });
        }
        if from != to && to != AddressSpace::DEFAULT {
            let base = aperture(self, to);
            address =
                address.map(|at| if at == 0 { NULL_IN_APERTURE } else { at.wrapping_sub(base) });
            self.fail(address.mask_where(|at| at > NULL_IN_APERTURE), |_| {
                ExpressionError::OutsideSpace
            });
        }
        address
    }

    /// Fills `out` as the lowest of the lanes sees a location.
    pub fn read(&mut self, location: Location, out: &mut [u8]) {
        let Some(lane) = lanes_of(self.known).next().filter(|_| !out.is_empty()) else { return };
        if let Location::Memory { space, address } = &location {
            let Some(Frame { thread, .. }) = self.frame() else { return };
            let address = address.get(lane);
            if !thread.read(*space, address, lane, out) {
                let mut each = (0..out.len() as u64).map(|offset| address.wrapping_add(offset));
                let bad =
                    each.find(|&at| !thread.read(*space, at, lane, &mut [0])).unwrap_or(address);
                self.fail_all(Unavailable::Unreadable(spell_address(Some(*thread), *space, bad)));
            }
            return;
        }
        for (number, chunk) in out.chunks_mut(8).enumerate() {
            let bits = self.load(location.clone().advance(number as u64 * 8), chunk.len() as u64);
            chunk.copy_from_slice(&bits.get(lane).to_le_bytes()[..chunk.len()]);
        }
    }

    /// The first `size` bytes at a location, up to eight. Bits above them may be set.
    pub fn load(&mut self, location: Location, size: u64) -> PerLane {
        match location {
            Location::Value(value) => value,
            Location::Memory { space, address } => {
                let Some(Frame { thread, .. }) = self.frame() else { return UNKNOWN };
                let (values, failed) = thread.gather(space, &address, size as usize, self.known);
                let spell = |lane| spell_address(Some(*thread), space, address.get(lane));
                self.fail(failed, |lane| Unavailable::Unreadable(spell(lane)).into());
                values
            }
            Location::Register { register, offset } => {
                let Some(frame) = self.frame() else { return UNKNOWN };
                let width = frame.architecture().map_or(0, |found| found.register_size(register));
                match frame.register(register, self.known) {
                    _ if offset.saturating_add(size) > width => {
                        self.fail_all(Unavailable::OptimizedOut)
                    }
                    Some(value) => value.map(|bits| bits >> (offset * 8)),
                    None => self.fail_all(Unavailable::NotSaved),
                }
            }
            Location::RegisterLane { register, lane, offset } => {
                let Some(frame) = self.frame() else { return UNKNOWN };
                let value = if register == PC {
                    Some(frame.pc)
                } else {
                    frame.register_in_lane(register, lane)
                };
                match value.filter(|_| offset < 8) {
                    Some(value) => PerLane::Uniform(value >> (offset * 8)),
                    None => self.fail_all(Unavailable::NotSaved),
                }
            }
            Location::Bytes { bytes, offset } => {
                match bytes.get(offset as usize..).and_then(|rest| rest.get(..size as usize)) {
                    Some(bytes) => {
                        PerLane::Uniform(bytes.iter().rfold(0, |all, &b| all << 8 | u64::from(b)))
                    }
                    None => self.fail_all(Unavailable::OptimizedOut),
                }
            }
            Location::Pieces(pieces) => {
                let (mut value, mut filled) = (PerLane::Uniform(0), 0);
                for piece in pieces {
                    let length = piece.size.min(size - filled);
                    if length > 0 {
                        let bits = self.load(piece.location, length);
                        let place = |bits| extend(bits, length as u32 * 8, false) << (filled * 8);
                        value = value.zip(bits, |so_far, bits| so_far | place(bits));
                        filled += length;
                    }
                }
                if filled < size { self.fail_all(Unavailable::OptimizedOut) } else { value }
            }
            Location::Unavailable(reason) => self.fail_all(reason),
        }
    }
}
