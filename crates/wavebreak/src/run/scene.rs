//! What crash and hang reports both tell of a wave: where it is, and how it came to be launched.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use wavebreak_debugger::Describer;
use wavebreak_driver::{Inventory, Process};
use wavebreak_gpu::{Gpu, WaveId, WaveView};
use wavebreak_isa::{Instruction, decode};
use wavebreak_report::Finding;

use super::host::Host;

pub struct Scene {
    pub inventory: Arc<Inventory>,
    pub describer: Describer,
}

impl Scene {
    pub fn new(gpu: Arc<Gpu>, inventory: Arc<Inventory>) -> Self {
        Self { describer: Describer::new(gpu, inventory.clone(), crate::debug::value), inventory }
    }

    pub fn process(&self, wave: WaveView) -> Option<Arc<Process>> {
        self.inventory.process(wave.dispatch().launch.space.id())
    }

    /// Puts together the waves that have the same backtrace and `likeness`, in the grid's order.
    pub fn group<'a, T: Eq + Hash>(
        &mut self,
        waves: impl Iterator<Item = WaveView<'a>>,
        likeness: impl Fn(WaveView) -> T,
    ) -> Vec<Vec<WaveId>> {
        let mut waves: Vec<_> = waves.collect();
        waves.sort_by_key(WaveView::id);
        let (mut positions, mut groups) = (HashMap::new(), Vec::<Vec<_>>::new());
        for wave in waves {
            let key = (wave.id().dispatch, likeness(wave), self.describer.path(wave));
            let position = *positions.entry(key).or_insert(groups.len());
            groups.resize_with(groups.len().max(position + 1), Vec::new);
            groups[position].push(wave.id());
        }
        groups
    }

    /// A finding that is about the first of `lanes`, and has yet to say what is wrong.
    pub fn finding(&mut self, wave: WaveView, lanes: u64) -> Finding {
        let lane = if lanes == 0 { 0 } else { lanes.trailing_zeros() as usize };
        let mut finding = self.describer.describe(wave, lane);
        if let Some(process) = self.process(wave) {
            let launch = &wave.dispatch().launch;
            // The runtime's own kernels are not the user's to compile.
            finding.hint.take_if(|_| process.program_kernel(launch.kernel_object).is_none());
            let stack = process.launch_stack(launch.queue_address, launch.packet_index);
            let host = Host::read(&process);
            finding.related.extend(stack.and_then(|stack| host.related("launched", &stack)));
        }
        finding
    }
}

/// The lanes that have a work-item, whether or not they are active.
pub fn used_lanes(wave: WaveView) -> u64 {
    (0..64).filter(|&lane| wave.work_item(lane).is_some()).fold(0, |all, lane| all | 1 << lane)
}

/// The instruction at an address in a wave's memory.
pub fn instruction_at(wave: WaveView, address: u64) -> Option<Instruction> {
    let dispatch = wave.dispatch();
    let dword = |index: u64| dispatch.launch.space.load_u32(address.wrapping_add(4 * index)).ok();
    let bytes: Vec<_> = (0..5).map_while(dword).flat_map(u32::to_le_bytes).collect();
    decode(dispatch.target, dispatch.wave_size, &bytes).ok()
}
