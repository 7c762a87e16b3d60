//! `cargo xtask conformance`: other projects' test suites, which take too long for every change.

mod frameworks;
mod gdb;
mod install;
mod libraries;

use std::fs;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use strum::Display;
use wavebreak_testbed::{LibraryTests, target_folder};

use self::libraries::{Mode, Selection, Table};
use crate::cargo::Profile;
use crate::dist::Build;

#[derive(clap::Args)]
pub struct Arguments {
    /// The suites to run [default: all]
    suites: Vec<Suite>,
    /// Run nothing, and print what earlier runs found
    #[arg(long)]
    table: bool,
    /// Test this copy of wavebreak, which a rebuild does not disturb
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    #[command(flatten)]
    build: Build,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone, Copy, Display, ValueEnum)]
#[strum(serialize_all = "kebab-case")]
enum Suite {
    /// gdb's own tests of AMD GPUs, with gdb built on our librocm-dbgapi
    Gdb,
    /// The tarball, the .deb and `cargo install`, as an ordinary user
    Install,
    /// Programs in Triton, tinygrad and OpenMP, run and debugged
    Frameworks,
    /// rocRAND's tests
    Rocrand,
    /// piglit's tests of OpenCL programs
    Piglit,
    /// rocPRIM's tests, without the giant sizes
    Rocprim,
    /// CLBlast's tests
    Clblast,
    /// rocBLAS's quick GEMM tests
    Rocblas,
    /// rocRAND's tests, under `wavebreak check`
    CheckRocrand,
    /// rocPRIM's block and scan tests, under `wavebreak check`
    CheckRocprim,
}

/// What a suite works with. It installs whatever else it needs, prints its counts, and gives an
/// error if a test failed.
struct Setting {
    name: String,
    /// Cargo's folder with the binary and the libraries.
    built: PathBuf,
    binary: Option<PathBuf>,
    /// The suite's own folder, which is kept between runs.
    folder: PathBuf,
    selection: Selection,
}

impl Setting {
    fn new(suite: Suite, built: &Path, top: &Path, selection: Selection) -> Result<Self> {
        let name = suite.to_string();
        let folder = top.join(&name);
        fs::create_dir_all(&folder)?;
        Ok(Self { name, built: built.into(), binary: None, folder, selection })
    }

    fn wavebreak(&self) -> PathBuf {
        self.binary.clone().unwrap_or_else(|| self.built.join("wavebreak"))
    }
}

impl Suite {
    fn run(self, setting: &Setting) -> Result<()> {
        println!("== {self}");
        match self {
            Self::Gdb => gdb::run(setting),
            Self::Install => install::run(setting),
            Self::Frameworks => frameworks::run(setting),
            Self::Rocrand => libraries::run(setting, LibraryTests::Rocrand, Mode::Run),
            Self::Piglit => libraries::run(setting, LibraryTests::Piglit, Mode::Run),
            Self::Rocprim => libraries::run(setting, LibraryTests::Rocprim, Mode::Run),
            Self::Clblast => libraries::run(setting, LibraryTests::Clblast, Mode::Run),
            Self::Rocblas => libraries::run(setting, LibraryTests::Rocblas, Mode::Run),
            Self::CheckRocrand => libraries::run(setting, LibraryTests::Rocrand, Mode::Check),
            Self::CheckRocprim => libraries::run(setting, LibraryTests::Rocprim, Mode::Check),
        }
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let suites =
        if arguments.suites.is_empty() { Suite::value_variants() } else { &arguments.suites };
    let top = target_folder()?.join("conformance");
    let (mut table, mut failed) = (Table::default(), Vec::new());
    let built = if arguments.table { PathBuf::new() } else { arguments.build.run()? };
    for &suite in suites {
        let mut setting = Setting::new(suite, &built, &top, arguments.selection.clone())?;
        setting.binary = arguments.binary.as_ref().map(fs::canonicalize).transpose()?;
        if !arguments.table
            && let Err(error) = suite.run(&setting)
        {
            eprintln!("error: {error:#}");
            failed.push(suite.to_string());
        }
        table.add(&setting.name, &setting.folder)?;
    }
    print!("{table}");
    ensure!(failed.is_empty(), "these suites failed: {}", failed.join(", "));
    Ok(())
}

/// What `cargo xtask test` runs: a few tests of the suites that are small downloads.
pub fn sample() -> Result<()> {
    let top = target_folder()?.join("conformance/sample");
    for (suite, one_in) in [(Suite::Rocrand, 100), (Suite::Piglit, 60), (Suite::Clblast, 50)] {
        let selection = Selection { sample: NonZeroU32::new(one_in), ..Selection::default() };
        suite.run(&Setting::new(suite, &Profile::Development.folder()?, &top, selection)?)?;
    }
    Ok(())
}
