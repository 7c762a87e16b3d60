//! `catch nan`.

use anyhow::Result;

use super::{SETUPS, built_with, case};
use crate::debug::transcript::EXITED;

/// Before these, the kernel divides zero, takes its square root and underflows, and none is caught.
#[test]
fn each_instruction_that_leaves_the_finite_numbers_is_caught_before_it_runs() -> Result<()> {
    for setup in SETUPS {
        built_with(setup, "-O0", "floats")?.check(&[
            ("catch nan", "Catchpoint 1 (NaN or infinity)"),
            ("run", "…hit Catchpoint 1 (makes an infinity), with lane 7, …@INFINITE\t…"),
            ("print x", "$1 = 7"),
            ("continue", "…hit Catchpoint 1 (makes a NaN), with lanes [0-1], …floats (…@NAN\t…"),
            ("condition 1 x == 9", ""),
            ("continue", "…hit Catchpoint 1 (makes an infinity), with lane 9, …@WIDE\t…"),
            ("condition 1 x == 1", ""),
            ("reverse-continue", "…hit Catchpoint 1 (makes a NaN), with lane 1, …@NAN\t…"),
            ("condition 1 x == 40", ""),
            ("continue", "…hit Catchpoint 1 (makes an infinity), with lane …@OVERFLOW\t…"),
            ("print x", "$2 = 40"),
            ("continue", EXITED),
        ])?;
    }
    Ok(())
}

#[test]
fn it_works_in_optimized_code_in_a_step_and_without_history() -> Result<()> {
    built_with(SETUPS[0], "-O2", "floats")?.check(&[
        ("record stop", "…"),
        ("catch nan if threadIdx.x == 7", "…"),
        ("run", "…hit Catchpoint 1 (makes an infinity), with lane 7, …@INFINITE\t…"),
        ("continue", EXITED),
    ])?;
    case("floats")?.check(&[
        ("catch nan now", "Junk at end of arguments."),
        ("tbreak history.hip:@OVERFLOW", "…"),
        ("run", "…"),
        ("tcatch nan", "Temporary catchpoint 2 (NaN or infinity)"),
        (
            "info breakpoints",
            "…\n2       catchpoint     del  y                      NaN or infinity",
        ),
        (
            "next",
            "…hit Temporary catchpoint 2 (makes an infinity), with lanes [35-63], …@OVERFLOW\t…",
        ),
        ("x/i $pc", "=> 0x…v_mul_f32…"),
        ("continue", EXITED),
    ])
}
