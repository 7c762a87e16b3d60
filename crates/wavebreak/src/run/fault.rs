//! A wave's fault, in a few lines.

use wavebreak_driver::{Allocation, Inventory, Process, Stack};
use wavebreak_gpu::{Access, Fault, Launch, WaveView};
use wavebreak_object::CodeObject;
use wavebreak_symbols::{Module, SourceFrame};

use super::host::Host;
use crate::printable::printable;

/// What compilers emit for a failed assertion, `abort` and `__builtin_trap`.
const ABORT_TRAP: u8 = 2;
/// An address below this is a null pointer plus an index.
const NEAR_NULL: u64 = 1 << 32;
/// An allocation this close is named, whoever made it. Further off, the runtime's are passed over.
const ADJACENT: u64 = 4096;
const MAX_PASSED_OVER: usize = 256;

pub fn describe(inventory: &Inventory, process: &Process, wave: WaveView, fault: &Fault) -> String {
    let mut message = Message { inventory, process, host: Host::read(process), lines: vec![] };
    message.lines.push(match fault {
        Fault::Memory(fault) => format!("GPU memory fault: {fault}"),
        Fault::Trap(ABORT_TRAP) => "GPU trap: the kernel aborted, or failed an assertion".into(),
        Fault::Unimplemented(_) => format!("the software GPU cannot run this kernel: {fault}"),
        _ => format!("GPU fault: {fault}"),
    });
    message.add_wave(wave);
    if let Fault::Memory(fault) = fault
        && fault.access != Access::Execute
    {
        message.add_address(fault.address, &wave.dispatch().launch);
    }
    let launch = &wave.dispatch().launch;
    message.add_caller("launched", process.launch_stack(launch.queue_address, launch.packet_index));
    message.lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n  ")
}

struct Message<'a> {
    inventory: &'a Inventory,
    process: &'a Process,
    host: Host<'a>,
    lines: Vec<String>,
}

impl Message<'_> {
    fn add_wave(&mut self, wave: WaveView) {
        let kernel = self
            .module_at(wave.dispatch().entry)
            .and_then(|(module, entry)| Some(module.symbol_at(entry)?.demangled()))
            .map_or("a kernel without a name".into(), |name| format!("kernel {name}"));
        let ([x, y, z], index, pc) = (wave.group_id(), wave.index_in_group(), wave.pc());
        self.lines
            .push(format!("in {kernel}, work-group ({x}, {y}, {z}), wave {index}, pc {pc:#x}"));
        for frame in self.module_at(pc).map_or(Vec::new(), |(module, pc)| module.describe(pc)) {
            let place = self.place(&frame).filter(|_| frame.position.is_some());
            self.lines.extend(place.map(|place| format!("at {place}")));
        }
    }

    fn add_address(&mut self, address: u64, launch: &Launch) {
        if address < NEAR_NULL {
            self.lines.push("the pointer is probably null".into());
        } else if self.host.holds(address) {
            self.lines.push("that is the host's own memory, which is not registered".into());
        }
        let all = self.process.allocations_around(address);
        let pointers = self.pointer_arguments(launch).unwrap_or_default();
        let matters = |found: &&Allocation| {
            found.distance(address) <= ADJACENT
                || pointers.iter().any(|&pointer| found.distance(pointer) == 0)
                || self.host.is_programs(found, &all)
        };
        if let Some(nearest) = all.iter().take(MAX_PASSED_OVER).find(matters).cloned() {
            self.lines.push(relation(address, &nearest));
            self.add_caller("allocated", Some(nearest.allocated_by));
            self.add_caller("freed", nearest.freed_by);
        }
    }

    fn pointer_arguments(&self, launch: &Launch) -> Option<Vec<u64>> {
        let name = self.process.program_kernel(launch.kernel_object)?;
        let bytes = self.process.code_object_below(launch.kernel_object)?.bytes()?;
        let kernels = CodeObject::parse(&bytes).ok()?.metadata().ok()?;
        let arguments = kernels.into_iter().find(|kernel| kernel.name == name)?.arguments;
        let pointers = arguments.iter().filter(|argument| argument.kind == "global_buffer");
        let read = |offset| launch.space.read_pod(launch.kernarg_address.wrapping_add(offset)).ok();
        pointers.map(|pointer| read(pointer.offset)).collect()
    }

    fn add_caller(&mut self, role: &str, stack: Option<Stack>) {
        let place = stack.and_then(|stack| self.place(&self.host.caller(&stack)?));
        self.lines.extend(place.map(|place| format!("{role} by {place}")));
    }

    /// The code object that holds a GPU address, and the address within its file.
    fn module_at(&self, address: u64) -> Option<(Module, u64)> {
        let object = self.process.code_object_below(address)?;
        Some((Module::parse(object.bytes()?).ok()?, address - object.load_bias))
    }

    fn place(&self, frame: &SourceFrame) -> Option<String> {
        let function = frame.function.as_ref()?;
        let Some(position) = &frame.position else { return Some(function.clone()) };
        // A kernel built at run time is compiled from a temporary copy.
        let file = &position.file;
        let copy = self.inventory.source(&file.path, file.md5);
        let original = copy.and_then(|text| self.inventory.original(&text));
        let name = original.map_or(file.name.clone(), |path| path.display().to_string());
        Some(format!("{function} ({name}:{})", position.line))
    }
}

fn relation(address: u64, allocation: &Allocation) -> String {
    let Allocation { address: start, size, .. } = *allocation;
    let (distance, side) = match address.checked_sub(start) {
        None => (start - address, "before"),
        Some(offset) if offset < size => (offset, "into"),
        Some(offset) => (offset - size, "past the end of"),
    };
    let state = if allocation.freed_by.is_some() { "freed " } else { "" };
    format!(
        "the address is {distance} bytes {side} the {state}{size}-byte allocation at {start:#x}"
    )
}
