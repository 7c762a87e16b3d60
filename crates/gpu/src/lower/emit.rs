//! Builds operations, and hands out the temporaries between them.

use wavebreak_lanes::{ActiveLanes, Operation, Registers, ScalarDst, Source, Uniform, Vector};

use super::Lowering;
use crate::code::{Custom, LaneOp, Op, ScalarOp};
use crate::execute::ScalarFunction;
use crate::wave::layout::{OTHER_EXEC, SCALAR_TEMPORARIES, VECTOR_TEMPORARIES};

/// A lane operation whose destination is not yet chosen. The last of an instruction can then
/// write straight to the instruction's own.
#[derive(Clone, Debug)]
pub struct Pending {
    operation: Operation,
    sources: Vec<Source>,
    flags: ScalarDst,
    invert_flags: bool,
}

impl Pending {
    pub fn new(operation: Operation, sources: &[Source]) -> Self {
        Self { operation, sources: sources.into(), flags: ScalarDst::NOWHERE, invert_flags: false }
    }

    pub fn copy(source: Source) -> Self {
        Self::new(Operation::Move, &[source])
    }

    pub fn copy_pair(source: Source) -> Self {
        Self::new(Operation::ShiftLeft64, &[constant(0), source])
    }

    pub fn parts(&self) -> (Operation, &[Source]) {
        (self.operation, &self.sources)
    }

    pub fn with_flags(self, flags: ScalarDst, invert_flags: bool) -> Self {
        Self { flags, invert_flags, ..self }
    }

    pub fn dwords(&self) -> u16 {
        self.operation.result_dwords()
    }

    pub fn reads(&self, register: Vector) -> bool {
        self.sources.contains(&register.into())
    }
}

pub const fn constant(value: u32) -> Source {
    Source::constant(value as u64)
}

/// The first two dwords as one number.
pub fn join(dwords: &[u32]) -> u64 {
    u64::from(dwords[0]) | u64::from(dwords[1]) << 32
}

impl Lowering<'_> {
    /// A pair of registers.
    pub(super) fn temporary(&mut self) -> Vector {
        let first = self.next_vector_temporary;
        assert!(VECTOR_TEMPORARIES.contains(&first), "no instruction needs so many temporaries");
        self.next_vector_temporary += 2;
        Vector(first)
    }

    pub(super) fn four_temporaries(&mut self) -> Vector {
        [self.temporary(), self.temporary()][0]
    }

    /// Stops [`Self::value`] from taking over a temporary.
    pub(super) fn shared(&mut self, source: Source) -> Source {
        if let Source::Vector(register) = source
            && VECTOR_TEMPORARIES.contains(&register.0)
        {
            self.shared_temporaries |= 3 << (register.0 & !1);
        }
        source
    }

    /// From here on, the instruction runs in the lanes of a mask of its own, which is returned.
    pub(super) fn use_lanes(&mut self, mask: Uniform) -> ScalarDst {
        self.exec = OTHER_EXEC;
        self.move_scalar(mask, ScalarDst::pair(OTHER_EXEC));
        ScalarDst::pair(OTHER_EXEC)
    }

    /// Lets a scalar instruction use lane operations.
    pub(super) fn use_one_lane(&mut self) {
        self.use_lanes(Uniform::constant(1));
    }

    pub(super) fn read_one_lane(&mut self, src: Source, dst: ScalarDst) {
        self.ops.push(Op::ReadLane { dst, src, lane: Some(Uniform::ZERO) });
    }

    pub(super) fn custom(&mut self, code: impl Fn(&mut Registers) + Send + 'static) {
        self.ops.push(Op::Custom(Custom(Box::new(code))));
    }

    /// For what is too rare to earn a lane operation: `function` runs for one lane after another,
    /// from a dword of each source to `dwords` registers.
    pub(super) fn lane_function(
        &mut self,
        sources: &[Source],
        dst: Vector,
        dwords: u16,
        function: impl Fn(&[u32], &mut [u32]) + Send + 'static,
    ) {
        let (sources, active) = (sources.to_vec(), self.layout.mask(self.exec));
        self.custom(move |registers| {
            let (mut inputs, mut outputs) = (Vec::new(), vec![0; dwords.into()]);
            for lane in ActiveLanes(registers.read(&active)) {
                inputs.clear();
                inputs.extend(sources.iter().map(|source| registers.lane(source, lane)));
                function(&inputs, &mut outputs);
                for (dword, &value) in (0..).zip(&outputs) {
                    registers.vector_mut(dst.plus(dword))[lane] = value;
                }
            }
        });
    }

    /// The same for a value of one or two dwords. Like [`Self::value`], it takes over a temporary.
    pub(super) fn computed(
        &mut self,
        sources: &[Source],
        dwords: u16,
        function: impl Fn(&[u32]) -> u64 + Send + 'static,
    ) -> Pending {
        let dst = self.spent_temporary(sources);
        self.lane_function(sources, dst, 2, move |inputs, outputs| {
            let value = function(inputs);
            outputs.copy_from_slice(&[value as u32, (value >> 32) as u32]);
        });
        if dwords == 2 { Pending::copy_pair(dst.into()) } else { Pending::copy(dst.into()) }
    }

    pub(super) fn scalar_temporary(&mut self) -> u8 {
        let first = self.next_scalar_temporary;
        assert!(SCALAR_TEMPORARIES.contains(&first), "no instruction needs so many temporaries");
        self.next_scalar_temporary += 2;
        first
    }

    pub(super) fn store(&mut self, value: Pending, dst: Vector) {
        let Pending { operation, sources, flags, invert_flags } = value;
        let op = LaneOp { operation, sources, dst, flags, invert_flags, exec: self.exec };
        self.ops.push(Op::Lanes(op.bind(self.context.simd, self.layout), Box::new(op)));
    }

    /// Stores two values as if at once: the second may read the first one's destination.
    pub(super) fn store_both(&mut self, [first, second]: [(Pending, Vector); 2]) {
        if !second.0.reads(first.1) {
            self.store(first.0, first.1);
            self.store(second.0, second.1);
        } else if !first.0.reads(second.1) {
            self.store(second.0, second.1);
            self.store(first.0, first.1);
        } else {
            let held = self.temporary();
            self.store(first.0, held);
            self.store(second.0, second.1);
            self.store(Pending::copy(held.into()), first.1);
        }
    }

    /// Computes a value, now if its sources are constants. It takes over the first temporary
    /// among them, so a temporary that is still needed must go through [`Self::keep`] instead.
    pub(super) fn value(&mut self, value: Pending) -> Source {
        let as_constant = |source: &Source| match source {
            Source::Uniform(uniform) => uniform.as_constant(),
            Source::Vector(_) => None,
        };
        if value.flags == ScalarDst::NOWHERE && !value.operation.takes_mask() {
            if let Some(constants) =
                value.sources.iter().map(as_constant).collect::<Option<Vec<_>>>()
            {
                return Source::constant(value.operation.evaluate(&constants));
            } else if value.operation == Operation::Move {
                return value.sources[0];
            }
        }
        let dst = self.spent_temporary(&value.sources);
        self.store(value, dst);
        dst.into()
    }

    /// The first temporary among some sources that is not shared, or else a new one.
    fn spent_temporary(&mut self, sources: &[Source]) -> Vector {
        let spent = sources.iter().find_map(|source| match source {
            Source::Vector(register) if VECTOR_TEMPORARIES.contains(&register.0) => {
                (self.shared_temporaries >> register.0 & 1 == 0).then_some(Vector(register.0 & !1))
            }
            _ => None,
        });
        spent.unwrap_or_else(|| self.temporary())
    }

    /// Computes a value into a new temporary.
    pub(super) fn keep(&mut self, value: Pending) -> Vector {
        let dst = self.temporary();
        self.store(value, dst);
        dst
    }

    pub(super) fn apply(&mut self, operation: Operation, sources: &[Source]) -> Source {
        self.value(Pending::new(operation, sources))
    }

    /// `operation` of `value`, then of `more`.
    pub(super) fn then(
        &mut self,
        value: Pending,
        operation: Operation,
        more: &[Source],
    ) -> Pending {
        let first = self.value(value);
        Pending::new(operation, &[&[first], more].concat())
    }

    pub(super) fn in_register(&mut self, source: Source) -> Vector {
        match source {
            Source::Vector(register) => register,
            Source::Uniform(_) => self.keep(Pending::copy(source)),
        }
    }

    pub(super) fn scalar_op(
        &mut self,
        function: ScalarFunction,
        bits: u8,
        sources: [Uniform; 2],
        dst: ScalarDst,
    ) {
        let nowhere = ScalarDst::NOWHERE;
        self.ops
            .push(ScalarOp { function, bits, sources, dst, scc: nowhere, saved: nowhere }.into());
    }

    pub(super) fn move_scalar(&mut self, value: Uniform, dst: ScalarDst) {
        self.scalar_op(ScalarFunction::Move, 64, [value, Uniform::ZERO], dst);
    }

    /// A 32-bit scalar function into a new temporary, leaving SCC alone.
    pub(super) fn apply_scalar(
        &mut self,
        function: ScalarFunction,
        a: Uniform,
        b: Uniform,
    ) -> Uniform {
        let dst = ScalarDst::one(self.scalar_temporary());
        self.scalar_op(function, 32, [a, b], dst);
        dst.read_back()
    }

    pub(super) fn apply_scalar_64(
        &mut self,
        function: ScalarFunction,
        a: Uniform,
        b: Uniform,
    ) -> Uniform {
        let dst = ScalarDst::pair(self.scalar_temporary());
        self.scalar_op(function, 64, [a, b], dst);
        dst.read_back()
    }

    pub(super) fn scalar_field(&mut self, value: Uniform, offset: u32, width: u32) -> Uniform {
        self.apply_scalar(
            ScalarFunction::Field,
            value,
            Uniform::constant((offset | width << 16).into()),
        )
    }
}
