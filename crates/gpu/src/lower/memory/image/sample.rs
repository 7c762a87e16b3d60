//! Samples and gathers: a load for each corner of the box of texels around a point.

use wavebreak_isa::{Image, Instruction};
use wavebreak_lanes::{ActiveLanes, Direction, Operation, Registers, Vector};

use super::operands::Operands;
use super::texels::{Texels, get, set};
use crate::image::{Footprint, Sampler, Surface, WHOLE};
use crate::lower::{Lowered, Lowering};

/// The component of a gather's result that each corner gives: anticlockwise, from the lower left.
const GATHERED_PLACES: [u16; 4] = [3, 2, 0, 1];

/// A corner's number has a bit for each axis along which it is the second texel.
#[derive(Clone, Copy)]
struct Sampling {
    operands: Operands,
    sampler: usize,
    is_unnormalized: bool,
    /// The component that a gather takes of each texel.
    gathered: Option<usize>,
    texels: Texels,
    /// For each axis, a pair of registers with its two indices.
    indices: [Vector; 3],
    /// A byte for each axis.
    fractions: Vector,
    result: Vector,
    /// A scalar with a bit for each axis along which any lane takes two texels.
    spanned_axes: usize,
}

impl Sampling {
    fn try_sampler(&self, registers: &Registers) -> Result<Sampler, &'static str> {
        Sampler::new(&registers.scalars[self.sampler..][..4])
    }

    fn sampler(&self, registers: &Registers, surface: &Surface) -> Sampler {
        let mut sampler = self.try_sampler(registers).unwrap_or_default();
        sampler.is_normalized &= !self.is_unnormalized;
        if self.gathered.is_some() {
            sampler.is_linear = [true, true, false];
        } else if !surface.format.holds_floats() {
            sampler.is_linear = [false; 3];
        }
        sampler
    }

    fn find_footprints(&self, registers: &mut Registers) {
        let surface = self.operands.surface(registers);
        let (sampler, coordinates) =
            (self.sampler(registers, &surface), self.operands.coordinates(&surface));
        let mut spanned_axes = if self.gathered.is_some() { 0b11 } else { 0 };
        for lane in ActiveLanes(registers.read(&self.operands.active)) {
            let mut fractions = 0;
            for (axis, size) in surface.size.into_iter().enumerate() {
                let bits = coordinates.position[axis].get(registers, lane);
                let coordinate = f32::from_bits(match self.operands.has_half_coordinates {
                    true => Operation::F16ToF32.evaluate(&[bits.into()]) as u32,
                    false => bits,
                });
                let footprint = if axis < coordinates.axes {
                    sampler.footprint(axis, coordinate, size)
                } else {
                    let layer = (coordinate.round_ties_even() as u32).min(size.saturating_sub(1));
                    Footprint { indices: [layer; 2], fraction: 0 }
                };
                set(registers, self.indices[axis], lane, &footprint.indices);
                fractions |= footprint.fraction << (8 * axis);
                spanned_axes |= u32::from(footprint.fraction != 0) << axis;
            }
            set(registers, self.fractions, lane, &[fractions]);
        }
        registers.scalars[self.spanned_axes] = spanned_axes;
    }

    fn is_taken(&self, registers: &Registers, corner: u32) -> bool {
        corner & !registers.scalars[self.spanned_axes] == 0
    }

    /// A texel of no weight is not read, so it can be no finding, and its NaN does not spread.
    fn weight(&self, registers: &Registers, lane: usize, corner: u32) -> Option<f32> {
        let fractions = registers.vector(self.fractions)[lane].to_le_bytes();
        let share = |axis: usize| match corner >> axis & 1 {
            0 => WHOLE - u32::from(fractions[axis]),
            _ => fractions[axis].into(),
        };
        let product = share(0) * share(1) * share(2);
        (product != 0 || self.gathered.is_some()).then(|| product as f32 / WHOLE.pow(3) as f32)
    }

    fn aim(&self, registers: &mut Registers, corner: u32) {
        let (surface, lanes) = match self.is_taken(registers, corner) {
            true => (self.operands.surface(registers), registers.read(&self.operands.active)),
            false => (Surface::UNBOUND, 0),
        };
        self.texels.aim(registers, &surface, lanes, |registers, lane| {
            let index = |axis: usize| self.indices[axis].plus((corner >> axis & 1) as u16);
            self.weight(registers, lane, corner)?;
            Some([0, 1, 2].map(|axis| registers.vector(index(axis))[lane]))
        });
    }

    fn add_to_result(&self, registers: &mut Registers, corner: u32) {
        if !self.is_taken(registers, corner) {
            return;
        }
        let surface = self.operands.surface(registers);
        let (format, sampler) = (surface.format, self.sampler(registers, &surface));
        let border = format.select([0, 1, 2, 3].map(|place| {
            let is_alpha = place == surface.border_alpha;
            let is_one = if is_alpha { sampler.is_border_opaque } else { sampler.is_border_white };
            if is_one { format.one() } else { 0 }
        }));
        for lane in ActiveLanes(registers.read(&self.operands.active)) {
            let Some(weight) = self.weight(registers, lane, corner) else { continue };
            let texel = self.texels.loaded(registers, lane).map_or(border, |it| format.unpack(it));
            let texel = if format.holds_floats() { texel.map(flushed) } else { texel };
            if let Some(component) = self.gathered {
                let place = self.result.plus(GATHERED_PLACES[corner as usize]);
                set(registers, place, lane, &[texel[component]]);
            } else if weight == 1.0 {
                set(registers, self.result, lane, &texel);
            } else {
                // The first corner always has some weight.
                let sums = if corner == 0 { [0; 4] } else { get(registers, self.result, 4, lane) };
                let add = |it: usize| f32::from_bits(sums[it]) + weight * f32::from_bits(texel[it]);
                set(registers, self.result, lane, &[0, 1, 2, 3].map(|it| add(it).to_bits()));
            }
        }
    }
}

/// A sampler flushes denormals, whatever the wave's mode.
fn flushed(bits: u32) -> u32 {
    if f32::from_bits(bits).is_subnormal() { bits & 1 << 31 } else { bits }
}

impl Lowering<'_> {
    pub(super) fn image_sample(
        &mut self,
        instruction: &Instruction,
        image: &Image,
        operands: Operands,
    ) -> Lowered {
        let gathers = instruction.name.contains("gather4");
        let data =
            self.image_data(instruction, image, if gathers { 0b1111 } else { image.dmask })?;
        let sampling = Sampling {
            operands,
            sampler: self.scalars(image.sampler, 4)?.into(),
            is_unnormalized: image.unorm,
            gathered: gathers.then_some(image.dmask.trailing_zeros().min(3) as usize),
            texels: self.texels(),
            indices: [(); 3].map(|()| self.temporary()),
            fractions: self.temporary(),
            result: self.four_temporaries(),
            spanned_axes: self.scalar_temporary().into(),
        };
        self.require(instruction, move |registers| sampling.try_sampler(registers).err());
        self.custom(move |registers| sampling.find_footprints(registers));
        for corner in 0..1 << if gathers { 2 } else { operands.most_axes() } {
            self.custom(move |registers| sampling.aim(registers, corner));
            self.move_texels(instruction, Direction::Load, sampling.texels);
            self.custom(move |registers| sampling.add_to_result(registers, corner));
        }
        self.for_image_lanes(operands, move |registers, surface, lane| {
            data.write(registers, lane, surface.format, get(registers, sampling.result, 4, lane));
        });
        Ok(())
    }
}
