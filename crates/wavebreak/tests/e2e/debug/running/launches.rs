//! Stopping in a chosen launch.

use anyhow::Result;

use super::super::transcript::{EXITED, is_on_software_gpu};
use super::{VARIED, case, case_on};

#[test]
fn a_breakpoint_or_catchpoint_waits_for_its_launch_on_the_software_gpu() -> Result<()> {
    for setup in VARIED {
        case_on(setup, "launches")?.check(&[
            ("catch dispatch tock launch 200", "Catchpoint 1 (dispatch of tock)"),
            ("break @TICK launch 250 if threadIdx.x == 100", "Breakpoint 2 …"),
            ("break tick launch 0", "Launches are counted from 1."),
            ("run", "…hit Catchpoint 1 (launch 200 of tock), with lane 0, tock (out=0x…"),
            ("print out[200]", "$1 = 199"),
            ("continue", "…[100,0,0])]\n\n…hit Breakpoint 2, …tick (out=0x…, step=250)…"),
            ("info breakpoints 2", "…\tstop only in launch 250\n\tbreakpoint already hit 1 time"),
            ("continue", EXITED),
            ("run", "…hit Catchpoint 1 (launch 200 of tock), …"),
        ])?;
    }
    Ok(())
}

#[test]
fn a_catchpoint_stops_once_in_each_launch_of_the_programs_own_kernels() -> Result<()> {
    let launch =
        |text| if is_on_software_gpu() { format!(" (launch {text})") } else { String::new() };
    case("launches")?.check(&[
        ("catch dispatch", "Catchpoint 1 (dispatch)"),
        ("run", &format!("…hit Catchpoint 1{}, …step=1)…", launch("1 of tick"))),
        ("continue", &format!("…Catchpoint 1{}, with lane 0, tock (…", launch("1 of tock"))),
        ("continue 21", &format!("…Catchpoint 1{}, …step=12)…", launch("12 of tick"))),
        ("delete", ""),
        ("tcatch dispatch tick if step == 77", "Temporary catchpoint 2 (dispatch of tick)"),
        ("continue", &format!("…hit Temporary catchpoint 2{}, …step=77)…", launch("77 of tick"))),
        ("continue", EXITED),
    ])
}
