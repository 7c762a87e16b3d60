//! The benchmark's kernels give PoCL's results through AMD's OpenCL runtime.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use wavebreak_gpu::Simd;
use wavebreak_testbed::{Device, Measurement, Workload};

use crate::support::WAVEBREAK;

/// Each run has this fraction of the benchmark's work-groups.
const FRACTION: u32 = 16;

static REFERENCES: LazyLock<Result<Vec<(Workload, Measurement)>>> = LazyLock::new(|| {
    let on_pocl = |workload: Workload| {
        let reference = workload.run(Device::Pocl, workload.groups / FRACTION)?;
        Ok((workload, reference))
    };
    Workload::all()?.into_iter().map(on_pocl).collect()
});

/// What goes wrong on `target` with every `stride`th workload, from the `first` on.
fn failures(target: &str, simd: Simd, first: usize, stride: usize) -> Vec<String> {
    failures_under("run", target, simd, (first, stride))
}

fn failures_under(
    subcommand: &str,
    target: &str,
    simd: Simd,
    (first, stride): (usize, usize),
) -> Vec<String> {
    let references = REFERENCES.as_ref().unwrap_or_else(|error| panic!("{error:#}"));
    assert!(references.len() > first, "the workloads were not found");
    let (binary, subcommand) = (Path::new(WAVEBREAK), &[subcommand]);
    let device = Device::Wavebreak { binary, subcommand, target, simd: Some(simd.name()) };
    let sample = references.iter().skip(first).step_by(stride);
    let errors =
        sample.filter_map(|(workload, reference)| workload.run_like(reference, device).err());
    errors.map(|error| format!("on {target} with {simd}: {error:#}")).collect()
}

fn assert_none(failures: impl IntoIterator<Item = String>) {
    let failures = Vec::from_iter(failures);
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn all_on_gfx90a() {
    assert_none(failures("gfx90a", Simd::best(), 0, 1));
}

#[test]
fn all_on_gfx1100() {
    assert_none(failures("gfx1100", Simd::best(), 0, 1));
}

/// Each vector path but the best runs every workload, a third on each GPU.
#[test]
fn all_on_the_other_vector_paths() {
    for simd in Simd::available().skip(1) {
        let targets = ["gfx900", "gfx906", "gfx1100"].into_iter().enumerate();
        assert_none(targets.flat_map(|(first, target)| failures(target, simd, first, 3)));
    }
}

#[test]
fn a_sample_on_gfx900_and_gfx906() {
    assert_none(
        [failures("gfx900", Simd::best(), 1, 3), failures("gfx906", Simd::best(), 2, 3)].concat(),
    );
}

/// A finding would change the exit status.
#[test]
fn all_are_clean_under_the_checkers() {
    let targets = ["gfx90a", "gfx1100"].into_iter().enumerate();
    assert_none(
        targets.flat_map(|(first, it)| failures_under("check", it, Simd::best(), (first, 2))),
    );
}
