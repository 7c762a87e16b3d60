//! What the driver says of a process's GPUs, queues, dispatches and code, in the debugger's terms.

use std::sync::Arc;

use wavebreak_hardware::{self as hardware, CodeObject, Process};
use wavebreak_isa::Target;

use super::wave::{group_counts, group_number};
use crate::backend::devices::{Agent, Dispatch, Queue, QueueKind};
use crate::backend::{Contents, LoadedCode, ProcessKey};

/// Every process has its own id for a GPU, so they are numbered by their order.
pub(crate) fn agent_number(process: &Process, id: hardware::AgentId) -> u64 {
    process.agents().iter().take_while(|agent| agent.id != id).count() as u64 + 1
}

pub fn agents(process: &Process) -> Vec<Agent> {
    let describe = |hardware::Agent { id, target, device, .. }: &hardware::Agent| Agent {
        number: agent_number(process, *id),
        gpu_id: device.gpu_id,
        architecture: target.map_or("unknown", Target::name).into(),
        device_name: format!("Device {:04x}:{:04x}", device.vendor_id, device.device_id),
        cores: device.simd_count.into(),
        threads: u64::from(device.simd_count) * u64::from(device.max_waves_per_simd),
        location: device.location_id as u16,
    };
    process.agents().iter().map(describe).collect()
}

pub fn queues(process: &Process) -> Vec<Queue> {
    let describe = |queue: &hardware::Queue| Queue {
        agent: agent_number(process, queue.agent),
        number: queue.id.0,
        queue_id: queue.entry.id,
        kind: if queue.kind == hardware::QueueKind::Aql { QueueKind::Hsa } else { QueueKind::Dma },
        read_and_written: queue.read_and_written(&**process.memory()).ok(),
        address: queue.entry.ring_address,
        size: queue.entry.ring_size.into(),
    };
    process.queues().map(describe).collect()
}

/// Those that have a wave, oldest first.
pub fn dispatches(process: &Process, key: ProcessKey) -> Vec<Dispatch> {
    let describe = |dispatch: &hardware::Dispatch| {
        let own = process.waves().filter(|wave| wave.group().dispatch == Some(dispatch.id));
        let numbered =
            own.filter_map(|wave| Some((group_number(dispatch, wave.group().position?), wave)));
        // A GPU starts work-groups in their order.
        let (latest, wave) = numbered.max_by_key(|(number, _)| *number)?;
        let groups = group_counts(dispatch).into_iter().fold(1, u64::saturating_mul);
        let packet = &dispatch.packet;
        Some(Dispatch {
            process: key,
            agent: agent_number(process, wave.agent().id),
            queue: dispatch.queue.0,
            number: dispatch.id.0,
            packet_index: dispatch.packet_index,
            header: Some(packet.header),
            grid: packet.grid,
            group_size: packet.group_size.map(u32::from),
            wave_size: wave.size().lanes() as u32,
            shared_bytes: packet.group_segment_size,
            private_bytes: packet.private_segment_size,
            descriptor: packet.kernel_object,
            entry: dispatch.entry,
            arguments: packet.kernarg_address,
            completion_signal: Some(packet.completion_signal),
            waiting_groups: std::iter::once(latest.saturating_add(1)..groups).collect(),
            launched_by: Vec::new(),
        })
    };
    process.dispatches().filter_map(describe).collect()
}

/// None for the code of another kind of GPU, as a session knows one instruction set.
pub fn loaded_code(object: &CodeObject, bytes: &Arc<[u8]>, target: Target) -> Option<LoadedCode> {
    let parsed = wavebreak_object::CodeObject::parse(bytes).ok()?;
    target.runs(&parsed.target_id().processor).then(|| LoadedCode {
        name: object.uri.clone(),
        contents: Contents::Gpu(bytes.clone()),
        load_bias: object.load_bias,
    })
}
