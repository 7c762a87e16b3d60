//! Many lanes and waves at once.

use anyhow::Result;
use wavebreak_testbed::TestGpu;

use super::{BOTH_WAVE_SIZES, SETUPS, case, grid};
use crate::debug::transcript::{either, is_on_software_gpu};

#[test]
fn lanes_are_listed_with_their_state_and_where_they_left_off() -> Result<()> {
    let place = either("left off in branches at …cases.hip:…", "inactive");
    let left = either("It left off in branches at …\n", "");
    case("branches")?.check(&[
        ("break @ODD", "…"),
        ("run", "…"),
        (
            "info lanes 0-1",
            &format!(
                "  Id   State Target Id …Frame\n  \
                 0    I     AMDGPU Lane …/0 (0,0,0)[0,0,0] ({place})\n\
                 * 1    A     AMDGPU Lane …/1 (0,0,0)[1,0,0] branches (out=0x…) at …cases.hip:@ODD"
            ),
        ),
        ("info lanes -active 2", "No lanes match '-active 2'."),
        ("info lanes -inactive 2 3", &format!("…Frame\n  2    I     …({place})")),
        ("lane 2", &format!("warning: Current lane is inactive.\n{left}[Switching to …")),
        ("thread 1", "…"),
        ("info lanes", "The selected thread is not a wave."),
    ])?;
    case("calls")?.check(&[
        ("break @CALLS", "…"),
        ("run", "…"),
        ("info lanes 16", "No lanes match '16'."),
        ("info lanes -all 16", "…\n  16   U     AMDGPU Lane …/16 (0,0,0)[?,?,?] (unused)"),
        ("print-lanes id / 6", "lanes [0-5] = 0\nlanes [6-11] = 1\nlanes [12-15] = 2"),
        ("pl/x id % 15 ? 255 : 16", "lanes [0 15] = 0x10\nlanes [1-14] = 0xff"),
        ("pl 0 / id", "lane 0 = <error: Division by zero>\nlanes [1-15] = 0"),
        ("pl nothing", "No symbol \"nothing\" in current context."),
    ])
}

#[test]
fn commands_apply_to_lanes_and_threads_and_leave_the_selection() -> Result<()> {
    case("branches")?.check(&[
        ("break @ODD if id == 67", "…"),
        ("run", "…"),
        (
            "pl id < 68",
            "lanes [1 3] = true\nlanes [5 7 …63] = false\nlanes [0 2] (inactive) = true\n…",
        ),
        (
            "lane apply 0 5 print id",
            "\nLane 0 (AMDGPU Lane …[64,0,0]):\n$1 = 64\n\nLane 5 (…):\n$2 = 69",
        ),
        ("lane apply 0-4 -active -q output id", "6567"),
        ("lane apply 0-1 -q print 1 / (id - 64)", "Division by zero"),
        ("lane apply 0-1 -q -c output 1 / (id - 64)", "Division by zero\n1"),
        ("lane apply 0-1 -s output 1 / (id - 64)", "\nLane 1 (…):\n1"),
        ("lane apply 64 print id", "Lane 64 does not exist on this thread."),
        ("lane apply print id", "Please specify a lane ID list"),
        (
            "thread apply $_thread print id",
            "\nThread … (AMDGPU Wave … (0,0,0)/1 \"branches\"):\n$3 = 67",
        ),
        ("t a a -q -s output threadIdx.x / 64", "10"),
        ("thread apply all -ascending -q -s output threadIdx.x / 64", "01"),
        ("thread apply 999 print 1", "warning: Unknown thread 999"),
        ("print id", "$4 = 67"),
        ("thread find \\(0,0,0\\)/1", "Thread … has target id 'AMDGPU Wave … (0,0,0)/1'"),
        ("thread find nothing", "No threads match 'nothing'"),
    ])
}

#[test]
fn waves_are_grouped_by_backtrace() -> Result<()> {
    // The last wave of a work-group reaches this line once the others wait at the barrier.
    for setup in BOTH_WAVE_SIZES {
        let waiting = 192 / TestGpu::lanes(SETUPS[setup].1) - 1;
        // A real GPU has begun many more work-groups.
        let waiting = if is_on_software_gpu() { waiting.to_string() } else { "…".into() };
        let late = either("1 wave (thread", "… waves (threads");
        let groups = format!(
            "{waiting} waves (threads …):\n…__syncthreads at …\n#… meet at …:@MEET\n#… plane at …:@CALL\n\n\
             {late} …):\n#0  plane at …grid.hip:@LATE…"
        );
        grid(setup, &["-g", "-O0"])?.check(&[
            ("stacks", "No threads."),
            ("break @LATE", "…"),
            ("run", "…"),
            ("stacks -gpu", &groups),
            ("stacks", "1 host thread (thread 1):\n…main at …grid.hip:…waves…"),
        ])?;
    }
    Ok(())
}

#[test]
fn work_items_are_selected_by_their_coordinates_even_before_they_start() -> Result<()> {
    for setup in BOTH_WAVE_SIZES {
        grid(setup, &["-g", "-O0"])?.check(&[
            ("work-item 1", "The program is not being run."),
            ("tbreak @LATE", "…"),
            ("run", "…"),
            ("work-item", "[Current work-item is 0,11,0, or (0,0,0)[0,11,0]]"),
            ("work-item 3, 2 + 3", "[Switching to thread … (0,0,0)[3,5,0])]\n…"),
            ("work-item (0)[15,11]", "…(0,0,0)[15,11,0])]\n…"),
            ("print x + 100 * y", "$1 = 1115"),
            (
                "work-item 640",
                "No such work-item: the grid is [640, 600, 1], in work-groups of [16, 12, 1].",
            ),
            ("work-item (0)[16]", "No such work-item: …"),
            ("work-item 1,2,3,4", "A work-item has at most three coordinates."),
            (
                "work-item 20",
                either(
                    "Its wave has yet to start. Running until it has.\n…plane (out=0x…",
                    "…(1,0,0)[4,0,0])]\n…",
                ),
            ),
            ("work-item 601,590", "Its wave has yet to start. Running until it has.\n…"),
            ("work-item", "[Current work-item is 601,590,0, or (37,49,0)[9,2,0]]"),
            ("print blockIdx", "$2 = {x = 37, y = 49, z = 0}"),
            ("work-item 0", "That work-item's wave has already finished."),
        ])?;
    }
    Ok(())
}

#[test]
fn global_ids_count_from_opencls_offset() -> Result<()> {
    // The grid starts at 16, in work-groups of 64.
    crate::debug::opencl::scale("gfx1100")?.check(&[
        ("tbreak scale.cl:@BARRIER\nrun", "…"),
        ("work-item 15", "No such work-item: …"),
        ("work-item 143", "…"),
        ("print get_global_id(0)", "$1 = 143"),
        ("work-item", "[Current work-item is 143,0,0, or (1,0,0)[63,0,0]]"),
        (
            "info dispatches -launch",
            &format!(
                "…[128,1,1] [64,1,1] … scale\n\nDispatch … was launched from{}",
                either(":\n#0 …main…", " an unknown place.")
            ),
        ),
        ("complete list scale.", "list scale.cl"),
    ])
}
