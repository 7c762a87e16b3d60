//! The OpenCL kernels in `bench/workloads`, for the benchmark and for the test of their results.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::{Program, Run, Stack, folders, tool};

/// In each folder, names the kernels whose results may be rounded differently on two devices.
const FLOATING_POINT_LIST: &str = "floating-point.txt";
const TOLERANCE: f64 = 1e-4;

/// A kernel that `clrun.c` can run.
pub struct Workload {
    pub name: String,
    /// The name of its folder.
    pub set: String,
    pub source: PathBuf,
    /// How many work-groups a full run has.
    pub groups: u32,
    is_exact: bool,
}

/// What runs a workload.
#[derive(Clone, Copy)]
pub enum Device<'a> {
    Pocl,
    /// With these options.
    Oclgrind(&'a [&'a str]),
    /// AMD's OpenCL runtime under this `wavebreak` binary. With no `simd` path, it chooses.
    Wavebreak {
        binary: &'a Path,
        /// Such as `run` or `check`, and its options.
        subcommand: &'a [&'a str],
        target: &'a str,
        simd: Option<&'a str>,
    },
}

pub struct Measurement {
    pub groups: u32,
    /// The best of three launches.
    pub seconds: f64,
    pub checksum: f64,
    pub peak_memory: u64,
}

impl Workload {
    /// Every workload, set by set.
    pub fn all() -> Result<Vec<Self>> {
        let mut sources = folders::files(Path::new("bench/workloads"), &["cl"])?;
        sources.sort_by(|left, right| left.parent().cmp(&right.parent()));
        sources
            .iter()
            .map(|source| Self::read(source).with_context(|| source.display().to_string()))
            .collect()
    }

    fn read(source: &Path) -> Result<Self> {
        let name = source.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let set = source
            .parent()
            .and_then(Path::file_name)
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let text = fs::read_to_string(source)?;
        let groups =
            text.strip_prefix("// groups=").and_then(|rest| rest.split(' ').next()?.parse().ok());
        let groups = groups.context("the first line must be `// groups=N local=M`")?;
        let rounded = fs::read_to_string(source.with_file_name(FLOATING_POINT_LIST))
            .context(FLOATING_POINT_LIST)?;
        let is_exact = !rounded.split_whitespace().any(|listed| listed == name);
        Ok(Self { name, set, source: source.into(), groups, is_exact })
    }

    /// Runs the first `groups` work-groups.
    pub fn run(&self, device: Device, groups: u32) -> Result<Measurement> {
        let finished =
            device.clrun()?.arg(&self.source).arg(groups.to_string()).run()?.success()?;
        // The debugger prints lines of its own around it.
        let line =
            finished.stdout.lines().find_map(|line| line.strip_prefix(&format!("{groups} ")));
        let [seconds, checksum] = line.unwrap_or_default().split(' ').collect::<Vec<_>>()[..]
        else {
            bail!("expected three numbers, but got {finished}");
        };
        let (seconds, checksum) = (seconds.parse()?, checksum.parse()?);
        Ok(Measurement { groups, seconds, checksum, peak_memory: finished.peak_memory })
    }

    /// Runs as many work-groups as `reference` did, and verifies the result against it.
    pub fn run_like(&self, reference: &Measurement, device: Device) -> Result<Measurement> {
        let measurement = self.run(device, reference.groups)?;
        self.verify(&measurement, reference)?;
        Ok(measurement)
    }

    /// Fails unless the checksums agree: exactly, or to 1e-4 for a floating-point kernel.
    pub fn verify(&self, actual: &Measurement, reference: &Measurement) -> Result<()> {
        let (actual, expected) = (actual.checksum, reference.checksum);
        ensure!(expected != 0.0, "the reference run of {} wrote nothing", self.name);
        let allowed = if self.is_exact { 0.0 } else { TOLERANCE * expected.abs() };
        ensure!(
            (actual - expected).abs() <= allowed,
            "the checksum of {} is {actual:e}, not {expected:e}",
            self.name
        );
        Ok(())
    }
}

impl Device<'_> {
    fn clrun(self) -> Result<Command> {
        let clrun = |stack| Program::new("bench/workloads/clrun.c").flags(&["-O2"]).build(stack);
        let mut command;
        match self {
            Self::Pocl => command = Stack::Pocl.command(clrun(Stack::Pocl)?)?,
            Self::Oclgrind(options) => {
                command = tool("oclgrind")?;
                command.args(options).arg(clrun(Stack::Pocl)?);
            }
            Self::Wavebreak { binary, subcommand, target, simd } => {
                command = Stack::B.command(binary)?;
                command.envs(simd.map(|simd| ("WAVEBREAK_SIMD", simd)));
                command.args(subcommand).args(["--gpu", target]).arg(clrun(Stack::B)?);
            }
        }
        Ok(command)
    }
}
