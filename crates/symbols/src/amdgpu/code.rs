//! A code object's kernels and machine code.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use wavebreak_isa::{Flow, Instruction, Operand, Target, WaveSize, sreg};
use wavebreak_object::KernelDescriptor;

use super::lds::LdsLayout;
use super::unwind::{CallerRules, DataFlow, FrameState, Recorded, Table};
use super::{FRAME_POINTER, STACK_POINTER};
use crate::location::{Unavailable, VariableId};
use crate::{LineRow, Module, Symbol};

pub struct Kernel {
    pub symbol: Symbol,
    /// The bytes of LDS that its static variables take. Dynamic LDS follows them.
    pub static_lds_size: u32,
    lds: OnceLock<LdsLayout>,
}

/// A GPU module, with what has been learnt from its instructions.
pub struct Code {
    module: Arc<Module>,
    target: Target,
    wave_size: WaveSize,
    kernels: Vec<Kernel>,
    is_from_gcc: bool,
    bodies: Mutex<FxHashMap<u64, Arc<Body>>>,
    call_frames: OnceLock<Table>,
}

/// The instructions of one function.
pub(super) struct Body {
    pub steps: Vec<Step>,
    /// The addresses that it computes from the program counter: its callees, among others.
    pub references: Vec<u64>,
    is_kernel: bool,
    data_flow: OnceLock<DataFlow>,
}

pub(super) struct Step {
    pub address: u64,
    pub instruction: Instruction,
    pub flow: Flow,
}

impl Body {
    /// Whether the function has read back all that it kept in lanes, and is about to return. Call
    /// frame information goes on naming those lanes after their register has been restored.
    fn is_in_epilogue(&self, index: usize) -> bool {
        let is_other =
            |step: &&Step| step.flow != Flow::Next || step.instruction.name == "v_readlane_b32";
        self.steps[index..].iter().find(is_other).is_some_and(|step| step.flow == Flow::Indirect)
    }

    pub fn index_of(&self, address: u64) -> Option<usize> {
        self.steps.binary_search_by_key(&address, |step| step.address).ok()
    }
}

impl Code {
    pub fn new(module: Arc<Module>, target: Target) -> Self {
        let mut wave_size = target.default_wave_size();
        let kernel = |symbol: &Symbol| {
            symbol.name.strip_suffix(".kd")?;
            let address = symbol.range.start;
            let descriptor = KernelDescriptor::parse(module.bytes_at(address)?.first_chunk()?);
            wave_size = descriptor.wave_size(target);
            Some(Kernel {
                symbol: module
                    .symbol_at(address.wrapping_add_signed(descriptor.entry_offset))?
                    .clone(),
                static_lds_size: descriptor.group_segment_fixed_size,
                lds: OnceLock::new(),
            })
        };
        let kernels = module.symbols().iter().filter_map(kernel).collect();
        let tools = module.section(".comment").unwrap_or_default();
        let is_from_gcc = tools.split(|&byte| byte == 0).any(|tool| tool.starts_with(b"GCC: "));
        Self {
            is_from_gcc,
            module,
            target,
            wave_size,
            kernels,
            bodies: Mutex::default(),
            call_frames: OnceLock::new(),
        }
    }

    pub fn module(&self) -> &Arc<Module> {
        &self.module
    }

    pub fn target(&self) -> Target {
        self.target
    }

    pub fn wave_size(&self) -> WaveSize {
        self.wave_size
    }

    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    pub fn kernel_at(&self, address: u64) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.symbol.range.contains(&address))
    }

    /// What the stack and frame pointers must be divided by to give an address in one lane.
    pub fn stack_scale(&self) -> u32 {
        if self.target.has_architected_scratch() { 1 } else { self.wave_size.lanes() as u32 }
    }

    /// Where a variable lies in the LDS of the kernel whose code holds `kernel_address`.
    pub fn lds_address(&self, kernel_address: u64, id: VariableId) -> Result<u64, Unavailable> {
        let kernel = self.kernel_at(kernel_address).ok_or(Unavailable::OptimizedOut)?;
        kernel.lds.get_or_init(|| LdsLayout::recover(self, kernel)).address_of(id)
    }

    /// How to find the caller's registers from a frame that is about to run `address`. A kernel has
    /// no caller, and GCC's code has a calling convention of its own that we do not follow.
    pub fn caller_rules(&self, address: u64) -> Option<CallerRules> {
        let body = self.body_at(address).filter(|body| !body.is_kernel && !self.is_from_gcc)?;
        let data_flow = body.data_flow.get_or_init(|| DataFlow::solve(&body, self.stack_scale()));
        let index = body.index_of(address);
        let deduced = index.and_then(|index| data_flow.rules_at(&body, index));
        let section = || self.module.section(".debug_frame").unwrap_or_default();
        let table = self.call_frames.get_or_init(|| Table::new(section()));
        let recorded =
            Recorded::at(table, address, self.wave_size.lanes() as u32, self.stack_scale()).filter(
                |_| deduced.is_none() || !index.is_some_and(|index| body.is_in_epilogue(index)),
            );
        (recorded.is_some() || deduced.is_some()).then_some(CallerRules { recorded, deduced })
    }

    /// The frame pointer that a function's variables are relative to. A line may start after the
    /// epilogue has restored the caller's, while the variables are still in place.
    pub fn frame_pointer(&self, address: u64, frame: &dyn FrameState) -> Option<u32> {
        if let Some(body) = self.body_at(address).filter(|body| !body.is_kernel) {
            let data_flow =
                body.data_flow.get_or_init(|| DataFlow::solve(&body, self.stack_scale()));
            if let Some(index) = body.index_of(address).filter(|at| data_flow.is_outside_frame[*at])
            {
                let rules =
                    data_flow.rules_at(&body, index).filter(|_| !data_flow.realigns_frame)?;
                return rules.dword(frame, STACK_POINTER, 0);
            }
        }
        frame.dword(FRAME_POINTER, 0)
    }

    pub fn instruction(&self, address: u64) -> Option<Instruction> {
        self.instruction_in(self.module.bytes_at(address)?)
    }

    pub fn instruction_in(&self, bytes: &[u8]) -> Option<Instruction> {
        wavebreak_isa::decode(self.target, self.wave_size, bytes).ok()
    }

    /// Where an instruction leads, with far jumps resolved, and the address that follows it.
    pub fn flow(&self, address: u64) -> Option<(Flow, u64)> {
        let body = self.body_at(address)?;
        let step = &body.steps[body.index_of(address)?];
        Some((step.flow, address + u64::from(step.instruction.size)))
    }

    /// The first address from `start` on where EXEC holds the lanes that run the code there.
    ///
    /// A line that follows a divergent branch may begin by reloading a saved mask and merging it
    /// into EXEC. A stop before that would miss the lanes that skipped the branch.
    pub fn after_reconvergence(&self, start: u64) -> u64 {
        let Some(body) = self.body_at(start) else { return start };
        let steps = &body.steps[body.index_of(start).unwrap_or(body.steps.len())..];
        if let Some(resumed) = self.resumption_after_merge(steps) {
            return resumed;
        }
        let mut settled = start;
        for Step { address, instruction, flow } in steps {
            if *flow != Flow::Next {
                break;
            } else if merges_lanes(instruction) {
                settled = address + u64::from(instruction.size);
            } else if !only_restores_masks(instruction) {
                break;
            }
        }
        settled
    }

    /// Optimisation may move a line's first instructions up into the end of the branch before it,
    /// which not all lanes take. This is where such a line goes on with all of them.
    fn resumption_after_merge(&self, steps: &[Step]) -> Option<u64> {
        let row = self.module.line_at(steps.first()?.address)?;
        let is_plain = |step: &&Step| step.flow == Flow::Next && !writes_exec(&step.instruction);
        let (own, rest) =
            steps.split_at(steps.partition_point(|step| step.address < row.range.end));
        let (merge, rest) = rest.split_first()?;
        (own.iter().all(|step| is_plain(&step)) && merges_lanes(&merge.instruction))
            .then_some(())?;
        let (address, position) = (rest.iter())
            .take_while(|step| is_plain(step) || merges_lanes(&step.instruction))
            .filter(is_plain)
            .find_map(|step| Some((step.address, self.module.line_at(step.address)?.position?)))?;
        (Some(position) == row.position).then_some(address)
    }

    /// Whether a row is only a constant that a later line needs, made early. Even without
    /// optimisation such a row may come before the lines above it, and before their barriers.
    pub fn is_hoisted(&self, row: &LineRow) -> bool {
        let Some(body) = self.body_at(row.range.start) else { return false };
        let steps = &body.steps[body.index_of(row.range.start).unwrap_or(body.steps.len())..];
        let mut own = steps.iter().take_while(|step| step.address < row.range.end);
        if !own.all(|step| only_moves_or_spills(&step.instruction)) {
            return false;
        }
        let rest = self.module.lines_in(row.range.end..steps.last().map_or(0, |last| last.address));
        let next = rest.iter().find(|later| later.position.is_some());
        next.is_some_and(|next| next.line() < row.line())
            && rest.iter().any(|later| later.is_statement && later.position == row.position)
    }

    /// Whether a row only copies registers in the middle of another line. A copy keeps the line
    /// that first made its value.
    pub fn is_stray_copy(&self, row: &LineRow) -> bool {
        let position = |address: u64| self.module.line_at(address)?.position;
        let around = position(row.range.start.wrapping_sub(1));
        if around.is_none() || around == row.position || around != position(row.range.end) {
            return false;
        }
        let Some(body) = self.body_at(row.range.start) else { return false };
        let steps = &body.steps[body.index_of(row.range.start).unwrap_or(body.steps.len())..];
        let is_copy =
            |name: &str| ["v_mov_b", "v_pk_mov_b", "s_mov_b"].iter().any(|it| name.starts_with(it));
        let mut own = steps.iter().take_while(|step| step.address < row.range.end);
        own.all(|step| is_copy(step.instruction.name))
    }

    /// An instruction with the line of the lanes that the one at `address` makes inactive.
    ///
    /// The block that switches to an `else`, or drops lanes from a loop, has no line of its own.
    /// The first kind is entered from the end of the side that has run, and the second from the test.
    pub fn departure(&self, address: u64) -> Option<u64> {
        const MAX_BLOCKS: usize = 8;
        let body = self.body_at(address)?;
        let steps = &body.steps;
        let mut index = body.index_of(address)?;
        let is_any =
            |names: [&str; 2]| names.iter().any(|it| steps[index].instruction.name.starts_with(it));
        let leaves_loop = is_any(["s_andn2_b", "s_and_not1_b"]);
        let mut must_leave_block = is_any(["s_andn2_saveexec", "s_and_not1_saveexec"])
            || is_any(["s_xor_b32", "s_xor_b64"]);
        let sources = |index: usize, is_conditional: bool| {
            let target = steps[index].address;
            let wanted = if is_conditional { Flow::Branch(target) } else { Flow::Jump(target) };
            (0..steps.len()).filter(move |source| steps[*source].flow == wanted)
        };
        let mut blocks = 0;
        while must_leave_block || self.module.line_at(steps[index].address)?.position.is_none() {
            let falls_in = |before: &usize| {
                matches!(steps[*before].flow, Flow::Next | Flow::Call(_) | Flow::Branch(_))
            };
            let plain: Vec<_> =
                sources(index, false).chain(index.checked_sub(1).filter(falls_in)).collect();
            let tests: Vec<_> = sources(index, true).collect();
            must_leave_block &= tests.is_empty();
            let ways =
                if leaves_loop && !tests.is_empty() || plain.is_empty() { tests } else { plain };
            let [source] = ways[..] else { return None };
            blocks += usize::from(source + 1 != index);
            index = Some(source).filter(|_| blocks <= MAX_BLOCKS)?;
        }
        Some(self.earlier_test(&steps[..=index]).unwrap_or(steps[index].address))
    }

    /// The comparison that the last of these steps branches on, if optimisation has put another
    /// line's code between them. The branch then has no row of its own, and seems part of that line.
    fn earlier_test(&self, steps: &[Step]) -> Option<u64> {
        let is_branch = |step: &&Step| step.instruction.name == "s_cbranch_execz";
        let mut earlier = steps.iter().rev().skip_while(is_branch);
        let split =
            earlier.next().filter(|it| it.instruction.name.starts_with("s_and_saveexec"))?;
        let mask = first_scalar(split.instruction.src[0])?;
        let test = (earlier.take_while(|step| step.flow == Flow::Next))
            .find(|step| first_scalar(step.instruction.dst) == Some(mask))?;
        let is_test = test.instruction.name.starts_with("v_cmp_")
            && self.module.line_at(test.address)?.position.is_some();
        let has_own_row = self.module.line_at(split.address)?.range.start == split.address;
        (is_test && !has_own_row).then_some(test.address)
    }

    /// Whether EXEC has been widened for a moment, to save or restore all lanes of a register.
    pub fn is_in_whole_wave_code(&self, address: u64) -> bool {
        let Some(body) = self.body_at(address) else { return false };
        let before = body.steps[..body.index_of(address).unwrap_or(0)].iter().rev();
        let mut in_block = before.take_while(|step| step.flow == Flow::Next).take(64);
        in_block.find(|step| writes_exec(&step.instruction)).is_some_and(|step| {
            let instruction = &step.instruction;
            instruction.src[0] == Some(Operand::Integer(-1))
        })
    }

    /// The functions that may run once the one at `address` does, itself included, by their entries.
    pub(super) fn reachable(&self, address: u64) -> FxHashMap<u64, Arc<Body>> {
        let (mut found, mut pending) = (FxHashMap::default(), vec![address]);
        while let Some(address) = pending.pop() {
            if let Some((symbol, body)) = self.module.symbol_at(address).zip(self.body_at(address))
                && found.insert(symbol.range.start, body.clone()).is_none()
            {
                pending.extend(&body.references);
            }
        }
        found
    }

    /// Whether the function at an address, or any that it calls, has a barrier.
    pub fn has_barrier(&self, address: u64) -> bool {
        let is_barrier = |step: &Step| step.instruction.name.starts_with("s_barrier");
        self.reachable(address).values().any(|body| body.steps.iter().any(is_barrier))
    }

    pub(super) fn body_at(&self, address: u64) -> Option<Arc<Body>> {
        let symbol = self.module.symbol_at(address).filter(|symbol| symbol.is_function)?;
        let mut bodies = self.bodies.lock();
        Some(bodies.entry(symbol.range.start).or_insert_with(|| self.decode(symbol).into()).clone())
    }

    fn decode(&self, function: &Symbol) -> Body {
        let (mut steps, mut references) = (Vec::new(), Vec::new());
        // The register pair that `s_getpc` last filled, and the address that it holds.
        let mut computed: Option<(u8, u64)> = None;
        let mut address = function.range.start;
        while let Some(instruction) =
            self.instruction(address).filter(|_| address < function.range.end)
        {
            let next = address + u64::from(instruction.size);
            let mut flow = instruction.flow(address);
            let written = first_scalar(instruction.dst);
            match (instruction.name, computed, instruction.src) {
                ("s_getpc_b64", ..) => computed = written.map(|register| (register, next)),
                (
                    "s_add_u32" | "s_add_co_u32",
                    Some((pair, pc)),
                    [_, Some(Operand::Literal(distance)), _],
                ) if written == Some(pair) => {
                    let target = pc.wrapping_add_signed((distance as i32).into());
                    references.push(target);
                    computed = Some((pair, target));
                }
                ("s_setpc_b64", Some((pair, target)), [source, ..])
                    if first_scalar(source) == Some(pair) && function.range.contains(&target) =>
                {
                    flow = Flow::Jump(target);
                }
                _ => computed = computed.filter(|(pair, _)| written != Some(*pair)),
            }
            computed = computed.filter(|_| flow == Flow::Next);
            steps.push(Step { address, instruction, flow });
            address = next;
        }
        let is_kernel = self.kernel_at(function.range.start).is_some();
        Body { steps, references, is_kernel, data_flow: OnceLock::new() }
    }
}

pub(super) fn first_scalar(operand: Option<Operand>) -> Option<u8> {
    match operand? {
        Operand::Scalar { first, .. } => Some(first),
        _ => None,
    }
}

fn is_exec(operand: Option<Operand>) -> bool {
    first_scalar(operand) == Some(sreg::EXEC)
}

fn merges_lanes(instruction: &Instruction) -> bool {
    instruction.name.starts_with("s_or_b") && is_exec(instruction.dst)
}

pub(super) fn writes_exec(instruction: &Instruction) -> bool {
    let name = instruction.name;
    is_exec(instruction.dst) || name.contains("exec_b") || name.starts_with("v_cmpx")
}

/// Whether this is one of the instructions with which compilers fetch a spilled mask.
fn only_restores_masks(instruction: &Instruction) -> bool {
    const PREFIXES: [&str; 7] =
        ["s_wait", "s_nop", "s_delay_alu", "s_clause", "s_mov_b", "v_readlane", "v_accvgpr_read"];
    let name = instruction.name;
    let is_stack_load = name.starts_with("buffer_load") || name.starts_with("scratch_load");
    PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || name.starts_with("s_or_saveexec") && instruction.src[0] == Some(Operand::Integer(-1))
        || is_stack_load && instruction.memory.vaddr.is_none()
}

fn only_moves_or_spills(instruction: &Instruction) -> bool {
    const PREFIXES: [&str; 4] = ["v_mov_b", "s_movk", "v_writelane", "v_accvgpr_write"];
    let name = instruction.name;
    let is_stack_store = name.starts_with("buffer_store") || name.starts_with("scratch_store");
    PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || only_restores_masks(instruction)
        || is_stack_store && instruction.memory.vaddr.is_none()
}
