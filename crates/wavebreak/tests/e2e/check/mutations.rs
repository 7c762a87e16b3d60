//! Correct kernels with one fault planted in each copy. Oclgrind confirms that each is a fault.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;
use wavebreak_testbed::{Run, Stack, tool};

use super::{check, opencl_host, program};

const KERNEL: &str = "kernel void ";

/// A pattern, what takes its place, and the kind of finding that must follow.
const MUTATIONS: [(&str, &str, &str); 3] = [
    (r"barrier\(\w+\);", ";", "race"),
    (r" < n\b", " <= n", "out-of-bounds"),
    (r"atomic_add\(&(.+), ([^,;]+)\);", "$1 += $2;", "race"),
];

/// The source, with the originals first, and the name and the kind of each mutant.
fn mutate() -> Result<(String, Vec<(String, &'static str)>)> {
    let correct = fs::read_to_string(program("correct.cl").source())?;
    let (mut source, mut mutants) = (correct.clone(), Vec::new());
    for kernel in correct.split(KERNEL).skip(1) {
        let (name, _) = kernel.split_once('(').context("a kernel has no parameters")?;
        for (pattern, replacement, kind) in MUTATIONS {
            for found in Regex::new(pattern)?.captures_iter(kernel) {
                let (site, mutant) =
                    (found.get(0).context("no match")?, format!("{name}_{}", mutants.len()));
                source += &[KERNEL, &mutant, &kernel[name.len()..site.start()]].concat();
                found.expand(replacement, &mut source);
                source += &kernel[site.end()..];
                mutants.push((mutant, kind));
            }
        }
    }
    Ok((source, mutants))
}

#[test]
fn every_mutant_is_caught_in_any_order_of_waves_and_no_original_is() -> Result<()> {
    let (source, mutants) = mutate()?;
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("mutants.cl");
    fs::write(&path, source)?;
    let names = BTreeSet::from_iter(mutants.iter().map(|(name, _)| &**name));
    ensure!(names.len() >= 25, "only {names:?}");

    let mut oclgrind = tool("oclgrind")?;
    oclgrind.args(["--data-races", "--max-errors", "100000000"]).arg(opencl_host(Stack::Pocl)?);
    let log = oclgrind.arg(&path).arg("").run()?.success()?.stderr;
    let blamed =
        BTreeSet::from_iter(log.lines().filter_map(|line| line.strip_prefix("\tKernel: ")));
    ensure!(blamed == names, "Oclgrind disagrees on {:?}", &blamed ^ &names);

    let mut random = fastrand::Rng::with_seed(6);
    for target in ["gfx90a", "gfx1100", "gfx900"] {
        let seed = random.u64(..).to_string();
        let checked = check(
            Stack::B,
            &[&"--gpu", &target, &"--seed", &seed, &opencl_host(Stack::B)?, &path, &""],
        )?;
        let pairs =
            checked.findings().iter().map(|it| it["kernel"].as_str().zip(it["kind"].as_str()));
        let found: BTreeSet<_> = pairs.collect::<Option<_>>().context("a finding has no kernel")?;
        let missed =
            Vec::from_iter(mutants.iter().filter(|(name, kind)| !found.contains(&(name, kind))));
        let accused = Vec::from_iter(found.iter().filter(|(name, _)| !names.contains(name)));
        ensure!(
            missed.is_empty() && accused.is_empty(),
            "on {target} with seed {seed}, missed {missed:?} and accused {accused:?}"
        );
    }
    Ok(())
}
