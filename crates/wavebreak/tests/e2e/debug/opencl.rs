//! Kernels that the program builds at run time.

use anyhow::Result;
use wavebreak_testbed::{Program, Stack};

use super::transcript::{Debuggee, EXITED};

pub(super) fn scale(target: &str) -> Result<Debuggee> {
    let (host, kernel) = (
        Program::new("tests/programs/debug/opencl_host.c"),
        Program::new("tests/programs/debug/scale.cl"),
    );
    Ok(Debuggee::new(Stack::B, target, &host, &kernel.source().to_string_lossy())?
        .with_markers_of(kernel))
}

/// Of work-item 90, the eleventh of the second work-group, as the grid starts at 16.
const LOCALS: &str = r#"tile = {1080, 1081, …, 1143}
flags = "AB"
id = 90
slot = 10
colour = {90, 0.5, 0.75, -1}
bytes = {1 '\001', 2 '\002', 90 'Z'}
summary = {count = 5, range = {0, 10}}
sum = …"#;

#[test]
fn a_kernel_shows_its_source_and_variables() -> Result<()> {
    for target in ["gfx900", "gfx90a", "gfx1100"] {
        scale(target)?.check(&[
            ("break scale.cl:@BARRIER if get_global_id(0) == 90", "…\nBreakpoint 1 (scale.cl:@BARRIER) pending."),
            ("run", "…Building run-time kernels with debug…Breakpoint 1 at 0x…: file scale.cl, line @BARRIER.\n…with lane 10, scale (…shift=1000) at scale.cl:@BARRIER\n…"),
            ("next", "@COLOUR\t…"),
            ("next 3", "…@SUM\t    int sum = gather(&tile[63 - slot], &summary.count, data); // SUM"),
            ("info locals", LOCALS),
            ("info args", "data = 0x…\nspare = local#0x…\nfactors = 0x…\nshift = 1000"),
            ("print spare[slot] * factors[0] + primes[3]", "$1 = -15.5"),
            ("print colour.zw", "$2 = {0.75, -1}"),
            ("print get_local_id(0) + get_group_id(0) * get_local_size(0) + get_global_offset(0)", "$3 = 90"),
            ("print get_global_size(0) / get_num_groups(0) + get_work_dim() + get_global_size(3)", "$4 = 66"),
            ("step", "gather (shared=local#0x…, own=private_lane#0x…, all=0x…) at scale.cl:@GATHER\n…"),
            ("print *shared - *own - *all", "$5 = 628"),
            ("print shared != 0 && own != shared", "$6 = true"),
            ("finish", "…Value returned is $7 = 1638"),
            ("list 1,2", "1\t// Built at run time by opencl_host.c.\n2\ttypedef struct {"),
            ("continue", EXITED),
        ])?;
    }
    Ok(())
}

#[test]
fn keep_optimized_leaves_functions_inlined() -> Result<()> {
    let mut debuggee = scale("gfx90a")?;
    debuggee.options.insert(0, "--keep-optimized".into());
    debuggee.check(&[
        ("break gather", "…pending."),
        (
            "run",
            "…kernels with debug information.\n…hit Breakpoint 1, with lanes [0-63], gather (…",
        ),
        ("bt", "#0  gather (…) at scale.cl:@GATHER\n#1  scale (…) at scale.cl:@SUM"),
    ])
}

#[test]
fn a_source_with_crlf_and_a_byte_order_mark_lists_the_same() -> Result<()> {
    let mut debuggee = scale("gfx90a")?;
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("mon échelle.cl");
    let text = std::fs::read_to_string(debuggee.options.pop().unwrap_or_default())?;
    std::fs::write(&path, format!("\u{feff}{}", text.replace('\n', "\r\n")))?;
    debuggee.options.push(path.display().to_string());
    debuggee.check(&[
        ("break 'mon échelle.cl':@SUM", "…pending."),
        ("run", "… at mon échelle.cl:@SUM\n@SUM\t    int sum = …; // SUM"),
        ("list 1,2", "1\t// Built at run time by opencl_host.c.\n2\ttypedef struct {"),
    ])
}

#[test]
fn a_second_run_forgets_the_kernels_that_the_first_built() -> Result<()> {
    scale("gfx90a")?.check(&[
        ("break scale.cl:@BARRIER", "…"),
        ("run", "…hit Breakpoint 1, …"),
        ("run", "…hit Breakpoint 1, …"),
        ("break scale.cl:@COLOUR", "Breakpoint 2 at 0x…: file scale.cl, line @COLOUR."),
    ])
}
