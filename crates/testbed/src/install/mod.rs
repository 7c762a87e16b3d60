//! Installing the stacks, each from a recipe, into the user's cache folder.

mod conda;
mod debian;
mod unpacked;
mod wheel;

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::thread::{self, ScopedJoinHandle};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

pub(crate) use conda::{ACTIONLINT, GLIBC_228, GROMACS, POCL_7, ROCM_63};
pub(crate) use debian::{
    FRAMEWORKS, GDB, GDB_SUITE, JSON_SCHEMA, NUMPY, OPEN_MPI, ROCM_52, ROCM_57, System, TOOLS,
    USER_MACHINE,
};
pub(crate) use unpacked::{
    AMD_DBGAPI, CLBLAST_TESTS, GDB_SOURCE, HELIX, PIGLIT, ROCBLAS_TESTS, ROCPRIM_TESTS,
    ROCRAND_TESTS,
};
pub(crate) use wheel::{AMD_LLVM, DEBUGPY, PYTHON_LINTERS, TINYGRAD, TRITON};

use crate::{Stack, folders};

/// Installs whatever `stacks` need and this machine lacks, and does `other_work` meanwhile.
pub fn install_while<T>(stacks: &[Stack], other_work: impl FnOnce() -> Result<T>) -> Result<T> {
    ensure!(cfg!(target_arch = "x86_64"), "the ROCm stacks need an x86-64 machine");
    let mut recipes: Vec<_> = stacks.iter().flat_map(|stack| stack.recipes()).collect();
    if stacks.contains(&Stack::A) {
        recipes.push(&GDB);
        recipes.push(&NUMPY);
    }
    recipes.extend(stacks.iter().flat_map(|stack| stack.extras()));
    install_recipes(recipes, other_work)
}

pub(crate) fn install_recipes<T>(
    mut recipes: Vec<&dyn Recipe>,
    other_work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    recipes.sort_by_key(|recipe| recipe.name());
    recipes.dedup_by_key(|recipe| recipe.name());
    if !recipes.iter().all(|recipe| recipe.is_installed().unwrap_or(false)) {
        debian::ask_for_root()?;
    }
    thread::scope(|scope| {
        let installing = scope.spawn(|| {
            // apt-get runs only once at a time, and the other installers come from it.
            debian::install_on_host(
                recipes.iter().flat_map(|recipe| recipe.host_packages()).collect(),
            )?;
            let jobs: Vec<_> =
                recipes.iter().map(|recipe| scope.spawn(|| recipe.install())).collect();
            jobs.into_iter().try_for_each(join)
        });
        let result = other_work();
        join(installing).and(result)
    })
}

fn join(job: ScopedJoinHandle<Result<()>>) -> Result<()> {
    job.join().expect("an installer panicked")
}

/// Something to install. Its stamp, written last, holds the recipe's text, so an install that was
/// cut short or whose recipe has changed is done again.
pub(crate) trait Recipe: Sync {
    fn name(&self) -> &'static str;

    /// Everything that decides what the install holds.
    fn text(&self) -> String;

    /// The packages that the host must have before [`Recipe::create`].
    fn host_packages(&self) -> Vec<&'static str>;

    /// Fills the folder, replacing what was there.
    fn create(&self, log: &Log) -> Result<()>;

    fn folder(&self) -> Result<PathBuf> {
        Ok(folders::stacks()?.join(self.name()))
    }

    fn stamp(&self) -> Result<PathBuf> {
        Ok(self.folder()?.join("wavebreak-recipe"))
    }

    fn is_installed(&self) -> Result<bool> {
        Ok(fs::read_to_string(self.stamp()?).is_ok_and(|text| text == self.text()))
    }

    fn install(&self) -> Result<()> {
        let _lock = folders::lock(&self.folder()?)?;
        if self.is_installed()? {
            return Ok(());
        }
        let started = Instant::now();
        eprintln!("Installing {}", self.folder()?.display());
        if self.stamp()?.exists() {
            fs::remove_file(self.stamp()?)?;
        }
        self.create(&Log::new(self.name())?)?;
        fs::write(self.stamp()?, self.text())?;
        eprintln!("Installed {} in {} s", self.name(), started.elapsed().as_secs());
        Ok(())
    }
}

/// Keeps an installer's output out of sight unless it fails.
pub(crate) struct Log {
    path: PathBuf,
    file: File,
}

impl Log {
    fn new(name: &str) -> Result<Self> {
        let path = folders::stacks()?.join(name).with_added_extension("log");
        Ok(Self { file: File::create(&path)?, path })
    }

    fn run(&self, command: &mut Command) -> Result<()> {
        command.stdin(Stdio::null()).stdout(self.file.try_clone()?).stderr(self.file.try_clone()?);
        let status = command.status().with_context(|| format!("cannot run {command:?}"))?;
        ensure!(
            status.success(),
            "{command:?} failed ({status}):\n{}",
            String::from_utf8_lossy(&fs::read(&self.path)?)
        );
        Ok(())
    }
}
