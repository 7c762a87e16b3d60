//! The machine that the program is shown: this one's processors and memory, and one GPU.

use wavebreak_gpu::clock::WALL_CLOCK_HERTZ;
use wavebreak_gpu::{RESIDENT_WAVES, SYNC_RESOURCES};
use wavebreak_isa::{Family, Target};
use wavebreak_kfd::drm;
use wavebreak_kfd::memory::PAGE_SIZE;
use wavebreak_kfd::topology::{Node, Properties, capability, heap};
use wavebreak_object::TargetId;

use super::debug::Support;

pub const GPU_ID: u32 = 0x5742;
/// Far from 128, where a real card's node would be.
pub const RENDER_NODE_PATH: &str = "/dev/dri/renderD191";
const RENDER_MINOR: u64 = 191;

/// The addresses that a process may map for the GPU.
pub const FIRST_ADDRESS: u64 = 0x10000;
pub const LAST_ADDRESS: u64 = (1 << 47) - 1;

/// Programs work out from these how many waves can run at once.
const WAVES_PER_UNIT: u64 = 32;
const COMPUTE_UNITS: u64 = RESIDENT_WAVES as u64 / WAVES_PER_UNIT;
const AMD_VENDOR_ID: u64 = 0x1002;
/// No product has it, so runtimes go by `gfx_target_version`.
const DEVICE_ID: u32 = 0xfff0;
const ENGINE_MEGAHERTZ: u64 = 1000;

pub struct Model {
    target: Target,
    pub large_bar: bool,
    pub system_memory: u64,
    pub vram: u64,
}

impl Model {
    /// With a large BAR the host can map all of VRAM.
    pub fn new(target: Target, large_bar: bool) -> Self {
        let system_memory = system_value(libc::_SC_PHYS_PAGES) * PAGE_SIZE;
        // VRAM is the host's memory too, and takes up room only once it is touched.
        let vram = (system_memory / 4 * 3).next_multiple_of(1 << 20);
        Self { target, large_bar, system_memory, vram }
    }

    /// Whether a GPU would run such code. Ours have xnack off and, where it exists, SRAM ECC on.
    pub fn runs(target: Target, code: &TargetId) -> bool {
        target.runs(&code.processor) && code.xnack != Some(true) && code.sramecc != Some(false)
    }

    pub fn nodes(&self) -> [Node; 2] {
        [self.cpu_node(), self.gpu_node()]
    }

    fn cpu_node(&self) -> Node {
        Node {
            properties: vec![
                ("cpu_cores_count", system_value(libc::_SC_NPROCESSORS_ONLN)),
                ("simd_count", 0),
                ("cpu_core_id_base", 0),
            ],
            memory_banks: vec![bank(heap::SYSTEM, self.system_memory)],
            // Runtimes take this link to mean that the host can reach VRAM.
            links: if self.large_bar { vec![link(0, 1)] } else { vec![] },
            ..Node::default()
        }
    }

    fn gpu_node(&self) -> Node {
        let [major, minor, stepping] = self.target.version().map(u64::from);
        let simds_per_unit = if self.target.family() == Family::Gfx9 { 4 } else { 2 };
        let debugging = Support::of(self.target);
        let mut capabilities = capability::DOORBELL_TYPE_2 | debugging.capabilities();
        if self.target.has_sram_ecc() {
            capabilities |= capability::SRAM_ECC;
        }
        let heap = if self.large_bar { heap::PUBLIC_VRAM } else { heap::PRIVATE_VRAM };
        Node {
            gpu_id: GPU_ID,
            name: self.target.name().into(),
            properties: vec![
                ("cpu_cores_count", 0),
                ("simd_count", COMPUTE_UNITS * simds_per_unit),
                ("simd_id_base", 1 << 31),
                ("max_waves_per_simd", WAVES_PER_UNIT / simds_per_unit),
                ("lds_size_in_kb", (self.target.lds_bytes() >> 10).into()),
                ("wave_front_size", self.target.default_wave_size().lanes() as u64),
                ("array_count", 1),
                ("simd_arrays_per_engine", 1),
                ("cu_per_simd_array", COMPUTE_UNITS),
                ("simd_per_cu", simds_per_unit),
                ("max_slots_scratch_cu", WAVES_PER_UNIT),
                ("gfx_target_version", major * 10000 + minor * 100 + stepping),
                ("vendor_id", AMD_VENDOR_ID),
                ("device_id", DEVICE_ID.into()),
                ("drm_render_minor", RENDER_MINOR),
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
            links: vec![link(1, 0)],
        }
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
            active_compute_units: COMPUTE_UNITS as u32,
            first_address: FIRST_ADDRESS,
            last_address: LAST_ADDRESS + 1,
            address_alignment: PAGE_SIZE as u32,
            fragment_size: 2 << 20,
            ..Default::default()
        };
        info.compute_unit_bitmap[0][0] = (1 << COMPUTE_UNITS) - 1;
        info
    }
}

/// The GPU as the program's runtime is shown it.
pub fn gpu_node(target: Target) -> Node {
    Model::new(target, false).gpu_node()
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
