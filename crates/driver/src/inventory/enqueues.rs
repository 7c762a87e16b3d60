//! OpenCL launches that have yet to reach the GPU, with the stacks that made them.
//!
//! Nothing in a packet leads back to its launch, but a command queue keeps its order.

use std::collections::{HashMap, VecDeque};

use super::Stack;

const MAX_PENDING: usize = 1 << 16;

/// The launches of one kernel.
#[derive(Default)]
struct Pending {
    /// Each with its command queue, oldest first.
    launches: VecDeque<(u64, Stack)>,
    /// How many more there are, whose stacks were not kept.
    forgotten: u64,
    has_several_queues: bool,
    has_several_stacks: bool,
}

/// By the hash of the kernel's name.
#[derive(Default)]
pub struct Enqueues(HashMap<u64, Pending>);

impl Enqueues {
    pub fn add(&mut self, kernel: u64, queue: u64, stack: Stack) {
        let pending = self.0.entry(kernel).or_default();
        if let Some((last_queue, last_stack)) = pending.launches.back() {
            pending.has_several_queues |= *last_queue != queue;
            pending.has_several_stacks |= *last_stack != stack;
        }
        if pending.forgotten > 0 || pending.launches.len() >= MAX_PENDING {
            pending.forgotten += pending.launches.len() as u64 + 1;
            pending.launches.clear();
        } else {
            pending.launches.push_back((queue, stack));
        }
    }

    pub fn withdraw(&mut self, kernel: u64) {
        self.remove(kernel, VecDeque::pop_back);
    }

    /// The stack of the launch that is now starting, unless it could be one of several.
    pub fn start(&mut self, kernel: u64) -> Option<Stack> {
        self.remove(kernel, VecDeque::pop_front)
    }

    fn remove(
        &mut self,
        kernel: u64,
        pop: impl Fn(&mut VecDeque<(u64, Stack)>) -> Option<(u64, Stack)>,
    ) -> Option<Stack> {
        let pending = self.0.get_mut(&kernel)?;
        let is_in_doubt = pending.has_several_queues && pending.has_several_stacks;
        let launch = pop(&mut pending.launches).filter(|_| !is_in_doubt);
        pending.forgotten = pending.forgotten.saturating_sub(1);
        if pending.launches.is_empty() && pending.forgotten == 0 {
            self.0.remove(&kernel);
        }
        launch.map(|(_, stack)| stack)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_launch_gets_its_own_stack_or_none() {
        let mut enqueues = Enqueues::default();
        let mut started = |launches: &[(u64, u64)]| {
            launches.iter().for_each(|&(queue, call)| enqueues.add(7, queue, [call].into()));
            Vec::from_iter(launches.iter().map(|_| enqueues.start(7).map(|stack| stack[0])))
        };
        assert_eq!(started(&[(1, 10), (2, 20)]), [None, None]);
        assert_eq!(started(&[(1, 10), (1, 20)]), [Some(10), Some(20)]);
        assert_eq!(started(&[(1, 10), (2, 10)]), [Some(10), Some(10)]);
    }
}
