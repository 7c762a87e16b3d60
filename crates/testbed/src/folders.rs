//! Where things are kept.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// The top folder of the repository.
pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("this crate is in crates/")
}

/// Cargo's build folder, wherever it was told to put it.
pub fn target_folder() -> Result<PathBuf> {
    Ok(profile_folder()?.parent().context("Cargo's build folder has no name")?.into())
}

/// Cargo's folder for the profile that built this program.
pub(crate) fn profile_folder() -> Result<PathBuf> {
    let program = std::env::current_exe()?;
    let profile =
        program.ancestors().find(|path| path.ends_with("debug") || path.ends_with("release"));
    Ok(profile.context("this program is not in Cargo's build folder")?.into())
}

/// The files with one of `extensions` in a folder of the checkout and below it, in order.
pub fn files(folder: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(checkout().join(folder))? {
        let path = entry?.path();
        if path.is_dir() {
            found.extend(files(&path, extensions)?);
        } else if path
            .extension()
            .is_some_and(|extension| extensions.iter().any(|wanted| extension == *wanted))
        {
            found.push(path);
        }
    }
    found.sort();
    Ok(found)
}

/// The folder that holds every install, in the user's cache.
pub(crate) fn stacks() -> Result<PathBuf> {
    let chosen =
        std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = chosen.or_else(|| Some(std::env::home_dir()?.join(".cache")));
    Ok(cache.context("set HOME or XDG_CACHE_HOME")?.join("wavebreak/stacks"))
}

/// Waits until no other thread or process works on `folder`. Dropping the file lets the next in.
pub(crate) fn lock(folder: &Path) -> Result<File> {
    let path = folder.with_added_extension("lock");
    let locked = || {
        fs::create_dir_all(folder.parent().unwrap_or(folder))?;
        let file = File::create(&path)?;
        file.lock().map(|()| file)
    };
    locked().with_context(|| format!("cannot lock {}", path.display()))
}
