//! What an address means to the program: the allocation that holds it, or the nearest.

use wavebreak_driver::{Allocation, Process};
use wavebreak_gpu::{Access, FaultCause, Launch, MemoryFault};
use wavebreak_object::CodeObject;
use wavebreak_report::Finding;
use wavebreak_symbols::Module;

use super::host::Host;

/// An address below this is a null pointer plus an index.
const NEAR_NULL: u64 = 1 << 32;
/// An allocation this close is named, whoever made it. Further off, the runtime's are passed over.
const ADJACENT: u64 = 4096;
const MAX_PASSED_OVER: usize = 256;

pub fn explain_fault(
    process: &Process,
    launch: &Launch,
    fault: &MemoryFault,
    finding: &mut Finding,
) {
    let (host, address) = (Host::read(process), fault.address);
    if address < NEAR_NULL {
        finding.notes.push("the pointer is probably null".into());
    } else if fault.cause == FaultCause::Unmapped && host.holds(address) {
        finding.notes.push("that is the host's own memory, which is not registered".into());
    }
    if fault.cause != FaultCause::Unmapped {
        return explain_mapped(process, address, finding);
    }
    let all = process.allocations_around(address);
    let pointers = pointer_arguments(process, launch).unwrap_or_default();
    let matters = |found: &&Allocation| {
        found.distance(address) <= ADJACENT
            || fault.access != Access::Execute
                && (pointers.iter().any(|&pointer| found.distance(pointer) == 0)
                    || host.is_programs(found, &all))
    };
    if let Some(nearest) = all.iter().take(MAX_PASSED_OVER).find(matters) {
        add_allocation(&host, address, nearest, finding);
    }
}

/// Names the variable or the allocation that holds an address.
pub fn explain_mapped(process: &Process, address: u64, finding: &mut Finding) {
    if let Some(note) = in_code_object(process, address) {
        return finding.notes.push(note);
    }
    let nearest = process.allocations_around(address).into_iter().next();
    if let Some(holder) = nearest.filter(|nearest| nearest.distance(address) <= ADJACENT) {
        add_allocation(&Host::read(process), address, &holder, finding);
    }
}

fn in_code_object(process: &Process, address: u64) -> Option<String> {
    let object = process.code_object_below(address)?;
    let (module, in_file) = (Module::parse(object.bytes()?).ok()?, address - object.load_bias);
    module.extent().contains(&in_file).then(|| match module.symbol_at(in_file) {
        Some(symbol) => {
            let offset = in_file - symbol.range.start;
            format!("the address is {offset} bytes into {}", symbol.demangled())
        }
        None => "the address is among the program's GPU code and constants".into(),
    })
}

fn pointer_arguments(process: &Process, launch: &Launch) -> Option<Vec<u64>> {
    let name = process.program_kernel(launch.kernel_object)?;
    let bytes = process.code_object_below(launch.kernel_object)?.bytes()?;
    let kernels = CodeObject::parse(&bytes).ok()?.metadata().ok()?;
    let arguments = kernels.into_iter().find(|kernel| kernel.name == name)?.arguments;
    let pointers = arguments.iter().filter(|argument| argument.kind == "global_buffer");
    let read = |offset| launch.space.read_pod(launch.kernarg_address.wrapping_add(offset)).ok();
    pointers.map(|pointer| read(pointer.offset)).collect()
}

fn add_allocation(host: &Host, address: u64, allocation: &Allocation, finding: &mut Finding) {
    let Allocation { address: start, size, allocated_by, freed_by, .. } = allocation;
    let (distance, side) = match address.checked_sub(*start) {
        None => (start - address, "before"),
        Some(offset) if offset < *size => (offset, "into"),
        Some(offset) => (offset - size, "past the end of"),
    };
    let state = if freed_by.is_some() { "freed " } else { "" };
    finding.notes.push(format!(
        "the address is {distance} bytes {side} the {state}{size}-byte allocation at {start:#x}"
    ));
    finding.related.extend(host.related("allocated", allocated_by));
    finding.related.extend(freed_by.as_ref().and_then(|stack| host.related("freed", stack)));
}
