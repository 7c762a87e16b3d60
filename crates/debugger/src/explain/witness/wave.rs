//! A real GPU's wave and its process, as a report needs them.

use std::collections::BTreeMap;
use std::sync::Arc;

use wavebreak_driver::{Allocation, HostMap, ProbeLog};
use wavebreak_hardware::{CodeFiles, Memory, Process, StopReasons, Wave};
use wavebreak_isa::Target;
use wavebreak_kfd::queue::READ_POINTER_OFFSET;

use crate::backend::hardware::devices::{agent_number, loaded_code};
use crate::backend::hardware::{WaveThread, failure_of, reason_names};
use crate::backend::{LoadedCode, ProcessKey, Thread};
use crate::explain::{Cause, Culprit, Failure, HostProcess, Setting, StoppedWave};

/// Without a debugger, a wave passes a debug trap by.
pub(super) fn has_failed(wave: Wave) -> bool {
    !(wave.stop_reasons() - StopReasons::DEBUG_TRAP).is_empty()
}

fn find_failure(thread: &WaveThread<&Process>, map: &HostMap) -> Failure {
    match failure_of(thread, &|address| map.is_void(address)) {
        // The driver has named another wave's page. If that is the host's, so is the rest of its block.
        Failure {
            cause: Cause::MemoryViolation { page: Some(page) },
            culprit: Culprit::Unknown,
            ..
        } if map.holds(page) => failure_of(thread, &|address| map.in_one_mapping(page, address)),
        failure => failure,
    }
}

#[derive(Clone)]
pub(super) struct LiveProcess {
    pid: u32,
    memory: Arc<dyn Memory>,
    log: Arc<ProbeLog>,
    /// That of one target.
    code: Vec<LoadedCode>,
}

impl LiveProcess {
    pub fn new(pid: u32, process: &Process, log: Arc<ProbeLog>) -> Self {
        Self { pid, memory: process.memory().clone(), log, code: Vec::new() }
    }

    pub fn waves<'a>(
        &self,
        process: &'a Process,
        files: &CodeFiles,
        waves: impl Iterator<Item = Wave<'a>>,
    ) -> Vec<SavedWave<'a>> {
        let (map, mut hosts) = (HostMap::parse(&self.memory_map()), BTreeMap::new());
        let prepare = |wave: Wave<'a>| {
            let host = hosts.entry(wave.target()).or_insert_with(|| {
                let code =
                    files.iter().filter_map(|(it, bytes)| loaded_code(it, bytes, wave.target()));
                Arc::new(Self { code: code.collect(), ..self.clone() })
            });
            let thread = WaveThread::new(process, wave.id(), ProcessKey(0))?;
            let failure = has_failed(wave).then(|| find_failure(&thread, &map));
            let agent = agent_number(process, wave.agent().id);
            Some(SavedWave { thread, host: host.clone(), agent, failure })
        };
        waves.filter_map(prepare).collect()
    }
}

impl HostProcess for LiveProcess {
    fn is_alive(&self) -> bool {
        true
    }

    fn memory_map(&self) -> Arc<str> {
        let text = std::fs::read(format!("/proc/{}/maps", self.pid)).unwrap_or_default();
        String::from_utf8_lossy(&text).into()
    }

    fn read_word(&self, address: u64) -> Option<[u8; 8]> {
        self.memory.read_pod(address).ok()
    }

    fn gpu_code(&self) -> Vec<LoadedCode> {
        self.code.clone()
    }

    fn allocations_around(&self, address: u64) -> Vec<Allocation> {
        self.log.allocations_around(address)
    }
}

pub(super) struct SavedWave<'a> {
    thread: WaveThread<&'a Process>,
    host: Arc<LiveProcess>,
    agent: u64,
    failure: Option<Failure>,
}

impl StoppedWave for SavedWave<'_> {
    fn thread(&self) -> &dyn Thread {
        &self.thread
    }

    fn target(&self) -> Target {
        self.thread.saved().target()
    }

    fn process(&self) -> Option<Arc<dyn HostProcess>> {
        Some(self.host.clone())
    }

    fn setting(&self) -> Setting {
        let wave = self.thread.saved();
        let packet = wave.dispatch().map(|dispatch| dispatch.packet);
        let queue = wave.queue().entry.read_pointer_address.wrapping_sub(READ_POINTER_OFFSET);
        Setting {
            agent: format!("{} ({})", self.agent, wave.target()),
            shared_bytes: packet.map_or(wave.group().lds_size() as u32, |it| it.group_segment_size),
            stack_bytes: packet.map_or(0, |packet| packet.private_segment_size),
            launched_by: (wave.dispatch())
                .and_then(|dispatch| self.host.log.launch_stack(queue, dispatch.packet_index)),
        }
    }

    fn failure(&self) -> Option<Failure> {
        self.failure.clone()
    }

    fn stop_reason(&self) -> Option<String> {
        Some(reason_names(self.thread.saved().stop_reasons())).filter(|names| !names.is_empty())
    }

    fn is_at_barrier(&self) -> bool {
        self.thread.saved().is_in_barrier()
    }
}
