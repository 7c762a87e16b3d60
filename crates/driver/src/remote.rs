//! The ordinary memory of another process.

use std::io::{IoSlice, IoSliceMut};
use std::path::{Path, PathBuf};

use bytemuck::Pod;
use nix::errno::Errno;
use nix::sys::uio::{RemoteIoVec, process_vm_readv, process_vm_writev};
use nix::unistd::Pid;
use wavebreak_kfd::memory::PAGE_SIZE;

/// Reached through any one of the process's threads. Every failure is `EFAULT`.
#[derive(Clone, Copy)]
pub struct Remote(pub Pid);

impl Remote {
    pub fn read(self, address: u64, out: &mut [u8]) -> nix::Result<()> {
        let there = [RemoteIoVec { base: address as usize, len: out.len() }];
        whole(process_vm_readv(self.0, &mut [IoSliceMut::new(out)], &there), there[0].len)
    }

    pub fn write(self, address: u64, bytes: &[u8]) -> nix::Result<()> {
        let there = [RemoteIoVec { base: address as usize, len: bytes.len() }];
        whole(process_vm_writev(self.0, &[IoSlice::new(bytes)], &there), bytes.len())
    }

    pub fn read_pod<T: Pod>(self, address: u64) -> nix::Result<T> {
        let mut value = T::zeroed();
        self.read(address, bytemuck::bytes_of_mut(&mut value))?;
        Ok(value)
    }

    pub fn write_pod<T: Pod>(self, address: u64, value: &T) -> nix::Result<()> {
        self.write(address, bytemuck::bytes_of(value))
    }

    /// False once the thread has ended, or has given up its memory on the way.
    pub fn exists(self) -> bool {
        let anywhere = [RemoteIoVec { base: 0, len: 1 }];
        process_vm_readv(self.0, &mut [IoSliceMut::new(&mut [0])], &anywhere) != Err(Errno::ESRCH)
    }

    /// Our way to a path that the process has named.
    pub fn resolve(self, path: &Path) -> PathBuf {
        Path::new(&format!("/proc/{}/cwd", self.0)).join(path)
    }

    /// A C string of at most `limit` bytes, without its end.
    pub fn read_string(self, address: u64, limit: usize) -> nix::Result<Vec<u8>> {
        let mut text = Vec::new();
        while text.len() < limit {
            let next = address.wrapping_add(text.len() as u64);
            let mut piece = [0; 256];
            // The string may end just before an unmapped page.
            let length = piece.len().min((PAGE_SIZE - next % PAGE_SIZE) as usize);
            self.read(next, &mut piece[..length])?;
            let end = piece[..length].iter().position(|&byte| byte == 0);
            text.extend(&piece[..end.unwrap_or(length)]);
            if end.is_some() {
                return Ok(text);
            }
        }
        Err(Errno::EFAULT)
    }
}

fn whole(moved: nix::Result<usize>, length: usize) -> nix::Result<()> {
    if moved == Ok(length) { Ok(()) } else { Err(Errno::EFAULT) }
}
