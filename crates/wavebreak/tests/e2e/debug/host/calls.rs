//! Calling the program's functions, and the results that `finish` shows.

use anyhow::Result;
use wavebreak_testbed::{Program, Stack};

use super::ENDED;
use crate::debug::transcript::Debuggee;

/// Compiled by g++ and by clang++.
fn debuggees() -> impl Iterator<Item = Result<Debuggee>> {
    let program = Program::new("tests/programs/host/calls.cpp").flags(&["-g"]);
    [Stack::A, Stack::C]
        .into_iter()
        .map(move |stack| Debuggee::new(stack, "gfx90a", &program, "unused"))
}

#[test]
fn arguments_and_results_travel_as_the_abi_says() -> Result<()> {
    debuggees().try_for_each(|debuggee| {
        debuggee?.check(&[
            ("break @READY", "Breakpoint 1 …"),
            ("run", "…Breakpoint 1, main () …"),
            ("print area(3)", "$1 = 9"),
            ("print area(2.0)", "$2 = 12"),
            ("print widen(-3, -4)", "$3 = -7"),
            ("print heavier(item, 2)", "$4 = {count = 3, weight = 3.5}"),
            ("print swapped(pair)", "$5 = {x = 2, y = 1}"),
            ("print doubled(large)", "$6 = {values = {2, 4, 6, 8}}"),
            ("print many(9, 8, 7, 6, 5, 4, 3, 0.5, -2)", "$7 = 126"),
            ("print bump(counter) + length(\"abc\")", "$8 = 4"),
            ("print account.deposit(5)", "$9 = 15"),
            ("print (long) strlen(name)", "$10 = 9"),
            ("print (int) printf(\"%d %g \", 7, 2.5)", "$11 = 6"),
            ("continue", "Continuing.\n7 2.5 3 2 1 21 wavebreak\n…exited normally]…"),
        ])
    })
}

#[test]
fn finish_shows_results_of_every_class() -> Result<()> {
    debuggees().try_for_each(|debuggee| {
        let debuggee = debuggee?;
        let mut dialogue = ["break heavier", "break swapped", "break doubled", "break area"]
            .map(|line| (line, "Breakpoint …"))
            .to_vec();
        dialogue.extend([
            ("run", "…heavier (…"),
            ("finish", "…Value returned is $1 = {count = 3, weight = 2.5}"),
            ("continue", "…swapped (…"),
            ("finish", "…Value returned is $2 = {x = 2, y = 1}"),
            ("continue", "…doubled (…"),
            ("finish", "…Value returned is $3 = {values = {2, 4, 6, 8}}"),
            ("continue", "…area (radius=2)…"),
            ("finish", "…Value returned is $4 = 12"),
        ]);
        debuggee.check(&dialogue)
    })
}

#[test]
fn a_call_that_goes_wrong_is_undone() -> Result<()> {
    debuggees().take(1).try_for_each(|debuggee| {
        debuggee?.check(&[
            ("break @READY", "Breakpoint 1 …"),
            ("run", "…Breakpoint 1, main () …"),
            ("print load(0)", "The called function received signal SIGSEGV, Segmentation fault. …back where it was."),
            ("break many", "Breakpoint 2 …"),
            ("print many(1, 1, 1, 1, 1, 1, 1, 1, 1)", "The called function hit a breakpoint. …"),
            ("bt", "#0  main () at …:@READY"),
            ("print account.owner()", "$1 = \"Ada\""),
            ("continue", ENDED),
            ("run", "…Breakpoint 1, main () …"),
            ("print (void) exit(3)", "The thread ended in the called function."),
            ("continue", "…exited with code 03]…"),
        ])
    })
}

#[test]
fn next_stops_where_an_exception_is_caught_but_not_in_a_callee() -> Result<()> {
    debuggees().try_for_each(|debuggee| {
        debuggee?.check(&[
            ("break @INNER", "Breakpoint 1 …"),
            ("run", "…Breakpoint 1, main () …"),
            ("next", "@OUTER\t…"),
            ("step", "guarded (value=-2) at …:@TRY\n…"),
            ("next", "…guarded (value=-2) at …:@CATCH\n…"),
            ("finish", "…Value returned is $1 = 0"),
            ("print checked(-3)", "…The called function received signal SIGABRT…"),
            ("catch throw", "Breakpoint 2 …"),
            ("run", "…Breakpoint 1, main () …"),
            ("continue", "…Breakpoint 2, …__cxa_throw (…"),
            ("up", "#1  0x… in checked (value=-1) …"),
        ])
    })
}
