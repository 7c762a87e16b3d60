//! What the history holds, and what cannot be done in it.

use anyhow::{Result, ensure};

use super::{Session, case, number_after, with_options};
use crate::debug::transcript::EXITED;

const PAST: &str = "The past cannot be changed, since what follows it has happened already. …";

#[test]
fn the_past_cannot_be_changed_and_the_prompt_shows_it() -> Result<()> {
    let debuggee = case("calls")?;
    debuggee.check(&[
        ("tbreak history.hip:@END", "…"),
        ("run", "…"),
        ("reverse-next", "…"),
        ("print value = 1", PAST),
        ("set var out[0] = 1", PAST),
        ("set var $s0 = 1", PAST),
        ("signal 0", PAST),
        ("record stop", PAST),
        ("gcore /dev/null", "A core cannot be written of the past. …"),
        ("set $kept = value", ""),
        ("thread 1", "…"),
        ("call (int) getpid()", PAST),
        ("next", "The host stays in the present. …"),
        ("goto 99999999", "Tick 99999999 is not in the history, which holds ticks 0 to …"),
        ("goto later", "Invalid number \"later\"."),
        ("goto present", "…@END\t…"),
        ("print value = $kept", "$1 = 4"),
        ("reverse-next", "…"),
        ("run", "…exited normally]"),
    ])?;
    let mut session = Session::new(&debuggee)?;
    session.ask("tbreak calls\nrun")?;
    ensure!(session.ask("reverse-stepi")?.ends_with("\n[past] (wavebreak) "));
    ensure!(session.ask("stepi")?.ends_with("\n(wavebreak) "));
    session.end()
}

/// Each launch changes a quarter of the budget, which ends an interval however fast the machine is.
#[test]
fn the_oldest_goes_first_and_the_rest_is_still_right() -> Result<()> {
    let mut session = Session::new(&case("churn")?)?;
    session.ask("set record budget 16M\ntbreak churn launch 200\nrun")?;
    let status = session.ask("info record")?;
    let launches = number_after(&status, ", with ")?;
    ensure!((2..=10).contains(&launches) && number_after(&status, "It takes ")? <= 16, "{status}");
    let answer = session.ask("origin cells[1]\nwatch -l cells[1024]\nreverse-continue")?;
    ensure!(answer.contains("The last write to cells[1] is older than the history."), "{answer}");
    ensure!(answer.contains("Old value = 19900\nNew value = 19701\n"), "{answer}");
    let answer = session.ask("delete\nreverse-continue\ninfo record")?;
    ensure!(answer.contains("\nNo more reverse-execution history.\n"), "{answer}");
    ensure!(number_after(&answer, ", at tick ")? == number_after(&status, "holds ticks ")?);
    session.end()
}

#[test]
fn recording_can_be_stopped_and_started_again() -> Result<()> {
    const OFF: &str = "The GPU's history is not being recorded; \"record\" starts that.";
    case("calls")?.check(&[
        ("set record budget 1K", "The history needs a budget of at least 16 MiB."),
        ("set record budget lots", "Invalid size \"lots\"; give one such as 256M or 4G."),
        ("set record budget 2 GiB", ""),
        ("show record budget", "The GPU's history may take 2048 MiB."),
        ("tbreak history.hip:@CALL", "…"),
        ("run", "…"),
        ("record stop", "Recording is stopped, and the GPU's history is deleted."),
        ("next", "@INLINE\t…"),
        ("reverse-next", OFF),
        ("origin value", OFF),
        ("info record", "The GPU's history is not being recorded."),
        ("record", ""),
        ("next 2", "@LOOP\t…\n@BRANCH\t…"),
        ("origin me", "The last write to me is older than the history."),
        ("reverse-next 3", "@LOOP\t…\n\nNo more reverse-execution history.\n…@INLINE\t…"),
        ("print value", "$1 = 6"),
        ("continue", EXITED),
    ])?;
    with_options(case("calls")?, &["--threads", "2"]).check(&[
        ("tbreak calls", "…"),
        ("run", "…"),
        ("reverse-continue", "There is no history with --threads above 1, …"),
    ])
}

#[test]
fn options_narrow_it_to_some_dispatches() -> Result<()> {
    with_options(case("three")?, &["--kernel", "fir*"]).check(&[
        ("tbreak history.hip:@TOTAL", "…"),
        ("run", "…"),
        ("info record", "…, with 1 launch.\n…"),
        ("reverse-next", "This dispatch is not being recorded; …"),
        ("origin cells[5]", "cells[5] was last written by a dispatch or copy that was not recorded.\nOld value = 51\nNew value = -1\n…"),
        ("origin cells[6]", "…in launch 1 of first …"),
        ("origin i", "The last write to i is older than the history."),
        ("break history.hip:@DOUBLE", "…"),
        ("break history.hip:@FILL if i == 6", "…"),
        ("reverse-continue", "…\"first\" hit Breakpoint 3, …"),
        ("print cells[6] + in[6]", "$1 = 60"),
        ("continue", "Continuing.\ntotal 15716300\n…"),
    ])?;
    with_options(case("churn")?, &["--skip", "10", "--count", "3"]).check(&[
        ("tbreak churn launch 200", "…"),
        ("run", "…"),
        ("info record", "…, with 3 launches.\n…"),
        ("break churn if threadIdx.x == 0", "…"),
        ("reverse-continue", "…launch=13)…"),
        ("print cells[0]", "$1 = 78"),
        ("reverse-continue", "…launch=12)…"),
        ("reverse-continue", "…launch=11)…"),
        ("reverse-continue", "…No more reverse-execution history.…"),
    ])
}
