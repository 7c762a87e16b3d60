//! A folder whose entries are named 0, 1, 2 and so on, made without touching any disk.
//!
//! Runtimes count the topology's nodes by listing a folder, and an open can only be answered with
//! a real one. A temporary folder could be left behind. But `/proc` lists a thread's descriptors
//! by number, so a sleeping thread that has just that many will do.

use std::fs::File;
use std::io;
use std::os::fd::IntoRawFd;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Sender, channel};

use nix::sys::eventfd::EventFd;

use crate::descriptors::start_empty_table;

pub struct Listing {
    path: PathBuf,
    /// The thread ends when this is dropped.
    _keep_alive: Sender<()>,
}

impl Listing {
    pub fn new(entries: usize) -> io::Result<Self> {
        let (keep_alive, dropped) = channel();
        let (answer, answered) = channel();
        std::thread::Builder::new().name("listing".into()).spawn(move || {
            let _ = answer.send(own_descriptors(entries));
            let _ = dropped.recv();
        })?;
        Ok(Self { path: answered.recv().map_err(io::Error::other)??, _keep_alive: keep_alive })
    }

    pub fn open(&self) -> io::Result<File> {
        File::open(&self.path)
    }
}

/// Gives the calling thread a table of exactly `count` descriptors, and returns its folder.
fn own_descriptors(count: usize) -> io::Result<PathBuf> {
    // SAFETY: the thread is new.
    unsafe { start_empty_table() }?;
    for _ in 0..count {
        let _ = std::os::fd::OwnedFd::from(EventFd::new()?).into_raw_fd();
    }
    Ok(Path::new("/proc").join(std::fs::read_link("/proc/thread-self")?).join("fd"))
}
