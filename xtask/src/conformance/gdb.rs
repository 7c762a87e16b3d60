//! Stock gdb, built on our librocm-dbgapi, running its `gdb.rocm` tests under `wavebreak run`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::thread::available_parallelism;
use std::time::Duration;

use anyhow::{Result, ensure};
use wavebreak_testbed::{GdbSuite, Library, Run};

use super::Setting;

/// Those that both gdb 16 and the suite's compiler know.
const TARGETS: [&str; 3] = ["gfx900", "gfx90a", "gfx1100"];
const LIMIT: Duration = Duration::from_secs(3 * 3600);

/// Nothing but gdb itself, built as quickly as it can be.
const OPTIONS: &str = "--with-amd-dbgapi --enable-targets=amdgcn-amd-amdhsa --without-python \
    --without-guile --disable-binutils --disable-gas --disable-gold --disable-gprof \
    --disable-gprofng --disable-ld --disable-sim --disable-gdbserver --disable-nls --disable-tui \
    --disable-werror --disable-unit-tests --disable-source-highlight";

/// LLVM describes each GPU function's frame with no rules, which stops gdb with an internal error
/// whatever its library. This linker script leaves those descriptions out.
const WITHOUT_FRAMES: &str = "SECTIONS { /DISCARD/ : { *(.debug_frame) } } INSERT AFTER .text;";

/// gdb 16 expects precise memory of gfx11, which Linux 6.12 does not offer, nor so the virtual driver.
const KNOWN_FAILURES: [(&str, &str); 2] = [
    ("gfx1100", "gdb.rocm/precise-memory.exp: set amdgpu precise-memory on"),
    ("gfx1100", "gdb.rocm/precise-memory.exp: show precise-memory setting in CLI after"),
];

pub(super) fn run(setting: &Setting) -> Result<()> {
    let suite = GdbSuite::install()?;
    let (prefix, build) = (setting.folder.join("package"), setting.folder.join("build"));
    Library::Dbgapi.lay_out(&setting.built, &prefix)?;
    build_gdb(&suite, &prefix, &build)?;

    let script = setting.folder.join("without-frames.ld");
    fs::write(&script, WITHOUT_FRAMES)?;
    let flags = format!("-Xoffload-linker '--script={}'", script.display());
    let tests = build.join("gdb/testsuite");
    let mut failed = Vec::new();
    for target in TARGETS {
        let mut check = suite.command(setting.wavebreak())?;
        check.args(["run", "--gpu", target, "--", "make", "check", "TESTS=gdb.rocm/*.exp"]);
        check.env("HIPCC_COMPILE_FLAGS_APPEND", &flags);
        // The summary says more than the exit status.
        check.env("HCC_AMDGPU_TARGET", target).current_dir(&tests).run_within(LIMIT)?;
        let [summary, log] = ["sum", "log"].map(|extension| {
            let kept = setting.folder.join(target).with_extension(extension);
            fs::rename(tests.join("gdb").with_extension(extension), &kept).and(Ok(kept))
        });
        if !report(target, &fs::read_to_string(summary?)?) {
            failed.push(log?.display().to_string());
        }
    }
    ensure!(failed.is_empty(), "see {}", failed.join(" and "));
    Ok(())
}

fn build_gdb(suite: &GdbSuite, prefix: &Path, build: &Path) -> Result<()> {
    fs::create_dir_all(build)?;
    let run = |command: &mut Command| {
        command.env("PKG_CONFIG_PATH", prefix.join("lib/pkgconfig")).current_dir(build);
        command.run_within(LIMIT)?.success()
    };
    if !build.join("Makefile").exists() {
        eprintln!("Building gdb, which takes some minutes, once");
        run(suite
            .command(suite.source.join("configure"))?
            .args(OPTIONS.split_whitespace())
            .args(["CFLAGS=-O0 -g0", "CXXFLAGS=-O0 -g0"])
            .arg(format!("LDFLAGS=-Wl,-rpath,{}", prefix.join("lib").display())))?;
    }
    let jobs = format!("-j{}", available_parallelism()?);
    run(suite.command("make")?.args([&jobs, "MAKEINFO=true", "all-gdb"]))?;
    Ok(())
}

/// Prints every result of a DejaGnu summary that is not a pass, then the counts. Tells whether
/// tests passed and none failed but the known ones.
fn report(target: &str, summary: &str) -> bool {
    let mut counts = BTreeMap::new();
    for (verdict, test) in summary.lines().filter_map(|line| line.split_once(": ")) {
        if verdict.bytes().all(|byte| byte.is_ascii_uppercase()) {
            let is_known = verdict == "FAIL" && KNOWN_FAILURES.contains(&(target, test));
            let verdict = if is_known { "KFAIL" } else { verdict };
            *counts.entry(verdict).or_insert(0) += 1;
            if verdict != "PASS" {
                println!("{target}: {verdict}: {test}");
            }
        }
    }
    let totals: Vec<_> =
        counts.iter().map(|(verdict, count)| format!("{count} {verdict}")).collect();
    println!("{target}: {}", totals.join(", "));
    // A test that cannot be compiled is UNTESTED, which is as bad as a failure.
    counts.contains_key("PASS")
        && counts.keys().all(|verdict| ["PASS", "KFAIL", "UNSUPPORTED"].contains(verdict))
}
