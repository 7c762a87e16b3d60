//! The kernel's driver, and whether this user may open its devices.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;

use nix::unistd::{Gid, Group};
use wavebreak_kfd::process::Version;
use wavebreak_kfd::{Command, DEVICE_PATH, Request};

use super::Check;

/// The first with the debug interface.
pub const DEBUG_VERSION: (u32, u32) = (1, 13);

/// A cause, and its cure.
pub type Refusal = (String, String);

/// Its version, or why it cannot be had.
pub struct Driver(Result<(u32, u32), Refusal>);

impl Driver {
    pub fn open() -> Self {
        Self(open(DEVICE_PATH).and_then(|device| {
            let mut version = Version::default();
            let request = Request::for_output(Command::GetVersion, size_of_val(&version));
            // SAFETY: the request writes a `Version`.
            match unsafe { libc::ioctl(device.as_raw_fd(), request.0.into(), &mut version) } {
                0 => Ok((version.major, version.minor)),
                _ => Err(refusal(DEVICE_PATH, &io::Error::last_os_error())),
            }
        }))
    }

    pub fn version(&self) -> Option<(u32, u32)> {
        self.0.as_ref().ok().copied()
    }

    pub fn refusal(&self) -> Option<Refusal> {
        self.0.clone().err()
    }
}

pub fn render_node_refusal(minor: u64) -> Option<Refusal> {
    open(&format!("/dev/dri/renderD{minor}")).err()
}

fn open(path: &str) -> Result<File, Refusal> {
    File::options().read(true).write(true).open(path).map_err(|error| refusal(path, &error))
}

fn refusal(path: &str, error: &io::Error) -> Refusal {
    let group = || Group::from_gid(Gid::from_raw(fs::metadata(path).ok()?.gid())).ok()?;
    let cure = match (error.raw_os_error(), group()) {
        (Some(libc::EACCES), Some(group)) if group.gid.as_raw() != 0 => {
            format!("sudo usermod -aG {} $USER, and log in again", group.name)
        }
        (Some(libc::EACCES), _) => format!("have {path} belong to a group that you are in"),
        (Some(libc::ENOENT | libc::EPERM), _) => {
            "in a container, pass --device=/dev/kfd --device=/dev/dri".into()
        }
        _ => "see what the driver says: sudo dmesg | grep -E 'amdgpu|kfd'".into(),
    };
    (format!("{path} cannot be used: {error}"), cure)
}

/// There is a driver to open only if the topology has a GPU.
pub fn checks(driver: Option<&Driver>) -> Vec<Check> {
    vec![match driver.map(Driver::version) {
        Some(Some((major, minor))) => Check::fine(format!("KFD {major}.{minor}, at {DEVICE_PATH}")),
        Some(None) => {
            Check::note(format!("its version is unknown, as {DEVICE_PATH} cannot be used"))
        }
        None if has_amd_card() => Check::problem(
            "the machine has an AMD graphics device, but the compute driver (KFD) offers no GPU",
            "sudo modprobe amdgpu; if that is loaded, see why: sudo dmesg | grep -E 'amdgpu|kfd'",
        ),
        None => Check::fine("none is needed, as there is no AMD GPU"),
    }]
}

/// Whether the PCI bus has a display controller or a processing accelerator of AMD's.
fn has_amd_card() -> bool {
    let mut devices = fs::read_dir("/sys/bus/pci/devices").into_iter().flatten().flatten();
    devices.any(|device| {
        let read = |name| fs::read_to_string(device.path().join(name)).unwrap_or_default();
        read("vendor").trim() == "0x1002"
            && ["0x03", "0x12"].iter().any(|class| read("class").starts_with(class))
    })
}
