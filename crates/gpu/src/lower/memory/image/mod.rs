//! Image instructions. Their texels move by ordinary accesses, so all that watches memory sees them.

mod operands;
mod sample;
mod texels;

use wavebreak_isa::{Image, Instruction};
use wavebreak_lanes::{ActiveLanes, Direction, Registers, Vector};

use self::operands::Operands;
use self::texels::{Texels, get, set};
use super::{atomic_function, takes_two_values};
use crate::Fault;
use crate::code::{AtomicOp, Op, Requirement};
use crate::image::Surface;
use crate::lower::{Lowered, Lowering, Refusal, lacking};
use crate::numbers::texel::{Format, Packing};

/// The registers that an instruction loads or stores.
#[derive(Clone, Copy)]
struct Data {
    first: Vector,
    packing: Packing,
}

impl Data {
    fn read(self, registers: &Registers, lane: usize, format: Format) -> [u32; 4] {
        self.packing.read(format, &get(registers, self.first, self.packing.dwords(), lane))
    }

    fn write(self, registers: &mut Registers, lane: usize, format: Format, components: [u32; 4]) {
        let mut dwords = [0; 4];
        self.packing.write(format, components, &mut dwords);
        set(registers, self.first, lane, &dwords[..self.packing.dwords().into()]);
    }
}

impl Lowering<'_> {
    pub(in crate::lower) fn image(&mut self, instruction: &Instruction) -> Lowered {
        let image = instruction.image.as_deref().ok_or(Refusal::Illegal)?;
        let mut words = instruction.name.splitn(3, '_').skip(1);
        let (verb, rest) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        let lower = match (verb, rest) {
            ("load", "" | "mip") => Self::image_load,
            ("store", "" | "mip") => Self::image_store,
            ("get", "resinfo") => Self::image_size,
            ("atomic", _) => Self::image_atomic,
            // Depth comparisons and offsets are for graphics.
            ("sample" | "gather4", _) if !rest.split('_').any(|it| matches!(it, "c" | "o")) => {
                Self::image_sample
            }
            _ => return Err(Refusal::Unimplemented),
        };
        let flags = [(instruction.memory.tfe, "tfe"), (image.lwe, "lwe"), (image.r128, "r128")];
        if let Some((_, flag)) = flags.into_iter().find(|(is_set, _)| *is_set) {
            return Err(Refusal::Feature(flag));
        }
        let operands = self.image_operands(instruction, image)?;
        self.require(instruction, move |registers| operands.try_surface(registers).err());
        lower(self, instruction, image, operands)
    }

    /// Stops the wave if any lane is active and `missing` names a feature.
    fn require(
        &mut self,
        instruction: &Instruction,
        missing: impl Fn(&Registers) -> Option<&'static str> + Send + 'static,
    ) {
        let (name, active) = (instruction.name, self.layout.mask(self.exec));
        let unmet = move |registers: &Registers| -> Option<Fault> {
            missing(registers).filter(|_| registers.read(&active) != 0).map(|it| lacking(name, it))
        };
        self.ops.push(Op::Require(Requirement(Box::new(unmet))));
    }

    fn image_data(
        &self,
        instruction: &Instruction,
        image: &Image,
        components: u8,
    ) -> Lowered<Data> {
        let family = self.layout.target.family();
        let packing = Packing { family, components, first_half: image.d16.then_some(0) };
        let first = self.register(instruction.dst.or(instruction.src[0]), packing.dwords())?;
        Ok(Data { first, packing })
    }

    /// Aims at the texel that each lane's integer coordinates name.
    fn named_texels(&mut self, operands: Operands) -> Texels {
        let texels = self.texels();
        self.custom(move |registers| {
            let (surface, lanes) = (operands.surface(registers), registers.read(&operands.active));
            let coordinates = operands.coordinates(&surface);
            texels.aim(registers, &surface, lanes, |registers, lane| {
                let position = coordinates.position.map(|it| it.get(registers, lane));
                (coordinates.level.get(registers, lane) == 0).then_some(position)
            });
        });
        texels
    }

    fn for_image_lanes(
        &mut self,
        operands: Operands,
        code: impl Fn(&mut Registers, &Surface, usize) + Send + 'static,
    ) {
        self.custom(move |registers| {
            let (surface, lanes) = (operands.surface(registers), registers.read(&operands.active));
            ActiveLanes(lanes).for_each(|lane| code(registers, &surface, lane));
        });
    }

    fn image_load(
        &mut self,
        instruction: &Instruction,
        image: &Image,
        operands: Operands,
    ) -> Lowered {
        let data = self.image_data(instruction, image, image.dmask)?;
        let texels = self.named_texels(operands);
        self.move_texels(instruction, Direction::Load, texels);
        self.for_image_lanes(operands, move |registers, &Surface { format, .. }, lane| {
            let components = format.unpack(texels.loaded(registers, lane).unwrap_or_default());
            data.write(registers, lane, format, components);
        });
        Ok(())
    }

    fn image_store(
        &mut self,
        instruction: &Instruction,
        image: &Image,
        operands: Operands,
    ) -> Lowered {
        let data = self.image_data(instruction, image, image.dmask)?;
        let texels = self.named_texels(operands);
        self.for_image_lanes(operands, move |registers, &Surface { format, .. }, lane| {
            let packed = format.pack(data.read(registers, lane, format));
            set(registers, texels.data, lane, &packed);
        });
        self.move_texels(instruction, Direction::Store, texels);
        Ok(())
    }

    fn image_size(
        &mut self,
        instruction: &Instruction,
        image: &Image,
        operands: Operands,
    ) -> Lowered {
        let data = self.image_data(instruction, image, image.dmask)?;
        self.for_image_lanes(operands, move |registers, surface, lane| {
            let [width, height, depth] = surface.size;
            let levels = width.min(1);
            let answer = match operands.coordinates(surface).level.get(registers, lane) {
                0 if surface.shape.is_array && surface.shape.axes == 1 => {
                    [width, depth, depth, levels]
                }
                0 => [width, height, depth, levels],
                _ => [0, 0, 0, levels],
            };
            data.write(registers, lane, Format::NONE, answer);
        });
        Ok(())
    }

    fn image_atomic(
        &mut self,
        instruction: &Instruction,
        image: &Image,
        operands: Operands,
    ) -> Lowered {
        let name = instruction.name.trim_start_matches("image_atomic_");
        let name = name.replace("_uint", "_u32").replace("_int", "_i32").replace("_flt", "_f32");
        let (function, _) = atomic_function(&name).ok_or(Refusal::Unimplemented)?;
        let values = 1 + u8::from(takes_two_values(function));
        let size = match (image.dmask, values) {
            (0b1, 1) | (0b11, 2) => 1,
            (0b11, 1) | (0b1111, 2) => 2,
            _ => return Err(Refusal::Illegal),
        };
        let first = self.register(instruction.src[0], size * values)?;
        let texels = self.named_texels(operands);
        self.require(instruction, move |registers| {
            let bytes = operands.surface(registers).format.bytes();
            (bytes != 0 && bytes != 4 * u32::from(size)).then_some("texels of another size")
        });
        self.ops.push(Op::Atomic(AtomicOp {
            address: self.texel_address(texels, 4 * u32::from(size)),
            function,
            wide: size == 2,
            data: [first, first.plus((size * (values - 1)).into())],
            dst: instruction.dst.map(|_| texels.data),
        }));
        if instruction.dst.is_some() {
            self.for_image_lanes(operands, move |registers, _, lane| {
                let old = texels.loaded(registers, lane).unwrap_or_default();
                set(registers, first, lane, &old[..size.into()]);
            });
        }
        Ok(())
    }
}
