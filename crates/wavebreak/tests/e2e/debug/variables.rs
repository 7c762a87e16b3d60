//! Variables of every kind, lane by lane.

use anyhow::Result;
use wavebreak_testbed::TestGpu;

use super::transcript::{Debuggee, EXITED, SETUPS};

/// Of work-item 235, which is (11, 1) in the third work-group.
pub const LOCALS: &str = r#"marks = "ok"
tile = {384, 386, 388, …, 572, 574}
total = 2.5
pair = {7, -7}
local = 43
id = 235
wide = -2350000000000
byte = 235 '\353'
third = 78.3333359
small = 1.5
matrix = {{235, 1, 2}, {3, 4, 240}}
zeros = {0 <repeats 40 times>}
text = "a\033[b\n", '\000' <repeats 10 times>
tagged = {<shapes::Point> = {x = 235, y = -2.5}, tag = 236}
kind = shapes::Kind::Line
rights = (READ | RUN)
packed = {low = 3, middle = -43, flag = true}
quad = {1, 2, 3, 235}
to_private = private_lane#0x…
to_shared = local#0x…
to_global = 0x…
alias = @private_lane#0x…: 43"#;

pub const ARGUMENTS: &str = "out = 0x…
settings = {letter = 122 'z', ratio = 0.10000000000000001, steps = {4, 5, 6}}
label = 0x… \"hello\"";

#[test]
fn each_lane_has_its_own_values() -> Result<()> {
    for setup in SETUPS {
        let lane = 43 % TestGpu::lanes(setup.1);
        let stop = format!(
            "Starting program: …\n[Switching to thread …, lane {lane} (AMDGPU Lane …/{lane} (2,0,0)[11,1,0])]\n\n\
             Thread … \"variables\" hit Breakpoint 1, with lane {lane}, \
             variables (out=0x…, settings=..., label=0x… \"hello\") at …cases.hip:@VARIABLES\n\
             @VARIABLES\t    __syncthreads(); // VARIABLES"
        );
        Debuggee::case(setup, "-O0", "variables")?.check(&[
            ("break cases.hip:@VARIABLES if id == 235", "Breakpoint 1 at 0x…cases.hip, line @VARIABLES."),
            ("run", &stop),
            ("info locals", LOCALS),
            ("info args", ARGUMENTS),
            ("print threadIdx", "$1 = {x = 11, y = 1, z = 0}"),
            ("print blockIdx.x * blockDim.x * blockDim.y + gridDim.x", "$2 = 195"),
            ("print warpSize", if lane == 11 { "$3 = 32" } else { "$3 = 64" }),
            ("print *to_private", "$4 = 240"),
            ("print *to_shared", "$5 = 470"),
            ("print *to_global", "$6 = 1708"),
            ("print spare[local]", "$7 = -235"),
            ("print to_private == &matrix[1][2] && to_shared - tile == alias", "$8 = true"),
            ("print weights", "$9 = {0.5, 0.25, 0.125}"),
            ("print &bias", "$10 = (int *) 0x… <bias>"),
            ("print tagged.y + packed.middle + quad.w", "$11 = 189.5"),
            ("print tile[1]@3", "$12 = {386, 388, 390}"),
            (&format!("lane {}", lane + 2), "[Switching to thread …[13,1,0])]\n#0  variables (…"),
            ("print matrix", "$13 = {{237, 1, 2}, {3, 4, 242}}"),
            ("print *to_private", "$14 = 242"),
            ("print $4 + $1.x", "$15 = 251"),
            ("lane 64", "Lane 64 does not exist on this thread."),
            ("info breakpoints", "Num …\n1 … in variables at …\n\tstop only if id == 235\n\tbreakpoint already hit 1 time"),
            ("continue", EXITED),
        ])?;
    }
    Ok(())
}

#[test]
fn a_method_sees_its_object_and_its_callers_frame() -> Result<()> {
    Debuggee::case(SETUPS[3], "-O0", "variables")?.check(&[
        ("break Tagged::scaled if tag == 100", "Breakpoint 1 at …, line @METHOD."),
        ("run", "…with lane 3, shapes::Tagged::scaled (this=private_lane#0x…, factor=3) at …"),
        ("print *this", "$1 = {<shapes::Point> = {x = 99, y = -2.5}, tag = 100}"),
        ("print x", "$2 = 99"),
        ("up", "#1  0x… in variables (…"),
        ("print id", "$3 = 99"),
        ("up", "Initial frame selected; you can't go up."),
        ("frame 2", "No frame at level 2."),
        ("down", "#0  shapes::Tagged::scaled (…\n@METHOD\t…"),
        ("down", "Bottom (innermost) frame selected; you can't go down."),
    ])
}

#[test]
fn waves_at_a_barrier_show_their_own_frames() -> Result<()> {
    for setup in [SETUPS[0], SETUPS[2], SETUPS[4]] {
        Debuggee::case(setup, "-O0", "branches")?.check(&[
            ("break @SWAP if id == 0", "Breakpoint 1 …"),
            ("run", "…hit Breakpoint 1, with lane 0, branches (…"),
            ("info threads", "  Id   Target Id …Frame\n…    AMDGPU Wave … (0,0,0)/0 \"branches\" …\n…    AMDGPU Wave … (0,0,0)/1 \"branches\" …"),
            ("thread $_thread + 1", "[Switching to thread …"),
            ("backtrace -3", "#… in __syncthreads () at …\n#… in neighbour (value=201) at …:@EXCHANGE\n#… in branches (out=0x…) at …:@SWAP"),
            ("up 100", "#… in branches (…"),
            ("print id", "$1 = 64"),
            ("thread 99", "Unknown thread 99."),
            ("break @NEIGHBOUR", "Breakpoint 2 …"),
            ("continue", "…hit Breakpoint 2, with lanes [0-63], neighbour (…"),
            ("print exchange[63]@3", "$2 = {100, 201, 102}"),
            ("delete", ""),
            ("continue", EXITED),
        ])?;
    }
    Ok(())
}

#[test]
fn on_the_software_gpu_a_lane_has_no_variables_in_a_call_that_it_did_not_make() -> Result<()> {
    for setup in [SETUPS[0], SETUPS[5]] {
        // Lane 7 recurses three times, and lane 5 only once.
        Debuggee::case(setup, "-O0", "calls")?.check(&[
            ("break factorial if n == 1 && threadIdx.x == 7", "Breakpoint 1 …"),
            ("run", "…with lane 7, factorial (n=1) at …"),
            ("lane 5", "warning: Current lane is inactive.\n…"),
            ("info args", "n = <unavailable: this lane did not make this call>"),
            (
                "frame 1",
                "#1  0x… in factorial (n=<unavailable: this lane did not make this call>)…",
            ),
            ("frame 2", "#2  0x… in factorial (n=1) at …"),
            ("frame 3", "#3  0x… in factorial (n=2) at …"),
        ])?;
    }
    Ok(())
}
