//! Waves that wait for others.

use wavebreak_report::counted;

use super::StoppedWave;
use crate::backend::Wave;

/// Says which of all the waves, in whatever groups, keep one of them at a barrier.
pub fn latecomers<W: StoppedWave>(waiting: &W, all: &[Vec<W>]) -> Option<String> {
    let waiting = waiting.thread().wave()?;
    let elsewhere = all.iter().flatten().filter(|wave| !wave.is_at_barrier());
    let elsewhere = elsewhere.filter_map(|wave| wave.thread().wave());
    let mut late: Vec<_> = elsewhere.filter(|wave| wave.shares_group_with(&waiting)).collect();
    late.sort_by_key(|wave| wave.index_in_group);
    let name = |(position, wave): (usize, &Wave)| match (position, wave.work_items().next()) {
        (0, Some([x, y, z])) => {
            format!("wave {} (from work-item ({x}, {y}, {z}))", wave.index_in_group)
        }
        _ => wave.index_in_group.to_string(),
    };
    let names = Vec::from_iter(late.iter().enumerate().map(name)).join(", ");
    let count = counted(late.len() as u64, "wave");
    (!late.is_empty()).then(|| format!("{count} of its work-group yet to arrive: {names}"))
}
