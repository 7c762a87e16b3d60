//! Memory, registers, formats and types.

use anyhow::Result;
use wavebreak_testbed::TestGpu;

use super::{BOTH_WAVE_SIZES, Debuggee, SETUPS, case};

#[test]
fn x_shows_each_format_size_and_space() -> Result<()> {
    for setup in BOTH_WAVE_SIZES {
        Debuggee::case(SETUPS[setup], "-O0", "variables")?.check(&[
            ("x", "Argument required (starting display address)."),
            ("break @VARIABLES if id == 5", "…"),
            ("run", "…"),
            ("x/6dw tile", "local#0x…:\t0\t2\t4\t6\nlocal#0x…:\t8\t10"),
            ("x", "local#0x…:\t12\t14\t16\t18\nlocal#0x…:\t20\t22"),
            ("print $__", "$… = 22"),
            ("print $_ == &tile[11]", "$… = true"),
            ("x/-2 &tile[5]", "local#0x…:\t6\t8"),
            ("x/2xh pair", "local#0x…:\t0x0007\t0xfff9"),
            ("x/2uh pair", "local#0x…:\t7\t65529"),
            ("x/tb pair", "local#0x…:\t00000111"),
            ("x/ow &tile[4]", "local#0x…:\t010"),
            ("x/2c marks", "local#0x…:\t111 'o'\t107 'k'"),
            ("x/fg &total", "local#0x…:\t0.5"),
            ("x/fh &small", "private_lane#0x…:\t1.5"),
            ("x/3fw weights", "0x… <weights>:\t0.5\t0.25\t0.125"),
            ("x/dg &wide", "private_lane#0x…:\t-50000000000"),
            ("x/s label", "0x…:\t\"hello\""),
            ("x/s text", "private_lane#0x…:\t\"a\\033[b\\n\""),
            ("x/dw to_private", "private_lane#0x…:\t10"),
            ("lane 6", "…"),
            ("x/dw to_private", "private_lane#0x…:\t11"),
            // Scratch interleaves the lanes dword by dword.
            (
                "x/3dw private_wave#((unsigned long) &id % 65536 * warpSize)",
                "private_wave#0x…:\t0\t1\t2",
            ),
            ("x/x 16", "Cannot access memory at address 0x10"),
            ("x/x local#0x10000", "Cannot access memory at address local#0x10000"),
            ("x/99999999999xg local#0", "local#0x0:\t…\nCannot access memory at address local#0x…"),
            ("x/q tile", "Undefined output format \"q\"."),
        ])?;
    }
    Ok(())
}

#[test]
fn writes_of_any_alignment_reach_only_their_own_bytes_and_lane() -> Result<()> {
    for place in ["zeros", "tile", "out"] {
        let clear = format!("set var *(long *) {place} = ((long *) {place})[1] = 0");
        let write = format!("set var *(long *) ((char *) {place} + 3) = 0x0807060504030201");
        let read = format!("x/12ub {place}");
        let other_lane = if place == "zeros" { "$… = 0" } else { "$… = 84148994" };
        case("variables")?.check(&[
            ("break @VARIABLES if id == 5", "…"),
            ("run", "…"),
            (&clear, ""),
            (&write, ""),
            (&read, "…:\t0\t0\t0\t1\t2\t3\t4\t5\n…:\t6\t7\t8\t0"),
            ("lane 6", "…"),
            (&format!("print {place}[1]"), other_lane),
        ])?;
    }
    Ok(())
}

#[test]
fn values_print_in_each_format_and_layout() -> Result<()> {
    case("variables")?.check(&[
        ("break @VARIABLES if id == 65", "…"),
        ("run", "…"),
        ("print/z pair[0]", "$1 = 0x0007"),
        ("print/c id", "$2 = 65 'A'"),
        ("print/a &bias", "$3 = 0x… <bias>"),
        ("print/f id", "$4 = 65"),
        ("print/s label", "$5 = 0x… \"hello\""),
        ("print/2x id", "Item count other than 1 is meaningless in \"print\" command."),
        ("print/xb id", "Size letters are meaningless in \"print\" command."),
        ("output/x matrix[1]", "{0x3, 0x4, 0x46}"),
        ("print $", "$6 = 0x… \"hello\""),
        ("whatis matrix", "type = int [2][3]"),
        (
            "ptype settings",
            "type = struct Settings {\n    char letter;\n    double ratio;\n    short steps[3];\n}",
        ),
        ("set print pretty", ""),
        (
            "print tagged",
            "$7 = {\n  <shapes::Point> = {\n    x = 65,\n    y = -2.5\n  },\n  tag = 66\n}",
        ),
        ("set print elements 3", ""),
        ("print tile", "$8 = {0, 2, 4...}"),
        ("set print elements unlimited", ""),
        ("show print elements", "Limit on string chars or array elements to print is unlimited."),
        ("info locals ^to_s", "to_shared = local#0x…"),
        ("info args nothing", "No matching arguments."),
        ("set byte = 9", ""),
        ("set $twice = byte * 2", ""),
        ("show convenience", "…$twice = 18…"),
    ])
}

/// The expected text is what C's printf gives.
#[test]
fn printf_converts_as_c_does() -> Result<()> {
    case("variables")?.check(&[
        ("printf \"%5d|%-5d|%05d|%+d|%%\", 1, 2, 3, 4", "    1|2    |00003|+4|%"),
        (
            "printf \"%x %lx %hhu %#o %c\\101\", -1, -1, 257, 8, 66",
            "ffffffff ffffffffffffffff 1 010 BA",
        ),
        (
            "printf \"%.2f %e %g %d %f\", 1.0 / 3, 1500.0, 1e-5, 2.9, 2",
            "0.33 1.500000e+03 1e-05 2 2.000000",
        ),
        ("printf \"%s|%4.2s|%p %p\", \"a,b\", \"xyz\", 0, 16", "a,b|  xy|(nil) 0x10"),
        ("printf \"%d\"", "Wrong number of arguments for specified format-string"),
        ("printf \"%n\", 1", "Unrecognized format specifier '%n' in printf"),
        ("printf \"%999999999d\", 1", "A width or precision in printf is over 4096."),
        ("printf \"open", "Bad format string, non-terminated '\"'"),
        ("break @VARIABLES if id == 5", "…"),
        ("run", "…"),
        (
            "printf \"%s %s %ld %.1f %s\", label, marks, wide, small, text",
            "hello ok -50000000000 1.5 a\\033[b",
        ),
    ])
}

#[test]
fn registers_show_by_group_and_name_and_can_be_changed() -> Result<()> {
    for setup in BOTH_WAVE_SIZES {
        let lanes = TestGpu::lanes(SETUPS[setup].1);
        let rest = format!("v1             {{0x7, 0x7, 0x9, 0x7 <repeats {} times>}}", lanes - 3);
        let answers = Debuggee::case(SETUPS[setup], "-O0", "calls")?;
        answers.check(&[
            ("info registers", "The program has no registers now."),
            ("break @DESCRIBE", "…"),
            ("run", "…"),
            ("info registers exec", "exec           0xffff              65535"),
            ("info registers $pc", "pc             0x… 0x… <describe(int)+…>"),
            // Clang's kernels keep denormals, and run with these two bits set.
            ("info registers mode", "mode           0x3f0               [ FP_DENORM.32=3 FP_DENORM.64_16=3 DX10_CLAMP IEEE ]"),
            ("info registers", "v0             {0x…\ns0 …\nm0 …\npc …\nexec …\nvcc …"),
            ("info registers scalar", "s0 …"),
            ("info registers system", "scc …\nmode …\nstatus …\ntrapsts …"),
            ("info all-registers", "v0 …\ns0 …\nttmp15 …"),
            ("info registers v255", "Invalid register `v255'"),
            ("set var $s7 = -2", ""),
            ("info registers s7", "s7             0xfffffffe          -2"),
            (&format!("set $n = {lanes}\nwhile $n--\nset $v1[$n] = $n == 2 ? 9 : 7\nend"), ""),
            ("info registers v1", &rest),
            ("up", "…"),
            ("info registers pc", "pc             0x… 0x… <calls(int*)+…>"),
            ("maint print address-spaces", "Name …\nglobal …\nlocal        3        32           0xffffffff   all\n…"),
        ])?;
    }
    Ok(())
}
