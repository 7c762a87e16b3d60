//! Matrix instructions: MFMA and SMFMAC on gfx9, WMMA and SWMMAC from gfx11 on.
//!
//! They differ only in the formats of their elements and in where each lies.

use wavebreak_isa::{Family, Instruction, Operand, Target};
use wavebreak_lanes::{ItemFormat, MatrixInput, MatrixProduct, Source};

use super::operands::Type;
use super::vector::bit;
use super::{Lowered, Lowering, Refusal};
use crate::numbers::FloatFormat;

/// What `cbsz` and `blgp` stand for in the `f8f6f4` instructions.
const CHOSEN_FORMATS: [&str; 5] = ["fp8", "bf8", "fp6", "bf6", "fp4"];

/// What a mnemonic such as `v_mfma_f32_32x32x4_2b_f16` or `v_mfma_f32_4x4x4bf16_1k` says.
struct Shape<'a> {
    result: &'a str,
    /// M, which is also N.
    size: usize,
    /// K, with a sparse matrix's zeros.
    depth: usize,
    factors: [&'a str; 2],
    is_sparse: bool,
}

impl<'a> Shape<'a> {
    fn parse(name: &'a str) -> Option<Self> {
        let (head, rest) = name.trim_end_matches("_1k").split_at(name.find('x')?);
        let mut head = head.rsplit('_');
        let rest = rest[1..].split_once('x')?.1;
        let (depth, types) = rest.split_at(rest.find(|symbol: char| !symbol.is_ascii_digit())?);
        let mut types = types.split('_').filter(|word| word.starts_with(char::is_alphabetic));
        let first = types.next()?;
        Some(Self {
            size: head.next()?.parse().ok()?,
            result: head.next()?,
            depth: depth.parse().ok()?,
            factors: [first, types.next().unwrap_or(first)],
            is_sparse: name.starts_with("v_s"),
        })
    }
}

/// How the values of K, or the rows of a result, are dealt out to groups of lanes.
#[derive(Clone, Copy)]
struct Dealing {
    /// How many in a row go to one group.
    run: usize,
    groups: usize,
    /// Four groups take their turns in the order 0, 2, 1, 3.
    is_shuffled: bool,
}

impl Dealing {
    fn new(run: usize, groups: usize) -> Self {
        Self { run, groups, is_shuffled: false }
    }

    /// gfx12's way with most things: wave64 halves each run of wave32, and gives its upper lanes the second part.
    fn halving(count: usize, groups: usize) -> Self {
        Self { run: count / groups, groups, is_shuffled: groups == 4 }
    }

    /// The item and the group.
    fn place(self, index: usize) -> (usize, usize) {
        let turn = index / self.run % self.groups;
        let item = index / (self.run * self.groups) * self.run + index % self.run;
        (item, if self.is_shuffled { [0, 2, 1, 3][turn] } else { turn })
    }
}

/// Where an instruction keeps its matrices.
struct Placement {
    family: Family,
    lanes: usize,
    size: usize,
    blocks: usize,
}

impl Placement {
    /// Where each column of A or row of B starts. `is_doubled` is for the B that meets a sparse A.
    fn factor(&self, depth: usize, bits: usize, is_doubled: bool) -> Vec<usize> {
        let groups = self.lanes / (self.size * self.blocks);
        let dealing = match self.family {
            // A run takes at most four registers, unless its elements are smaller than bytes.
            Family::Gfx9 if bits >= 8 => Dealing::new((depth / groups).min(128 / bits), groups),
            Family::Gfx9 => Dealing::new(depth / groups, groups),
            // Every group holds the whole matrix.
            Family::Gfx10 | Family::Gfx11 => Dealing::new(depth, 1),
            Family::Gfx12 if bits == 16 => Dealing::new(4 << u8::from(is_doubled), groups),
            Family::Gfx12 => Dealing::halving(depth, groups.min(depth * bits / 32)),
        };
        let start = |index: usize| {
            let (item, group) = dealing.place(index % depth);
            item * self.lanes + (group * self.blocks + index / depth) * self.size
        };
        (0..self.blocks * depth).map(start).collect()
    }

    /// Where each row of C and D starts.
    fn result(&self, bits: usize) -> Vec<usize> {
        let (size, run) = (self.size, if bits == 64 { 1 } else { 4 });
        let groups = self.lanes / size;
        // Blocks that are too small to fill an item lie side by side.
        let side_by_side = (groups * run / size).max(1).min(self.blocks);
        let dealing = match self.family {
            Family::Gfx9 => Dealing::new(run, groups / side_by_side),
            Family::Gfx10 | Family::Gfx11 => Dealing::new(1, groups),
            Family::Gfx12 => Dealing::halving(size, groups),
        };
        let start = |index: usize| {
            let (block, (item, group)) = (index / size, dealing.place(index % size));
            let item = item + block / side_by_side * (size / dealing.groups);
            item * self.lanes + (group * side_by_side + block % side_by_side) * size
        };
        (0..self.blocks * size).map(start).collect()
    }
}

fn item_format(name: &str, is_signed: bool, target: Target) -> Option<ItemFormat> {
    let integers = |bits: u32, is_signed: bool| {
        let wraps = |value: i32| is_signed && value >> (bits - 1) != 0;
        (0..1 << bits).map(|value| (value - (i32::from(wraps(value)) << bits)) as f32).collect()
    };
    Some(match name {
        "f64" => ItemFormat::F64,
        "f32" => ItemFormat::F32,
        "xf32" => ItemFormat::ShortF32,
        "f16" => ItemFormat::F16,
        "bf16" => ItemFormat::Bf16,
        "i32" => ItemFormat::I32,
        "i8" => ItemFormat::Listed(integers(8, true)),
        "iu8" => ItemFormat::Listed(integers(8, is_signed)),
        "iu4" => ItemFormat::Listed(integers(4, is_signed)),
        _ => {
            let format = FloatFormat::named(name, target)?;
            ItemFormat::Listed(
                (0..1 << format.bits()).map(|bits| format.decode(bits) as f32).collect(),
            )
        }
    })
}

/// The lane from which `blgp` has a lane take B.
fn lane_of_b(pattern: usize, lane: usize) -> usize {
    match pattern {
        1 | 2 => lane % 32 + 32 * (pattern - 1),
        3 => (lane + 16) % 64,
        _ => lane % 16 + 16 * (pattern - 4),
    }
}

impl Lowering<'_> {
    pub(super) fn matrix(&mut self, instruction: &Instruction) -> Lowered {
        let mut shape = Shape::parse(instruction.name).ok_or(Refusal::Unimplemented)?;
        let (target, modifiers) = (self.layout.target, instruction.modifiers);
        let (family, lanes) = (target.family(), self.layout.wave_size.lanes());
        let is_choosing = shape.factors[0] == "f8f6f4";
        if let Some(matrix) = instruction.matrix.filter(|_| is_choosing) {
            let chosen = |field: u8| CHOSEN_FORMATS.get(usize::from(field)).ok_or(Refusal::Illegal);
            shape.factors = [chosen(matrix.cbsz)?, chosen(matrix.blgp)?];
        }
        let format = |name, index| {
            item_format(name, bit(modifiers.neg, index), target).ok_or(Refusal::Unimplemented)
        };
        let result = format(shape.result, 2)?;
        let dwords = match instruction.dst {
            Some(Operand::Vector { count, .. } | Operand::Accumulator { count, .. }) => count,
            _ => return Err(Refusal::Illegal),
        };
        // On gfx11 each 16-bit result has a register to itself.
        let spacing = match family {
            Family::Gfx11 if result.bits() == 16 => {
                [16 * usize::from(bit(modifiers.op_sel, 2)), 32]
            }
            _ => [0, result.bits()],
        };
        let blocks = usize::from(dwords) * 32 / spacing[1] * lanes / (shape.size * shape.size);
        let placement = Placement { family, lanes, size: shape.size, blocks };

        let mut factor = |index: usize| {
            let (name, is_packed) = (shape.factors[index], shape.is_sparse && index == 0);
            let (format, depth) = (format(name, index)?, shape.depth >> u8::from(is_packed));
            let starts = placement.factor(depth, format.bits(), shape.is_sparse && index == 1);
            let mut input =
                self.matrix_input(instruction.src[index], [0, format.bits()], format, starts)?;
            if matches!(name, "f16" | "bf16") {
                input.is_negated = [modifiers.neg, modifiers.neg_hi].map(|mask| bit(mask, index));
            }
            input.least = match name {
                "f32" if self.flush(Type::F32, 0).is_some() => f32::MIN_POSITIVE,
                "bf16" if target == Target::Gfx90a => f32::MIN_POSITIVE,
                "f16" if target == Target::Gfx90a => FloatFormat::F16.decode(0x400) as f32,
                _ => 0.0,
            };
            Ok(input)
        };
        let (a, b) = (factor(0)?, factor(1)?);
        let addend = if shape.is_sparse { instruction.dst } else { instruction.src[2] };
        let starts = placement.result(result.bits());
        let mut c = self.matrix_input(addend, spacing, result, starts)?;
        if shape.result != "i32" && !shape.is_sparse {
            (c.is_absolute, c.is_negated) = (bit(modifiers.neg_hi, 2), [bit(modifiers.neg, 2); 2]);
        }
        let (dst, saturates) = (self.register(instruction.dst, dwords)?, modifiers.clamp);
        let mut product =
            MatrixProduct { size: shape.size, a, b, c, dst, saturates, sparsity: None };

        if shape.is_sparse {
            let bits = 2 * product.a.items;
            let set = match instruction.matrix {
                Some(matrix) if matrix.cbsz & 3 == 0 => matrix.abid,
                Some(_) => 0,
                None => modifiers.op_sel,
            };
            product.sparsity =
                Some((self.register(instruction.src[2], 1)?, usize::from(set) * bits % 32));
        } else {
            self.apply_matrix_fields(instruction, is_choosing, &mut product)?;
        }
        self.custom(product.bind(self.context.simd));
        Ok(())
    }

    /// What MFMA's own fields ask for.
    fn apply_matrix_fields(
        &mut self,
        instruction: &Instruction,
        is_choosing: bool,
        product: &mut MatrixProduct,
    ) -> Lowered {
        let Some(matrix) = instruction.matrix else { return Ok(()) };
        let MatrixProduct { a, b, c, .. } = product;
        let [cbsz, abid, blgp] = [matrix.cbsz, matrix.abid, matrix.blgp].map(usize::from);
        if let Some(scales) = matrix.scales {
            for (index, factor) in [a, b].into_iter().enumerate() {
                let masks = [instruction.modifiers.op_sel, instruction.modifiers.op_sel_hi];
                let [low, high] = masks.map(|mask| u32::from(bit(mask, index)));
                let is_float = matches!(scales[index], Operand::Float(_));
                let offset = if is_float { 23 } else { 8 * low + 16 * high };
                factor.scales = Some((self.source(Some(scales[index]), Type::F32)?, offset));
            }
        } else if matches!(c.format, ItemFormat::F64) {
            for (index, input) in [a, b, c].into_iter().enumerate() {
                input.is_negated = [self.layout.target.is_gfx94() && bit(matrix.blgp, index); 2];
            }
        } else if !is_choosing {
            // Blocks lie side by side, in each stretch of lanes that holds some values of K.
            let (size, blocks) = (product.size, c.starts.len() / product.size);
            let sharing = (1 << cbsz).min(blocks);
            let lane_of_a =
                |lane| lane - lane % (size * sharing) + abid % sharing * size + lane % size;
            a.from_lanes = (sharing > 1).then(|| (0..64).map(lane_of_a).collect());
            b.from_lanes = (blgp > 0).then(|| (0..64).map(|lane| lane_of_b(blgp, lane)).collect());
        }
        Ok(())
    }

    fn matrix_input(
        &mut self,
        operand: Option<Operand>,
        spacing: [usize; 2],
        format: ItemFormat,
        starts: Vec<usize>,
    ) -> Lowered<MatrixInput> {
        let items = starts.iter().max().map_or(0, |last| last / self.layout.wave_size.lanes() + 1);
        let ty = match format {
            ItemFormat::F64 => Type::F64,
            ItemFormat::F16 => Type::F16,
            ItemFormat::Bf16 => Type::Bf16,
            _ => Type::F32,
        };
        let source = match self.source(operand, ty)? {
            Source::Vector(_) => {
                self.register(operand, (items * spacing[1]).div_ceil(32) as u8)?.into()
            }
            uniform => uniform,
        };
        Ok(MatrixInput {
            source,
            format,
            items,
            spacing,
            starts,
            least: 0.0,
            is_absolute: false,
            is_negated: [false; 2],
            from_lanes: None,
            scales: None,
        })
    }
}
