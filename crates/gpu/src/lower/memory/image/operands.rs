//! Where an image instruction has its descriptor and coordinates.

use wavebreak_isa::{Family, Image, Instruction, Operand};
use wavebreak_lanes::{Registers, Uniform, Vector};

use crate::image::{Shape, Surface};
use crate::lower::{Lowered, Lowering, Refusal};
use crate::wave::layout::{V0, ZEROS};

/// A bias, six gradients and four coordinates.
const MAX_ADDRESS_DWORDS: usize = 11;

#[derive(Clone, Copy)]
pub struct Operands {
    pub active: Uniform,
    family: Family,
    descriptor: usize,
    addresses: [Vector; MAX_ADDRESS_DWORDS],
    /// gfx9 says only whether there is a layer, and takes the axes from the descriptor.
    axes: Option<usize>,
    is_array: bool,
    has_bias: bool,
    /// None if there are no gradients.
    gradients_per_dword: Option<usize>,
    pub has_half_coordinates: bool,
    has_level: bool,
    is_query: bool,
}

/// Where one number of the address is in each lane.
#[derive(Clone, Copy)]
pub struct Coordinate {
    register: Vector,
    shift: u32,
    mask: u32,
}

impl Coordinate {
    const ZERO: Self = Self { register: ZEROS, shift: 0, mask: 0 };

    pub fn get(self, registers: &Registers, lane: usize) -> u32 {
        registers.vector(self.register)[lane] >> self.shift & self.mask
    }
}

pub struct Coordinates {
    /// The first so many are along axes that both the instruction and the image have.
    pub axes: usize,
    /// A layer is always the third.
    pub position: [Coordinate; 3],
    pub level: Coordinate,
}

impl Operands {
    pub fn try_surface(&self, registers: &Registers) -> Result<Surface, &'static str> {
        Surface::new(self.family, &registers.scalars[self.descriptor..][..8])
    }

    /// For after the instruction's requirement, which has stopped the wave at any error.
    pub fn surface(&self, registers: &Registers) -> Surface {
        self.try_surface(registers).unwrap_or(Surface::UNBOUND)
    }

    pub fn most_axes(&self) -> usize {
        self.axes.unwrap_or(3)
    }

    pub fn coordinates(&self, surface: &Surface) -> Coordinates {
        let axes = self.axes.unwrap_or(surface.shape.axes);
        let gradients = self.gradients_per_dword.map_or(0, |count| 2 * axes.div_ceil(count));
        let body = &self.addresses[usize::from(self.has_bias) + gradients..];
        let nth = |index: usize| match self.has_half_coordinates {
            true => {
                Coordinate { register: body[index / 2], shift: index as u32 % 2 * 16, mask: 0xffff }
            }
            false => Coordinate { register: body[index], shift: 0, mask: u32::MAX },
        };
        // The runtimes' copies take every image for an array of planes.
        let has_layer = self.is_array && axes < 3;
        let position = [0, 1, 2].map(|dimension| match dimension {
            _ if !surface.has_dimension(dimension) => Coordinate::ZERO,
            _ if dimension < axes => nth(dimension),
            2 if has_layer => nth(axes),
            _ => Coordinate::ZERO,
        });
        let before_level = if self.is_query { 0 } else { axes + usize::from(has_layer) };
        let level = if self.has_level { nth(before_level) } else { Coordinate::ZERO };
        Coordinates { axes: axes.min(surface.shape.axes), position, level }
    }
}

impl Lowering<'_> {
    pub(super) fn image_operands(
        &self,
        instruction: &Instruction,
        image: &Image,
    ) -> Lowered<Operands> {
        let family = self.layout.target.family();
        let has = |suffix| instruction.name.split('_').any(|part| part == suffix);
        let is_query = has("resinfo");
        let mut addresses = [ZEROS; MAX_ADDRESS_DWORDS];
        let (axes, is_array) = if family == Family::Gfx9 {
            let first = self.register(instruction.memory.vaddr, 1)?;
            let in_reach = (first.0..V0.0 + self.layout.vectors).map(Vector);
            addresses.iter_mut().zip(in_reach).for_each(|(place, register)| *place = register);
            (None, image.array)
        } else {
            let mut places = addresses.iter_mut();
            for operand in [instruction.memory.vaddr].into_iter().chain(image.more_addresses) {
                let Some(Operand::Vector { count, .. }) = operand else { break };
                let first = self.register(operand, count)?;
                (0..count).zip(&mut places).for_each(|(it, place)| *place = first.plus(it.into()));
            }
            let shape = Shape::from_field(image.dim.into()).map_err(Refusal::Feature)?;
            (Some(shape.axes), shape.is_array)
        };
        let has_half_gradients = has("g16") || family == Family::Gfx9 && image.a16;
        Ok(Operands {
            active: self.layout.mask(self.exec),
            family,
            descriptor: self.scalars(instruction.memory.base, 8)?.into(),
            addresses,
            axes,
            is_array,
            has_bias: has("b"),
            gradients_per_dword: (has("d") || has("cd"))
                .then_some(1 + usize::from(has_half_gradients)),
            has_half_coordinates: image.a16,
            has_level: has("mip") || is_query,
            is_query,
        })
    }
}
