//! What an address means to the program: the allocation that holds it, or the nearest.

use wavebreak_driver::Allocation;
use wavebreak_isa::{Access, FaultCause, MemoryFault};
use wavebreak_object::CodeObject;
use wavebreak_report::Finding;
use wavebreak_symbols::location::AddressSpace;

use super::{Explainer, Host, StoppedWave};
use crate::backend::Thread;

/// An address below this is a null pointer plus an index.
const NEAR_NULL: u64 = 1 << 32;
/// An allocation this close is named, whoever made it. Further off, the runtime's are passed over.
const ADJACENT: u64 = 4096;
/// So far off, which is the nearest is an accident of layout, and one that the kernel was given says more.
const WILD: u64 = 1 << 36;
const MAX_PASSED_OVER: usize = 256;

impl Explainer {
    pub(super) fn explain_address(
        &mut self,
        wave: &dyn StoppedWave,
        fault: &MemoryFault,
        finding: &mut Finding,
    ) {
        let Some(process) = wave.process() else { return };
        let (host, address) = (Host::read(&*process), fault.address);
        if address < NEAR_NULL {
            finding.notes.push("the pointer is probably null".into());
        } else if wave.is_mapped_elsewhere(address) {
            finding.notes.push("only another GPU has access to it; is peer access enabled?".into());
        } else if fault.cause == FaultCause::Unmapped && host.holds(address) {
            finding.notes.push("that is the host's own memory, which is not registered".into());
        }
        if fault.cause != FaultCause::Unmapped {
            return self.explain_mapped(wave, address, finding);
        }
        let all = process.allocations_around(address);
        let pointers = self.pointer_arguments(wave.thread()).unwrap_or_default();
        let is_argument =
            |found: &&Allocation| pointers.iter().any(|&pointer| found.distance(pointer) == 0);
        let matters = |found: &&Allocation| {
            found.distance(address) <= ADJACENT
                || fault.access != Access::Execute
                    && (is_argument(found) || host.is_programs(found, &all))
        };
        let mut candidates = all.iter().take(MAX_PASSED_OVER).filter(matters);
        let nearest = candidates.next().map(|first| match first.distance(address) {
            WILD.. if !is_argument(&first) => candidates.find(is_argument).unwrap_or(first),
            _ => first,
        });
        if let Some(nearest) = nearest {
            add_allocation(&host, address, nearest, finding);
        }
    }

    /// Names the variable or the allocation that holds an address which a wave uses.
    pub fn explain_mapped(&mut self, wave: &dyn StoppedWave, address: u64, finding: &mut Finding) {
        self.read_code(wave);
        if let Some(note) = self.in_code_object(wave.thread(), address) {
            return finding.notes.push(note);
        }
        let Some(process) = wave.process() else { return };
        let nearest = process.allocations_around(address).into_iter().next();
        if let Some(holder) = nearest.filter(|nearest| nearest.distance(address) <= ADJACENT) {
            add_allocation(&Host::read(&*process), address, &holder, finding);
        }
    }

    fn in_code_object(&self, thread: &dyn Thread, address: u64) -> Option<String> {
        let code = self.images.at(thread.process(), address)?;
        let in_file = address - code.load_bias;
        Some(match code.image.module.symbol_at(in_file) {
            Some(symbol) => {
                let offset = in_file - symbol.range.start;
                format!("the address is {offset} bytes into {}", symbol.demangled())
            }
            None => "the address is among the program's GPU code and constants".into(),
        })
    }

    fn pointer_arguments(&self, thread: &dyn Thread) -> Option<Vec<u64>> {
        let (code, entry) = self.program_kernel(thread)?;
        let (module, start) = (&code.image.module, thread.wave()?.kernel_arguments);
        let name = &module.symbol_at(entry)?.name;
        let kernels = CodeObject::parse(module.image()).ok()?.metadata().ok()?;
        let arguments = kernels.into_iter().find(|kernel| kernel.name == *name)?.arguments;
        let pointers = arguments.iter().filter(|argument| argument.kind == "global_buffer");
        let read = |offset| {
            let (mut bytes, at) = ([0; 8], start.wrapping_add(offset));
            thread.read(AddressSpace::DEFAULT, at, 0, &mut bytes).then(|| u64::from_le_bytes(bytes))
        };
        pointers.map(|pointer| read(pointer.offset)).collect()
    }
}

/// Says where an address lies against an allocation, and who made and freed that.
pub fn add_allocation(host: &Host, address: u64, allocation: &Allocation, finding: &mut Finding) {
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
