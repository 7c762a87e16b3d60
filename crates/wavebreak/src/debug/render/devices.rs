//! ROCgdb's lists of agents, queues, dispatches and loaded code.

use wavebreak_debugger::backend::devices::{Agent, Queue, QueueKind};
use wavebreak_debugger::data::{DispatchInfo, Library, Listed};

use super::Style;
use super::frames::address;
use super::table::{ID, id, table, triple};

pub fn agent_table(agents: &[Listed<Agent>]) -> String {
    let row = |Listed { is_current, item: agent }: &Listed<Agent>| {
        let place = agent.location;
        vec![
            id(*is_current, agent.number),
            "A".into(),
            format!("AMDGPU Agent (GPUID {})", agent.gpu_id),
            agent.architecture.clone(),
            agent.device_name.clone(),
            agent.cores.to_string(),
            agent.threads.to_string(),
            format!("{:02x}:{:02x}.{}", place >> 8, place >> 3 & 31, place & 7),
        ]
    };
    let headings =
        [ID, "State", "Target Id", "Architecture", "Device Name", "Cores", "Threads", "Location"];
    table(&headings, agents.iter().map(row))
}

pub fn queue_id(Queue { agent, number, queue_id, .. }: &Queue) -> String {
    format!("AMDGPU Queue {agent}:{number} (QID {queue_id})")
}

pub fn queue_table(queues: &[Listed<Queue>]) -> String {
    let row = |Listed { is_current, item: queue }: &Listed<Queue>| {
        let count = |end: usize| queue.read_and_written.map(|counts| counts[end].to_string());
        vec![
            id(*is_current, queue.number),
            queue_id(queue),
            if queue.kind == QueueKind::Hsa { "HSA" } else { "DMA" }.into(),
            count(0).unwrap_or_default(),
            count(1).unwrap_or_default(),
            queue.size.to_string(),
            address(queue.address),
        ]
    };
    table(&[ID, "Target Id", "Type", "Read", "Write", "Size", "Address"], queues.iter().map(row))
}

pub fn dispatch_id(DispatchInfo { dispatch, .. }: &DispatchInfo) -> String {
    let (agent, queue, number) = (dispatch.agent, dispatch.queue, dispatch.number);
    format!("AMDGPU Dispatch {agent}:{queue}:{number} (PKID {})", dispatch.packet_index)
}

/// The barrier bit of a packet's header, and the scopes of its two fences.
fn fence(header: u16) -> String {
    let scope = |kind, shift: u16| match header >> shift & 3 {
        1 => Some(format!("{kind}a")),
        2 => Some(format!("{kind}s")),
        _ => None,
    };
    let parts = [(header >> 8 & 1 != 0).then(|| "B".into()), scope('A', 9), scope('R', 11)];
    parts.into_iter().flatten().collect::<Vec<_>>().join("|")
}

pub fn dispatch_table(dispatches: &[Listed<DispatchInfo>], is_full: bool) -> String {
    let more = ["Address Spaces", "Kernel Descriptor", "Kernel Args", "Completion Signal"];
    let shown = if is_full { more.len() } else { 0 };
    let row = |Listed { is_current, item }: &Listed<DispatchInfo>| {
        let dispatch = &item.dispatch;
        let mut cells = vec![
            id(*is_current, dispatch.number),
            dispatch_id(item),
            format!("[{}]", triple(dispatch.grid)),
            format!("[{}]", triple(dispatch.group_size)),
            dispatch.header.map_or("?".into(), fence),
        ];
        let more = [
            format!("Shared({}), Private({})", dispatch.shared_bytes, dispatch.private_bytes),
            address(dispatch.descriptor),
            address(dispatch.arguments),
            match dispatch.completion_signal {
                Some(0) => "(nil)".into(),
                signal => signal.map_or("?".into(), address),
            },
        ];
        cells.extend(more.into_iter().take(shown));
        let kernel = item.kernel.as_ref().map(|name| Style::Function.paint(name));
        cells.push(kernel.unwrap_or_else(|| address(dispatch.entry)));
        cells
    };
    let first = [ID, "Target Id", "Grid", "Workgroup", "Fence"];
    table(&[&first, &more[..shown], &["Kernel Function"]].concat(), dispatches.iter().map(row))
}

pub fn library_table(libraries: &[Library]) -> String {
    let row = |Library { name, addresses, has_debug_info }: &Library| {
        let symbols = if *has_debug_info { "Yes" } else { "Yes (*)" };
        let [from, to] = [addresses.start, addresses.end].map(|end| address(end) + " ");
        vec![from, to, symbols.into(), Style::File.paint(name)]
    };
    let mut text =
        table(&["From", "To", "Syms Read  ", "Shared Object Library"], libraries.iter().map(row));
    if libraries.iter().any(|library| !library.has_debug_info) {
        text += "\n(*): Shared library is missing debugging information.";
    }
    text
}
