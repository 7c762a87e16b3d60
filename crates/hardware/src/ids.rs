//! The names of things. A number is never used twice for things of one kind.

use std::sync::atomic::{AtomicU64, Ordering};

macro_rules! ids {
    ($($id:ident $counter:ident,)*) => {
        $(
            #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
            pub struct $id(pub u64);
        )*

        /// Counts each kind from 1. Processes that share one have no id in common.
        #[derive(Default)]
        pub struct Numbering {
            $($counter: AtomicU64,)*
        }

        impl Numbering {
            $(
                pub(crate) fn $counter(&self) -> $id {
                    $id(self.$counter.fetch_add(1, Ordering::Relaxed) + 1)
                }
            )*
        }
    };
}

ids! {
    AgentId agent,
    QueueId queue,
    DispatchId dispatch,
    GroupId group,
    WaveId wave,
    CodeObjectId code_object,
    WatchpointId watchpoint,
    DisplacedStepId displaced_step,
}
