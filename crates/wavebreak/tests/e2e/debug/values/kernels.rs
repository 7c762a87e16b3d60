//! Changing a kernel's state, address spaces, HIP's number types, and arguments after optimisation.

use anyhow::Result;
use wavebreak_testbed::{Program, Stack, TestGpu};

use crate::debug::transcript::{Debuggee, EXITED, SETUPS};

fn numbers((stack, target): (Stack, &str), flags: &[&str]) -> Result<Debuggee> {
    let program = Program::new("tests/programs/values/numbers.hip").target(target);
    Debuggee::new(stack, target, &program.flags(&["-std=c++17"]).flags(flags), "")
}

#[test]
fn an_assignment_changes_one_lane_in_each_kind_of_memory() -> Result<()> {
    for setup in [SETUPS[0], SETUPS[5]] {
        Debuggee::case(setup, "-O0", "variables")?.check(&[
            ("break cases.hip:@VARIABLES if id == 101", "Breakpoint 1 …"),
            ("run", "…with lane 5, variables (…"),
            ("print matrix[1][0] += 10", "$1 = 13"),
            ("print wide = -1, tile[local]++", "$2 = 202"),
            ("print *to_shared", "$3 = 203"),
            ("print out[id] = small *= 3", "$4 = 4"),
            ("print *to_global + small", "$5 = 8.5"),
            ("print packed.middle = 100", "$6 = -28"),
            ("print packed", "$7 = {low = 5, middle = -28, flag = true}"),
            ("print quad.yz = {7, 8}", "$8 = {7, 8}"),
            ("print quad.wzx", "$9 = {101, 8, 1}"),
            ("print text = \"new\"", "$10 = \"new\", '\\000' <repeats 12 times>"),
            ("print id + 1 = 2", "Left operand of assignment is not an lvalue."),
            ("print threadIdx.x = 2", "Left operand of assignment is not an lvalue."),
            ("print tagged.scaled(2)", "Functions of the program cannot be called on the GPU."),
            ("print $_lane", "$11 = 5"),
            ("print $_wave_id", "$12 = \"(1,0,0)/0\""),
            ("print $_lane_workgroup_pos", "$13 = \"[5,0,0]\""),
            ("print $v0[5] = 77, $v0[$_lane] + ($s4 = 3) + $s4", "$14 = 83"),
            ("print $exec >> 5 & 1", "$15 = 1"),
            ("lane 6", "…"),
            ("print matrix[1][0]", "$16 = 3"),
            ("print packed.middle", "$17 = -38"),
        ])?;
    }
    Ok(())
}

#[test]
fn addresses_convert_between_spaces() -> Result<()> {
    for setup in [SETUPS[2], SETUPS[5]] {
        let lanes = TestGpu::lanes(setup.1);
        let in_wave =
            format!("print *(int *) private_wave#((int) private_lane#&id * {lanes} + 4 * 9)");
        Debuggee::case(setup, "-O0", "variables")?.check(&[
            ("print local#0x10", "$1 = (void *) local#0x10"),
            ("break cases.hip:@VARIABLES if id == 5", "Breakpoint 1 …"),
            ("run", "…with lane 5, variables (…"),
            ("print *(int *) local#0x10", "$2 = 8"),
            ("print (int *) local#0x10 == &tile[4]", "$3 = true"),
            ("print (long) local#to_shared", "$4 = 20"),
            ("print generic#(local#to_shared) == to_shared", "$5 = true"),
            ("print *(int *) generic#(long) to_private", "$6 = 10"),
            ("print *(int *) global#(long) to_global == *to_global", "$7 = true"),
            (&in_wave, "$8 = 9"),
            ("print local#nullptr", "$9 = (void *) local#0xffffffff"),
            ("print generic#private_lane#nullptr", "$10 = (void *) 0x0"),
            ("print !local#0", "$11 = false"),
            ("print local#to_private", "The address has no equivalent in that address space."),
            ("print region#0", "No address space \"region\"; …"),
            ("print tile[0]@local", "$12 = {0, 2, 4, 6, 8}"),
        ])?;
    }
    Ok(())
}

#[test]
fn vectors_and_short_floats_are_numbers() -> Result<()> {
    for setup in [SETUPS[0], SETUPS[5]] {
        numbers(setup, &["-g", "-O0"])?.check(&[
            ("break @KEEP if threadIdx.x == 4", "Breakpoint 1 …"),
            ("run", "…with lane 4, keep (…"),
            ("print numbers::id", "$1 = 4"),
            ("up", "#1 …"),
            ("print quad", "$2 = {x = 4, y = 0.5, z = -1, w = 2.5}"),
            ("print both.y + quad[3]", "$3 = -1.5"),
            ("print half", "$4 = 1"),
            ("print brain + half", "$5 = 13"),
            ("print halves", "$6 = {x = 1.5, y = 4}"),
            ("print ((units::Scaled<short> *) &scaled)->value / scaled.FACTOR", "$7 = 4"),
            ("set var half = 100", ""),
            ("set var quad.y = 500", ""),
            ("continue", "Continuing.\nresults 31 1126\n…exited normally]"),
        ])?;
    }
    Ok(())
}

/// The kernel has counted `steps` down by the time that it stops.
#[test]
fn an_optimized_kernel_shows_the_arguments_of_its_launch() -> Result<()> {
    for setup in [SETUPS[2], SETUPS[5]] {
        numbers(setup, &["-g", "-O2"])?.check(&[
            ("break keep", "Breakpoint 1 …"),
            ("run", "…keep (…"),
            (
                "up",
                "#1  0x… in numbers (out@entry=0x…, steps@entry=3, gain=2.5, range@entry=...) at …",
            ),
            ("print range@entry.last + gain", "$1 = 12.5"),
            ("print out@entry[2]", "$2 = 30"),
            (
                "print steps",
                "$3 = <unavailable: optimized out; add @entry for its value at the launch>",
            ),
            ("print gain = 1", "Left operand of assignment is not an lvalue."),
            ("continue", EXITED),
        ])?;
    }
    numbers(SETUPS[0], &["-O2"])?.check(&[
        ("break numbers", "Breakpoint 1 …"),
        ("run", "…hit Breakpoint 1…"),
        (
            "info args",
            "arg1@entry = 0x…\narg2@entry = 3\narg3@entry = 2.5\narg4@entry = 0xa00000004",
        ),
    ])
}

#[test]
fn a_templates_parameters_have_their_arguments() -> Result<()> {
    numbers(SETUPS[0], &["-g", "-O0"])?.check(&[
        ("break numbers.hip:@TEMPLATE if threadIdx.x == -STEP", "Breakpoint 1 …"),
        ("run", "…with lane 3, stepped<short, -3> (…"),
        ("print STEP", "$1 = -3"),
        ("print (T) 65537 + sizeof(T)", "$2 = 3"),
        ("tbreak numbers.hip:@METHOD", "…"),
        ("continue", "…"),
        ("print value * COUNT", "$3 = 12"),
    ])
}
