//! Tables of descriptors.

use std::os::fd::RawFd;
use std::{fs, io};

/// Closes every descriptor of the calling thread but these.
///
/// # Safety
/// Their owners must never use this thread's table again.
pub unsafe fn close_all_but(kept: &[RawFd]) -> io::Result<()> {
    let entries = fs::read_dir("/proc/thread-self/fd")?.flatten();
    let open: Vec<RawFd> =
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|descriptor| !kept.contains(descriptor)) {
        // SAFETY: the caller vouches for the owners.
        unsafe { libc::close(descriptor) };
    }
    Ok(())
}

/// Gives the calling thread a table of its own, with nothing in it.
///
/// # Safety
/// The thread must own no descriptor.
pub unsafe fn start_empty_table() -> io::Result<()> {
    // SAFETY: only the thread's new copy of the table is emptied.
    unsafe {
        // Linux has this from 5.9. Docker forbids the older way, so neither serves everywhere.
        if libc::syscall(libc::SYS_close_range, 0, u32::MAX, libc::CLOSE_RANGE_UNSHARE) == 0 {
            return Ok(());
        }
        nix::errno::Errno::result(libc::unshare(libc::CLONE_FILES))?;
        close_all_but(&[])
    }
}
