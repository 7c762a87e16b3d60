//! The lists of agents, queues, dispatches and loaded code.

use anyhow::Result;

use super::grid;
use crate::debug::transcript::either;

#[test]
fn the_lists_describe_the_running_kernel_and_are_empty_without_one() -> Result<()> {
    grid(4, &["-g", "-O0"])?.check(&[
        ("info agents", "No agents are currently active."),
        ("info queues", "No queues are currently active."),
        ("info dispatches", "No dispatches are currently active."),
        ("info sharedlibrary", "No shared libraries loaded at this time."),
        ("break @LATE", "…"),
        ("run", "…"),
        ("info agents", &format!("  Id   State Target Id …Architecture Device Name …Cores Threads Location\n* 1    A     AMDGPU Agent (GPUID …) {} …", either("gfx90a", "gfx…"))),
        ("info agents 2-5", "No active agents match '2-5'."),
        ("info queues", "  Id   Target Id …Type Read Write Size …Address\n…* … AMDGPU Queue 1:… (QID …) HSA …"),
        ("info dispatches", "  Id   Target Id …Grid …Workgroup Fence …Kernel Function\n* … AMDGPU Dispatch 1:… (PKID …) [640,600,1] [16,12,1] B|A…|R… plane(int*)"),
        ("info dispatches -full", "…Address Spaces …Kernel Descriptor …Kernel Args …Completion Signal …\n…Shared(4), Private(…) 0x… plane(int*)"),
        ("info dispatches -launch", either("…was launched from:\n#0 …launch at …grid.hip:@LAUNCH\n#… main at …grid.hip:@MAIN…", "…from an unknown place.")),
        ("info dispatches 999", "No active dispatches match '999'."),
        ("dispatch find pla.e", "Dispatch … has kernel function 'plane(int*)'"),
        ("queue find nothing", "No queues match 'nothing'"),
        ("info sharedlibrary", "From …To …Syms Read   Shared Object Library\n…libamdhip64…\n0x…  0x…  Yes         …#offset=…&size=…"),
        ("info sharedlibrary /grid$", "No shared libraries matched."),
        ("info sharedlibrary nothing", "No shared libraries matched."),
        ("thread 1", "…"),
        ("info agents", "…\n  1    A …"),
        ("kill", "…"),
        ("info queues", "No queues are currently active."),
        ("info dispatches", "No dispatches are currently active."),
    ])
}
