//! The software GPU for someone who runs the program themselves, and only has its waves described.

use std::convert::Infallible;
use std::sync::Arc;

use wavebreak_driver::{Inventory, Program};
use wavebreak_gpu::{Gpu, WaveView};

use super::SoftwareGpu;
use super::wave::WaveThread;
use crate::backend::Thread;

impl SoftwareGpu {
    pub(crate) fn onlooker(gpu: Arc<Gpu>, inventory: Arc<Inventory>) -> Self {
        // With no program to read, only code that has been loaded is ever parsed.
        let program = Program::default();
        let Ok(unused) = Self::new(program, true, |_| Ok::<_, Infallible>(gpu));
        Self { inventory, ..unused }
    }

    pub(crate) fn thread_of(wave: WaveView<'_>) -> impl Thread {
        WaveThread(wave)
    }
}
