//! Waves that wait for each other make progress, and a seed fixes their order.

use anyhow::Result;
use wavebreak_testbed::{Program, Run, Stack};

use crate::support::wavebreak;

fn run(options: &[&str], cases: &[&str]) -> Result<String> {
    let program =
        Program::new("tests/programs/scheduling/progress.hip").target("gfx90a").target("gfx1100");
    let program = program.flags(&["-O2"]).build(Stack::C)?;
    Ok(wavebreak(Stack::C)?
        .arg("run")
        .args(options)
        .arg(program)
        .args(cases)
        .run()?
        .success()?
        .stdout)
}

#[test]
fn locks_scans_and_grid_barriers_end_under_every_schedule() -> Result<()> {
    let cases = ["lock", "look-ahead", "look-back", "grid-barrier", "within-group"];
    for target in ["gfx90a", "gfx1100"] {
        for [option, value] in
            [["--threads", "1"], ["--threads", "3"], ["--seed", "0"], ["--seed", "5"]]
        {
            let output = run(&["--gpu", target, option, value], &cases)?;
            assert_eq!(output.lines().collect::<Vec<_>>(), cases, "{target} {option} {value}");
        }
    }
    Ok(())
}

#[test]
fn a_seed_fixes_the_order_of_waves() -> Result<()> {
    let order = |seed| run(&["--seed", seed], &["order"]);
    let grid_order: String = (0..32).map(|wave| format!("{wave} ")).collect();
    assert_eq!(order("0")?, grid_order + "order\n");
    let shuffled = order("1")?;
    assert_eq!(order("1")?, shuffled);
    assert_ne!(order("2")?, shuffled);
    Ok(())
}
