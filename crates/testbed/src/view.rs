//! Starting a program with another system's files, or as another user.
//!
//! The child builds its own view of the file system between `fork` and `exec`, so no wrapper
//! process stands between a test and its program, and the installs are never written to.

use std::ffi::{CStr, CString, OsStr};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, OFlag, open};
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::sys::stat::Mode;
use nix::unistd::{self, Gid, Uid, getgid, getuid};

use crate::folders;
use crate::install::System;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum User {
    Current,
    Ordinary,
}

const NOBODY: u32 = 65534;
const GLIBC_FILES: [&str; 3] = ["ld-linux-x86-64.so.2", "libc.so.6", "libm.so.6"];
const UBUNTU_RESTRICTION: &str = "kernel.apparmor_restrict_unprivileged_userns";

pub(crate) fn command(system: &System, user: User, program: &OsStr) -> Result<Command> {
    let gives_up_root = user == User::Ordinary && getuid().is_root();
    if !gives_up_root && system.is_host() {
        return Ok(command_in(None, program));
    }
    let ours = vec![folders::checkout().into(), folders::target_folder()?];
    let view = View::plan(&system.root()?, Some(system.glibc()), ours, gives_up_root)?;
    Ok(command_in(Some(view), program))
}

/// An ordinary user's command in `root`. With no version of its `glibc`, that is never replaced.
pub(crate) fn command_without_checkout(
    root: &Path,
    glibc: Option<[u32; 2]>,
    program: &OsStr,
) -> Result<Command> {
    let view = View::plan(root, glibc, Vec::new(), getuid().is_root())?;
    let mut command = command_in(Some(view), program);
    command.current_dir(std::env::temp_dir());
    Ok(command)
}

fn command_in(view: Option<View>, program: &OsStr) -> Command {
    let mut command = Command::new(program);
    // The user's own ROCm or toolchain must not stand in for the stack's.
    for name in ["LD_LIBRARY_PATH", "ROCM_PATH", "HIP_PATH", "OCL_ICD_VENDORS"] {
        command.env_remove(name);
    }
    command.env("PATH", "/usr/sbin:/usr/bin").env("LC_ALL", "C.UTF-8");

    if let Some(view) = view {
        if view.gives_up_root {
            command.env("HOME", "/nonexistent");
        }
        // SAFETY: `enter` only makes system calls, on data prepared before the fork.
        unsafe { command.pre_exec(move || Ok(view.enter()?)) };
    }
    command
}

enum Step {
    Unshare(CloneFlags),
    Write { file: &'static CStr, text: String },
    KeepMountsPrivate,
    Folder(CString),
    MountEmpty(CString),
    Bind { from: CString, to: CString },
    Link { text: CString, at: CString },
    ChangeRoot(CString),
    GiveUpRoot,
}

struct View {
    /// Where the new root is put together.
    stage: PathBuf,
    gives_up_root: bool,
    steps: Vec<Step>,
}

impl View {
    fn plan(
        root: &Path,
        glibc: Option<[u32; 2]>,
        mut shared: Vec<PathBuf>,
        gives_up_root: bool,
    ) -> Result<Self> {
        let stacks = folders::stacks()?;
        let stage = stacks.with_file_name("view");
        fs::create_dir_all(&stage)?;
        let mut view = Self { stage, gives_up_root, steps: namespace_steps()? };
        let top = c_path(&view.stage)?;
        view.steps.push(Step::MountEmpty(top.clone()));

        for name in ["usr", "etc", "var"] {
            view.steps.push(Step::Folder(view.inside(name)?));
            view.bind(&root.join(name), name)?;
        }
        for name in ["bin", "sbin", "lib", "lib64"] {
            let text = c_path(&Path::new("usr").join(name))?;
            view.steps.push(Step::Link { text, at: view.inside(name)? });
        }
        // What the host built may need the host's C library, which also runs older programs.
        if let Some(glibc) = glibc
            && host_glibc()?.as_slice() > glibc.as_slice()
        {
            for name in GLIBC_FILES {
                let file = Path::new("/usr/lib/x86_64-linux-gnu").join(name);
                view.bind(&file, &file)?;
            }
        }

        shared.extend(["/dev", "/proc", "/sys", "/tmp"].map(PathBuf::from));
        shared.extend([stacks, std::env::temp_dir()]);
        shared.sort();
        shared.dedup();
        let mut covered = Vec::new();
        for folder in shared {
            view.share(&folder, &mut covered)?;
        }

        view.steps.push(Step::ChangeRoot(top));
        if gives_up_root {
            view.steps.push(Step::GiveUpRoot);
        }
        Ok(view)
    }

    /// Shows a host folder at its own path. A folder on the way that is closed to the ordinary
    /// user, as root's home is, is covered by an open one.
    fn share(&mut self, folder: &Path, covered: &mut Vec<PathBuf>) -> Result<()> {
        let mut way: Vec<_> = folder.ancestors().collect();
        way.pop();
        for step in way.into_iter().rev() {
            self.steps.push(Step::Folder(self.inside(step)?));
            let mode = fs::metadata(step).with_context(|| step.display().to_string())?.mode();
            if self.gives_up_root
                && mode & libc::S_IXOTH == 0
                && !covered.iter().any(|path| path == step)
            {
                self.steps.push(Step::MountEmpty(self.inside(step)?));
                covered.push(step.into());
            }
        }
        if !covered.iter().any(|path| path == folder) {
            return self.bind(folder, folder);
        }
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.is_dir() {
                self.steps.push(Step::Folder(self.inside(&path)?));
                self.bind(&path, &path)?;
            }
        }
        Ok(())
    }

    fn bind(&mut self, from: &Path, to: impl AsRef<Path>) -> Result<()> {
        self.steps.push(Step::Bind { from: c_path(from)?, to: self.inside(to)? });
        Ok(())
    }

    fn inside(&self, path: impl AsRef<Path>) -> Result<CString> {
        let path = path.as_ref();
        c_path(&self.stage.join(path.strip_prefix("/").unwrap_or(path)))
    }

    fn enter(&self) -> nix::Result<()> {
        self.steps.iter().try_for_each(Step::take)
    }
}

impl Step {
    /// Runs after `fork`, so it must not allocate.
    fn take(&self) -> nix::Result<()> {
        const NONE: Option<&CStr> = None;
        match self {
            Self::Unshare(flags) => unshare(*flags),
            Self::Write { file, text } => {
                unistd::write(open(*file, OFlag::O_WRONLY, Mode::empty())?, text.as_bytes())
                    .map(drop)
            }
            Self::KeepMountsPrivate => {
                mount(NONE, c"/", NONE, MsFlags::MS_REC | MsFlags::MS_PRIVATE, NONE)
            }
            Self::Folder(path) => match unistd::mkdir(&**path, Mode::from_bits_truncate(0o755)) {
                Err(Errno::EEXIST) => Ok(()),
                other => other,
            },
            Self::MountEmpty(path) => {
                mount(Some(c"tmpfs"), &**path, Some(c"tmpfs"), MsFlags::empty(), Some(c"mode=755"))
            }
            Self::Bind { from, to } => {
                mount(Some(&**from), &**to, NONE, MsFlags::MS_BIND | MsFlags::MS_REC, NONE)
            }
            Self::Link { text, at } => unistd::symlinkat(&**text, AT_FDCWD, &**at),
            Self::ChangeRoot(root) => {
                let mut folder = [0u8; libc::PATH_MAX as usize];
                // SAFETY: the buffer is as long as the call is told.
                if unsafe { libc::getcwd(folder.as_mut_ptr().cast(), folder.len()) }.is_null() {
                    return Err(Errno::last());
                }
                unistd::chroot(&**root)?;
                unistd::chdir(CStr::from_bytes_until_nul(&folder).map_err(|_| Errno::ENAMETOOLONG)?)
            }
            Self::GiveUpRoot => {
                unistd::setgroups(&[])?;
                unistd::setgid(Gid::from_raw(NOBODY))?;
                unistd::setuid(Uid::from_raw(NOBODY))
            }
        }
    }
}

/// An ordinary user may mount only inside a user namespace. They keep their own ids there, and
/// `exec` takes the namespace's privileges away again.
fn namespace_steps() -> Result<Vec<Step>> {
    if getuid().is_root() {
        return Ok(vec![Step::Unshare(CloneFlags::CLONE_NEWNS), Step::KeepMountsPrivate]);
    }
    let restriction =
        fs::read_to_string(Path::new("/proc/sys").join(UBUNTU_RESTRICTION.replace('.', "/")));
    ensure!(
        !restriction.is_ok_and(|value| value.trim() == "1"),
        "entering a stack needs user namespaces: run `sudo sysctl {UBUNTU_RESTRICTION}=0`"
    );
    Ok(vec![
        Step::Unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNS),
        Step::Write { file: c"/proc/self/setgroups", text: "deny".into() },
        Step::Write { file: c"/proc/self/uid_map", text: format!("{0} {0} 1", getuid()) },
        Step::Write { file: c"/proc/self/gid_map", text: format!("{0} {0} 1", getgid()) },
        Step::KeepMountsPrivate,
    ])
}

fn host_glibc() -> Result<Vec<u32>> {
    // SAFETY: glibc returns a static, terminated string.
    let version = unsafe { CStr::from_ptr(libc::gnu_get_libc_version()) };
    Ok(version.to_str()?.split('.').map(str::parse).collect::<Result<_, _>>()?)
}

fn c_path(path: &Path) -> Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}
