//! Each kind of failure, in each language, with and without optimisation and debug information.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use wavebreak_testbed::Running;

use super::{Subject, line_in, look_until, program, related, report_lines, unattended};
use crate::support::{ABORTED, says, signal};

struct Expected {
    kind: &'static str,
    words: &'static str,
    /// Marks the line of the innermost frame in `kernels.cl`, unless that is up to the compiler.
    marker: Option<&'static str>,
    /// The first work-item's work-group and place in it, and how many work-items there are.
    extent: [u32; 3],
}

const fn fault(words: &'static str, marker: Option<&'static str>, extent: [u32; 3]) -> Expected {
    Expected { kind: "memory-fault", words, marker, extent }
}

const fn hang(words: &'static str, marker: &'static str, extent: [u32; 3]) -> Expected {
    Expected { kind: "hang", words, marker: Some(marker), extent }
}

/// Each kernel, what its runtime says of it if it crashes, and its findings.
const CASES: [(&str, Option<&str>, &[Expected]); 7] = [
    (
        "trap",
        Some("HSA_STATUS_ERROR_EXCEPTION"),
        &[Expected { kind: "trap", words: "abort", marker: Some("TRAP"), extent: [1, 128, 128] }],
    ),
    ("unmapped", Some("Page not present"), &[fault("write to 0x", Some("STORE"), [2, 188, 324])]),
    (
        "read_only_page",
        Some("Write access to a read-only page"),
        &[fault("which is read-only", Some("READ_ONLY"), [0, 0, 1024])],
    ),
    ("wild_jump", Some("address 0x1000"), &[fault("jump to 0x1230", Some("JUMP"), [0, 0, 1024])]),
    ("overflow", Some("Memory access fault"), &[fault("stack overflow", None, [0, 0, 1024])]),
    ("endless", None, &[hang("stuck, in a loop", "LOOP", [0, 0, 1024])]),
    (
        "spin",
        None,
        &[
            hang("stuck, polling", "SPIN", [0, 64, 256]),
            hang("stuck, waiting at a barrier", "BARRIER", [0, 0, 768]),
        ],
    ),
];

fn check_finding(found: &Value, expected: &Expected, kernel: &str, has_lines: bool) -> Result<()> {
    let [group, item, count] = expected.extent;
    let shown = ["kind", "kernel", "workgroup", "work_item", "count"].map(|name| &found[name]);
    ensure!(json!(shown) == json!([expected.kind, kernel, [group, 0, 0], [item, 0, 0], count]));
    ensure!(found["message"].as_str().is_some_and(|text| text.contains(expected.words)));
    let outermost = found["frames"].as_array().and_then(|all| all.last()).context("no frame")?;
    ensure!(outermost["function"] == kernel);
    let frames = found["frames"].as_array().into_iter().flatten();
    let leaps = frames.filter(|frame| frame["function"] == "leap").count();
    ensure!(leaps == usize::from(kernel == "wild_jump"));
    // Both arguments have values, by name or by number.
    let far = outermost["arguments"][1]["value"].as_str().context("no arguments")?;
    let sent = if kernel == "wild_jump" { 0x1230 } else { 1u64 << 42 };
    let page = found["address"].as_str().and_then(|at| u64::from_str_radix(&at[2..], 16).ok());
    let sent = page.filter(|_| kernel == "read_only_page").unwrap_or(sent);
    ensure!([sent.to_string(), format!("{sent:#x}")].contains(&far.into()));
    ensure!(found["hint"].as_str().is_some_and(|hint| hint.contains("-g")) != has_lines);
    if let Some(marker) = expected.marker {
        let line = has_lines.then(|| program("kernels.cl").line(marker)).transpose()?;
        ensure!(line_in(&found["frames"], "kernels.cl") == line);
    }
    Ok(())
}

fn check_all(subject: fn(&[&str]) -> Result<Subject>, flags: &[&str]) -> Result<()> {
    let subject = subject(flags)?;
    let (done, report) = subject.report(&[], "add", unattended)?;
    let done = done.success()?;
    assert_eq!((&*done.stdout, &*done.stderr), ("launched\ncorrect\n", ""));
    let clean = json!({"version": 1, "gpu": "gfx90a", "seed": null, "dispatches": 1,
        "complete": true, "findings": []});
    assert_eq!(report, clean);

    let host = subject.host.source().file_name().unwrap_or_default().to_string_lossy();
    let has_lines = flags.contains(&"-g") || host.contains("opencl");
    for (kernel, runtime_says, expected) in CASES {
        let (done, report) = subject.report(&[], kernel, |running: &Running| {
            if runtime_says.is_none() {
                look_until(running, expected[0].words)?;
                signal(running.pid(), libc::SIGTERM);
            }
            Ok(())
        })?;
        let done = done.exited_with(runtime_says.map_or(128 + libc::SIGTERM, |_| ABORTED))?;
        let words = expected.iter().map(|finding| finding.words).chain(runtime_says);
        says(&done, &Vec::from_iter(words))?;
        let findings = report["findings"].as_array().context("no findings")?;
        assert!(findings.len() == expected.len() && report_lines(&done) <= 60, "{done}");
        assert_eq!(report["complete"], runtime_says.is_some());
        for (found, expected) in findings.iter().zip(expected) {
            check_finding(found, expected, kernel, has_lines).with_context(|| done.to_string())?;
            let launched = related(found, "launched");
            assert_eq!(launched[0]["function"], "main", "{done}");
            if has_lines {
                assert_eq!(line_in(launched, &host), Some(subject.host.line("LAUNCH")?), "{done}");
            }
        }
    }
    Ok(())
}

macro_rules! matrix {
    ($($language:ident)*) => {$(
        mod $language {
            use super::*;

            #[test]
            fn unoptimized() -> Result<()> {
                check_all(Subject::$language, &["-O0"])
            }

            #[test]
            fn unoptimized_with_debug_information() -> Result<()> {
                check_all(Subject::$language, &["-O0", "-g"])
            }

            #[test]
            fn optimized() -> Result<()> {
                check_all(Subject::$language, &["-O3"])
            }

            #[test]
            fn optimized_with_debug_information() -> Result<()> {
                check_all(Subject::$language, &["-O3", "-g"])
            }
        }
    )*};
}

matrix!(hip opencl hsa);
