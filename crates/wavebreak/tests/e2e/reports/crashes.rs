//! What a crash report holds, and what can be added to it.

use std::fs;

use anyhow::{Context, Result};
use wavebreak_testbed::{Finished, Run, tool};

use super::{DEBUG, Subject, line_in, program, read_json, related, report_lines, unattended};
use crate::support::{ABORTED, says, wavebreak};

fn crash(options: &[&str], kernel: &str) -> Result<Finished> {
    Subject::hip(DEBUG)?.command(options, kernel)?.run()?.exited_with(ABORTED)
}

#[test]
fn one_screen_leads_from_the_address_to_the_source() -> Result<()> {
    let (kernels, host) = (program("kernels.cl"), program("with_hip.hip"));
    let store = kernels.line("STORE")?;
    says(
        &crash(&[], "unmapped")?,
        &[
            "in kernel unmapped, work-group (2, 0, 0), work-item (188, 0, 0)",
            "324 work-items in 6 waves, agent 1 (software gfx90a), queue ",
            &format!("{} bytes past the end of the 4096-byte allocation", (4u64 << 42) - 4096),
            "| DEVICE void store(",
            &format!("=> {store:5} |     *target = value;"),
            &format!(", value=700) at kernels.cl:{store}"),
            &format!(", far={}) at kernels.cl:{}", 1u64 << 42, kernels.line("CALL_STORE")?),
            &format!("launched by main (with_hip.hip:{})", host.line("LAUNCH")?),
            &format!("allocated by main (with_hip.hip:{})", host.line("ALLOCATE")?),
            "=> 0x",
            "flat_store_dword",
            &format!("kernels.cl:{store}"),
        ],
    )
}

#[test]
fn a_million_failing_work_items_still_take_one_screen() -> Result<()> {
    for threads in ["1", "3"] {
        let mut command =
            Subject::hip(&["-O3", "-g"])?.command(&["--threads", threads], "wild_jump")?;
        let done = command.arg("4096").run()?.exited_with(ABORTED)?;
        says(
            &done,
            &["work-group (0, 0, 0)", "in 256 waves", "4032 work-groups that never started"],
        )?;
        assert!(
            report_lines(&done) <= 60 && done.stderr.matches("GPU memory fault").count() == 1,
            "{done}"
        );
    }
    Ok(())
}

#[test]
fn a_crash_that_repeats_is_shown_once_and_counted_each_time() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (path, hip) = (folder.path().join("report.json"), Subject::hip(DEBUG)?);
    let mut command = wavebreak(hip.stack)?;
    command.args(["run", "--report"]).arg(&path).args(["sh", "-c", r#""$0" trap; "$0" trap"#]);
    let done = command.arg(hip.host.build(hip.stack)?).run()?.exited_with(ABORTED)?;
    says(&done, &["GPU backtrace", "wavebreak: again, in dispatch"])?;
    assert_eq!(done.stderr.matches("GPU backtrace").count(), 1);
    assert_eq!(read_json(&path)?["findings"][0]["count"], 256);
    Ok(())
}

#[test]
fn each_place_of_failure_is_a_finding() -> Result<()> {
    let (done, report) = Subject::hip(DEBUG)?.report(&[], "scattered", unattended)?;
    for (index, marker, access) in [(0, "FIRST_PLACE", "write"), (1, "SECOND_PLACE", "read")] {
        let finding = &report["findings"][index];
        let line = program("with_hip.hip").line(marker)?;
        assert_eq!(line_in(&finding["frames"], "with_hip.hip"), Some(line), "{done}");
        assert!(finding["access"] == access && finding["count"] == 256, "{finding}");
        assert_eq!(related(finding, "allocated")[0]["function"], "main");
    }
    Ok(())
}

#[test]
fn a_failed_assertion_shows_the_programs_line_and_work_item() -> Result<()> {
    let line = format!("=> {:5} |", program("with_hip.hip").line("ASSERT")?);
    let item = "work-group (1, 0, 0), work-item (44, 0, 0)";
    says(&crash(&[], "insist")?, &["an assertion failed", item, "1 work-item in 1 wave", &line])
}

#[test]
fn an_overflow_shows_both_ends_of_the_stack_and_no_unstored_argument() -> Result<()> {
    let (done, report) = Subject::hip(DEBUG)?.report(&[], "overflow", unattended)?;
    let frames = report["findings"][0]["frames"].as_array().context("no frames")?;
    for (level, frame) in frames.iter().enumerate().take(3) {
        let depth = frame["arguments"][1]["value"].as_str().context("no argument")?;
        let is_right = depth.parse() == Ok(frames.len() - 2 - level);
        assert!(is_right || level == 0 && depth == "<unavailable: not yet stored>", "{done}");
    }
    let kernel = format!("#{} overflow (data=0x", frames.len() - 1);
    says(&done, &["bytes of stack", "more calls from the same place", &kernel])
}

#[test]
fn registers_and_lds_are_printed_on_request() -> Result<()> {
    assert!(!crash(&[], "shared_then_trap")?.stderr.contains("wave_1"));
    let done = crash(&["--registers"], "shared_then_trap")?;
    says(
        &done,
        &[
            "wave_1: pc=0x",
            " <shared_then_trap>, kernargs=0x",
            "(stopped, reason: ASSERT_TRAP)",
            "m0: ",
            "exec: ffffffffffffffff",
            "status: ",
            "trapsts: ",
            "s40: 00001234",
            " [0-63] 00000010 step +3",
            "0x0000: 0000abc0 0000abc1 ",
            "0x0020: 00005555 ",
            "(repeats up to 0x0400)",
        ],
    )?;
    assert!(!done.stderr.contains("wave_2"), "{done}");
    // The other waves of the work-group that fails an assertion wait at a barrier.
    let count =
        |option| -> Result<_> { Ok(crash(&[option], "insist")?.stderr.matches("\nwave_").count()) };
    assert_eq!([count("--registers")?, count("--all-waves")?], [1, 4]);
    Ok(())
}

#[test]
fn code_that_the_program_wipes_after_loading_it_is_still_known() -> Result<()> {
    let mut subject = Subject::hsa(DEBUG)?;
    subject.arguments.push("wiped".into());
    let (done, report) = subject.report(&[], "trap", unattended)?;
    assert_eq!(report["dispatches"], 1, "{done}");
    says(&done, &["in kernel trap", "kernels.cl:"])
}

#[test]
fn saved_code_objects_are_whole() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let target = folder.path().join("new folder");
    crash(&[&format!("--save-code-objects={}", target.display())], "trap")?;
    let files = fs::read_dir(target)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    let symbols = tool("llvm-objdump-22")?.arg("--syms").args(files).run()?.success()?.stdout;
    assert!(symbols.contains(" shared_then_trap.kd"), "{symbols}");
    Ok(())
}
