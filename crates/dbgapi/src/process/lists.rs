//! The lists of what processes have, and whether they have changed.

use super::Attached;
use crate::abi::{
    AgentId, Changed, CodeObjectId, DispatchId, Out, ProcessId, QueueId, WaveId, WorkgroupId,
};
use crate::library::Library;
use crate::{Result, client};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    CodeObjects,
    Agents,
    Queues,
    Dispatches,
    Workgroups,
    Waves,
}

pub trait Listed: Copy {
    const KIND: Kind;

    fn new(handle: u64) -> Self;
}

macro_rules! listed {
    ($($id:ident $kind:ident),*) => {
        $(impl Listed for $id {
            const KIND: Kind = Kind::$kind;

            fn new(handle: u64) -> Self {
                Self(handle)
            }
        })*
    };
}

listed!(CodeObjectId CodeObjects, AgentId Agents, QueueId Queues);
listed!(DispatchId Dispatches, WorkgroupId Workgroups, WaveId Waves);

impl Attached {
    fn handles(&mut self, kind: Kind) -> Result<Vec<u64>> {
        let gpu = &mut self.gpu;
        match kind {
            Kind::CodeObjects | Kind::Agents => {}
            Kind::Queues => gpu.refresh_queues()?,
            Kind::Dispatches | Kind::Workgroups | Kind::Waves => gpu.refresh_waves()?,
        }
        Ok(match kind {
            Kind::CodeObjects => gpu.code_objects().iter().map(|object| object.id.0).collect(),
            Kind::Agents if gpu.has_exited() => Vec::new(),
            Kind::Agents => gpu.agents().iter().map(|agent| agent.id.0).collect(),
            Kind::Queues => gpu.queues().map(|queue| queue.id.0).collect(),
            Kind::Dispatches => gpu.dispatches().map(|dispatch| dispatch.id.0).collect(),
            Kind::Workgroups => gpu.groups().map(|group| group.id.0).collect(),
            Kind::Waves => gpu.waves().map(|wave| wave.id().0).collect(),
        })
    }
}

pub fn list<Id: Listed>(
    library: &mut Library,
    process: ProcessId,
    count: Out<usize>,
    array: Out<*mut Id>,
    changed: Out<Changed>,
) -> Result {
    let processes = library.chosen(process)?;
    count.require().and(array.require())?;
    let lists: Vec<_> =
        processes.iter_mut().map(|process| process.handles(Id::KIND)).collect::<Result<_>>()?;
    let is_same = processes
        .iter()
        .zip(&lists)
        .all(|(process, list)| process.listed.get(&Id::KIND) == Some(list));
    let ids: Vec<_> = lists.iter().flatten().copied().map(Id::new).collect();
    array.set(client::copy(if is_same && !changed.is_null() { &[] } else { &ids })?);
    count.set(ids.len());
    changed.set(if is_same { Changed::No } else { Changed::Yes });
    for (process, list) in processes.iter_mut().zip(lists) {
        process.listed.insert(Id::KIND, list);
    }
    Ok(())
}
