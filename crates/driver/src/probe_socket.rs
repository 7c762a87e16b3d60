//! Where the probe finds us when the program runs on a real driver.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::process;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use nix::sys::socket::{getsockopt, sockopt};
use wavebreak_probe::{LIBRARY, Request, Ring, SOCKET_VARIABLE};

use crate::device::{check_file_size, unshrinkable_file};
use crate::intercept::file_holding;
use crate::launch::{PROBE_PATH, with_words_first};
use crate::{LaunchError, ProbeLog, Program};

pub struct ProbeSocket {
    listener: UnixListener,
    /// The program loads the probe from this.
    _library: File,
}

/// A process whose runtime is starting. It waits for [`ProbeCaller::admit`], or for this to be dropped.
pub struct ProbeCaller {
    pub pid: u32,
    pub log: Arc<ProbeLog>,
    ring: File,
    stream: UnixStream,
}

fn path_for_others(file: &File) -> String {
    format!("/proc/{}/fd/{}", process::id(), file.as_raw_fd())
}

impl ProbeSocket {
    /// Also tells the program to load the probe, and the probe where we are.
    pub fn for_program(program: &mut Program) -> Result<Self, LaunchError> {
        check_file_size(LIBRARY.len().max(size_of::<Ring>()) as u64)?;
        // Containers may share these names, and not their process ids.
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let (name, library) =
            (format!("wavebreak-{}-{now}", process::id()), file_holding(LIBRARY)?);
        let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name)?)?;
        // Beneath the virtual driver, its probe would call too.
        let users = std::env::var_os("HSA_TOOLS_LIB").map(|list| {
            let rest = list.as_bytes().strip_prefix(PROBE_PATH.as_bytes()).map(<[u8]>::trim_ascii);
            rest.map_or(list.clone(), |rest| OsStr::from_bytes(rest).into())
        });
        let tools = with_words_first(&path_for_others(&library), users);
        program.environment.extend([
            ("HSA_TOOLS_LIB".into(), Some(tools)),
            (OsStr::from_bytes(SOCKET_VARIABLE.to_bytes()).into(), Some(name.into())),
        ]);
        Ok(Self { listener, _library: library })
    }

    /// Anyone can connect, and only our descendants are answered.
    pub fn accept(&self) -> io::Result<ProbeCaller> {
        loop {
            let (stream, _) = self.listener.accept()?;
            let pid = getsockopt(&stream, sockopt::PeerCredentials)?.pid() as u32;
            if std::iter::successors(parent(pid), |pid| parent(*pid)).any(|it| it == process::id())
            {
                let ring = unshrinkable_file(c"wavebreak-ring", size_of::<Ring>() as u64)?;
                return Ok(ProbeCaller { pid, log: ProbeLog::shared(&ring)?.into(), ring, stream });
            }
        }
    }
}

fn parent(pid: u32) -> Option<u32> {
    let status = fs::read(format!("/proc/{pid}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()
}

impl ProbeCaller {
    pub fn admit(&self) -> io::Result<()> {
        (&self.stream).write_all(path_for_others(&self.ring).as_bytes())
    }

    /// Readable when there is a request, or the process has gone.
    pub fn requests(&self) -> BorrowedFd<'_> {
        self.stream.as_fd()
    }

    /// Fails once the process has ended, or has become another program.
    pub fn serve(&self, read_code: impl FnOnce()) -> io::Result<()> {
        let mut request = [0];
        (&self.stream).read_exact(&mut request)?;
        if request == [Request::ReadCode as u8] {
            read_code()
        } else {
            self.log.drain()
        }
        (&self.stream).write_all(&request)
    }
}
