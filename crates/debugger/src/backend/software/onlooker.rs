//! The software GPU for someone who runs the program themselves, and only has its waves explained.

use std::path::Path;
use std::sync::Arc;

use wavebreak_driver::{Allocation, Inventory, Process};
use wavebreak_gpu::{Fault, WaveState, WaveView};
use wavebreak_isa::{FaultCause, Instruction, Target};

use super::SoftwareGpu;
use super::wave::WaveThread;
use crate::backend::{BuiltSource, Contents, LoadedCode, Thread};
use crate::explain::{
    Cause, Culprit, Explainer, Failure, HostProcess, Setting, StoppedWave, instruction_at,
};

impl SoftwareGpu {
    pub fn explainer(inventory: Arc<Inventory>) -> Explainer {
        Explainer::new(move |path, md5| built_source(&inventory, path, md5))
    }
}

pub(super) fn built_source(
    inventory: &Inventory,
    path: &Path,
    md5: Option<[u8; 16]>,
) -> Option<BuiltSource> {
    let text = inventory.source(path, md5)?;
    Some(BuiltSource { original: inventory.original(&text), text })
}

pub(super) fn cause_of(fault: &Fault) -> Cause {
    match *fault {
        Fault::Memory(fault) => Cause::Memory(fault),
        Fault::Trap(number) => Cause::Trap(number),
        Fault::IllegalInstruction => Cause::IllegalInstruction,
        Fault::Unimplemented(_) | Fault::BadDispatch(_) => Cause::Unimplemented(fault.to_string()),
    }
}

pub struct SoftwareWave<'a> {
    thread: WaveThread<'a>,
    process: Option<Arc<Process>>,
}

impl<'a> SoftwareWave<'a> {
    pub fn new(wave: WaveView<'a>, inventory: &Inventory) -> Self {
        let process = inventory.process(wave.dispatch().launch.space.id());
        Self { thread: WaveThread(wave), process }
    }

    pub(crate) fn key(id: wavebreak_gpu::WaveId) -> crate::backend::ThreadKey {
        super::wave::key_of(id)
    }

    pub fn view(&self) -> WaveView<'a> {
        self.thread.0
    }

    pub fn next_instruction(wave: WaveView) -> Option<Instruction> {
        instruction_at(&WaveThread(wave), wave.dispatch().target, wave.pc())
    }
}

impl StoppedWave for SoftwareWave<'_> {
    fn thread(&self) -> &dyn Thread {
        &self.thread
    }

    fn target(&self) -> Target {
        self.view().dispatch().target
    }

    fn process(&self) -> Option<Arc<dyn HostProcess>> {
        Some(self.process.clone()?)
    }

    fn is_mapped_elsewhere(&self, address: u64) -> bool {
        let launch = &self.view().dispatch().launch;
        let gpus = launch.space.gpus_reaching(address);
        gpus != 0 && gpus >> launch.gpu & 1 == 0
    }

    fn setting(&self) -> Setting {
        let launch = &self.view().dispatch().launch;
        Setting {
            agent: format!(
                "{} (software {})",
                super::devices::agent_number(launch.gpu),
                self.target()
            ),
            shared_bytes: launch.group_segment_size,
            stack_bytes: launch.scratch.bytes_per_wave / self.view().wave_size().lanes() as u32,
            launched_by: (self.process.as_ref()).and_then(|process| {
                process.launch_stack(launch.queue_address, launch.packet_index)
            }),
        }
    }

    fn failure(&self) -> Option<Failure> {
        let WaveState::Faulted(fault) = self.view().state() else { return None };
        let cause = cause_of(fault);
        Some(Failure { cause, lanes: self.view().faulting_lanes(), culprit: Culprit::AtPc })
    }

    fn stop_reason(&self) -> Option<String> {
        let name = match self.failure()?.cause {
            Cause::Memory(fault) if fault.cause == FaultCause::Misaligned => "ADDRESS_ERROR",
            Cause::Memory(_) => "MEMORY_VIOLATION",
            Cause::Trap(2) => "ASSERT_TRAP",
            Cause::Trap(3) => "DEBUG_TRAP",
            Cause::Trap(_) => "TRAP",
            _ => "ILLEGAL_INSTRUCTION",
        };
        Some(name.into())
    }

    fn is_at_barrier(&self) -> bool {
        matches!(self.view().state(), WaveState::AtBarrier { .. })
    }
}

impl HostProcess for Process {
    fn is_alive(&self) -> bool {
        self.is_alive()
    }

    fn memory_map(&self) -> Arc<str> {
        self.memory_map()
    }

    fn read_word(&self, address: u64) -> Option<[u8; 8]> {
        self.read_host(address)
    }

    fn gpu_code(&self) -> Vec<LoadedCode> {
        loaded_code(&self.code_objects())
    }

    fn allocations_around(&self, address: u64) -> Vec<Allocation> {
        self.allocations_around(address)
    }
}

pub(super) fn loaded_code(objects: &[Arc<wavebreak_driver::LoadedObject>]) -> Vec<LoadedCode> {
    (objects.iter())
        .filter_map(|object| {
            let (name, load_bias) = (object.uri.clone(), object.load_bias);
            Some(LoadedCode { name, contents: Contents::Gpu(object.bytes()?), load_bias })
        })
        .collect()
}
