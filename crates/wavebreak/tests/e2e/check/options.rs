//! What `check` prints and writes, its options and its exit statuses.

use std::ffi::OsStr;
use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use wavebreak_testbed::{Run, Stack};

use super::{Checked, FOUND, bug, check, front, hip, program, related};
use crate::support::{says, wavebreak};

/// A dispatch each, with a finding of each kind.
const FIVE: [&str; 5] =
    ["overrun_by_one", "use_after_free", "unset_global", "missing_barrier", "split_barrier"];
const KINDS: [&str; 5] =
    ["out-of-bounds", "use-after-free", "uninitialized", "race", "barrier-divergence"];

fn run(options: &[&str], cases: &[&str]) -> Result<Checked> {
    let built = hip(Stack::A, "-O2").build(Stack::A)?;
    let words = options.iter().map(|word| word as &dyn AsRef<OsStr>).chain([&built as _]);
    check(Stack::A, &Vec::from_iter(words.chain(cases.iter().map(|case| case as _))))
}

fn kinds(checked: &Checked) -> Vec<&str> {
    checked.places().into_iter().map(|(kind, ..)| kind).collect()
}

#[test]
fn findings_are_explained_in_text_and_json() -> Result<()> {
    let Checked { finished, report } = run(&[], &FIVE)?;
    let finished = finished.exited_with(FOUND)?;
    assert_eq!(finished.stdout, "done\n");
    says(
        &finished,
        &[
            "wavebreak: GPU out of bounds: 4-byte write 0 bytes past a 4000-byte allocation\n",
            "fill(int*, int), work-group (3, 0, 0), work-item (232, 0, 0)\n  1 work-item",
            "=>     6 |     if (i <= n) out[i] = i;",
            "launched by overrun_by_one::main (overrun_by_one.hip:10)",
            "allocated by allocate<int> (gpu.h:18)",
            "GPU use after free: 4-byte read 0 bytes into a freed 256-byte allocation",
            "freed by use_after_free::main (use_after_free.hip:10)",
            "GPU race: 4-byte read and 4-byte write by two waves of a work-group",
            "put a barrier",
            "=>     7 |",
            "It races with the write by work-group (0, 0, 0)",
            "=>     6 |     tile[threadIdx.x] = threadIdx.x;",
            "wavebreak: checked 5 dispatches: 5 findings\n",
        ],
    )?;
    let totals = ["version", "seed", "dispatches", "checked", "complete"].map(|name| &report[name]);
    assert_eq!(json!(totals), json!([1, 0, 5, 5, true]));
    let counts = [0, 1, 2, 4].map(|index| &report["findings"][index]["count"]);
    assert_eq!(json!(counts), json!([1, 64, 64, 64]));
    // The race is between work-items that mirror each other.
    let race = &report["findings"][3];
    let item = |access: &Value| access["work_item"][0].as_u64().context("no work-item");
    assert_eq!(item(race)? + item(related(race, "other access"))?, 255);
    Ok(())
}

#[test]
fn a_finding_that_repeats_is_shown_once_and_counted_in_full() -> Result<()> {
    let checked = run(&[], &["unset_global"; 50])?;
    assert_eq!(checked.findings().len(), 1);
    assert_eq!(checked.findings()[0]["count"], 50 * 64);
    assert_eq!(checked.finished.stderr.matches("GPU uninitialized").count(), 1);
    Ok(())
}

#[test]
fn checkers_and_dispatches_can_be_chosen() -> Result<()> {
    let only = run(&["--only", "use-after-free,barrier-divergence", "--only=race"], &FIVE)?;
    assert_eq!(kinds(&only), ["use-after-free", "race", "barrier-divergence"]);
    let by_name = run(&["--kernel", "fill", "--kernel", "*::rev*"], &FIVE)?;
    assert_eq!(kinds(&by_name), ["out-of-bounds", "race"]);
    let by_number = run(&["--skip", "1", "--count", "2"], &FIVE)?;
    assert_eq!(kinds(&by_number), KINDS[1..3]);
    says(&by_number.finished, &["checked 2 of 5 dispatches: 2 findings"])?;
    let none = run(&["--kernel", "fil"], &FIVE[..2])?.finished.success()?;
    says(
        &none,
        &["no dispatch was chosen", "overrun_by_one::fill, use_after_free::copy", "0 of 2"],
    )?;
    let unknown = wavebreak(Stack::A)?.args(["check", "--only", "races", "true"]).run()?;
    says(&unknown.exited_with(125)?, &["invalid value 'races'", "barrier-divergence"])
}

#[test]
fn suppressions_hide_what_they_name() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("known faults é.txt");
    let with = |contents: &[u8]| {
        fs::write(&path, contents)?;
        run(&["--suppress", path.to_str().context("not Unicode")?], &FIVE)
    };
    let rules = "\u{feff}# Known\r\n\r\n  out-of-bounds in fill # for now\r\n\
                 race\tat bugs/missing_barrier.hip:6\r\n* at unset_*.hip\r\n\
                 use-after-free at use_after_free.hip:4\r\nrace in halves\r\n";
    let some = with(rules.as_bytes())?;
    assert_eq!(kinds(&some), ["use-after-free", "barrier-divergence"]);
    says(&some.finished, &["2 findings, 3 suppressed"])?;
    ensure!(!some.finished.stderr.contains("GPU race"), "{}", some.finished);

    // The summary's lines and the report both serve as they are.
    let all = with(b"")?;
    let (_, summary) = all.finished.stderr.split_once("5 findings\n").context("no summary")?;
    for contents in [summary, &all.report.to_string()] {
        let Checked { finished, report } = with(contents.as_bytes())?;
        assert_eq!(
            finished.success()?.stderr,
            "wavebreak: checked 5 dispatches: no findings, 5 suppressed\n"
        );
        assert_eq!(json!([report["findings"], report["suppressed"]]), json!([[], 5]));
    }

    for (contents, complaint) in [
        ("\nraces in fill", "line 2: \"races\" is no kind of finding"),
        ("race:fill", "line 1: expected `KIND in FUNCTION`"),
        ("race at a.hip:x", "line 1: \"x\" is no line"),
    ] {
        fs::write(&path, contents)?;
        let refused =
            wavebreak(Stack::A)?.args(["check", "--suppress"]).arg(&path).arg("true").run()?;
        says(&refused.exited_with(125)?, &["known faults", complaint])?;
    }
    Ok(())
}

#[test]
fn the_status_tells_findings_from_failures() -> Result<()> {
    let clean = run(&[], &["clean_reduce"])?.finished.success()?;
    assert_eq!(clean.stderr, "wavebreak: checked 1 dispatch: no findings\n");
    // The program gives 2 for a case that it lacks.
    run(&[], &["clean_reduce", "none"])?.finished.exited_with(2)?;
    run(&[], &["global_race", "none"])?.finished.exited_with(FOUND)?;
    says(&run(&[], &[])?.finished.exited_with(125)?, &["no kernel of the program ran"])?;
    run(&["--allow-no-kernels"], &["none"])?.finished.exited_with(2)?;

    let crashed = run(&[], &["crash"])?;
    let line = |marker| program("runtime.h").line(marker);
    let stray = ("out-of-bounds", "runtime.h", line("STRAY")?);
    assert_eq!(crashed.places(), [stray, ("memory-fault", "runtime.h", line("WILD")?)]);
    crashed.finished.exited_with(FOUND)?;

    // What a dispatch has found is not lost if it never ends.
    let hung = run(&["--timeout", "2"], &["hang"])?;
    assert_eq!(kinds(&hung), ["uninitialized", "hang"]);
    hung.finished.exited_with(124).map(drop)
}

#[test]
fn reports_merge_by_place() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let paths = ["first.json", "second.json"].map(|name| folder.path().join(name));
    fs::write(&paths[0], run(&[], &FIVE)?.report.to_string())?;
    fs::write(&paths[1], run(&["--skip", "2"], &FIVE)?.report.to_string())?;
    let finished = wavebreak(Stack::A)?.arg("merge").args(paths).run()?.success()?;
    let merged = Checked { report: serde_json::from_str(&finished.stdout)?, finished };
    assert_eq!(kinds(&merged), KINDS);
    let counts = [1, 2, 4].map(|index| &merged.findings()[index]["count"]);
    assert_eq!(json!([counts, merged.report["checked"]]), json!([[64, 128, 128], 8]));
    let other = related(&merged.findings()[3], "other access");
    assert_eq!((front(other), &other["access"]), (("missing_barrier.hip", 6), &json!("write")));
    Ok(())
}

#[test]
fn a_program_without_debug_information_is_checked_all_the_same() -> Result<()> {
    let built = bug("use_after_free").flags(&["-O2"]).build(Stack::A)?;
    says(
        &check(Stack::A, &[&built])?.finished.exited_with(FOUND)?,
        &["GPU use after free", "freed by main", "Compile with -g", "use-after-free in copy  # 64"],
    )
}
