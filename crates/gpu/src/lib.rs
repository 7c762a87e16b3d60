//! The software GPU: lowering, waves, memory, queues, schedulers and observers.
