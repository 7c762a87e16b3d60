//! Lowers an instruction to operations that all families share.
//!
//! Instructions are told apart by mnemonic, as opcodes differ between families and names mostly
//! do not. Whatever is not understood, down to a single modifier, is refused and never skipped.

mod compare;
mod composite;
mod control;
mod convert;
mod cross_lane;
mod emit;
mod forms;
mod matrix;
mod memory;
mod operands;
mod packed;
mod rounding;
mod scalar;
#[cfg(test)]
pub(crate) mod tests;
mod vector;

use wavebreak_isa::{Encoding, Instruction, sreg};
use wavebreak_lanes::{ScalarDst, Simd, Uniform};

use crate::Fault;
use crate::code::{Op, ScalarOp};
use crate::execute::ScalarFunction;
use crate::wave::layout::{Layout, OTHER_EXEC, SCALAR_TEMPORARIES, VECTOR_TEMPORARIES};

/// All that lowering depends on besides the instruction.
pub(crate) struct Context {
    pub layout: Layout,
    /// The wave's MODE register. An instruction that changes it ends its block.
    pub mode: u32,
    pub simd: Simd,
}

enum Refusal {
    /// No GPU would run it, as when it names a register that the kernel does not have.
    Illegal,
    Unimplemented,
    /// The instruction is implemented, but not "with" this.
    Feature(&'static str),
}

type Lowered<T = ()> = Result<T, Refusal>;

/// The lowering of one instruction.
struct Lowering<'a> {
    context: &'a Context,
    layout: &'a Layout,
    next_pc: u64,
    ops: Vec<Op>,
    /// The first scalar of the mask under which lane operations run.
    exec: u8,
    next_vector_temporary: u16,
    next_scalar_temporary: u8,
    /// A bit for each temporary that more than one operation reads.
    shared_temporaries: u32,
}

pub(crate) fn lower(
    context: &Context,
    instruction: &Instruction,
    pc: u64,
) -> Result<Vec<Op>, Fault> {
    let mut lowering = Lowering {
        context,
        layout: &context.layout,
        next_pc: pc + u64::from(instruction.size),
        ops: Vec::new(),
        exec: sreg::EXEC,
        next_vector_temporary: VECTOR_TEMPORARIES.start,
        next_scalar_temporary: SCALAR_TEMPORARIES.start,
        shared_temporaries: 0,
    };
    let name = instruction.name;
    match lowering.instruction(instruction) {
        Ok(()) => Ok(lowering.ops),
        Err(Refusal::Illegal) => Err(Fault::IllegalInstruction),
        Err(Refusal::Unimplemented) => Err(Fault::Unimplemented(name.into())),
        Err(Refusal::Feature(feature)) => Err(lacking(name, feature)),
    }
}

fn lacking(name: &str, feature: &str) -> Fault {
    Fault::Unimplemented(format!("{name} with {feature}"))
}

/// Has the operations of an instruction that leaves EXEC alone ignore it.
pub(crate) fn for_all_lanes(ops: Vec<Op>, layout: &Layout) -> Vec<Op> {
    let (exec, saved) = (ScalarDst::pair(sreg::EXEC), ScalarDst::pair(OTHER_EXEC));
    let nowhere = ScalarDst::NOWHERE;
    let set_exec = |value, saved| {
        let sources = [value, exec.read_back()];
        ScalarOp {
            function: ScalarFunction::Move,
            bits: 64,
            sources,
            dst: exec,
            scc: nowhere,
            saved,
        }
        .into()
    };
    let (widen, restore) = (
        set_exec(Uniform::constant(layout.wave_size.full_mask()), saved),
        set_exec(saved.read_back(), nowhere),
    );
    [widen].into_iter().chain(ops).chain([restore]).collect()
}

impl Lowering<'_> {
    fn instruction(&mut self, instruction: &Instruction) -> Lowered {
        use Encoding::*;
        match instruction.encoding {
            Sopp => self.program_control(instruction),
            Sop1 | Sop2 | Sopk | Sopc => self.scalar_alu(instruction),
            Smem => self.scalar_memory(instruction),
            Vop1 | Vop2 | Vopc | Vop3 => self.vector_alu(instruction),
            Vop3p => self.packed_alu(instruction),
            Vopd => self.dual_issue(instruction),
            Ds => self.lds(instruction),
            Mubuf | Mtbuf | Flat | Global | Scratch => self.vector_memory(instruction),
            Mimg => self.image(instruction),
        }
    }
}
