//! Kinds of breakpoint, and what can be attached to them.

use anyhow::Result;
use wavebreak_testbed::Run;

use super::super::transcript::{EXITED, SETUPS, matches};
use super::{built, case};

const TABLE: &str = "Num     Type           Disp Enb Address            What";

#[test]
fn breakpoints_are_disabled_enabled_and_cleared() -> Result<()> {
    case("loops")?.check(&[
        ("tbreak loops", "Temporary breakpoint 1 at 0x…, line @START."),
        ("break @ADD", "Breakpoint 2 …"),
        ("break triple", "Breakpoint 3 …"),
        ("break @STORE", "Breakpoint 4 …"),
        ("disable 2-3 9", "No breakpoint number 9."),
        ("run", "…hit Temporary breakpoint 1, with lanes [0-63], loops (…"),
        ("enable once 2", ""),
        ("enable delete 3", ""),
        (
            "info breakpoints",
            &format!(
                "{TABLE}\n2       breakpoint     dis  y   0x…\n\
                 3       breakpoint     del  y   0x…\n4       breakpoint     keep y   0x…"
            ),
        ),
        ("continue", "…hit Breakpoint 2, …"),
        ("continue", "…hit Temporary breakpoint 3, …triple (value=0)…"),
        ("continue", "…hit Breakpoint 4, …"),
        ("clear", "Deleted breakpoint 4"),
        ("clear triple", "No breakpoint at triple."),
        ("info break", &format!("{TABLE}\n2       breakpoint     dis  n   0x…already hit 1 time")),
        ("continue", EXITED),
        // The GPU's code is gone by now.
        ("break @TIMES", "Breakpoint 5 at 0x…, line @TIMES."),
        ("clear @TIMES", "Deleted breakpoint 5"),
    ])
}

#[test]
fn hits_are_ignored_and_conditions_changed() -> Result<()> {
    case("loops")?.check(&[
        ("break @TIMES", "Breakpoint 1 …"),
        ("ignore $bpnum 1", "Will ignore next crossing of breakpoint 1."),
        ("run", "…triple (value=1)…"),
        ("continue 3", "Will ignore next 2 crossings of breakpoint 1.  Continuing.…(value=4)…"),
        ("condition 1 nonsense > 1", "No symbol \"nonsense\" in current context."),
        ("set $wanted = 0", ""),
        ("condition 1 value == $wanted && threadIdx.x == 70", ""),
        ("set $wanted = 2", ""),
        ("continue", "…with lane 6, triple (value=2)…"),
        ("condition 1", "Breakpoint 1 now unconditional."),
        ("continue", "…with lanes [0-63], triple (value=3)…"),
        ("info breakpoints", "…already hit 7 times"),
        ("ignore 1", "Second argument (specified ignore-count) is missing."),
        ("condition 7 1", "No breakpoint number 7."),
    ])
}

#[test]
fn a_breakpoint_for_one_thread_lets_the_others_pass_and_ends_with_it() -> Result<()> {
    case("loops")?.check(&[
        ("tbreak loops", "…"),
        ("run", "…"),
        ("set $second = $_thread + 1", ""),
        ("break @STORE thread 99", "Unknown thread 99."),
        ("break @STORE thread $second if id > 0", "Breakpoint 2 …"),
        ("info breakpoints", "…\tstop only if id > 0\n\tstop only in thread …"),
        ("continue", "…(0,0,0)[64,0,0])]\n\n…hit Breakpoint 2, …"),
        ("break printf", "Breakpoint 3 …"),
        (
            "continue",
            "…Thread-specific breakpoint 2 deleted - thread … no longer in the thread list.…",
        ),
    ])
}

#[test]
fn addresses_and_kernels_without_debug_information_take_breakpoints() -> Result<()> {
    built(SETUPS[0], &["-O1"], "launches")?.check(&[
        ("break tock", "Breakpoint 1 at 0x…"),
        ("tbreak *tick", "Temporary breakpoint 2 at 0x…"),
        ("run", "…hit Temporary breakpoint 2, with lanes [0-63], 0x… in tick(int*, int) (…"),
        ("set $entry = $pc", ""),
        ("stepi 2", "0x… in tick(…\n0x… in tick(…"),
        ("set $third = $pc", ""),
        ("break *$pc", "Breakpoint 3 at 0x…"),
        ("break *(long) $pc + 1", "No instruction starts at 0x…."),
        ("continue", "…[64,0,0])]\n\n…hit Breakpoint 3, …"),
        ("print $pc == $third && $pc != $entry", "$1 = true"),
        ("continue", "…hit Breakpoint 1, with lane 0, 0x… in tock(int*) (…"),
        ("next", "Single stepping until exit from function tock(int*),\nwhich has no line number information.\n[AMDGPU Wave … exited]…"),
        ("delete 1", ""),
        ("run", "…hit Breakpoint 3, …"),
    ])
}

#[test]
fn dprintf_prints_for_each_lane_and_goes_on() -> Result<()> {
    case("loops")?.check(&[
        ("dprintf @STORE", "Format string required"),
        (r#"dprintf @STORE if id % 64 < 2, "%d has %d\n", id, sum"#, "Dprintf 1 at 0x…"),
        ("run", "Starting…\n0 has 30\n1 has 30\n64 has 30\n65 has 30\nout[0] is 30\n[Inferior…"),
        ("tbreak @STORE", "…"),
        ("run", "Starting…\n0 has 30\n1 has 30\n…hit Temporary breakpoint 2, …"),
    ])
}

#[test]
fn displays_show_at_each_stop_where_they_mean_something() -> Result<()> {
    case("loops")?.check(&[
        ("info display", "There are no auto-display expressions now."),
        ("break @ADD", "…"),
        ("run", "…"),
        ("display nonsense", "No symbol \"nonsense\" in current context."),
        ("display round", "1: round = 0"),
        ("display/x sum + 255", "2: /x sum + 255 = 0xff"),
        ("continue", "…// ADD\n1: round = 1\n2: /x sum + 255 = 0xff"),
        ("disable display 1", ""),
        ("info display", "…\n1:   n  round\n2:   y  /x sum + 255"),
        ("continue", "…// ADD\n2: /x sum + 255 = 0x102"),
        ("step", "triple (value=2) …// RESULT"),
        ("undisplay 2 7", "No display number 7."),
        ("undisplay", ""),
        ("display/i $pc", "3: x/i $pc\n=> 0x… <triple(int)+…"),
    ])
}

#[test]
fn commands_run_at_each_stop_from_a_script_or_the_prompt() -> Result<()> {
    let debuggee = case("launches")?;
    // More stops than commands may be nested deep.
    let script = "break tock\ncommands\nsilent\nif out[200] % 100 == 99\nprint out[200]\nend\n\
                  continue\necho never\nend\nrun\n";
    let printed = "…\n$1 = 99\n$2 = 199\n$3 = 299\nout[0] is 300\n[Inferior 1 … normally]\n…";
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, script)?;
    let path = file.path().display().to_string();
    let from_file = debuggee.command(["--batch", "-x", &path])?.run()?.success()?;
    let mut session = debuggee.command([])?.start()?;
    session.send(script)?;
    for done in [from_file, session.finish()?.success()?] {
        assert!(matches(printed, &done.stdout), "{done}");
        assert!(!done.stdout.contains("never") && !done.stdout.contains(" hit "), "{done}");
    }
    Ok(())
}

#[test]
fn a_wave_has_relative_lines_and_a_number_but_cannot_be_moved() -> Result<()> {
    case("loops")?.check(&[
        ("rbreak ^loops$", "Breakpoint 1 at 0x…, line @START."),
        ("run", "…hit Breakpoint 1, …"),
        ("jump +1", "A wave cannot be moved: …"),
        ("return", "A wave cannot be moved: …"),
        ("tbreak +0", "Temporary breakpoint 2 at 0x…, line @START."),
        ("delete", ""),
        ("set $own = $_thread", ""),
        ("break @STORE if $_thread == $own && $_lane == 5", "Breakpoint 3 …"),
        ("continue", "…hit Breakpoint 3, with lane 5, …"),
        ("print $_thread == $own", "$1 = true"),
        ("continue", EXITED),
    ])
}
