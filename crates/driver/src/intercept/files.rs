//! The read-only files that a machine with an AMD GPU has, and the probe.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::sys::memfd::{MFdFlags, memfd_create};
use wavebreak_kfd::topology;

use super::listing::Listing;
use crate::device::{Model, render_node};
use crate::launch::PROBE_PATH;

enum Content {
    Bytes(Cow<'static, [u8]>),
    /// A folder of numbered entries, made at the first open.
    Folder(usize, Option<Listing>),
    /// The real list of kernel modules, with ours added.
    Modules,
}

pub struct VirtualFiles(HashMap<PathBuf, Content>);

impl VirtualFiles {
    pub fn new(model: &Model) -> Self {
        let root = Path::new(topology::ROOT);
        let nodes = model.nodes();
        let mut files = HashMap::from([
            (root.join("nodes"), Content::Folder(nodes.len(), None)),
            (PROBE_PATH.into(), Content::Bytes(wavebreak_probe::LIBRARY.into())),
            // rocminfo looks for the kernel module, directly or through lsmod.
            ("/sys/module/amdgpu/initstate".into(), Content::Bytes(b"live\n".into())),
            ("/sys/module/amdgpu/holders".into(), Content::Folder(0, None)),
            ("/proc/modules".into(), Content::Modules),
        ]);
        for (path, text) in topology::files(&nodes) {
            files.insert(root.join(path), Content::Bytes(text.into_bytes().into()));
        }
        for (gpu, parts) in model.devices.indices().filter_map(|gpu| Some((gpu, model.parts()?))) {
            let die = PathBuf::from(format!(
                "/sys/class/drm/{}/device/ip_discovery/die/0",
                render_node(gpu)
            ));
            for (id, version) in parts {
                for (name, number) in ["major", "minor", "revision"].into_iter().zip(version) {
                    let text = format!("{number}\n").into_bytes();
                    files.insert(die.join(format!("{id}/0/{name}")), Content::Bytes(text.into()));
                }
                files.insert(die.clone(), Content::Folder(id + 1, None));
            }
        }
        Self(files)
    }

    /// `None` if the path is none of our business.
    pub fn open(&mut self, path: &Path) -> Option<io::Result<File>> {
        let Some(content) = self.0.get_mut(path) else {
            // A real GPU's nodes must not show through.
            return path.starts_with(topology::ROOT).then(|| Err(Errno::ENOENT.into()));
        };
        Some(match content {
            Content::Bytes(bytes) => file_holding(bytes),
            Content::Folder(_, Some(listing)) => listing.open(),
            Content::Folder(entries, listing) => {
                Listing::new(*entries).and_then(|new| listing.insert(new).open())
            }
            Content::Modules => {
                let mut modules = fs::read_to_string(path).unwrap_or_default();
                if !modules.lines().any(|line| line.starts_with("amdgpu ")) {
                    modules += "amdgpu 4096 0 - Live 0x0000000000000000\n";
                }
                file_holding(modules.as_bytes())
            }
        })
    }
}

pub fn file_holding(bytes: &[u8]) -> io::Result<File> {
    let file = File::from(memfd_create(c"wavebreak", MFdFlags::MFD_CLOEXEC)?);
    file.write_all_at(bytes, 0)?;
    Ok(file)
}
