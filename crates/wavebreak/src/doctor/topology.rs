//! Reading a KFD topology, or whatever is left of one in a copy.

use std::collections::HashMap;
use std::path::Path;
use std::{fs, io};

/// Far more than a node has to say.
const MAX_FILE_SIZE: u64 = 1 << 20;

pub struct Node {
    pub number: u32,
    pub name: Option<String>,
    gpu_id: Option<u64>,
    properties: HashMap<String, u64>,
}

impl Node {
    fn read(number: u32, folder: &Path) -> Self {
        let properties = text(&folder.join("properties")).unwrap_or_default();
        let property = |line: &str| {
            let mut words = line.split_whitespace();
            Some((words.next()?.to_lowercase(), words.next()?.parse().ok()?))
        };
        Self {
            number,
            name: text(&folder.join("name")).and_then(|name| Some(name.lines().next()?.into())),
            gpu_id: text(&folder.join("gpu_id")).and_then(|id| id.parse().ok()),
            properties: properties.split(['\n', '\r']).filter_map(property).collect(),
        }
    }

    pub fn property(&self, name: &str) -> Option<u64> {
        self.properties.get(name).copied()
    }

    /// Every node's properties have a `simd_count`, if they can be read at all.
    pub fn is_described(&self) -> bool {
        ["simd_count", "gfx_target_version"].iter().any(|name| self.property(name).is_some())
    }

    pub fn is_gpu(&self) -> bool {
        let signs = [self.property("simd_count"), self.property("gfx_target_version"), self.gpu_id];
        signs.iter().flatten().any(|&sign| sign != 0)
    }
}

/// The folder may be `topology`, its parent, `nodes` within it, or one node.
pub fn read(folder: &Path) -> io::Result<Vec<Node>> {
    if folder.join("properties").is_file() {
        return Ok(vec![Node::read(number_of(folder).unwrap_or(0), folder)]);
    }
    let within =
        ["nodes", "topology/nodes"].iter().find_map(|at| fs::read_dir(folder.join(at)).ok());
    let mut nodes = Vec::new();
    for entry in within.map_or_else(|| fs::read_dir(folder), Ok)? {
        let path = entry?.path();
        nodes.extend(number_of(&path).map(|number| Node::read(number, &path)));
    }
    nodes.sort_by_key(|node| node.number);
    Ok(nodes)
}

fn number_of(folder: &Path) -> Option<u32> {
    folder.file_name()?.to_str()?.parse().ok()
}

/// An archive of sysfs pads its files with zeros.
fn text(path: &Path) -> Option<String> {
    if path.metadata().is_ok_and(|file| !file.is_file() || file.len() > MAX_FILE_SIZE) {
        return None;
    }
    let text = String::from_utf8_lossy(&fs::read(path).ok()?).replace(['\0', '\u{feff}'], "");
    Some(text.trim().into())
}
