//! `cargo xtask conformance`: other projects' test suites, which take too long for every change.

mod frameworks;
mod gdb;
mod libraries;

use std::fs;
use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use strum::Display;
use wavebreak_testbed::target_folder;

use crate::dist::Build;

#[derive(clap::Args)]
pub struct Arguments {
    /// The suites to run [default: all]
    suites: Vec<Suite>,
    /// The GPU for the libraries' tests
    #[arg(long, default_value = "gfx90a")]
    gpu: String,
    /// Run only every Nth of the libraries' tests
    #[arg(long, value_name = "N", default_value = "1")]
    sample: NonZeroU32,
    #[command(flatten)]
    build: Build,
}

#[derive(Clone, Copy, Display, ValueEnum)]
#[strum(serialize_all = "kebab-case")]
enum Suite {
    /// gdb's own tests of AMD GPUs, with gdb built on our librocm-dbgapi
    Gdb,
    /// Programs in Triton, tinygrad and OpenMP, run and debugged
    Frameworks,
    /// rocRAND's tests, under `wavebreak check`
    CheckRocrand,
    /// rocPRIM's block and scan tests, under `wavebreak check`
    CheckRocprim,
}

/// What a suite works with. It installs whatever else it needs, prints its counts, and gives an
/// error if a test failed.
struct Setting {
    /// Cargo's folder with the binary and the libraries.
    built: PathBuf,
    /// The suite's own folder, which is kept between runs.
    folder: PathBuf,
    gpu: String,
    sample: NonZeroU32,
}

impl Setting {
    fn wavebreak(&self) -> PathBuf {
        self.built.join("wavebreak")
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let built = arguments.build.run()?;
    let suites =
        if arguments.suites.is_empty() { Suite::value_variants() } else { &arguments.suites };
    let mut failed = Vec::new();
    for suite in suites {
        println!("== {suite}");
        let folder = target_folder()?.join("conformance").join(suite.to_string());
        fs::create_dir_all(&folder)?;
        let (gpu, sample) = (arguments.gpu.clone(), arguments.sample);
        let setting = Setting { built: built.clone(), folder, gpu, sample };
        let outcome = match suite {
            Suite::Gdb => gdb::run(&setting),
            Suite::Frameworks => frameworks::run(&setting),
            Suite::CheckRocrand => libraries::check_rocrand(&setting),
            Suite::CheckRocprim => libraries::check_rocprim(&setting),
        };
        if let Err(error) = outcome {
            eprintln!("error: {error:#}");
            failed.push(suite.to_string());
        }
    }
    ensure!(failed.is_empty(), "these suites failed: {}", failed.join(", "));
    Ok(())
}
