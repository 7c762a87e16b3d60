//! The software GPU's waves, and what explains them.

use std::sync::Arc;

use wavebreak_debugger::backend::{SoftwareGpu, SoftwareWave};
use wavebreak_debugger::explain::Explainer;
use wavebreak_driver::Inventory;
use wavebreak_gpu::WaveView;

pub struct Scene {
    pub inventory: Arc<Inventory>,
    pub explainer: Explainer,
}

impl Scene {
    pub fn new(inventory: Arc<Inventory>) -> Self {
        Self { explainer: SoftwareGpu::explainer(inventory.clone()), inventory }
    }

    pub fn wave<'a>(&self, wave: WaveView<'a>) -> SoftwareWave<'a> {
        SoftwareWave::new(wave, &self.inventory)
    }
}
