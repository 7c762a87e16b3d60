//! What `run` observes of the GPU: whether the program used it, and its faults.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;

use parking_lot::Mutex;
use wavebreak_driver::Inventory;
use wavebreak_gpu::{Dispatch, Fault, Observer, Verdict, WaveView};

use super::{Message, fault};
use crate::notify;

pub struct Watcher {
    inventory: Arc<Inventory>,
    sender: Sender<Message>,
    saw_kernel: AtomicBool,
    /// Waves of a dispatch can fail on several threads at once, and one is enough to show.
    failed_dispatches: Mutex<HashSet<u64>>,
}

impl Watcher {
    pub fn new(inventory: Arc<Inventory>, sender: Sender<Message>) -> Self {
        Self { inventory, sender, saw_kernel: false.into(), failed_dispatches: Mutex::default() }
    }

    /// Whether any kernel has run, other than the runtimes' own.
    pub fn saw_kernel(&self) -> bool {
        self.saw_kernel.load(Ordering::Relaxed)
    }
}

impl Observer for Watcher {
    fn dispatch_started(&self, Dispatch { launch, .. }: &Dispatch) -> Verdict {
        if !self.saw_kernel()
            && let Some(process) = self.inventory.process(launch.space.id())
            && process.program_kernel(launch.kernel_object).is_some()
        {
            self.saw_kernel.store(true, Ordering::Relaxed);
        }
        Verdict::Continue
    }

    fn fault(&self, wave: WaveView, fault: &Fault) -> Verdict {
        let dispatch = wave.dispatch();
        // Held to the end, so that no other wave's fault ends the program before we have spoken.
        let mut failed_dispatches = self.failed_dispatches.lock();
        let process = self.inventory.process(dispatch.launch.space.id());
        if let Some(process) = process.filter(|process| process.is_alive())
            && failed_dispatches.insert(dispatch.id)
        {
            notify(fault::describe(&self.inventory, &process, wave, fault));
        }
        if matches!(fault, Fault::Unimplemented(_)) {
            // The runtime would blame the program, so it hears nothing.
            let _ = self.sender.send(Message::Unimplemented);
            return Verdict::Stop;
        }
        Verdict::Continue
    }
}
