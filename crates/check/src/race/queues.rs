//! The order between the queues of one process.
//!
//! Work is ordered after another queue's if that queue had signalled since, and the work was either
//! submitted after the signal or waited in its own queue. Whether the host really looked at the
//! signal cannot be seen, so it is given the benefit of the doubt.

use std::collections::{BTreeMap, VecDeque};

use wavebreak_gpu::{QueueId, Standing};

use super::Time;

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
    /// When each queue last finished work. It is the end of time for one that is at work.
    worked: BTreeMap<QueueId, Time>,
    signalled: QueueClock,
}

impl QueueOrder {
    pub fn survey(&mut self, standings: impl Iterator<Item = (QueueId, Standing)> + Clone) {
        let is_gone =
            |id: &QueueId, _: &mut Queue| standings.clone().all(|(other, _)| other != *id);
        let mut news: Vec<_> =
            self.queues.extract_if(.., is_gone).map(|(_, it)| it.known).collect();
        for (id, now) in standings.clone() {
            let queue = self.queues.entry(id).or_insert_with(|| Queue {
                standing: Standing { submitted: 0, ..now },
                known: self.signalled.clone(),
                pending: VecDeque::new(),
            });
            if now.waits != queue.standing.waits {
                queue.known.join(&self.signalled);
            }
            if now.signals != queue.standing.signals {
                news.push(queue.known.clone());
            }
        }
        news.iter().for_each(|known| self.signalled.join(known));
        for (id, now) in standings {
            let Some(queue) = self.queues.get_mut(&id) else { continue };
            if !news.is_empty() {
                // The last survey came before the signal, so these packets cannot be its effects.
                let position = queue.standing.submitted;
                queue.pending.pop_back_if(|(last, _)| *last == position);
                queue.pending.push_back((position, self.signalled.clone()));
            }
            while let Some((_, known)) = queue.pending.pop_front_if(|(from, _)| *from <= now.head) {
                queue.known.join(&known);
            }
            queue.standing = now;
        }
    }

    /// Whether all work so far is known to whatever comes next, on any queue.
    pub fn is_settled(&self) -> bool {
        let mut clocks = self.queues.values().map(|queue| &queue.known).chain([&self.signalled]);
        clocks.all(|clock| self.worked.iter().all(|(&queue, &time)| clock.of(queue) >= time))
    }

    /// Only when settled.
    pub fn forget(&mut self) {
        self.worked.clear();
        self.signalled.0.clear();
        self.queues.values_mut().for_each(|queue| queue.known.0.clear());
    }

    /// Gives what the work comes after, and a time by which everything did.
    pub fn start(&mut self, queue: QueueId, now: Time) -> (QueueClock, Time) {
        let known = self.queues.get(&queue).map(|queue| queue.known.clone()).unwrap_or_default();
        self.worked.remove(&queue);
        let unknown = self.worked.iter().filter(|&(&other, &time)| known.of(other) < time);
        let floor = unknown.map(|(&other, _)| known.of(other)).fold(now, Time::min);
        self.worked.insert(queue, Time::MAX);
        (known, floor)
    }

    /// `known` is what the work came after, or learnt as it ran.
    pub fn finish(&mut self, id: QueueId, known: &QueueClock, now: Time) {
        self.worked.insert(id, now);
        // Nothing can race with the work of a queue that was destroyed under it.
        let clock = self.queues.get_mut(&id).map_or(&mut self.signalled, |queue| &mut queue.known);
        clock.join(known);
        clock.advance(id, now);
    }
}
