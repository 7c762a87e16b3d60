//! The tree of small text files in which the driver describes CPUs and GPUs.

use std::fmt::Write;

pub const ROOT: &str = "/sys/devices/virtual/kfd/kfd/topology";

/// Bits of a node's `capability` property.
pub mod capability {
    pub const WATCH_POINTS: u64 = 1 << 7;
    /// The base-2 logarithm of how many there are.
    pub const WATCH_POINTS_LOG2_MASK: u64 = 0xf << 8;
    pub const DOORBELL_TYPE_2: u64 = 2 << 12;
    pub const TRAP_DEBUG: u64 = 1 << 15;
    pub const LAUNCH_OVERRIDE: u64 = 1 << 16;
    pub const LAUNCH_MODE: u64 = 1 << 17;
    pub const PRECISE_MEMORY: u64 = 1 << 18;
    pub const SRAM_ECC: u64 = 1 << 26;
    pub const DEBUG_FIRMWARE: u64 = 1 << 29;
    pub const PRECISE_ALU: u64 = 1 << 30;
}

/// Fields of a node's `debug_prop` property.
pub mod debug_property {
    /// The lowest and the highest bit of an address that a watch's mask can leave out.
    pub const WATCH_LOW_BIT_MASK: u64 = 0xf;
    pub const WATCH_HIGH_BIT_MASK: u64 = 0x3f << 4;
    /// Waves know their dispatch even if they began before a debugger came.
    pub const DISPATCH_INFO_ALWAYS_VALID: u64 = 1 << 10;
    pub const WATCH_POINTS_EXCLUSIVE: u64 = 1 << 11;
}

/// Values of a memory bank's `heap_type` property.
pub mod heap {
    pub const SYSTEM: u64 = 0;
    /// VRAM that the host can map.
    pub const PUBLIC_VRAM: u64 = 1;
    pub const PRIVATE_VRAM: u64 = 2;
}

/// A `properties` file: a name and a number on each line.
pub type Properties = Vec<(&'static str, u64)>;

/// A CPU (with `gpu_id` 0) or a GPU.
#[derive(Clone, Debug, Default)]
pub struct Node {
    pub gpu_id: u32,
    pub name: String,
    /// All but the counts of the three lists below.
    pub properties: Properties,
    pub memory_banks: Vec<Properties>,
    pub caches: Vec<Properties>,
    pub links: Vec<Properties>,
}

/// Every file of the tree, as its path below [`ROOT`] and its text.
pub fn files(nodes: &[Node]) -> Vec<(String, String)> {
    let system = [("platform_oem", 0), ("platform_id", 0), ("platform_rev", 0)];
    let mut files =
        vec![("generation_id".into(), "1\n".into()), ("system_properties".into(), text(&system))];
    for (index, node) in nodes.iter().enumerate() {
        let mut add = |path: &str, text| files.push((format!("nodes/{index}/{path}"), text));
        let mut properties = text(&node.properties);
        let lists = [
            ("mem_banks", &node.memory_banks),
            ("caches", &node.caches),
            ("io_links", &node.links),
        ];
        for (folder, list) in lists {
            properties += &text(&[(&format!("{folder}_count"), list.len() as u64)]);
            for (position, entry) in list.iter().enumerate() {
                add(&format!("{folder}/{position}/properties"), text(entry));
            }
        }
        add("properties", properties);
        add("gpu_id", format!("{}\n", node.gpu_id));
        add("name", format!("{}\n", node.name));
    }
    files
}

fn text(properties: &[(&str, u64)]) -> String {
    properties.iter().fold(String::new(), |mut text, (name, value)| {
        let _ = writeln!(text, "{name} {value}");
        text
    })
}
