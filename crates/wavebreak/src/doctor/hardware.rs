//! Whether this machine has a GPU that can be debugged, for a command that needs one.

use std::path::Path;

use anyhow::{Result, bail};
use wavebreak_driver::Program;
use wavebreak_isa::Target;

use super::software::Runtimes;
use super::{Status, devices, gpus, text_of, topology};

/// The first such GPU that the program has code for, or else the first. With none, the error is
/// what `doctor` says of the driver and the GPUs.
pub fn hardware_target(program: &Program) -> Result<Target> {
    let nodes = topology::read(Path::new(wavebreak_kfd::topology::ROOT)).unwrap_or_default();
    let driver = nodes.iter().any(topology::Node::is_gpu).then(devices::Driver::open);
    let mut targets = Vec::new();
    if let Some(driver) = driver.as_ref().filter(|driver| driver.version().is_some()) {
        let is_fine =
            |node: &&topology::Node| gpus::can_debug(node, Some(driver)).status == Status::Fine;
        targets.extend(nodes.iter().filter(is_fine).filter_map(gpus::known_target));
    }
    let has_code = |target: &&Target| {
        program
            .choose_target(None)
            .is_ok_and(|it| it.target == **target || it.alternatives.contains(target))
    };
    if let Some(target) =
        targets.iter().find(|it| targets.len() == 1 || has_code(it)).or(targets.first())
    {
        return Ok(*target);
    }
    let runtimes = Runtimes::find();
    let machine = driver.as_ref().map(|driver| gpus::Machine { driver, runtimes: &runtimes });
    let mut sections = vec![("Kernel driver".into(), devices::checks(driver.as_ref()))];
    sections.extend(gpus::sections(&nodes, machine));
    bail!("this machine has no GPU that can be debugged\n\n{}", text_of(&sections).trim_end())
}
