//! The order between the queues of one process.
//!
//! Work comes after what a signal stood for if its queue waited for that signal, or if the host had
//! looked at the signal before it submitted the work.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashMap;
use wavebreak_gpu::{QueueId, Standing};

use super::Time;
use crate::Look;

/// Stands for every signal, among those that the host has seen.
const ANY_SIGNAL: u64 = 0;
const SIGNALS_KEPT: usize = 1 << 12;

/// For each queue, the time by which its work is known to have happened.
#[derive(Clone, Default)]
pub struct QueueClock(BTreeMap<QueueId, Time>);

impl QueueClock {
    pub fn of(&self, queue: QueueId) -> Time {
        self.0.get(&queue).copied().unwrap_or(0)
    }

    pub fn advance(&mut self, queue: QueueId, time: Time) {
        let known = self.0.entry(queue).or_default();
        *known = time.max(*known);
    }

    pub fn join(&mut self, other: &Self) {
        other.0.iter().for_each(|(&queue, &time)| self.advance(queue, time));
    }
}

struct Queue {
    standing: Standing,
    /// What its next packet comes after.
    known: QueueClock,
    /// What the host may have known when it submitted the packets from each position on.
    pending: VecDeque<(u64, QueueClock)>,
}

#[derive(Default)]
pub struct QueueOrder {
    queues: BTreeMap<QueueId, Queue>,
    /// When each queue last touched checked memory.
    worked: BTreeMap<QueueId, Time>,
    at_work: Vec<QueueId>,
    /// What each signal stands for, and what all do.
    signals: FxHashMap<u64, QueueClock>,
    signalled: QueueClock,
    host: QueueClock,
}

impl QueueOrder {
    /// `seen` are the signals that the host has looked at since the last survey.
    pub fn survey(
        &mut self,
        standings: impl Iterator<Item = (QueueId, Standing)> + Clone,
        seen: &[Look],
    ) {
        let mut has_news = false;
        let is_gone =
            |id: &QueueId, _: &mut Queue| standings.clone().all(|(other, _)| other != *id);
        for (_, queue) in self.queues.extract_if(.., is_gone) {
            self.host.join(&queue.known);
            has_news = true;
        }
        standings.clone().for_each(|(id, now)| self.follow_signals(id, now));
        if has_news {
            self.tell_later_packets(&[]);
        }
        for Look { signal, submitted } in seen {
            let known = self.signals.get(signal);
            let known = if *signal == ANY_SIGNAL { Some(&self.signalled) } else { known };
            known.into_iter().for_each(|known| self.host.join(known));
            self.tell_later_packets(submitted);
        }
        for (id, now) in standings {
            let Some(queue) = self.queues.get_mut(&id) else { continue };
            while let Some((_, known)) = queue.pending.pop_front_if(|(from, _)| *from <= now.head) {
                queue.known.join(&known);
            }
            queue.standing = now;
        }
    }

    /// What the last survey found had also been submitted before the host learnt what it now knows.
    fn tell_later_packets(&mut self, submitted: &[(QueueId, u64)]) {
        for (id, queue) in &mut self.queues {
            let given = submitted.iter().find(|(other, _)| other == id).map_or(0, |(_, at)| *at);
            let position = queue.standing.submitted.max(given);
            while queue.pending.pop_back_if(|(last, _)| *last >= position).is_some() {}
            queue.pending.push_back((position, self.host.clone()));
        }
    }

    fn follow_signals(&mut self, id: QueueId, now: Standing) {
        let queue = self.queues.entry(id).or_insert_with(|| Queue {
            standing: Standing { submitted: 0, signalling: Default::default(), ..now },
            known: self.host.clone(),
            pending: VecDeque::new(),
        });
        let (before, now) = (queue.standing.signalling, now.signalling);
        if now.waits != before.waits {
            // The host may have been the one to set the signal.
            queue.known.join(&self.host);
            for signal in now.awaited.iter().filter(|&&signal| signal != 0) {
                match self.signals.get(signal) {
                    Some(known) => queue.known.join(known),
                    // So may any kernel.
                    None => {
                        self.worked.iter().for_each(|(&id, &time)| queue.known.advance(id, time))
                    }
                }
            }
        }
        if now.completions != before.completions {
            self.signals.entry(now.completed).or_default().join(&queue.known);
            self.signalled.join(&queue.known);
        }
    }

    /// Whether all work so far is known to whatever comes next, on any queue.
    pub fn is_settled(&self) -> bool {
        let mut clocks = self.queues.values().map(|queue| &queue.known).chain([&self.host]);
        self.at_work.is_empty()
            && clocks.all(|it| self.worked.iter().all(|(&queue, &time)| it.of(queue) >= time))
    }

    /// Only when settled.
    pub fn forget(&mut self) {
        self.worked.clear();
        let is_live = |id: &QueueId, _: &mut Time| self.queues.contains_key(id);
        self.signalled.0.retain(is_live);
        self.host.0.retain(is_live);
        self.queues.values_mut().for_each(|queue| queue.known.0.clear());
        if self.signals.len() > SIGNALS_KEPT {
            self.signals.clear();
        }
    }

    /// Gives what the work comes after, and a time by which everything did.
    pub fn start(&mut self, queue: QueueId, now: Time) -> (QueueClock, Time) {
        let known = self.queues.get(&queue).map(|queue| queue.known.clone()).unwrap_or_default();
        let unknown = self.worked.iter().filter(|&(&other, &time)| known.of(other) < time);
        let others =
            unknown.map(|(other, _)| other).chain(&self.at_work).filter(|&&it| it != queue);
        let floor = others.map(|&other| known.of(other)).fold(now, Time::min);
        self.at_work.push(queue);
        (known, floor)
    }

    /// `known` is what the work came after, or learnt as it ran, between two times.
    pub fn finish(&mut self, id: QueueId, known: &QueueClock, [start, end]: [Time; 2]) {
        self.at_work.retain(|&queue| queue != id);
        self.worked.extend((end > start).then_some((id, end)));
        // Nothing can race with the work of a queue that was destroyed under it.
        let clock = self.queues.get_mut(&id).map_or(&mut self.host, |queue| &mut queue.known);
        clock.join(known);
        clock.advance(id, end);
    }
}
