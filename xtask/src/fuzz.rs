//! `cargo xtask fuzz`: libFuzzer, on the subjects of `crates/fuzz`.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use wavebreak_testbed::{Stack, install_file, install_while, target_folder};

use crate::cargo::{self, Profile};

const SUBJECTS: [&str; 9] = [
    "instructions",
    "instruction-streams",
    "code-objects",
    "bundles",
    "dwarf",
    "dwarf-expressions",
    "cores",
    "expressions",
    "dap",
];
/// With a target named, build scripts are left without the instrumentation.
const TRIPLE: &str = "x86_64-unknown-linux-gnu";
const COVERAGE: &str = "-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=3 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares";

#[derive(clap::Args)]
pub struct Arguments {
    /// [default: all]
    #[arg(value_parser = SUBJECTS)]
    subjects: Vec<String>,
    /// For each subject
    #[arg(long, default_value_t = 60)]
    seconds: u32,
}

pub fn run(Arguments { subjects, seconds }: &Arguments) -> Result<()> {
    install_while(&[Stack::A, Stack::C], || {
        cargo::build_wavebreak(Profile::Development)?;
        let build = "build --package wavebreak-fuzz --features libfuzzer --profile fuzz";
        cargo::run_with(&[("RUSTFLAGS", COVERAGE)], &format!("{build} --target {TRIPLE}"))
    })?;
    // It finds the test programs and the debugger from where it is.
    let program = Profile::Development.folder()?.join("instrumented-fuzz");
    install_file(&target_folder()?.join(TRIPLE).join("fuzz/wavebreak-fuzz"), &program)?;
    let mut failed = Vec::new();
    for subject in
        SUBJECTS.into_iter().filter(|it| subjects.is_empty() || subjects.contains(&it.to_string()))
    {
        let folder = target_folder()?.join("fuzzing").join(subject);
        fs::create_dir_all(folder.join("corpus"))?;
        println!("== {subject}");
        let mut fuzzer = Command::new(&program);
        fuzzer.args([
            "corpus",
            "-timeout=10",
            "-verbosity=0",
            "-print_funcs=0",
            "-print_final_stats=1",
        ]);
        fuzzer.arg(format!("-max_total_time={seconds}"));
        if !fuzzer.current_dir(&folder).status()?.success() {
            failed.push(folder.display().to_string());
        }
    }
    ensure!(failed.is_empty(), "these folders have the inputs that failed:\n{}", failed.join("\n"));
    Ok(())
}
