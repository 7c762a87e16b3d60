//! AMD GPUs.

mod access;
mod arguments;
mod builtins;

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use wavebreak_isa::{Encoding, Flow, Target, sreg};
use wavebreak_object::{Argument, CodeObject};
use wavebreak_symbols::amdgpu::{self, CallerRules, Code, FrameState, WaveRegister, space};
use wavebreak_symbols::lanes::{LaneMask, PerLane, lanes_of};
use wavebreak_symbols::location::{AddressSpace, Location, Register, Unavailable, VariableId};
use wavebreak_symbols::types::Type;
use wavebreak_symbols::{LineRow, Module};

pub(crate) use self::access::addresses;
use super::{Architecture, Builtin, Disassembled, SavedRegisters, Transfer, Unwound};
use crate::backend::Thread;
use crate::expression::{Bound, Place};
use crate::frame::Frame;
use crate::registers::{self, RegisterInfo};

pub(crate) struct Amdgpu {
    code: Arc<Code>,
    /// By the entry of their kernel.
    arguments: OnceLock<Arc<FxHashMap<u64, Vec<Argument>>>>,
}

impl Amdgpu {
    /// EXEC as it was at the call, if the wave still has that somewhere.
    fn saved_exec(&self, frame: &Frame) -> Option<LaneMask> {
        let rules = self.code.caller_rules(frame.address())?;
        let exec = |half| rules.dword(frame, WaveRegister::Scalar(sreg::EXEC + half), 0);
        let high = if frame.thread.wave()?.size == 64 { exec(1)? } else { 0 };
        Some(u64::from(high) << 32 | u64::from(exec(0)?))
    }

    /// The lanes that are active, or that left off in a frame or beneath it.
    fn lanes_seen_in(&self, frame: &Frame) -> LaneMask {
        let seen = frame.inwards().filter_map(|inner| self.lanes_left_in(inner));
        seen.fold(frame.thread.active_lanes(), |all, lanes| all | lanes)
    }

    /// A lane is back before the function that it left off in returns. If that is recursive, the
    /// stack pointer tells which call of it this was.
    fn lanes_left_in(&self, frame: &Frame) -> Option<LaneMask> {
        let function = &self.code.module().symbol_at(frame.lookup_address())?.range;
        let bias = frame.code?.load_bias;
        let is_inside = |pc: u64| function.contains(&pc.wrapping_sub(bias));
        let rules = self.code.caller_rules(frame.address())?;
        let calls_itself = is_inside(rules.return_address(frame)?.wrapping_sub(1));
        let lowest =
            rules.dword(frame, amdgpu::STACK_POINTER, 0)?.saturating_add(calls_itself.into());
        let has_left = |lane: &usize| {
            let departure = frame.thread.left_off(*lane);
            departure.is_some_and(|at| is_inside(at.pc) && at.stack_pointer >= lowest)
        };
        Some((0..64).filter(has_left).fold(0, |lanes, lane| lanes | 1 << lane))
    }

    pub fn new(module: Arc<Module>, target: Target) -> Self {
        Self { code: Arc::new(Code::new(module, target)), arguments: OnceLock::new() }
    }

    fn arguments(&self) -> &Arc<FxHashMap<u64, Vec<Argument>>> {
        self.arguments.get_or_init(|| {
            let object = CodeObject::parse(self.code.module().image());
            let metadata = object.and_then(|object| object.metadata()).unwrap_or_default();
            let entries: FxHashMap<_, _> = (self.code.kernels().iter())
                .map(|kernel| (kernel.symbol.name.as_str(), kernel.symbol.range.start))
                .collect();
            let all = metadata.into_iter().filter_map(|kernel| {
                Some((*entries.get(kernel.symbol.strip_suffix(".kd")?)?, kernel.arguments))
            });
            Arc::new(all.collect())
        })
    }
}

/// The address, in the frame's own image, of the kernel that its wave runs.
fn kernel_address(frame: &Frame) -> Option<u64> {
    Some(frame.thread.wave()?.kernel_entry.wrapping_sub(frame.code.as_ref()?.load_bias))
}

/// The value of a register or a pair of them.
/// Spells an address as ROCgdb does, naming the space that a generic one points into.
pub(crate) fn spell_address(
    thread: Option<&dyn Thread>,
    space: AddressSpace,
    address: u64,
) -> String {
    let within =
        |inner| Some((inner, u32::try_from(address.checked_sub(thread?.aperture(inner)?)?).ok()?));
    let inner = [space::LOCAL, space::PRIVATE_LANE].into_iter().find_map(within);
    let (space, address) = inner.map_or((space, address), |(inner, offset)| (inner, offset.into()));
    space::name(space).map_or(format!("{address:#x}"), |name| format!("{name}#{address:#x}"))
}

impl Architecture for Amdgpu {
    fn unwind(&self, frame: &Frame) -> Unwound {
        if self.code.kernel_at(frame.lookup_address()).is_some() {
            return Unwound::Outermost;
        }
        let caller = self.code.caller_rules(frame.address()).and_then(|rules| {
            Some(Unwound::Caller { pc: rules.return_address(frame)?, registers: Box::new(rules) })
        });
        caller.unwrap_or(Unwound::Lost)
    }

    fn frame_base(&self, frame: &Frame, register: Option<Register>) -> Option<(AddressSpace, u64)> {
        let base = match register.map(WaveRegister::from_dwarf) {
            None => 0,
            Some(Some(amdgpu::FRAME_POINTER)) => self.code.frame_pointer(frame.address(), frame)?,
            Some(register) => frame.dword(register?, 0)?,
        };
        Some((space::PRIVATE_LANE, (base / self.code.stack_scale()).into()))
    }

    fn stack_depth(&self, frame: &Frame) -> Option<u64> {
        frame.register_in_lane(amdgpu::STACK_POINTER.to_dwarf(), 0)
    }

    fn return_location(&self, _: &Frame, ty: &Type) -> Location {
        amdgpu::return_location(ty)
    }

    fn pointer_size(&self, space: AddressSpace) -> u64 {
        space::pointer_size(space)
    }

    fn is_private(&self, space: AddressSpace) -> bool {
        space == space::PRIVATE_LANE
    }

    fn register_size(&self, _: Register) -> u64 {
        4
    }

    fn place(
        &self,
        frame: &Frame,
        variable: VariableId,
    ) -> Result<(AddressSpace, u64), Unavailable> {
        let kernel = kernel_address(frame).ok_or(Unavailable::OptimizedOut)?;
        Ok((space::LOCAL, self.code.lds_address(kernel, variable)?))
    }

    fn transfer(&self, address: u64) -> Option<(Transfer, u64)> {
        let (flow, next) = self.code.flow(address)?;
        let transfer = match flow {
            Flow::Call(_) => Transfer::Call,
            Flow::Indirect | Flow::End => Transfer::Leave,
            Flow::Next | Flow::Jump(_) | Flow::Branch(_) => Transfer::WithinFunction,
        };
        Some((transfer, next))
    }

    fn disassemble(&self, bytes: &[u8], address: u64) -> Option<Disassembled> {
        let instruction = self.code.instruction_in(bytes)?;
        Some(Disassembled {
            text: instruction.to_string(),
            size: instruction.size.into(),
            refers_to: instruction.branch_target(address),
        })
    }

    fn is_statement(&self, row: &LineRow) -> bool {
        row.is_statement && !self.code.is_hoisted(row) && !self.code.is_stray_copy(row)
    }

    fn stopping_point(&self, address: u64) -> u64 {
        self.code.after_reconvergence(address)
    }

    fn running_lanes(&self, active: LaneMask, address: u64) -> LaneMask {
        if self.code.is_in_whole_wave_code(address) { 0 } else { active }
    }

    fn calling_lanes(&self, frame: &Frame) -> Option<LaneMask> {
        let is_call = self.code.kernel_at(frame.lookup_address()).is_none();
        is_call.then(|| self.saved_exec(frame).unwrap_or_else(|| self.lanes_seen_in(frame)))
    }

    fn lanes_touching(&self, frame: &Frame, target: u64) -> Option<LaneMask> {
        let instruction = self.code.instruction(frame.address())?;
        matches!(instruction.encoding, Encoding::Flat | Encoding::Global).then_some(())?;
        let active = frame.thread.active_lanes();
        let (_, starts) = addresses(frame.thread, &instruction)?;
        let distances = starts.map(|start| target.wrapping_sub(start));
        let nearest = lanes_of(active).map(|lane| distances.get(lane)).min()?;
        Some(distances.mask_where(|distance| distance == nearest) & active)
    }

    fn departure(&self, address: u64) -> Option<u64> {
        self.code.departure(address)
    }

    fn has_barrier(&self, entry: u64) -> bool {
        self.code.has_barrier(entry)
    }

    fn entry_points(&self) -> Vec<u64> {
        self.code.kernels().iter().map(|kernel| kernel.symbol.range.start).collect()
    }

    fn registers(&self) -> &'static [RegisterInfo] {
        registers::of_wave(self.code.target(), self.code.wave_size().lanes())
    }

    fn launch_arguments(&self, place: &Place) -> Vec<(String, Bound)> {
        arguments::at_launch(self, place).unwrap_or_default()
    }

    fn builtin_names(&self) -> &'static [&'static str] {
        builtins::NAMES
    }

    fn builtin(&self, name: &str) -> Option<Builtin> {
        builtins::named(self, name)
    }

    fn dynamic_shared_memory(&self, element: &Type) -> Option<Bound> {
        let (code, alignment) = (self.code.clone(), element.alignment());
        let pointer = element.pointer(space::LOCAL, space::pointer_size(space::LOCAL));
        Some(Bound::computed(pointer, move |frame| {
            let kernel = code.kernel_at(kernel_address(frame)?)?;
            Some(PerLane::Uniform(u64::from(kernel.static_lds_size).next_multiple_of(alignment)))
        }))
    }
}

impl FrameState for Frame<'_> {
    fn dword(&self, register: WaveRegister, lane: usize) -> Option<u32> {
        self.register_in_lane(register.to_dwarf(), lane).map(|value| value as u32)
    }

    fn private_dword(&self, address: u32, lane: usize) -> Option<u32> {
        let mut bytes = [0; 4];
        let is_read = self.thread.read(space::PRIVATE_LANE, address.into(), lane, &mut bytes);
        is_read.then_some(u32::from_le_bytes(bytes))
    }

    fn is_active(&self, lane: usize) -> bool {
        self.innermost_running_lanes() >> lane & 1 != 0
    }
}

impl SavedRegisters for CallerRules {
    fn is_uniform(&self, register: Register) -> bool {
        matches!(WaveRegister::from_dwarf(register), Some(WaveRegister::Scalar(_)))
    }

    fn get(&self, callee: &Frame, register: Register, lane: usize) -> Option<u64> {
        self.dword(callee, WaveRegister::from_dwarf(register)?, lane).map(u64::from)
    }
}
