//! What the queues and the host's threads wait for.

use std::time::Duration;

use wavebreak_debugger::explain::{Host, HostProcess};
use wavebreak_driver::{HostWait, Inventory, Process, QueueRecord};
use wavebreak_gpu::queue::QueueActivity;
use wavebreak_gpu::{Paused, RunningDispatch};
use wavebreak_report::{Related, counted};

use crate::run::watcher::Watcher;

/// Leaves out the runtime's own threads, such as the one that stands ready to print for kernels.
fn is_for_gpu(process: &dyn HostProcess, wait: &HostWait) -> bool {
    !wait.has_time_limit || Host::read(process).has_program_frame(&wait.stack)
}

pub fn has_long_wait(process: &dyn HostProcess, waits: &[HostWait], limit: Duration) -> bool {
    waits.iter().any(|wait| wait.duration >= limit && is_for_gpu(process, wait))
}

/// A sentence for each waiting thread, and the stacks of those that are the program's.
pub fn of_host<'a>(
    processes: impl IntoIterator<Item = (&'a dyn HostProcess, Vec<HostWait>)>,
) -> (Vec<String>, Vec<Related>) {
    let (mut sentences, mut stacks) = (Vec::new(), Vec::new());
    for (process, waits) in processes {
        let host = Host::read(process);
        for wait in waits.iter().filter(|wait| is_for_gpu(process, wait)) {
            let HostWait { thread, condition, duration, stack, .. } = wait;
            let seconds = duration.as_secs_f64();
            sentences
                .push(format!("Host thread {thread} has waited {seconds:.1} s for {condition}."));
            stacks.extend(host.related("awaited", stack));
        }
    }
    (sentences, stacks)
}

/// A sentence for each queue that has work.
pub fn of_queues(inventory: &Inventory, watcher: &Watcher, paused: &Paused) -> Vec<String> {
    let (dispatches, processes) = (paused.dispatches(), inventory.processes());
    let describe = |(id, activity)| {
        let (process, record) = processes.iter().find_map(|process| {
            Some((process, process.queues().into_iter().find(|record| record.id == id)?))
        })?;
        let packets = packets_in(process, &record).unwrap_or(0);
        let doing = match activity {
            QueueActivity::Empty if packets == 0 => return None,
            QueueActivity::Empty => {
                "waits for the program to write a packet's header and ring the doorbell".into()
            }
            QueueActivity::Ready => "is about to start a packet".into(),
            QueueActivity::Dispatching => {
                running(watcher, dispatches.iter().find(|it| it.dispatch().queue == id)?)
            }
            QueueActivity::Waiting { conditions, needs_all } => {
                let conditions = Vec::from_iter(conditions.iter().map(ToString::to_string));
                format!("waits for {}", conditions.join(if needs_all { " and " } else { " or " }))
            }
            QueueActivity::AwaitingScratch => "waits for scratch memory from the runtime".into(),
            QueueActivity::Suspended => "has been suspended by the program".into(),
            QueueActivity::Failed => "has stopped after an error".into(),
        };
        let name = if record.is_dma { "Copy queue" } else { "Queue" };
        let behind = match packets.saturating_sub(1) {
            0 => String::new(),
            more => format!("; {} behind that", counted(more, "packet")),
        };
        Some(format!("{name} {} {doing}{behind}.", id.0))
    };
    paused.queues().into_iter().filter_map(describe).collect()
}

/// A copy queue's pointers count bytes.
fn packets_in(process: &Process, queue: &QueueRecord) -> Option<u64> {
    let load = |address| process.space().load_u64(address).ok().filter(|_| !queue.is_dma);
    load(queue.write_pointer_address)?.checked_sub(load(queue.read_pointer_address)?)
}

fn running(watcher: &Watcher, running: &RunningDispatch) -> String {
    let (dispatch, finished) = (running.dispatch(), running.finished_groups);
    let seconds = watcher.age_of(dispatch.id).as_secs_f64();
    let waiting: u64 = running.waiting_groups.iter().map(|range| range.end - range.start).sum();
    format!(
        "has run dispatch {} for {seconds:.1} s: {finished} of {} finished, {waiting} not started",
        dispatch.id,
        counted(dispatch.group_count(), "work-group")
    )
}
