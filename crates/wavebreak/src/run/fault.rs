//! A wave's fault, in a few lines.

use wavebreak_driver::{Allocation, Process};
use wavebreak_gpu::{Access, Fault, WaveView};
use wavebreak_symbols::{Module, SourceFrame};

use super::host_stack;

/// What compilers emit for a failed assertion, `abort` and `__builtin_trap`.
const ABORT_TRAP: u8 = 2;

pub fn describe(process: &Process, wave: WaveView, fault: &Fault) -> String {
    let launch = &wave.dispatch().launch;
    let mut lines = vec![match fault {
        Fault::Memory(fault) => format!("GPU memory fault: {fault}"),
        Fault::Trap(ABORT_TRAP) => "GPU trap: the kernel aborted, or failed an assertion".into(),
        Fault::Unimplemented(_) => format!("the software GPU cannot run this kernel: {fault}"),
        _ => format!("GPU fault: {fault}"),
    }];
    let kernel = module_at(process, wave.dispatch().entry)
        .and_then(|(module, entry)| {
            Some(format!("kernel {}", module.symbol_at(entry)?.demangled()))
        })
        .unwrap_or_else(|| "a kernel without a name".into());
    let ([x, y, z], index, pc) = (wave.group_id(), wave.index_in_group(), wave.pc());
    lines.push(format!("in {kernel}, work-group ({x}, {y}, {z}), wave {index}, pc {pc:#x}"));
    let frames = module_at(process, pc).map_or(Vec::new(), |(module, pc)| module.describe(pc));
    let with_lines = frames.iter().filter(|frame| frame.position.is_some());
    lines.extend(with_lines.filter_map(place).map(|at| format!("at {at}")));

    let mut stacks =
        vec![("launched", process.launch_stack(launch.queue_address, launch.packet_index))];
    if let Fault::Memory(fault) = fault
        && fault.access != Access::Execute
        && let Some(allocation) = process.nearest_allocation(fault.address)
    {
        lines.push(relation(fault.address, &allocation));
        stacks.splice(
            ..0,
            [("allocated", Some(allocation.allocated_by)), ("freed", allocation.freed_by)],
        );
    }
    for (role, stack) in stacks {
        let caller = stack.and_then(|stack| host_stack::caller(process.pid(), &stack));
        lines.extend(caller.as_ref().and_then(place).map(|by| format!("{role} by {by}")));
    }
    lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n  ")
}

/// The code object that holds a GPU address, and the address within its file.
fn module_at(process: &Process, address: u64) -> Option<(Module, u64)> {
    let object = process.code_object_below(address)?;
    Some((Module::parse(object.bytes()?).ok()?, address - object.load_bias))
}

fn place(frame: &SourceFrame) -> Option<String> {
    let function = frame.function.as_ref()?;
    Some(match &frame.position {
        Some(position) => format!("{function} ({}:{})", position.file.name, position.line),
        None => function.clone(),
    })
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

/// Names come from the program, and must not drive the terminal.
fn printable(text: &str) -> String {
    let escape = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    text.chars().map(escape).collect()
}
