//! The machine that the program is shown: this one's processors and memory, and its GPUs.

use std::path::Path;

use wavebreak_gpu::clock::WALL_CLOCK_HERTZ;
use wavebreak_gpu::{Devices, SYNC_RESOURCES};
use wavebreak_isa::{Family, InstructionSet, Target};
use wavebreak_kfd::drm;
use wavebreak_kfd::memory::PAGE_SIZE;
use wavebreak_kfd::topology::{Node, Properties, capability, heap};
use wavebreak_object::TargetId;

use super::debug::Support;
use super::ioctl::Refusal;

const FIRST_GPU_ID: u32 = 0x5742;
/// They count down from here, far from 128, where a real card's node would be.
const FIRST_RENDER_MINOR: u64 = 191;

/// The addresses that a process may map for the GPU.
pub const FIRST_ADDRESS: u64 = 0x10000;
pub const LAST_ADDRESS: u64 = (1 << 47) - 1;

const WAVES_PER_UNIT: u64 = wavebreak_gpu::WAVES_PER_UNIT as u64;
const AMD_VENDOR_ID: u64 = 0x1002;
/// No product has it, so runtimes go by `gfx_target_version`.
const DEVICE_ID: u32 = 0xfff0;
const ENGINE_MEGAHERTZ: u64 = 1000;

pub struct Model {
    target: Target,
    pub devices: Devices,
    pub large_bar: bool,
    pub system_memory: u64,
    pub vram: u64,
}

impl Model {
    /// With a large BAR the host can map all of VRAM.
    pub fn new(target: Target, devices: Devices, large_bar: bool) -> Self {
        let system_memory = system_value(libc::_SC_PHYS_PAGES) * PAGE_SIZE;
        // VRAM is the host's memory too, and takes up room only once it is touched.
        let vram = devices.vram.unwrap_or(system_memory / 4 * 3).next_multiple_of(1 << 20);
        Self { target, devices, large_bar, system_memory, vram }
    }

    /// Whether a GPU would run such code. Ours have xnack off and, where it exists, SRAM ECC on.
    pub fn runs(target: Target, code: &TargetId) -> bool {
        target.runs(&code.processor) && code.xnack != Some(true) && code.sramecc != Some(false)
    }

    /// The index of the GPU that has this id.
    pub(super) fn gpu_with_id(&self, id: u32) -> Result<u8, Refusal> {
        let gpu = self.devices.indices().find(|&gpu| gpu_id(gpu) == id);
        gpu.ok_or(Refusal::Invalid("no GPU has that id"))
    }

    pub fn has_render_node(&self, path: &Path) -> bool {
        path.starts_with("/dev/dri")
            && self
                .devices
                .indices()
                .any(|gpu| path == Path::new("/dev/dri").join(render_node(gpu)))
    }

    pub fn nodes(&self) -> Vec<Node> {
        let gpus = self.devices.indices().map(|gpu| self.gpu_node(gpu));
        std::iter::once(self.cpu_node()).chain(gpus).collect()
    }

    /// To every GPU but the node's own.
    fn links_from(&self, node: u64) -> impl Iterator<Item = Properties> {
        (1..=self.devices.count.into()).filter(move |&to| to != node).map(move |to| link(node, to))
    }

    fn cpu_node(&self) -> Node {
        Node {
            properties: vec![
                ("cpu_cores_count", system_value(libc::_SC_NPROCESSORS_ONLN)),
                ("simd_count", 0),
                ("cpu_core_id_base", 0),
            ],
            memory_banks: vec![bank(heap::SYSTEM, self.system_memory)],
            // Runtimes take such a link to mean that the host can reach VRAM.
            links: self.links_from(0).filter(|_| self.large_bar).collect(),
            ..Node::default()
        }
    }

    fn gpu_node(&self, gpu: u8) -> Node {
        let (node, compute_units) = (u64::from(gpu) + 1, u64::from(self.devices.compute_units));
        let [major, minor, stepping] = self.target.version().map(u64::from);
        let simds_per_unit = if self.target.family() == Family::Gfx9 { 4 } else { 2 };
        let debugging = Support::of(self.target);
        let mut capabilities = capability::DOORBELL_TYPE_2 | debugging.capabilities();
        if self.target.has_sram_ecc() {
            capabilities |= capability::SRAM_ECC;
        }
        let heap = if self.large_bar { heap::PUBLIC_VRAM } else { heap::PRIVATE_VRAM };
        Node {
            gpu_id: gpu_id(gpu),
            name: self.target.name().into(),
            properties: vec![
                ("cpu_cores_count", 0),
                ("simd_count", compute_units * simds_per_unit),
                ("simd_id_base", 1 << 31),
                ("max_waves_per_simd", WAVES_PER_UNIT / simds_per_unit),
                ("lds_size_in_kb", (self.target.lds_bytes() >> 10).into()),
                ("wave_front_size", self.target.default_wave_size().lanes() as u64),
                ("array_count", 1),
                ("simd_arrays_per_engine", 1),
                ("cu_per_simd_array", compute_units),
                ("simd_per_cu", simds_per_unit),
                ("max_slots_scratch_cu", WAVES_PER_UNIT),
                ("gfx_target_version", major * 10000 + minor * 100 + stepping),
                ("vendor_id", AMD_VENDOR_ID),
                ("device_id", DEVICE_ID.into()),
                // Each has a PCI bus of its own.
                ("location_id", u64::from(gpu) << 8),
                ("drm_render_minor", FIRST_RENDER_MINOR - u64::from(gpu)),
                // Without it, runtimes make up links of their own between the GPUs.
                ("p2p_links_count", 0),
                ("num_sdma_engines", 2),
                ("num_sdma_queues_per_engine", 8),
                ("num_cp_queues", 24),
                ("num_gws", SYNC_RESOURCES as u64),
                ("max_engine_clk_fcompute", ENGINE_MEGAHERTZ),
                ("capability", capabilities),
                ("debug_prop", debugging.properties()),
            ],
            memory_banks: vec![bank(heap, self.vram)],
            caches: vec![cache(1, 16), cache(2, 4096)],
            links: std::iter::once(link(node, 0)).chain(self.links_from(node)).collect(),
        }
    }

    /// The versions of the graphics core, the copy engine and the bus interface of a GPU of this
    /// kind, by their hardware ids. Only programs that do without ROCr ask, and only of these kinds.
    pub fn parts(&self) -> Option<[(usize, [u8; 3]); 3]> {
        let [core, copier, bus] = match self.target.instruction_set() {
            InstructionSet::Cdna3 => [[9, 4, 3], [4, 4, 2], [7, 9, 0]],
            InstructionSet::Cdna4 => [[9, 5, 0], [4, 4, 4], [7, 9, 1]],
            InstructionSet::Rdna3 => [[11, 0, 0], [6, 0, 0], [4, 3, 0]],
            InstructionSet::Rdna35 => [[11, 5, 0], [6, 1, 0], [7, 11, 0]],
            InstructionSet::Rdna4 => [[12, 0, 0], [7, 0, 0], [6, 3, 1]],
            _ => return None,
        };
        Some([(11, core), (42, copier), (108, bus)])
    }

    pub fn device_info(&self) -> drm::DeviceInfo {
        let mut info = drm::DeviceInfo {
            device_id: DEVICE_ID,
            family: match self.target.family() {
                Family::Gfx9 => drm::FAMILY_VEGA,
                Family::Gfx10 => drm::FAMILY_NAVI,
                Family::Gfx11 => drm::FAMILY_GFX11,
                Family::Gfx12 => drm::FAMILY_GFX12,
            },
            shader_engines: 1,
            shader_arrays_per_engine: 1,
            counter_kilohertz: (WALL_CLOCK_HERTZ / 1000) as u32,
            max_engine_kilohertz: ENGINE_MEGAHERTZ * 1000,
            active_compute_units: self.devices.compute_units,
            first_address: FIRST_ADDRESS,
            last_address: LAST_ADDRESS + 1,
            address_alignment: PAGE_SIZE as u32,
            fragment_size: 2 << 20,
            ..Default::default()
        };
        info.compute_unit_bitmap[0] = bytemuck::cast((1u128 << self.devices.compute_units) - 1);
        info
    }
}

/// A GPU as the program's runtime is shown it.
pub fn gpu_node(target: Target, devices: Devices, gpu: u8) -> Node {
    Model::new(target, devices, false).gpu_node(gpu)
}

pub fn gpu_id(gpu: u8) -> u32 {
    FIRST_GPU_ID + u32::from(gpu)
}

pub fn render_node(gpu: u8) -> String {
    format!("renderD{}", FIRST_RENDER_MINOR - u64::from(gpu))
}

fn system_value(name: libc::c_int) -> u64 {
    // SAFETY: the call takes no pointer.
    unsafe { libc::sysconf(name) }.max(1) as u64
}

fn bank(heap: u64, size: u64) -> Properties {
    vec![("heap_type", heap), ("size_in_bytes", size), ("width", 64), ("mem_clk_max", 1000)]
}

/// A data cache of the GPU.
fn cache(level: u64, kibibytes: u64) -> Properties {
    vec![
        ("processor_id_low", 1 << 31),
        ("level", level),
        ("size", kibibytes),
        ("cache_line_size", 64),
        ("type", 9),
    ]
}

/// A PCI Express link with atomics, without which runtimes refuse kernels that print.
fn link(from: u64, to: u64) -> Properties {
    vec![("type", 2), ("node_from", from), ("node_to", to), ("weight", 20), ("flags", 1)]
}
