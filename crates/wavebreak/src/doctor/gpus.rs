//! For each GPU: whether ROCm can run on it, and whether it can be debugged.

use wavebreak_isa::Target;
use wavebreak_kfd::topology::capability::{DEBUG_FIRMWARE, TRAP_DEBUG};

use super::devices::{self, DEBUG_VERSION, Driver};
use super::software::Runtimes;
use super::topology::Node;
use super::{Check, Section};

/// `gfx_target_version` of gfx900, the first of the Vega generation.
const VEGA: u64 = 90000;

/// What is known only of the machine that we run on.
#[derive(Clone, Copy)]
pub struct Machine<'a> {
    pub driver: &'a Driver,
    pub runtimes: &'a Runtimes,
}

pub fn sections(nodes: &[Node], machine: Option<Machine>) -> Vec<Section> {
    let mut sections = Vec::new();
    for node in nodes.iter().filter(|node| node.is_gpu() || !node.is_described()) {
        let version = version_of(node);
        let target = version.map(target_name);
        let names =
            [target.clone(), node.name.clone().filter(|name| Some(name) != target.as_ref())];
        let names = Vec::from_iter(names.into_iter().flatten()).join(", ");
        let title = match (node.is_gpu(), names.is_empty()) {
            (false, _) => format!("Node {}", node.number),
            (true, true) => format!("GPU at node {}", node.number),
            (true, false) => format!("GPU at node {}: {names}", node.number),
        };
        let checks = if node.is_described() {
            let offer = Check::note("its programs can be run and debugged on the software GPU");
            let offer = offer.then(software_gpu(target.as_deref()));
            vec![
                can_run(node, version, machine),
                can_debug(node, machine.map(|it| it.driver)),
                offer,
            ]
        } else {
            vec![Check::note(
                "its `properties` file is missing or unreadable, so it cannot be judged",
            )]
        };
        sections.push((title, checks));
    }
    if sections.is_empty() {
        let text = match nodes {
            [] => "there is no AMD GPU: the topology has no nodes",
            _ => "there is no AMD GPU: the topology has only CPUs",
        };
        let check = Check::note(format!("{text}. The software GPU needs none"));
        sections.push(("GPUs".into(), vec![check.then(software_gpu(None))]));
    }
    sections
}

/// The version has two decimal digits for each part, and the name one hexadecimal.
fn target_name(version: u64) -> String {
    format!("gfx{}{:x}{:x}", version / 10000, version / 100 % 100, version % 100)
}

fn software_gpu(own: Option<&str>) -> String {
    let target = own.and_then(|name| name.parse().ok()).unwrap_or(Target::Gfx90a);
    format!("hipcc -g --offload-arch={target} program.hip && wavebreak run ./a.out")
}

fn can_run(node: &Node, version: Option<u64>, machine: Option<Machine>) -> Check {
    let Some(version) = version else { return without_target(node) };
    let target = target_name(version);
    if version < VEGA {
        return Check::problem(
            format!(
                "ROCm: unsupported. {target} is older than Vega. ROCm 7 refuses such a GPU, and may \
                 then fail in hsa_init for the others too"
            ),
            "use the software GPU, or a ROCm from before version 7",
        );
    }
    if let Some(Machine { driver, runtimes }) = machine {
        let minor = node.property("drm_render_minor");
        let closed = driver.refusal().or_else(|| devices::render_node_refusal(minor?));
        if let Some((cause, cure)) = closed {
            return Check::problem(format!("ROCm cannot run on it: {cause}"), cure);
        }
        if let Some((cause, cure)) = runtimes.refusal(&target) {
            return Check::problem(format!("ROCm cannot run on it: {cause}"), cure);
        }
    }
    let condition = if machine.is_some() { "" } else { ", with a runtime that knows its target" };
    Check::fine(format!("ROCm can run on it{condition}"))
        .then(format!("hipcc --offload-arch={target} program.hip"))
}

/// The runtime then looks the target up by the device's id.
fn without_target(node: &Node) -> Check {
    match node.property("device_id").filter(|&id| id != 0) {
        Some(id) => Check::problem(
            format!(
                "ROCm: in doubt. The kernel gives no gfx_target_version, so the runtime works only \
                 if its own table has device_id {id:#x}"
            ),
            "install Linux 6.5 or later",
        ),
        None => Check::problem(
            "ROCm: unsupported. The node has SIMDs, but no gfx_target_version and no device_id, as \
             on an old APU that the driver does not take up. AMD's runtime finds no ISA for it, \
             and crashes in hsa_init on the null ISA",
            "use the software GPU, which hides this node from the runtime",
        ),
    }
}

fn version_of(node: &Node) -> Option<u64> {
    node.property("gfx_target_version").filter(|&version| version != 0)
}

pub fn known_target(node: &Node) -> Option<Target> {
    target_name(version_of(node)?).parse().ok()
}

pub fn can_debug(node: &Node, driver: Option<&Driver>) -> Check {
    let refuse =
        |cause: &str, cure| Check::problem(format!("it cannot be debugged: {cause}"), cure);
    let driver_version = driver.and_then(Driver::version);
    let new_kernel = "install Linux 6.5 or later, or AMD's amdgpu-dkms package";
    match (version_of(node), node.property("capability")) {
        (None, _) => Check::note("it cannot be debugged, as its target is unknown"),
        (Some(..VEGA), _) => Check::note("it cannot be debugged: that takes Vega or later"),
        _ if driver_version.is_some_and(|version| version < DEBUG_VERSION) => {
            refuse("the kernel's debug interface came with KFD 1.13", new_kernel)
        }
        (_, None) => Check::note("whether it can be debugged is unknown: it has no `capability`"),
        (_, Some(bits)) if bits & TRAP_DEBUG == 0 => {
            refuse("the driver offers no debug support for it (capability bit 15)", new_kernel)
        }
        (_, Some(bits)) if bits & DEBUG_FIRMWARE == 0 => refuse(
            "its firmware lacks debug support (capability bit 29)",
            "update the package firmware-amd-graphics (Debian) or linux-firmware, and reboot",
        ),
        _ if known_target(node).is_none() => {
            Check::note("it cannot be debugged by Wavebreak, which does not know its instructions")
        }
        _ => Check::fine("it can be debugged: the driver and its firmware support that"),
    }
}
