//! The Debian package. Its libraries have AMD's names, so they stay out of the linker's path.

use std::env;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use wavebreak_testbed::{Run, files};

use super::portable::dotted;
use super::{DOCUMENTS, MAN_PAGES, PERMISSIONS, VERSION};

const PRIVATE_PREFIX: &str = "usr/lib/wavebreak";

const DESCRIPTION: &str = "\
debugger for AMD GPU programs that needs no GPU
 Wavebreak runs unmodified HIP, OpenCL and HSA programs, through AMD's own
 runtimes, on a software GPU. It debugs their host and GPU code together,
 explains crashes and hangs, and finds memory errors and races.
 .
 Stand-ins for AMD's librocm-dbgapi and debug agent are in /usr/lib/wavebreak,
 where only programs that are pointed to them find them.
";

const LICENCE: &str = "\
Wavebreak may be used under the MIT licence below or, as you choose, under the
Apache License 2.0, which is in /usr/share/common-licenses/Apache-2.0.

THIRD-PARTY-NOTICES and RUST-NOTICES.html, in this folder, cover the code of
others that is compiled in.
";

/// Packs the tree in `prefix`, which needs that version of `glibc`, and gives the package's path.
pub(super) fn write(prefix: &Path, glibc: &[u32]) -> Result<PathBuf> {
    let stage = tempfile::tempdir_in(prefix)?;
    let root = stage.path();
    for (folders, place) in [(["bin", "share"], "usr"), (["include", "lib"], PRIVATE_PREFIX)] {
        fs::create_dir_all(root.join(place))?;
        output(
            prefix,
            "cp --archive",
            [&folders.map(PathBuf::from)[..], &[root.join(place)]].concat(),
        )?;
    }
    follow_policy(root)?;

    let listing = output(root, "find usr -type f", [""; 0])?;
    let mut paths = Vec::from_iter(listing.lines());
    paths.sort();
    super::write(&root.join("DEBIAN/md5sums"), &output(root, "md5sum", paths)?)?;
    let usage = output(root, "du --summarize --apparent-size --block-size=1K", ["usr"])?;
    let size = usage.split_whitespace().next().context("du gave no size")?;
    fs::write(root.join("DEBIAN/control"), control(size, glibc))?;
    output(root, "chmod --recursive", [PERMISSIONS, "."])?;

    let path = prefix.join(format!("wavebreak_{VERSION}_amd64.deb"));
    // Ubuntu's default is zstd, which Debian before 12 cannot unpack.
    output(root, "dpkg-deb --root-owner-group -Zxz -z2 --build .", [&path])?;
    Ok(path)
}

/// Moves, compresses and words things as Debian wants them.
fn follow_policy(root: &Path) -> Result<()> {
    let usr = root.join("usr");
    fs::rename(usr.join("share/zsh/site-functions"), usr.join("share/zsh/vendor-completions"))?;
    for entry in fs::read_dir(root.join(PRIVATE_PREFIX).join("lib"))? {
        let entry = entry?;
        if entry.file_type()?.is_file() {
            fs::set_permissions(entry.path(), Permissions::from_mode(0o644))?;
        }
    }

    let documents = usr.join(DOCUMENTS);
    let mit = fs::read_to_string(documents.join("LICENSE-MIT"))?;
    fs::write(documents.join("copyright"), format!("{LICENCE}\n{mit}"))?;
    let changelog = documents.join("changelog");
    fs::rename(documents.join("CHANGELOG.md"), &changelog)?;
    let mut compressed = files(&usr.join(MAN_PAGES), &["1"])?;
    compressed.push(changelog);
    output(root, "gzip --best --no-name", compressed).map(drop)
}

fn control(kibibytes: &str, glibc: &[u32]) -> String {
    // The project has no address of its own. This is the variable that Debian's tools read.
    let address = env::var("DEBEMAIL").map(|address| format!(" <{address}>")).unwrap_or_default();
    let glibc = dotted(glibc);
    format!(
        "Package: wavebreak\n\
         Version: {VERSION}\n\
         Architecture: amd64\n\
         Maintainer: The Wavebreak contributors{address}\n\
         Installed-Size: {kibibytes}\n\
         Depends: libc6 (>= {glibc}), libgcc-s1 | libgcc1\n\
         Suggests: hipcc, rocm-opencl-icd\n\
         Section: devel\n\
         Priority: optional\n\
         Description: {DESCRIPTION}"
    )
}

/// Runs `line`, which is split at spaces, with more arguments.
fn output(
    folder: &Path,
    line: &str,
    more: impl IntoIterator<Item: AsRef<OsStr>>,
) -> Result<String> {
    let (program, options) = line.split_once(' ').unwrap_or((line, ""));
    let mut command = Command::new(program);
    command.args(options.split_whitespace()).args(more).current_dir(folder);
    Ok(command.run()?.success()?.stdout)
}
