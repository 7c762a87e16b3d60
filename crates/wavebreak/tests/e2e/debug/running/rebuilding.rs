//! A program that is built anew between two runs.

use anyhow::Result;
use wavebreak_testbed::{Program, Stack};

use super::super::transcript::{Debuggee, EXITED};

#[test]
fn nothing_of_the_earlier_build_remains() -> Result<()> {
    let build = |flag| {
        Program::new("tests/programs/debug/rebuilt.hip")
            .target("gfx90a")
            .flags(&["-g", "-O0", flag])
    };
    let (first, second) = (build("-DBUILD=1"), build("-DBUILD=2"));
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("rebuilt").display().to_string();
    std::fs::copy(first.build(Stack::A)?, &path)?;
    let rebuild = format!("shell cp '{}' '{path}'", second.build(Stack::A)?.display());
    let mut debuggee = Debuggee::new(Stack::A, "gfx90a", &first, "")?;
    debuggee.options = vec![path];
    debuggee.check(&[
        ("print build", "$1 = 1"),
        (&rebuild, ""),
        ("break rebuilt.hip:@BUMP", "…"),
        ("run", "…hit Breakpoint 1, …"),
        ("break bump", "…Breakpoint 2 at 0x…: file …rebuilt.hip, line @BUMP."),
        ("continue", EXITED),
        ("print build", "$2 = 2"),
    ])
}
