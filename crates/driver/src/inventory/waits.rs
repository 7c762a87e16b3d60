//! The host's threads that are waiting for a signal.

use std::collections::BTreeMap;
use std::time::Duration;

use nix::time::{ClockId, clock_gettime};
use wavebreak_gpu::queue::{Awaited, Comparison, Condition};
use wavebreak_kfd::queue::SIGNAL_VALUE_OFFSET;
use wavebreak_probe::{Kind, Record};

use super::Stack;

/// A thread that gives up a wait and takes it up again this soon has been waiting all along.
const LONGEST_BREAK: Duration = Duration::from_millis(50);

#[derive(Clone, Debug)]
pub struct HostWait {
    pub thread: u32,
    pub condition: Condition,
    /// A runtime's own threads wait for work in this way.
    pub has_time_limit: bool,
    pub duration: Duration,
    pub stack: Stack,
}

struct Wait {
    record: Record,
    stack: Stack,
    since: Duration,
    abandoned: Option<Duration>,
}

impl Wait {
    fn lasts_until(&self, time: Duration) -> bool {
        self.abandoned.is_none_or(|abandoned| time.saturating_sub(abandoned) <= LONGEST_BREAK)
    }
}

/// By thread.
#[derive(Default)]
pub struct Waits(BTreeMap<u32, Wait>);

impl Waits {
    pub fn add(&mut self, record: Record, stack: Stack) {
        let (thread, now) = (record.waiter.thread, Duration::from_nanos(record.waiter.nanoseconds));
        let aim = |record: &Record| (record.address, record.waiter.condition, record.value);
        let last = self.0.remove(&thread).filter(|last| aim(&last.record) == aim(&record));
        let wait = match record.kind {
            Kind::WaitSatisfied => None,
            Kind::WaitAbandoned => last.map(|last| Wait { abandoned: Some(now), ..last }),
            _ => {
                let since =
                    last.filter(|last| last.lasts_until(now)).map_or(now, |last| last.since);
                Some(Wait { record, stack, since, abandoned: None })
            }
        };
        self.0.extend(wait.map(|wait| (thread, wait)));
    }

    pub fn current(&mut self, read: impl Fn(u64) -> Option<u64>) -> Vec<HostWait> {
        let now = clock_gettime(ClockId::CLOCK_MONOTONIC).map_or(Duration::ZERO, Duration::from);
        self.0.retain(|_, wait| wait.lasts_until(now));
        let describe = |Wait { record, stack, since, .. }: &Wait| {
            let condition = Condition {
                awaited: Awaited::Signal(record.address),
                value: read(record.address.wrapping_add(SIGNAL_VALUE_OFFSET))? as i64,
                comparison: Comparison::from_hsa(record.waiter.condition)?,
                operand: record.value as i64,
            };
            (!condition.holds()).then(|| HostWait {
                thread: record.waiter.thread,
                condition,
                has_time_limit: record.kind == Kind::TimedWait,
                duration: now.saturating_sub(*since),
                stack: stack.clone(),
            })
        };
        self.0.values().filter_map(describe).collect()
    }
}
