//! The tour that `cargo xtask demo` gives when there is no terminal.

use anyhow::Result;
use wavebreak_testbed::{Program, Run, Stack};

use crate::support::wavebreak;

#[test]
fn the_example_gets_one_result_wrong() -> Result<()> {
    let finished = wavebreak(Stack::A)?
        .arg("run")
        .arg(Program::demo().build(Stack::A)?)
        .run()?
        .exited_with(1)?;
    assert_eq!(
        finished.stdout,
        "smoothed[999] is 1997, but should be 2996\n999 of 1000 results are right\n"
    );
    Ok(())
}

#[test]
fn the_tour_finds_the_bug_and_ends_in_the_kernel() -> Result<()> {
    let example = Program::demo();
    let tour = example.source().with_extension("tour");
    let mut debugger = wavebreak(Stack::A)?;
    let finished = debugger
        .args(["debug", "--batch", "-x"])
        .arg(tour)
        .arg(example.build(Stack::A)?)
        .run()?
        .success()?;

    let mut rest = finished.stdout.as_str();
    for expected in [
        "hit Breakpoint 1, with lane 39, smooth (",
        &format!("smooth.hip:{}\n", example.line("STORE")?),
        "$1 = 2997\n",
        "$2 = 0\n",
        "$3 = 0\n",
        "$4 = 1000\n",
        "$5 = 1000\n",
        "13\t    if (index > count) return count;\n",
        "i = 1000\n",
        "slot = 41\n",
        "source = 1000\n",
        "left = 2997\n",
    ] {
        let Some((_, after)) = rest.split_once(expected) else {
            panic!("{expected:?} is not in turn: {finished}")
        };
        rest = after;
    }
    assert!(!finished.stdout.contains("results are right"), "the program ran on: {finished}");
    Ok(())
}
