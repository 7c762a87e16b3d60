//! Work-groups in less room, for snapshots. Most registers hold one value, or count up by lane.

use wavebreak_lanes::{Registers, Vector};

use super::{Group, Wave, layout};

#[derive(Clone, Debug)]
pub(crate) struct PackedRegisters {
    scalars: [u32; 256],
    vector_count: u16,
    lanes: u8,
    /// For each vector but the temporaries: 0, the first value and the step; or 1 and every value.
    words: Box<[u32]>,
}

fn lasting_vectors(count: u16) -> impl Iterator<Item = Vector> {
    (0..count).filter(|number| !layout::VECTOR_TEMPORARIES.contains(number)).map(Vector)
}

fn progression(first: u32, step: u32) -> impl Iterator<Item = u32> {
    (0..).map(move |lane: u32| first.wrapping_add(step.wrapping_mul(lane)))
}

impl PackedRegisters {
    fn new(registers: &Registers) -> Self {
        let (vector_count, mut words) = (registers.vector_count() as u16, Vec::new());
        for values in lasting_vectors(vector_count).map(|vector| registers.vector(vector)) {
            let (first, step) = (values[0], values[1].wrapping_sub(values[0]));
            let pairs = values.iter().zip(progression(first, step));
            match pairs.fold(0, |differences, (value, expected)| differences | value ^ expected) {
                0 => words.extend([0, first, step]),
                _ => words.extend([&[1], values].concat()),
            }
        }
        let (scalars, lanes) = (registers.scalars, registers.lanes() as u8);
        Self { scalars, vector_count, lanes, words: words[..].into() }
    }

    fn unpack(&self) -> Registers {
        let mut registers = Registers::new(self.vector_count.into(), self.lanes.into());
        let mut words = &self.words[..];
        for vector in lasting_vectors(self.vector_count) {
            let values = registers.vector_mut(vector);
            words = if let [0, first, step, ref rest @ ..] = *words {
                values.iter_mut().zip(progression(first, step)).for_each(|(own, it)| *own = it);
                rest
            } else {
                values.copy_from_slice(&words[1..][..values.len()]);
                &words[1 + values.len()..]
            };
        }
        registers.scalars = self.scalars;
        registers
    }
}

impl<R> Group<R> {
    fn with_registers<S>(&self, convert: impl Fn(&R) -> S) -> Group<S> {
        let copy = |wave: &Wave<R>| Wave {
            registers: convert(&wave.registers),
            pc: wave.pc,
            state: wave.state.clone(),
            passes_breakpoint: wave.passes_breakpoint,
            inspected: wave.inspected,
            scratch_base: wave.scratch_base,
            faulting_lanes: wave.faulting_lanes,
            divergence: wave.divergence.clone(),
            trap_state: wave.trap_state.clone(),
        };
        let Self { index, id, size, slot, .. } = *self;
        Group {
            index,
            id,
            size,
            slot,
            waves: self.waves.iter().map(copy).collect(),
            lds: self.lds.clone(),
        }
    }
}

impl Group {
    pub fn pack(&self) -> Group<PackedRegisters> {
        self.with_registers(PackedRegisters::new)
    }
}

impl Group<PackedRegisters> {
    pub fn unpack(&self) -> Group {
        self.with_registers(PackedRegisters::unpack)
    }

    pub fn bytes(&self) -> usize {
        let words = self.waves.iter().map(|wave| size_of_val(&*wave.registers.words));
        size_of::<Self>() + self.lds.len() + size_of_val(&*self.waves) + words.sum::<usize>()
    }

    /// Whether a program could not tell the two apart.
    pub fn is_like(&self, other: &Self) -> bool {
        let lasting = ..usize::from(layout::OTHER_EXEC);
        let is_like = |(own, other): (&Wave<PackedRegisters>, &Wave<PackedRegisters>)| {
            (own.pc, &own.state) == (other.pc, &other.state)
                && own.registers.scalars[lasting] == other.registers.scalars[lasting]
                && own.registers.words == other.registers.words
        };
        (self.index, &self.lds) == (other.index, &other.lds)
            && self.waves.iter().zip(&other.waves).all(is_like)
    }
}
