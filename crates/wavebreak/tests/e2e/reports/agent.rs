//! The debug agent library, in programs that run on the virtual driver.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use object::{Object, ObjectSymbol};
use regex_lite::Regex;
use serde_json::json;
use wavebreak_testbed::{Finished, Library, Run, Stack, tool};

use super::{CRASHES, DEBUG, Subject, check_against_software, grid_index, program, read_json};
use crate::support::{ABORTED, WAVEBREAK, has_in_order, says, signal, wavebreak};

const NAMES: [&str; 2] = ["librocm-debug-agent.so.2", "librocr_debug_agent64.so"];

fn libraries() -> Result<PathBuf> {
    Ok(Library::Agent.prefix()?.join("lib"))
}

/// Stack C needs its own folders on the search path too, so a shell adds ours.
fn command(
    subject: &Subject,
    target: &str,
    setting: &str,
    options: &str,
    kernel: &str,
) -> Result<Command> {
    let mut command = wavebreak(subject.stack)?;
    let script = format!(r#"LD_LIBRARY_PATH="$0:$LD_LIBRARY_PATH" {setting} exec "$@""#);
    command.args(["run", "--gpu", target, "--", "sh", "-c", &script]).arg(libraries()?);
    command.arg(subject.host.build(subject.stack)?).arg(kernel).args(&subject.arguments);
    command.env("ROCM_DEBUG_AGENT_OPTIONS", options);
    Ok(command)
}

/// The probe stays in the list.
fn as_tool(name: &str) -> String {
    format!(r#"HSA_TOOLS_LIB="$HSA_TOOLS_LIB {name}""#)
}

fn with_agent(subject: &Subject, options: &str, kernel: &str) -> Result<Command> {
    command(subject, "gfx90a", &as_tool(NAMES[0]), options, kernel)
}

fn hsa(stack: Stack, target: &str, mode: &[&str]) -> Result<Subject> {
    let kernels = program("kernels.cl").target(target).flags(DEBUG).build(stack)?;
    let arguments = [kernels.into()].into_iter().chain(mode.iter().map(Into::into)).collect();
    Ok(Subject { stack, host: program("with_hsa.c").flags(DEBUG), arguments })
}

fn crash(subject: &Subject, options: &str, kernel: &str) -> Result<Finished> {
    with_agent(subject, options, kernel)?.run()?.exited_with(ABORTED)
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}

/// The state in each wave's heading, if that has the shape that scripts expect of AMD's agent.
fn wave_states(text: &str) -> Vec<&str> {
    let heading = r"(?m)^-{56}\nwave_\d+: pc=0x[0-9a-f]+ \(kernel_code_entry=0x[0-9a-f]+ <[^>]+>, kernargs=0x[0-9a-f]+\) \((.+)\)$";
    let heading = Regex::new(heading).expect("it is well formed");
    heading.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str())).collect()
}

#[test]
fn a_plain_hsa_program_gets_silence_and_then_two_reports_under_either_name() -> Result<()> {
    let source =
        |marker| -> Result<_> { Ok(format!("\n{:<8}", program("kernels.cl").line(marker)?)) };
    for (stack, name) in [(Stack::B, NAMES[0]), (Stack::C, NAMES[0]), (Stack::C, NAMES[1])] {
        let subject = hsa(stack, "gfx90a", &[])?;
        let run = |kernel| command(&subject, "gfx90a", &as_tool(name), "", kernel)?.run();
        let done = run("add")?.success()?;
        assert_eq!((&*done.stdout, &*done.stderr), ("launched\ncorrect\n", ""));

        let done = run("shared_then_trap")?.exited_with(ABORTED)?;
        assert_eq!(wave_states(&done.stderr), ["stopped, reason: ASSERT_TRAP"], "{done}");
        says(&done, &["exec: ffffffffffffffff", "s40: 00001234", "v9: [0-63] 00000010 step +3"])?;
        says(
            &done,
            &["Local memory content:\n    0x0000: 0000abc0 0000abc1", "Disassembly for function"],
        )?;
        says(
            &done,
            &[
                "kernels.cl:\n",
                "__asm__ volatile(",
                " => 0x",
                ">:    s_trap 2\n",
                "End of disassembly.",
            ],
        )?;
        says(&done, &["wavebreak: GPU trap", "launched by main", "HSA_STATUS_ERROR_EXCEPTION"])?;

        let done = run("unmapped")?.exited_with(ABORTED)?;
        let states = wave_states(&done.stderr);
        assert!((1..=6).contains(&states.len()), "{done}");
        assert!(states.iter().all(|state| *state == "stopped, reason: MEMORY_VIOLATION"), "{done}");
        says(
            &done,
            &["v0: [0", "for function store:", &source("STORE")?, "*target = value;", " => 0x"],
        )?;
        says(
            &done,
            &["wavebreak: GPU memory fault: write to", "allocated by main", "Page not present"],
        )?;
    }
    Ok(())
}

#[test]
fn hip_crashes_are_told_as_on_the_software_gpu_and_written_as_json() -> Result<()> {
    let (subject, folder) = (Subject::hip(DEBUG)?, tempfile::tempdir()?);
    let path = folder.path().join("report.json");
    let options = format!("--report {}", path.display());
    let done = with_agent(&subject, &options, "greet")?.run()?.success()?;
    assert!(done.stdout.contains("hello\n") && done.stderr.is_empty(), "{done}");
    let clean = json!({"version": 1, "gpu": "gfx90a", "seed": null, "dispatches": null,
        "complete": true, "findings": []});
    assert_eq!(read_json(&path)?, clean);
    for kernel in CRASHES.into_iter().chain(["insist"]) {
        let done = crash(&subject, &options, kernel)?;
        check_against_software(&subject, kernel, &read_json(&path)?)
            .with_context(|| done.to_string())?;
    }
    assert_eq!(grid_index(&read_json(&path)?["findings"][0]), Some(300));
    Ok(())
}

#[test]
fn waves_of_32_lanes_are_read_and_a_precision_that_is_lacking_is_named() -> Result<()> {
    let subject = hsa(Stack::C, "gfx1100", &[])?;
    let run =
        |options| command(&subject, "gfx1100", &as_tool(NAMES[0]), options, "unmapped")?.run();
    let done = run("-p -e")?.exited_with(ABORTED)?;
    says(&done, &["Precise memory not supported", "Precise ALU exceptions not supported"])?;
    says(&done, &["-31] ", "GPU memory fault: write to", "(gfx1100)", "#0  store ("])?;
    assert!(!run("-p --log-level=error")?.stderr.contains("Precise"));
    let done =
        with_agent(&hsa(Stack::C, "gfx90a", &[])?, "-p -l verbose", "add")?.run()?.success()?;
    says(&done, &["the debug agent watches process", "code object"])?;
    assert!(!done.stderr.contains("Precise"), "{done}");
    Ok(())
}

#[test]
fn all_adds_the_waves_that_have_not_failed() -> Result<()> {
    // The other waves of the work-group that fails an assertion wait at a barrier.
    let subject = Subject::hip(DEBUG)?;
    assert_eq!(wave_states(&crash(&subject, "", "insist")?.stderr).len(), 1);
    let done = crash(&subject, "--all", "insist")?;
    let running = wave_states(&done.stderr).into_iter().filter(|state| *state == "running").count();
    assert!(running >= 3, "{done}");
    Ok(())
}

#[test]
fn output_goes_to_a_file_whose_name_takes_tokens() -> Result<()> {
    let (subject, folder) = (hsa(Stack::C, "gfx90a", &[])?, tempfile::tempdir()?);
    let done = crash(&subject, &format!("-o {}/%e-%%é.txt", folder.path().display()), "trap")?;
    let written = fs::read_to_string(folder.path().join("with_hsa-%é.txt"))?;
    has_in_order(&written, &["wave_1: ", "End of disassembly.", "wavebreak: GPU trap"])?;
    assert!(!done.stderr.contains("wave_1") && !done.stderr.contains("GPU trap"), "{done}");
    Ok(())
}

#[test]
fn code_is_read_and_saved_when_the_options_say() -> Result<()> {
    // The program wipes its copy of the code as soon as that is loaded.
    let (subject, folder) = (hsa(Stack::C, "gfx90a", &["wiped"])?, tempfile::tempdir()?);
    let saved = |name: &str, options: &str, kernel| -> Result<_> {
        let place = folder.path().join(name);
        let done =
            with_agent(&subject, &format!("{options} {}", place.display()), kernel)?.run()?;
        Ok((done, files_in(&place)?))
    };
    assert!(saved("none", "-s", "add")?.1.is_empty());
    for (name, options, kernel) in
        [("early", "-c -s", "add"), ("late", "--save-code-objects", "trap")]
    {
        let files = saved(name, options, kernel)?.1;
        let symbols = tool("llvm-objdump-22")?.arg("--syms").args(files).run()?.success()?.stdout;
        assert!(symbols.contains(" shared_then_trap.kd"), "{symbols}");
    }
    says(&crash(&subject, "", "trap")?, &["code object: memory://", "in kernel trap"])?;
    let done = crash(&subject, "--lazy", "trap")?;
    assert!(done.stderr.contains("GPU trap") && !done.stderr.contains("Disassembly"), "{done}");
    says(&crash(&hsa(Stack::C, "gfx90a", &[])?, "-z", "trap")?, &["in kernel trap"])
}

#[test]
fn sigquit_shows_the_waves_and_the_program_runs_on_unless_that_is_disabled() -> Result<()> {
    let subject = Subject::hip(DEBUG)?;
    let quit = |options, is_handled| -> Result<_> {
        let running = with_agent(&subject, options, "speak_then_spin")?.start()?;
        running.wait_for("spinning")?;
        let program = running.processes().into_iter().find(|(_, name)| name.contains("with_hip"));
        let pid = program.context("no program")?.0.as_raw();
        signal(pid, libc::SIGQUIT);
        if is_handled {
            running.wait_for("at SIGQUIT:")?;
            signal(pid, libc::SIGTERM);
        }
        running.finish()
    };
    let done = quit("", true)?.exited_with(128 + libc::SIGTERM)?;
    assert_eq!(wave_states(&done.stderr), ["running"; 16], "{done}");
    says(&done, &["at SIGQUIT:\nGPU hang: still running", "in kernel speak_then_spin"])?;
    assert!(!quit("-d", false)?.exited_with(128 + libc::SIGQUIT)?.stderr.contains("wave_1"));
    Ok(())
}

#[test]
fn a_debug_trap_a_restart_of_the_runtime_and_preloading_make_no_difference() -> Result<()> {
    let subject = hsa(Stack::C, "gfx90a", &["restarted"])?;
    assert_eq!(with_agent(&subject, "", "add_after_debug_trap")?.run()?.success()?.stderr, "");
    says(
        &crash(&subject, "", "unmapped")?,
        &["wave_1: ", "launched by main", "allocated by main"],
    )?;
    let preload = format!("LD_PRELOAD={}", NAMES[0]);
    let done = command(&subject, "gfx90a", &preload, "", "trap")?.run()?.exited_with(ABORTED)?;
    says(&done, &["wave_1: ", "GPU trap"])
}

#[test]
fn options_that_cannot_be_followed_end_the_program_with_the_reason() -> Result<()> {
    let subject = hsa(Stack::C, "gfx90a", &[])?;
    for (options, reason) in [
        ("-h", "ROCdebug-agent usage"),
        ("--frobnicate", "'--frobnicate'"),
        ("-l loud", "possible values: none, error"),
        ("-z -c", "mutually exclusive"),
        ("-o /dev/null/file", "cannot write \"/dev/null/file\": Not a directory"),
        ("-s /dev/null/folder", "cannot write \"/dev/null/folder\""),
        ("--report /dev/null/report", "cannot write \"/dev/null/report\""),
    ] {
        let done = crash(&subject, options, "add")?;
        says(&done, &[reason])?;
        assert_eq!(done.stdout, "");
    }
    Ok(())
}

#[test]
fn on_a_runtime_that_is_too_old_it_says_so_and_leaves_the_program_alone() -> Result<()> {
    // This one knows neither gfx11 nor how to leave its waves for a debugger.
    let subject = Subject {
        stack: Stack::A,
        host: program("with_hsa.c").flags(DEBUG),
        arguments: Vec::new(),
    };
    let done = command(&subject, "gfx1100", &as_tool(NAMES[0]), "", "blocked")?.run()?;
    let reason = "the debug agent is off: the ROCm runtime's debug interface has version 7";
    says(&done.exited_with(1)?, &[reason, "failed: (hsa_agent_iterate_regions"])
}

#[test]
fn the_library_holds_no_emulator_and_exports_only_a_tools_names() -> Result<()> {
    // Plain data of those crates may bring along its `Debug` and the like.
    let is_emulators = |name: &&str| {
        ["_ZN13wavebreak_gpu", "_ZN15wavebreak_lanes"].iter().any(|start| name.starts_with(start))
    };
    let count = |file: &object::File| {
        file.symbols().filter_map(|it| it.name().ok()).filter(is_emulators).count()
    };
    let (library, binary) = (fs::read(libraries()?.join(NAMES[0]))?, fs::read(WAVEBREAK)?);
    let library = object::File::parse(&*library)?;
    assert!(count(&object::File::parse(&*binary)?) > 100 && library.symbols().count() > 1000);
    assert_eq!(count(&library), 0);
    let exported = library.dynamic_symbols().filter(|symbol| symbol.is_definition());
    let mut names = exported.map(|symbol| symbol.name()).collect::<Result<Vec<_>, _>>()?;
    names.sort_unstable();
    assert_eq!(names, ["HSA_AMD_TOOL_PRIORITY", "OnLoad", "OnUnload"]);
    Ok(())
}
