//! Shared libraries: loaded late, stripped, and with their debug information elsewhere.

use std::fs;
use std::path::Path;

use anyhow::Result;
use wavebreak_testbed::{Run, Stack, tool};

use super::{ENDED, case, case_with, library};

#[test]
fn a_pending_breakpoint_follows_a_library_in_and_out() -> Result<()> {
    let mut debuggee = case("plugin")?.with_markers_of(library("plugin"));
    debuggee.options.push(library("plugin").build(Stack::A)?.display().to_string());
    debuggee.check(&[
        ("break plugin.c:@PLUGIN", "…pending."),
        ("run", "…Breakpoint 1, plugin_entry (round=1) at …"),
        ("print base", "$1 = 11"),
        ("info sharedlibrary", "From …/shapes\n…/libc.so.6\n…Yes         /…/plugin\n…"),
        ("continue", "…Breakpoint 1, plugin_entry (round=2) at …"),
        ("finish", "…Value returned is $2 = 22"),
        ("next 2", "…round++…"),
        ("info sharedlibrary plugin", "No shared libraries matched."),
        ("continue", ENDED),
    ])
}

fn objcopy(options: &[&str], from: &Path, to: &Path) -> Result<()> {
    tool("llvm-objcopy-22")?.args(options).args([from, to]).run()?.success().map(drop)
}

#[test]
fn a_stripped_library_gets_its_debug_file_by_link_or_build_id() -> Result<()> {
    const BARE: &str = "…SIGSEGV…in ?? () from …/shapes";
    const WHOLE: &str = "…SIGSEGV…in by_weight (left=…) at …shapes.c:@CRASH\n…";
    let built = library("shapes")
        .flags(&["-Wl,--build-id=0xabcdef0123", "-Wl,-soname,shapes"])
        .build(Stack::A)?;
    let folder = tempfile::tempdir()?;
    let [stripped, beside, by_id] = ["shapes", "shapes.debug", "ids/.build-id/ab/cdef0123.debug"]
        .map(|name| folder.path().join(name));
    objcopy(&["--only-keep-debug", "--compress-debug-sections=zlib"], &built, &beside)?;
    objcopy(
        &["--strip-all", &format!("--add-gnu-debuglink={}", beside.display())],
        &built,
        &stripped,
    )?;

    let debuggee = case_with("crash", &built, &[])?.with_markers_of(library("shapes"));
    let search = format!("set environment LD_LIBRARY_PATH {}", folder.path().display());
    debuggee.check(&[(&search, ""), ("run", WHOLE), ("print compared->corners", "$1 = 3")])?;

    fs::create_dir_all(folder.path().join("ids/.build-id/ab"))?;
    fs::rename(&beside, by_id)?;
    // The debug file of another build would give wrong lines.
    objcopy(&["--only-keep-debug"], &library("shapes").build(Stack::A)?, &beside)?;
    debuggee.check(&[
        (&search, ""),
        ("run", BARE),
        ("bt", "#0 …in weigh () from …/shapes\n…in crash_in_thread (argument=0x10) at …"),
        (&format!("set debug-file-directory {}/ids", folder.path().display()), ""),
        ("run", WHOLE),
    ])
}

#[test]
fn step_passes_over_a_library_without_lines() -> Result<()> {
    let shapes = library("shapes").flags(&["-g0"]).build(Stack::A)?;
    case_with("steps", &shapes, &[])?.check(&[
        ("start", "Temporary breakpoint 1 at …Temporary breakpoint 1, main (count=2, …@MAIN\n…"),
        ("advance steps", "steps () at …:@FIRST\n…"),
        ("step", "@SECOND\t…"),
        ("tbreak scaled", "Temporary breakpoint 2 at 0x…"),
        ("continue", "…Temporary breakpoint 2, 0x… in scaled () from …/shapes"),
        ("next", "Single stepping until exit from function scaled,\n…steps () at …"),
        ("print value", "$1 = 4…"),
        ("continue", ENDED),
    ])
}
