//! Less common commands, compared with gdb where both print the same.

use std::collections::BTreeSet;

use anyhow::Result;

use super::against_gdb::compare;
use super::{ENDED, WITHOUT_SYSTEM_SYMBOLS, case};

#[test]
fn relative_lines_and_jumps_are_gdbs() -> Result<()> {
    let commands = ["tbreak +1", "continue", "break -1", "jump -1", "print value", "jump @FIRST"];
    let shown = compare(&case("steps")?, &["tbreak steps", "run"], &commands)?;
    assert!(shown.contains("$1 = 42") && shown.matches("Breakpoint 3, ").count() == 2, "{shown}");
    Ok(())
}

#[test]
fn a_forced_return_is_gdbs() -> Result<()> {
    // In batch mode gdb does not show the frame that it returns to.
    let commands = [
        "pipe return 2.5 * 2 | true",
        "next",
        "print value",
        "continue",
        "up",
        "pipe return -7 | true",
        "bt",
        "print $eax",
    ];
    let setup = ["set confirm off", "break scaled", "run"];
    let shown = compare(&case("steps")?, &setup, &commands)?;
    assert!(shown.contains("$1 = 5") && shown.contains("$2 = -7"), "{shown}");
    case("steps")?.check(&[
        ("break scaled", "…"),
        ("run", "…"),
        ("return nonsense", "No symbol \"nonsense\" in current context."),
        ("return", "#0  0x… in steps () at …// FIRST"),
    ])
}

#[test]
fn searches_and_aliases_are_gdbs() -> Result<()> {
    let commands = [
        "alias seek = find",
        "seek &order[0], +sizeof order, 1, 2",
        "find /b /2 &order[0], &order[3], 0, 0",
        "print $numfound",
        "print (char *)$_ - (char *)order",
        "find &order[0], +7, 1",
        "find shape->name, +9, \"angle\"",
    ];
    let debuggee = case("crash")?;
    let shown = compare(&debuggee, &["run", "frame function weigh"], &commands)?;
    assert!(shown.contains("$1 = 2") && shown.contains("Pattern not found."), "{shown}");
    debuggee.check(&[
        ("alias hex = print/x", ""),
        ("hex 255", "$1 = 0xff"),
        ("alias hex = print", "Alias already exists: hex"),
        ("alias odd = nonsense", "Invalid command to alias to: nonsense"),
        ("find 0x70000000, +8, 1", "Cannot access memory at address 0x70000000"),
        ("find 8, 4, 1", "Invalid search space, end precedes start."),
    ])
}

#[test]
fn a_function_that_is_chosen_by_processor_stops_at_its_entry() -> Result<()> {
    let setup = ["tbreak @MAIN", "run", "break strcmp", "continue"];
    let commands = ["printf \"%s %s\\n\", $rdi, $rsi", "up"];
    let shown = compare(&case("steps")?, &setup, &commands)?;
    assert!(shown.contains("steps crash"), "{shown}");
    case("steps")?.check(&[
        WITHOUT_SYSTEM_SYMBOLS,
        ("break strcmp if $_streq((char *)$rsi, \"wild\")", "…pending."),
        ("run", "…Breakpoint 1, …"),
        ("up", "#1  0x… in main (…"),
        ("continue", ENDED),
    ])
}

#[test]
fn a_condition_sees_the_numbers_of_threads_that_have_never_stopped() -> Result<()> {
    case("threads")?.check(&[
        ("break @WORK if $_thread == 4 && round == 7", "Breakpoint 1 …"),
        ("run", "…Thread 4 … hit Breakpoint 1, work (argument=0x2)…"),
        ("thread name third worker", ""),
        ("info threads 4", "…\"third worker\" work (…"),
        ("thread name", ""),
        ("thread find third", "No threads match 'third'"),
        ("continue", ENDED),
    ])
}

#[test]
fn rbreak_stops_at_each_function_that_matches() -> Result<()> {
    case("steps")?.check(&[
        ("rbreak cases.c:^(twice|steps)$", "Breakpoint 1 at …line @FIRST.\nBreakpoint 2 at …"),
        ("rbreak other.c:twice", "No function matches \"other.c:twice\"."),
        ("run", "…Breakpoint 1, steps ()…"),
        ("jump twice", "\"twice\" is not one place in the current function; …"),
        ("continue", "…Breakpoint 2, twice (value=44)…"),
    ])
}

#[test]
fn a_location_is_disabled_by_its_number() -> Result<()> {
    case("steps")?.check(&[
        ("break twice", "Breakpoint 1 …"),
        ("disable 1.1", ""),
        ("disable 1.2", "Bad breakpoint location number '2'"),
        ("condition 1 value > 0", ""),
        (
            "info breakpoints",
            "…keep y   <MULTIPLE>\n…\n1.1                         n   0x… in twice …",
        ),
        ("run", ENDED),
        ("enable 1.1", ""),
        ("run", "…Breakpoint 1, twice (value=44)…"),
    ])
}

#[test]
fn layouts_are_gdbs() -> Result<()> {
    let commands = [
        "ptype /o struct polygon",
        "ptype/o struct itimerval",
        "ptype /o struct sigaction",
        "ptype /o union sigval",
        "ptype /o int",
    ];
    let shown = compare(&case("steps")?, &["break steps", "run"], &commands)?;
    assert!(shown.contains("4-byte hole") && shown.contains("} it_value;"), "{shown}");
    Ok(())
}

/// The C library keeps one version of `memcpy` under that name too, for old programs.
#[test]
fn no_version_of_a_function_is_a_location_twice() -> Result<()> {
    let answers = case("steps")?.answers(&["start", "break memcpy", "info breakpoints"])?;
    let words = answers[2].split_whitespace();
    let addresses: Vec<_> = words.filter(|word| word.starts_with("0x")).collect();
    let distinct: BTreeSet<_> = addresses.iter().collect();
    assert!(distinct.len() > 1 && distinct.len() == addresses.len(), "{}", answers[2]);
    Ok(())
}
