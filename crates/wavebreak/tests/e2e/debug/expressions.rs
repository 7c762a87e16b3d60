//! Arithmetic, and mistyped commands and expressions.

use anyhow::Result;

use super::transcript::{Debuggee, SETUPS};

/// The answers are those of gdb 13, set to C++.
#[test]
fn arithmetic_agrees_with_gdb() -> Result<()> {
    Debuggee::case(SETUPS[0], "-O0", "")?.check(&[
        ("print 1 + 2 * 3 - 8 / 3 % 2", "$… = 7"),
        ("print -7 / 2", "$… = -3"),
        ("print -7 % 3", "$… = -1"),
        ("print 1 << 4 | 3 ^ 5 & 6", "$… = 23"),
        ("print -16 >> 2", "$… = -4"),
        ("print ~0u", "$… = 4294967295"),
        ("print -1 < 1u", "$… = false"),
        ("print -1 < 1l", "$… = true"),
        ("print 0xffffffff + 1", "$… = 0"),
        ("print 4294967295 + 1", "$… = 4294967296"),
        ("print 017 + 0x1F + 0b11", "$… = 49"),
        ("print 1 < 2 == 3 > 2", "$… = true"),
        ("print 0 && 1 / 0", "$… = false"),
        ("print 1 || 1 / 0", "$… = true"),
        ("print 0 ? 1 / 0 : !5 ? 2 : 3", "$… = 3"),
        ("print 1.0 / 3", "$… = 0.33333333333333331"),
        ("print 1.0f / 3", "$… = 0.333333343"),
        ("print 1e20 * 1.5", "$… = 1.5e+20"),
        ("print 1e-5f", "$… = 9.99999975e-06"),
        ("print 100000.0 * 1000", "$… = 100000000"),
        ("print 1.0 / 0", "$… = inf"),
        ("print (char) 300", "$… = 44 ','"),
        ("print (unsigned char) -1", "$… = 255 '\\377'"),
        ("print (short) 70000 + (int) -2.9", "$… = 4462"),
        ("print (float) 16777217", "$… = 16777216"),
        ("print 'a' + 1", "$… = 98"),
        ("print '\\n'", "$… = 10 '\\n'"),
        ("print (sizeof 1.0f) + sizeof(double)", "$… = 12"),
        ("print (int *) 16 + 3", "$… = (int *) 0x1c"),
        ("print/x -2", "$… = 0xfffffffe"),
        ("print/t 10", "$… = 1010"),
        ("print/c 65", "$… = 65 'A'"),
        ("print/o 8", "$… = 010"),
        ("print $$2", "$… = 10"),
    ])
}

#[test]
fn mistakes_get_one_line_and_the_session_goes_on() -> Result<()> {
    let nested = format!("print {}1{}", "(".repeat(200), ")".repeat(200));
    let long = format!("print 1{}", " + 1".repeat(5000));
    Debuggee::case(SETUPS[0], "-O0", "variables")?.check(&[
        ("next", "The program is not being run."),
        ("bt", "No stack."),
        ("info locals", "No frame selected."),
        ("info threads", "No threads."),
        ("brake main", "Undefined command: \"brake\".  Try \"help\"."),
        ("info lokals", "Undefined info command: \"lokals\".  Try \"help info\"."),
        ("ba 1 2", "Invalid number \"1 2\"."),
        ("info", "…info locals …"),
        ("continue please", "Invalid number \"please\"."),
        (
            "break cases.hip:",
            "Malformed location \"cases.hip:\"; give FUNCTION, LINE or FILE:LINE.",
        ),
        ("break 99999999999", "Malformed location…"),
        ("break @VARIABLES if", "Argument required (boolean expression)."),
        ("break @VARIABLES if idd == 3", "No symbol \"idd\" in current context."),
        ("break @VARIABLES if id = 3", "Assignments and calls are not allowed here; == compares."),
        ("break nowhere if (1", "A syntax error in expression, near `'."),
        (
            "break elsewhere",
            "No code loaded so far has \"elsewhere\".\nBreakpoint 1 (elsewhere) pending.",
        ),
        ("delete 7", "No breakpoint number 7."),
        ("delete x", "Invalid number \"x\"."),
        ("list 9999", "Line number 9994 out of range; …"),
        ("list nowhere", "Function \"nowhere\" not defined in GPU code."),
        ("b @VARIABLES", "Breakpoint 2 …"),
        ("r", "…hit Breakpoint 2…"),
        ("p id +", "A syntax error in expression, near `'."),
        ("p id id", "A syntax error in expression, near `id'."),
        ("p 12ab", "Invalid number \"12ab\"."),
        ("p \u{1b}[2J", "A syntax error in expression, near `\\033[2J'."),
        ("p tagged.z", "There is no member named z."),
        ("p id.x", "Attempt to extract a component of a value that is not a structure."),
        ("p *id", "Attempt to take contents of a non-pointer value."),
        ("p id[0]", "Cannot subscript something of type `int'."),
        ("p &(id + 1)", "Attempt to take address of value not located in memory."),
        ("p tagged + 1", "Argument to arithmetic operation not a number or boolean."),
        ("p third % 2", "Integer-only operation on a value that is not an integer."),
        ("p tile[100000]", "Cannot access memory at address local#0x…"),
        ("p matrix[1000000][0]", "Cannot access memory at address private_lane#0x…"),
        ("p factorial(3)", "Functions of the program cannot be called on the GPU."),
        ("p/q id", "Undefined output format \"q\"."),
        ("p $9", "History has not yet reached $9."),
        (&nested, "The expression is too long or too deeply nested."),
        (&long, "The expression is too long or too deeply nested."),
        ("p out[0]@1000000000000", "$1 = {…...}"),
        ("p local < 96", "$2 = true"),
    ])
}
