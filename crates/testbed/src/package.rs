//! The C libraries under the names that their users know, with their headers and build packages.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use crate::folders;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Library {
    Dbgapi,
    Agent,
}

struct Parts {
    package: &'static str,
    soname: &'static str,
    other_name: &'static str,
    /// A folder of the checkout whose files are installed as they are.
    files: Option<&'static str>,
}

impl Library {
    pub const ALL: [Self; 2] = [Self::Dbgapi, Self::Agent];

    fn parts(self) -> Parts {
        match self {
            Self::Dbgapi => Parts {
                package: "wavebreak-dbgapi",
                soname: "librocm-dbgapi.so.0",
                other_name: "librocm-dbgapi.so",
                files: Some("crates/dbgapi/package"),
            },
            Self::Agent => Parts {
                package: "wavebreak-agent",
                soname: "librocm-debug-agent.so.2",
                other_name: "librocr_debug_agent64.so",
                files: None,
            },
        }
    }

    /// The Cargo package that builds it.
    pub fn package(self) -> &'static str {
        self.parts().package
    }

    /// Puts the library under `prefix`, and gives its path. `built` is Cargo's folder for a profile.
    pub fn lay_out(self, built: &Path, prefix: &Path) -> Result<PathBuf> {
        let Parts { package, soname, other_name, files } = self.parts();
        let file = built.join(format!("deps/lib{}.so", package.replace('-', "_")));
        let installed = prefix.join("lib").join(soname);
        install_file(&file, &installed)?;
        let link = prefix.join("lib").join(other_name);
        if !link.is_symlink() {
            symlink(soname, link)?;
        }
        if let Some(folder) = files.map(|folder| folders::checkout().join(folder)) {
            for file in folders::files(&folder, &["cmake", "h", "pc"])? {
                install_file(&file, &prefix.join(file.strip_prefix(&folder)?))?;
            }
        }
        Ok(installed)
    }

    /// Lays out the library that was built with the running test, and gives the prefix.
    pub fn prefix(self) -> Result<PathBuf> {
        let built = folders::profile_folder()?;
        let prefix = built.join("package");
        let _lock = folders::lock(&prefix)?;
        self.lay_out(&built, &prefix).and(Ok(prefix))
    }
}

/// Copies a file unless the copy is current. A program that has the old one open keeps it.
pub fn install_file(from: &Path, to: &Path) -> Result<()> {
    let bytes = fs::read(from).with_context(|| format!("cannot read {}", from.display()))?;
    if fs::read(to).is_ok_and(|installed| installed == bytes) {
        return Ok(());
    }
    let folder = to.parent().context("the copy has no folder")?;
    fs::create_dir_all(folder)?;
    let mut copy = NamedTempFile::new_in(folder)?;
    copy.write_all(&bytes)?;
    let is_program = fs::metadata(from)?.permissions().mode() & 0o100 != 0;
    copy.as_file().set_permissions(Permissions::from_mode(if is_program {
        0o755
    } else {
        0o644
    }))?;
    copy.persist(to)?;
    Ok(())
}
