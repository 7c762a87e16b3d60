//! Questions about code objects, agents, queues, dispatches and work-groups.

use std::ffi::c_void;
use std::fs;
use std::path::Path;

use wavebreak_hardware::{self as hardware, Queue, QueueKind};
use wavebreak_kfd::debug::DeviceEntry;
use wavebreak_kfd::topology;

use super::Attached;
use crate::Result;
use crate::abi::{
    AgentId, AgentInfo, AgentState, ArchitectureId, CodeObjectId, CodeObjectInfo, DispatchId,
    DispatchInfo, Exceptions, OsQueueType, Out, OutBytes, QueueId, QueueInfo, QueueState, Raw,
    Status, WorkgroupId, WorkgroupInfo,
};
use crate::client::{self, Answer};
use crate::library::Library;

/// Where Debian and Fedora keep the names of PCI devices.
const PCI_NAMES: [&str; 2] = ["/usr/share/misc/pci.ids", "/usr/share/hwdata/pci.ids"];

pub fn code_object(
    library: &mut Library,
    id: CodeObjectId,
    query: Raw<CodeObjectInfo>,
    size: usize,
    value: OutBytes,
) -> Result {
    let found =
        library.find(|process| process.gpu.code_objects().iter().find(|it| it.id.0 == id.0));
    let ((process, object), answer) =
        (found.ok_or(Status::ErrorInvalidCodeObjectId)?, Answer(value, size));
    match query.get()? {
        CodeObjectInfo::Process => answer.value(process.id),
        CodeObjectInfo::UriName => answer.text(&object.uri),
        CodeObjectInfo::LoadAddress => answer.value(object.load_bias),
    }
}

fn device_name(device: &DeviceEntry) -> String {
    let (vendor, product) =
        (format!("{:04x}", device.vendor_id), format!("{:04x}", device.device_id));
    let names = PCI_NAMES.iter().find_map(|path| fs::read(path).ok()).unwrap_or_default();
    let names = String::from_utf8_lossy(&names);
    let lines = names.lines().skip_while(|line| !line.starts_with(&vendor)).skip(1);
    let mut products = lines.take_while(|line| line.starts_with(['\t', '#']));
    let name = products.find_map(|line| line.strip_prefix('\t')?.strip_prefix(&product));
    name.map_or_else(|| format!("Device {vendor}:{product}"), |name| name.trim().into())
}

/// Only the topology has it, so a core file from another machine does not.
fn pci_domain(device: &DeviceEntry) -> Option<u16> {
    fs::read_dir(Path::new(topology::ROOT).join("nodes")).ok()?.flatten().find_map(|node| {
        let read = |name| fs::read_to_string(node.path().join(name)).ok();
        (read("gpu_id")?.trim().parse() == Ok(device.gpu_id)).then_some(())?;
        read("properties")?.lines().find_map(|line| line.strip_prefix("domain ")?.parse().ok())
    })
}

pub fn agent(
    library: &mut Library,
    id: AgentId,
    query: Raw<AgentInfo>,
    size: usize,
    value: OutBytes,
) -> Result {
    use AgentInfo::*;
    let found = library.find(|process| process.gpu.agent(hardware::AgentId(id.0)));
    let ((process, agent), answer) =
        (found.ok_or(Status::ErrorInvalidAgentId)?, Answer(value, size));
    let device = &agent.device;
    match query.get()? {
        Process => answer.value(process.id),
        Name => answer.text(&device_name(device)),
        Architecture => answer.known(agent.target.map(ArchitectureId::from)),
        State if agent.is_debuggable() => answer.value(AgentState::Supported),
        State => answer.value(AgentState::NotSupported),
        PciDomain => answer.value(pci_domain(device).unwrap_or(0)),
        PciSlot => answer.value(device.location_id as u16),
        PciVendorId => answer.value(device.vendor_id),
        PciDeviceId => answer.value(device.device_id),
        ExecutionUnitCount => answer.value(device.simd_count as usize),
        MaxWavesPerExecutionUnit => answer.value(device.max_waves_per_simd as usize),
        OsId => answer.value(u64::from(device.gpu_id)),
    }
}

impl Attached {
    fn queue(&self, id: hardware::QueueId) -> Result<&Queue> {
        self.gpu.queue(id).ok_or(Status::ErrorInvalidQueueId)
    }

    fn errors_of(&self, queue: &Queue) -> Exceptions {
        // The driver's bits for packets are one lower than the interface's.
        let of_packets = (queue.entry.exceptions & hardware::Exceptions::OF_PACKET).bits() << 1;
        let passed = self.queue_errors.get(&queue.id).copied().unwrap_or(Exceptions::NONE);
        let mut errors = passed | Exceptions::from_bits_truncate(of_packets as u32);
        errors.set(
            Exceptions::QUEUE_PREEMPTION_ERROR,
            queue.entry.exceptions.contains(hardware::Exceptions::QUEUE_PREEMPTION_ERROR),
        );
        errors
    }
}

pub fn queue(
    library: &mut Library,
    id: QueueId,
    query: Raw<QueueInfo>,
    size: usize,
    value: OutBytes,
) -> Result {
    use QueueInfo::*;
    let found = library.find(|process| process.gpu.queue(hardware::QueueId(id.0)));
    let ((process, queue), answer) =
        (found.ok_or(Status::ErrorInvalidQueueId)?, Answer(value, size));
    match query.get()? {
        Agent => answer.value(queue.agent.0),
        Process => answer.value(process.id),
        Architecture => answer.value(ArchitectureId::from(queue.target)),
        Type => answer.value(match queue.kind {
            QueueKind::Aql => OsQueueType::HsaAql,
            QueueKind::Pm4 => OsQueueType::AmdPm4,
            QueueKind::Sdma => OsQueueType::AmdSdma,
            QueueKind::SdmaXgmi => OsQueueType::AmdSdmaXgmi,
            QueueKind::Unknown => OsQueueType::Unknown,
        }),
        State if process.errors_of(queue).is_empty() => answer.value(QueueState::Valid),
        State => answer.value(QueueState::Error),
        ErrorReason => answer.value(process.errors_of(queue)),
        Address => answer.value(queue.entry.ring_address),
        Size => answer.value(u64::from(queue.entry.ring_size)),
        OsId => answer.value(u64::from(queue.entry.id)),
    }
}

pub fn packets(
    library: &mut Library,
    id: QueueId,
    read: Out<u64>,
    written: Out<u64>,
    size: Out<usize>,
    bytes: Out<*mut c_void>,
) -> Result {
    read.require().and(written.require()).and(size.require())?;
    let id = hardware::QueueId(id.0);
    let process =
        library.owner(Status::ErrorInvalidQueueId, |process| process.queue(id).is_ok())?;
    let packets = match process.gpu.packets(id) {
        Err(hardware::Error::Exited) => return Err(Status::ErrorInvalidQueueId),
        Err(hardware::Error::Memory(_)) => return Err(Status::Error),
        packets => packets?,
    };
    if !bytes.is_null() {
        bytes.set(client::copy(&packets.bytes)?.cast());
    }
    read.set(packets.read);
    written.set(packets.written);
    size.set(packets.bytes.len());
    Ok(())
}

pub fn dispatch(
    library: &mut Library,
    id: DispatchId,
    query: Raw<DispatchInfo>,
    size: usize,
    value: OutBytes,
) -> Result {
    use DispatchInfo::*;
    let found = library.find(|process| process.gpu.dispatch(hardware::DispatchId(id.0)));
    let ((process, dispatch), answer) =
        (found.ok_or(Status::ErrorInvalidDispatchId)?, Answer(value, size));
    let (queue, packet) = (process.queue(dispatch.queue)?, &dispatch.packet);
    // The interface numbers barriers and fences as the packet does.
    let header = u32::from(packet.header);
    match query.get()? {
        Queue => answer.value(queue.id.0),
        Agent => answer.value(queue.agent.0),
        Process => answer.value(process.id),
        Architecture => answer.value(ArchitectureId::from(queue.target)),
        OsQueuePacketId => answer.value(dispatch.packet_index),
        Barrier => answer.value(header >> 8 & 1),
        AcquireFence => answer.value(header >> 9 & 3),
        ReleaseFence => answer.value(header >> 11 & 3),
        GridDimensions => answer.value(u32::from(packet.setup & 3)),
        WorkgroupSizes => answer.value(packet.group_size),
        GridSizes => answer.value(packet.grid),
        PrivateSegmentSize => answer.value(u64::from(packet.private_segment_size)),
        GroupSegmentSize => answer.value(u64::from(packet.group_segment_size)),
        KernelArgumentSegmentAddress => answer.value(packet.kernarg_address),
        KernelDescriptorAddress => answer.value(packet.kernel_object),
        KernelCodeEntryAddress => answer.value(dispatch.entry),
        KernelCompletionAddress => answer.value(packet.completion_signal),
    }
}

pub fn workgroup(
    library: &mut Library,
    id: WorkgroupId,
    query: Raw<WorkgroupInfo>,
    size: usize,
    value: OutBytes,
) -> Result {
    use WorkgroupInfo::*;
    let found = library.find(|process| process.gpu.group(hardware::GroupId(id.0)));
    let ((process, group), answer) =
        (found.ok_or(Status::ErrorInvalidWorkgroupId)?, Answer(value, size));
    let queue = process.queue(group.queue)?;
    match query.get()? {
        Dispatch => answer.known(group.dispatch.map(|dispatch| dispatch.0)),
        Queue => answer.value(queue.id.0),
        Agent => answer.value(queue.agent.0),
        Process => answer.value(process.id),
        Architecture => answer.value(ArchitectureId::from(queue.target)),
        WorkgroupCoord => answer.known(group.position),
    }
}
