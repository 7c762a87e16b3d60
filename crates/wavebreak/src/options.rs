//! The options that the subcommands which start a program share.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::str::FromStr;
use std::sync::Arc;
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};
use bytesize::ByteSize;
use wavebreak_driver::{LaunchError, NamePattern, Program, Selection};
use wavebreak_gpu::{Config, Devices, Gpu, MAX_GPUS, Observer, Schedule, Simd};
use wavebreak_isa::{Target, UnknownTarget};

use crate::notify;

#[derive(Clone, Copy, PartialEq, Eq)]
enum GpuChoice {
    Software(Target),
    Hardware,
}

impl FromStr for GpuChoice {
    type Err = UnknownTarget;

    fn from_str(name: &str) -> Result<Self, UnknownTarget> {
        if name == "hardware" { Ok(Self::Hardware) } else { name.parse().map(Self::Software) }
    }
}

fn parse_vram(text: &str) -> Result<u64, String> {
    // The runtimes need some for themselves.
    const RANGE: std::ops::RangeInclusive<ByteSize> = ByteSize::mib(256)..=ByteSize::tib(1);
    let size = Some(text.parse::<ByteSize>()?).filter(|size| RANGE.contains(size));
    size.map(|size| size.0).ok_or(format!("it must be from {} to {}", RANGE.start(), RANGE.end()))
}

#[derive(clap::Args)]
pub struct GpuOptions {
    /// The GPU to be, such as gfx90a, or "hardware" for the machine's own [default: the newest that the program has code for]
    #[arg(long, value_name = "TARGET", env = "WAVEBREAK_GPU")]
    gpu: Option<GpuChoice>,
    /// How many software GPUs there are [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=MAX_GPUS as i64))]
    gpus: Option<u8>,
    /// The compute units of each software GPU [default: 8]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(Devices::COMPUTE_UNITS))]
    compute_units: Option<u32>,
    /// The memory of each software GPU, such as 16GiB [default: three quarters of the machine's]
    #[arg(long, value_name = "SIZE", value_parser = parse_vram)]
    vram: Option<u64>,
    /// Worker threads for the software GPU [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Run waves on one thread, in an order that the same seed repeats
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

impl GpuOptions {
    /// None for a software GPU. Fails, with the reason, if the machine's own cannot be debugged.
    pub fn hardware_target(&self, program: &Program) -> Result<Option<Target>> {
        if self.gpu != Some(GpuChoice::Hardware) {
            return Ok(None);
        }
        ensure!(
            self.seed.is_none() && self.threads.is_none(),
            "--seed and --threads need the software GPU"
        );
        ensure!(
            (self.gpus, self.compute_units, self.vram) == (None, None, None),
            "--gpus, --compute-units and --vram need the software GPU"
        );
        crate::doctor::hardware_target(program).map(Some)
    }

    /// Says which target it took, if there was a choice.
    pub fn choose_target(&self, program: &Program) -> Result<Target> {
        let choice = program.choose_target(match self.gpu {
            Some(GpuChoice::Hardware) => bail!("this command needs the software GPU"),
            Some(GpuChoice::Software(target)) => Some(target),
            None => None,
        })?;
        if !choice.alternatives.is_empty() {
            let others: Vec<_> = choice.alternatives.iter().map(|target| target.name()).collect();
            let (target, others) = (choice.target, others.join(" or "));
            notify(format_args!("using a software {target}; --gpu can choose {others} instead"));
        }
        Ok(choice.target)
    }

    /// `default_seed` applies unless the user has given a seed, or asked for several threads.
    pub fn start_gpu(
        &self,
        target: Target,
        default_seed: Option<u64>,
        observer: Arc<dyn Observer>,
    ) -> Result<Arc<Gpu>> {
        let threads = self.threads.and_then(|threads| NonZeroUsize::new(threads.into()));
        let seed = self.seed.or(default_seed.filter(|_| self.threads.unwrap_or(1) == 1));
        let schedule = match (seed, threads) {
            (Some(seed), _) => Schedule::Ordered { seed },
            (None, Some(threads)) => Schedule::Free { threads },
            (None, None) => Schedule::Free { threads: thread::available_parallelism()? },
        };
        let usual = Devices::default();
        let devices = Devices {
            count: self.gpus.unwrap_or(usual.count),
            compute_units: self.compute_units.unwrap_or(usual.compute_units),
            vram: self.vram,
        };
        let config = Config { target, devices, schedule, simd: simd()?, observer };
        Ok(Arc::new(Gpu::new(config).context("cannot start the software GPU")?))
    }
}

/// The vector instructions that the software GPU uses.
pub fn simd() -> Result<Simd> {
    match env::var_os("WAVEBREAK_SIMD").filter(|name| !name.is_empty()) {
        Some(name) => name.to_string_lossy().parse().context("WAVEBREAK_SIMD"),
        None => Ok(Simd::best()),
    }
}

/// Which dispatches are checked or recorded. The rest run at full speed.
#[derive(clap::Args)]
pub struct SelectionOptions {
    /// Take only the dispatches of this kernel; * and ? are wildcards. May be repeated
    #[arg(long = "kernel", value_name = "PATTERN")]
    kernels: Vec<NamePattern>,
    /// Pass over the first N dispatches that would be taken
    #[arg(long, value_name = "N", default_value_t = 0)]
    skip: u64,
    /// Take no more than N dispatches
    #[arg(long, value_name = "N")]
    count: Option<u64>,
}

impl SelectionOptions {
    pub fn selection(&self) -> Selection {
        Selection { kernels: self.kernels.clone(), skip: self.skip, count: self.count }
    }
}

#[derive(clap::Args)]
pub struct ProgramArguments {
    /// The program, and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl ProgramArguments {
    pub fn find(&self) -> Result<Program, LaunchError> {
        Program::find(&self.command[0], self.command[1..].to_vec())
    }

    /// For a program that is only to be read, and so need not be one that can run here.
    pub fn find_any_file(&self) -> Result<Option<Program>, LaunchError> {
        let Some((name, arguments)) = self.command.split_first() else { return Ok(None) };
        let (path, name, arguments) = (name.into(), name.clone(), arguments.into());
        let as_given = Program { path, name, arguments, ..Program::default() };
        if as_given.path.is_file() { Ok(Some(as_given)) } else { self.find().map(Some) }
    }
}
