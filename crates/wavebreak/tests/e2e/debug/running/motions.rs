//! `until`, `advance`, stepping by instruction, and stepping into traps and off the end.

use anyhow::Result;
use wavebreak_testbed::{Program, Stack};

use super::super::transcript::{Debuggee, EXITED, either};
use super::{VARIED, case, case_on};

#[test]
fn until_and_advance_follow_the_selected_lane() -> Result<()> {
    for setup in VARIED {
        case_on(setup, "loops")?.check(&[
            ("tbreak loops", "…"),
            ("run", "…"),
            ("advance triple", "triple (value=0) at …:@RESULT\n…"),
            // The frame returns first.
            ("until @STORE", "…loops (out=0x…) at …:@ADD\n…"),
            ("until @STORE", "loops (out=0x…) at …:@STORE\n…"),
            ("print sum", "$1 = 30"),
            ("advance nowhere", "No code at \"nowhere\"."),
            // Only the other wave gets there.
            ("advance @COUNT", "[AMDGPU Wave … exited]\nCommand aborted, thread exited."),
            ("continue", EXITED),
        ])?;
        case_on(setup, "diverge")?.check(&[
            ("tbreak diverge if threadIdx.x == 4", "…"),
            ("tbreak @ROUND if id == 4", "…"),
            ("run", "…with lane 4, …"),
            // Other lanes get there, but this one does not.
            ("advance clamp", "…hit Temporary breakpoint 2, with lane 4, …"),
        ])?;
    }
    Ok(())
}

#[test]
fn until_leaves_a_loop_on_the_gpu_and_on_the_host() -> Result<()> {
    for (name, inside, after) in [("loops", "ADD", "// STORE"), ("launches", "LAUNCH", "first = 0")]
    {
        for setup in VARIED {
            let stop = format!("tbreak @{inside}");
            let commands = [[stop.as_str(), "run"].as_slice(), &["until"; 5]].concat();
            let lines = case_on(setup, name)?.answers(&commands)?[2..].join("\n");
            assert!(lines.contains(after) && !lines.contains(inside), "{setup:?}: {lines}");
        }
    }
    Ok(())
}

#[test]
fn next_stops_once_on_each_line_of_a_loop() -> Result<()> {
    // For gfx90a, clang 15 gives a copy in the body's second line to its first.
    let program = Program::new("bench/workloads/needle.hip").flags(&["-g", "-O0"]);
    Debuggee::new(Stack::A, "gfx90a", &program, "256")?.check(&[
        ("tbreak @LOOP", "…"),
        ("run", "…"),
        ("next 30", "…@LOOP\t…"),
        ("print round", "$1 = 10"),
    ])
}

#[test]
fn stepi_enters_a_call_and_nexti_passes_it() -> Result<()> {
    let debuggee = case("loops")?;
    for (command, enters) in [("stepi 60", true), ("nexti 60", false)] {
        let answers = debuggee.answers(&["tbreak @ADD", "run", command])?;
        let stops = answers[2].lines().filter(|line| line.contains('\t')).count();
        assert_eq!((stops, answers[2].contains("triple (value=")), (60, enters), "{}", answers[2]);
    }
    debuggee.check(&[
        ("tbreak @ADD", "…"),
        ("run", "…"),
        ("x/2i $pc", "…"),
        ("set $second = $_", ""),
        ("stepi", "0x…\t@ADD\t…"),
        ("print (long) $pc == (long) $second", "$1 = true"),
    ])
}

#[test]
fn a_wave_goes_on_from_its_last_instruction() -> Result<()> {
    let debuggee = case("loops")?;
    let listing = debuggee.answers(&["disassemble loops"])?.remove(0);
    let last = listing.lines().find(|line| line.contains("s_endpgm")).unwrap_or_default();
    let offset: String = last
        .split('+')
        .nth(1)
        .unwrap_or_default()
        .chars()
        .take_while(char::is_ascii_digit)
        .collect();
    debuggee.check(&[
        (&format!("break *loops+{offset}"), "Breakpoint 1 at …, line @END."),
        ("run", "…[0,0,0])]\n\n…hit Breakpoint 1, …"),
        ("x/i $pc", "…s_endpgm…"),
        ("continue", "…[64,0,0])]\n\n…hit Breakpoint 1, …"),
        ("stepi", "[AMDGPU Wave … (0,0,0)/1 exited]\nCommand aborted, thread exited."),
        ("continue", "Continuing.\nout[0] is 30\n[Inferior 1 (process …) exited normally]"),
    ])
}

#[test]
fn stepping_into_a_trap_gives_its_signal_which_then_reaches_the_runtime() -> Result<()> {
    let trapped = "…\"traps\" received signal SIGABRT, Aborted.\n…@FATAL\t…";
    case("trap")?.check(&[
        ("break @FATAL", "…"),
        ("run", "…"),
        ("delete", ""),
        ("next", trapped),
        // Dropped, so the wave meets the trap again.
        ("signal 0", trapped),
        ("next", "…HSA_STATUS_ERROR_EXCEPTION…\"running\" received signal SIGABRT, Aborted.…"),
        ("continue", "…Program terminated with signal SIGABRT, Aborted.…"),
    ])
}

#[test]
fn a_debug_trap_stops_and_can_be_continued() -> Result<()> {
    case("debugtrap")?.check(&[
        ("run", "…\"traps\" received signal SIGTRAP, Trace/breakpoint trap.\n…"),
        ("print out[0]", "$1 = 1"),
        ("continue", "Continuing.\nout[0] is 2\n[Inferior 1 (process …) exited normally]"),
    ])
}

#[test]
fn a_fault_that_is_dropped_never_reaches_the_runtime() -> Result<()> {
    let state = either("… is on (currently enabled).", "… is off (currently disabled).");
    case("debugtrap")?.check(&[
        ("break @BEFORE", "…"),
        ("run", "…"),
        ("set $saved = out", ""),
        ("set var out = 0", ""),
        ("delete", ""),
        ("set amdgpu precise-memory off", ""),
        ("show amdgpu precise-memory", state),
        ("set amdgpu precise-memory on", ""),
        ("continue", "…received signal SIGSEGV, …@BEFORE\t…"),
        ("set var out = $saved", ""),
        ("signal 0", "…received signal SIGSEGV, …@BEFORE\t…"),
        // Past the store.
        ("set $pc = (long) $pc + 8", ""),
        ("signal 0", "…received signal SIGTRAP, …"),
        ("print out[0]", "$1 = 0"),
        ("continue", "Continuing.\nout[0] is 2\n…"),
    ])
}
