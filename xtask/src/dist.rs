//! `cargo xtask dist`: the installed tree, and a tarball and a Debian package of it.

mod deb;
mod extension;
mod notices;
pub mod portable;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use wavebreak_testbed::{Library, Run, checkout, files, install_file, target_folder};

use crate::cargo::{self, Profile};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const TREE: [&str; 4] = ["bin", "include", "lib", "share"];
const BINARY: &str = "bin/wavebreak";
const DOCUMENTS: &str = "share/doc/wavebreak";
const MAN_PAGES: &str = "share/man/man1";
const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "share/bash-completion/completions/wavebreak"),
    ("fish", "share/fish/vendor_completions.d/wavebreak.fish"),
    ("zsh", "share/zsh/site-functions/_wavebreak"),
];
/// Whatever the builder's umask is.
const PERMISSIONS: &str = "u=rwX,go=rX";

#[derive(clap::Args)]
pub struct Build {
    #[arg(long, default_value = "release")]
    profile: Profile,
    /// Take what Cargo last built with that profile
    #[arg(long)]
    no_build: bool,
}

impl Build {
    /// Builds everything that is installed, and gives Cargo's folder for the profile.
    pub fn run(&self) -> Result<PathBuf> {
        if self.no_build {
            return self.profile.folder();
        }
        cargo::build(&packages(), self.profile)
    }
}

/// The Cargo packages that are shipped.
fn packages() -> Vec<&'static str> {
    [&["wavebreak"][..], &Library::ALL.map(Library::package)].concat()
}

pub fn run(build: &Build) -> Result<()> {
    let prefix = target_folder()?.join("dist");
    let Archives { tarball, deb } = assemble(&build.run()?, &prefix)?;
    for path in [prefix, tarball, deb] {
        println!("{}", path.display());
    }
    Ok(())
}

pub struct Archives {
    pub tarball: PathBuf,
    pub deb: PathBuf,
}

/// Replaces `prefix` with the tree and its archives. `built` is Cargo's folder for a profile.
pub fn assemble(built: &Path, prefix: &Path) -> Result<Archives> {
    if prefix.exists() {
        fs::remove_dir_all(prefix)?;
    }
    let machine_code = lay_out_code(built, prefix)?;
    lay_out_help(prefix)?;
    extension::write(&prefix.join("share/wavebreak"))?;

    let is_release = built == Profile::Release.folder()?;
    let mut glibc = Vec::new();
    for path in machine_code {
        let bytes = fs::read(&path)?;
        let text = String::from_utf8_lossy(&bytes);
        if is_release {
            portable::check(&text).with_context(|| format!("cannot ship {}", path.display()))?;
        }
        glibc = glibc.max(portable::newest_glibc(&text));
    }
    Ok(Archives { tarball: tarball(prefix)?, deb: deb::write(prefix, &glibc)? })
}

/// Gives the paths of the binary and the libraries.
fn lay_out_code(built: &Path, prefix: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = vec![prefix.join(BINARY)];
    install_file(&built.join("wavebreak"), &paths[0])?;
    for library in Library::ALL {
        paths.push(library.lay_out(built, prefix)?);
    }
    let mut strip = Command::new("strip");
    strip.args(["--strip-unneeded", "--remove-section=.comment"]).args(&paths).run()?.success()?;
    Ok(paths)
}

fn lay_out_help(prefix: &Path) -> Result<()> {
    let wavebreak = || Command::new(prefix.join(BINARY));
    wavebreak().arg("man-pages").arg(prefix.join(MAN_PAGES)).run()?.success()?;
    for (shell, path) in COMPLETIONS {
        let script = wavebreak().args(["completions", shell]).run()?.success()?.stdout;
        write(&prefix.join(path), &script)?;
    }

    let documents = prefix.join(DOCUMENTS);
    let top = ["CHANGELOG.md", "LICENSE-APACHE", "LICENSE-MIT", "README.md"];
    let mut paths = Vec::from(top.map(|name| checkout().join(name)));
    paths.extend(files(Path::new("docs"), &["md", "png"])?);
    paths.extend(files(Path::new("editors/helix"), &["toml"])?);
    paths.extend(files(Path::new("examples"), &["c", "cl", "h", "hip", "tour"])?);
    for path in paths {
        install_file(&path, &documents.join(path.strip_prefix(checkout())?))?;
    }
    notices::write(&documents)
}

fn tarball(prefix: &Path) -> Result<PathBuf> {
    let name = format!("wavebreak-{VERSION}");
    let path = prefix.join(format!("{name}-x86_64-linux.tar.gz"));
    let mut tar = Command::new("tar");
    tar.args(["--create", "--gzip", "--sort=name", "--owner=0", "--group=0", "--numeric-owner"]);
    // With the S, the targets of links stay as they are.
    tar.args([format!("--mode={PERMISSIONS}"), format!("--transform=s,^,{name}/,S")]);
    tar.arg("--file").arg(&path).args(TREE).current_dir(prefix).run()?.success()?;
    Ok(path)
}

fn write(path: &Path, text: &str) -> Result<()> {
    fs::create_dir_all(path.parent().context("the file has no folder")?)?;
    Ok(fs::write(path, text)?)
}

/// The folder of the Rust toolchain that builds the workspace.
fn rust_folder() -> Result<PathBuf> {
    let mut rustc = Command::new("rustc");
    let printed = rustc.arg("--print=sysroot").current_dir(checkout()).run()?.success()?.stdout;
    Ok(printed.trim_end().into())
}
