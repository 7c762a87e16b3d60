//! The software GPUs, their queues and their dispatches.

use wavebreak_driver::{Inventory, Process, QueueRecord};
use wavebreak_gpu::record::Replay;
use wavebreak_gpu::{Devices, Paused};
use wavebreak_isa::Target;

use crate::backend::ProcessKey;
use crate::backend::devices::{Agent, Dispatch, Queue, QueueKind};

/// Where an AQL packet names the signal for its completion.
const COMPLETION_SIGNAL_OFFSET: u64 = 56;

pub(super) fn agent_number(gpu: u8) -> u64 {
    u64::from(gpu) + 1
}

pub(super) fn agents(target: Target, devices: Devices) -> Vec<Agent> {
    devices.indices().map(|gpu| agent(target, devices, gpu)).collect()
}

fn agent(target: Target, devices: Devices, gpu: u8) -> Agent {
    let node = wavebreak_driver::gpu_node(target, devices, gpu);
    let property = |wanted| {
        node.properties.iter().find(|(name, _)| *name == wanted).map_or(0, |(_, value)| *value)
    };
    Agent {
        number: agent_number(gpu),
        gpu_id: node.gpu_id,
        architecture: target.name().into(),
        device_name: "Wavebreak software GPU".into(),
        cores: property("simd_count"),
        threads: property("simd_count") * property("max_waves_per_simd"),
        location: property("location_id") as u16,
    }
}

pub(super) fn queues(inventory: &Inventory) -> Vec<Queue> {
    let describe = |process: &Process, record: QueueRecord| {
        let [read, written] = [record.read_pointer_address, record.write_pointer_address]
            .map(|address| process.space().load_u64(address).ok().filter(|_| !record.is_dma));
        Queue {
            agent: agent_number(record.gpu),
            number: record.id.0,
            queue_id: record.number_in_process,
            kind: if record.is_dma { QueueKind::Dma } else { QueueKind::Hsa },
            read_and_written: read.zip(written).map(Into::into),
            address: record.ring_address,
            size: record.ring_size.into(),
        }
    };
    let mut queues = Vec::new();
    for process in inventory.processes() {
        queues.extend(process.queues().into_iter().map(|record| describe(&process, record)));
    }
    queues.sort_by_key(|queue| queue.number);
    queues
}

pub(super) fn dispatches(paused: &Paused, inventory: &Inventory) -> Vec<Dispatch> {
    let running = paused.dispatches().into_iter();
    running.map(|it| describe(it.dispatch(), it.waiting_groups.clone(), inventory)).collect()
}

pub(super) fn past_dispatches(replay: &Replay, inventory: &Inventory) -> Vec<Dispatch> {
    let waiting = |dispatch: &wavebreak_gpu::Dispatch, started| {
        std::iter::once(started..dispatch.group_count())
    };
    replay
        .dispatches()
        .map(|(it, started)| describe(it, waiting(it, started).collect(), inventory))
        .collect()
}

fn describe(
    dispatch: &wavebreak_gpu::Dispatch,
    waiting_groups: Vec<std::ops::Range<u64>>,
    inventory: &Inventory,
) -> Dispatch {
    let launch = &dispatch.launch;
    let stack = (inventory.process(launch.space.id()))
        .and_then(|process| process.launch_stack(launch.queue_address, launch.packet_index));
    let signal_address = launch.packet_address.wrapping_add(COMPLETION_SIGNAL_OFFSET);
    Dispatch {
        process: ProcessKey(launch.space.id().0),
        agent: agent_number(launch.gpu),
        queue: dispatch.queue.0,
        number: dispatch.id,
        packet_index: launch.packet_index,
        header: launch.space.read_pod(launch.packet_address).ok(),
        grid: launch.grid,
        group_size: launch.group_size.map(u32::from),
        wave_size: dispatch.wave_size.lanes() as u32,
        shared_bytes: launch.group_segment_size,
        private_bytes: launch.private_segment_size,
        descriptor: launch.kernel_object,
        entry: dispatch.entry,
        arguments: launch.kernarg_address,
        completion_signal: launch.space.read_pod(signal_address).ok(),
        waiting_groups,
        launched_by: stack.map_or(Vec::new(), |stack| stack.to_vec()),
    }
}
