//! Instructions, frames, symbols and source.

use anyhow::{Result, ensure};
use wavebreak_testbed::{Program, Run, Stack, gdb};

use super::{Debuggee, case, grid};

#[test]
fn code_is_disassembled_with_its_source_and_the_current_instruction() -> Result<()> {
    case("calls")?.check(&[
        ("disassemble", "No frame selected."),
        ("disassemble calls", "Dump of assembler code for function calls(int*):\n   0x… <+0>:\ts_…s_endpgm\nEnd of assembler dump."),
        ("break @BASE", "…"),
        ("run", "…"),
        ("disassemble", "Dump of assembler code for function factorial(int):\n…\n=> 0x… <+…>:\t…"),
        ("disassemble", "…\ts_cbranch_execz …  # 0x… <factorial(int)+…>\n…"),
        ("disassemble /s", "…cases.hip:\n…\n\n@BASE\t        return 1; // BASE\n…=> 0x…"),
        ("disassemble /m", "…// BASE\n…// RECURSE\n…return n * rest;\n…"),
        // The ISA's encoding of a wait for everything, with which each function starts.
        ("disassemble /r factorial,+4", "Dump of assembler code from 0x… to 0x…:\n   0x… <factorial(int)>:\t00 00 8c bf …\ts_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)\nEnd of assembler dump."),
        ("disassemble (char *) $pc", "Dump of assembler code for function factorial(int):\n…"),
        ("x/2i $pc", "=> 0x… <factorial(int)+…>:\t…\n   0x… <factorial(int)+…>:\t…"),
        ("x/-1i $pc", "   0x… <factorial(int)+…"),
        ("x/2i $_", "   0x…\n=> 0x…"),
        ("disassemble 16", "No function contains specified address."),
        ("disassemble 16,32", "Cannot access memory at address 0x10"),
        ("disassemble 0,-1", "At most 16 MiB can be disassembled at once."),
        ("disassemble /q", "Invalid disassembly modifier."),
    ])
}

#[test]
fn code_without_debug_information_still_has_names() -> Result<()> {
    grid(4, &["-O1"])?.check(&[
        ("break plane", "…"),
        ("run", "…"),
        (
            "disassemble /s",
            "Dump of assembler code for function plane(int*):\n=> 0x… <+0>:\t…s_barrier…",
        ),
        ("info symbol $pc + 4", "plane(int*) + 4 in section .text of …"),
        ("info line", "No line number information available for $pc."),
        ("info functions ^plane$", "…\n\nNon-debugging symbols:\n0x…  plane(int*)…"),
        ("frame function plane", "#0 …"),
    ])
}

#[test]
fn frames_are_found_described_and_listed_with_their_locals() -> Result<()> {
    case("calls")?.check(&[
        ("break @BASE if threadIdx.x == 1", "…"),
        ("run", "…"),
        ("bt full -1", "#2  0x… in calls (out=0x…) at …:@CALLS\n        id = 1\n        product = …"),
        ("bt -full 1", "#0  factorial (n=1) at …\n        rest = …\n(More stack frames follow...)"),
        ("frame apply 2 -q print n", "$1 = 1\n$2 = 2"),
        ("frame apply all -s print id", "#2  0x… in calls …\n$3 = 1"),
        ("frame function calls", "#2  0x… in calls …// CALLS"),
        ("frame function nothing", "No frame for function \"nothing\"."),
        ("frame level 1", "#1  0x… in factorial (n=2) …"),
        ("info frame", "Stack level 1:\n pc = 0x… in factorial (…:@RECURSE); saved pc = 0x…\n called by frame 2, calls\n caller of frame 0, factorial\n code in …\n args: n=2"),
        ("info line", "Line @RECURSE of \"…cases.hip\" starts at address 0x… <factorial(int)+…> and ends at 0x… <factorial(int)+…>."),
        ("info line @FILL", "Line @FILL of \"…cases.hip\" starts at address 0x… <fill(int)+…"),
        ("info symbol &weights[1]", "weights + 4 in section .… of …"),
        ("info symbol 3", "No symbol matches 3."),
        ("info address factorial", "Symbol \"factorial\" is a function at address 0x…."),
        ("info address bias", "Symbol \"bias\" is static storage at address 0x…."),
        ("info address n", "Symbol \"n\" is a variable at address private_lane#0x… in this frame."),
        ("info functions ^factorial$", "All functions matching regular expression \"^factorial$\":\n\nFile …cases.hip:\n…:\tfactorial(int);"),
        ("info variables ^weights$", "…float weights[3]…"),
        ("info functions (", "Invalid regular expression: …"),
        ("set listsize 1", ""),
        // The C++ library has functions of this name too.
        ("list fill", "…\t__device__ Large fill(int id) {"),
        ("list *$pc", "@RECURSE\t    int rest = factorial(n - 1); // RECURSE"),
        ("info source", "Current source file is …cases.hip\nLocated in /…/cases.hip\nContains … lines."),
        ("delete\nbreak *fill\ncontinue", "…"),
        ("info args", "id = <unavailable: not yet stored>"),
        ("print id", "$… = <unavailable: not yet stored>"),
    ])
}

#[test]
fn source_that_has_moved_is_found_again_and_cannot_act_on_the_terminal() -> Result<()> {
    let (built, moved) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let [old, new] = [&built, &moved].map(|folder| folder.path().join("é\x1b[2J.c"));
    std::fs::write(&old, "int main(void) {\n    return 0; /* \x1b]0;title\x07 */\n}\n")?;
    let debuggee = Debuggee::new(Stack::A, "gfx900", &Program::new(&old).flags(&["-g"]), "")?;
    std::fs::rename(old, new)?;
    let [built, moved] = [&built, &moved].map(|folder| folder.path().display());
    let line = "…2\t    return 0; /* \\033]0;title\\007 */\n…";
    debuggee.check(&[
        ("list", "…é\\033[2J.c: No such file or directory."),
        (
            &format!("directory {moved}"),
            &format!("Source directories searched: {moved}:$cdir:$cwd"),
        ),
        ("list main", line),
        ("directory", "Source directories searched: $cdir:$cwd"),
        ("list main", "…No such file or directory."),
        (&format!("set substitute-path {built} {moved}"), ""),
        ("list main", line),
    ])
}

#[test]
fn host_memory_and_symbols_read_as_in_gdb() -> Result<()> {
    let program = Program::new("tests/programs/debug/tables.c").flags(&["-g", "-O0"]);
    let debuggee = Debuggee::new(Stack::A, "gfx900", &program, "")?;
    let commands = [
        "x/5xw numbers",
        "x/9xb numbers",
        "x/3dg numbers",
        "x/2tw numbers",
        "x/3oh numbers",
        "x/-2uw numbers + 4",
        "x/2fg ratios",
        "x/9c greeting",
        "x/2s greeting",
        "x/2a pointers",
        "info address numbers",
        "info address main",
        "info line *$pc",
        "x/3i $pc",
        "disassemble main",
        "info registers rip",
        "set print pretty",
        "output nested",
        "printf \"%s %5.1f %#x\\n\", pointers[0], ratios[1], numbers[3]",
    ];
    let ours = debuggee.answers(&[&["break main", "run"], &commands[..]].concat())?;
    let mut gdb = gdb()?;
    gdb.args(["-nx", "-batch", "-ex", "break main", "-ex", "run"]);
    gdb.args(commands.iter().flat_map(|command| ["-ex", "echo ~~~~", "-ex", command]));
    let theirs = gdb.arg(program.build(Stack::A)?).run()?.success()?.stdout;
    // The two may load the program at different addresses, but at the same place in a page.
    let in_page = |text: &str| {
        let loaded = regex_lite::Regex::new("0x[0-9a-f]{9}([0-9a-f]{3})\\b")?;
        anyhow::Ok(loaded.replace_all(text.trim_end(), "$1").into_owned())
    };
    let theirs: Vec<_> = theirs.split("~~~~").skip(1).collect();
    ensure!(theirs.len() == commands.len(), "gdb printed {theirs:?}");
    for ((command, ours), theirs) in commands.iter().zip(&ours[2..]).zip(theirs) {
        assert_eq!(in_page(ours)?, in_page(theirs)?, "{command}");
    }
    Ok(())
}
