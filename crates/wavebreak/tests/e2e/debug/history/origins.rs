//! `origin`, and the way from a race to its other access.

use anyhow::Result;

use super::{SETUPS, built_with, case};
use crate::debug::transcript::EXITED;

#[test]
fn global_memory_names_its_work_item_copy_or_fill() -> Result<()> {
    for setup in SETUPS {
        built_with(setup, "-O0", "three")?.check(&[
            ("goto origin", "The program is not being run."),
            ("tbreak third", "…"),
            ("run", "…"),
            ("goto origin", "No write to go to; \"origin EXPRESSION\" finds one."),
            ("origin *total", "*total was last written by a copy or fill kernel of the runtime (dispatch …"),
            ("origin total[1]", "Nothing has ever written total[1]."),
            ("origin 3", "…not located in memory."),
            ("origin *(int *) 64", "That is not in the GPU's memory, …"),
            (
                "origin cells[5]",
                "cells[5] was last written by work-item [188,0,0] of work-group (2,0,0),\n\
                 in launch 1 of second (dispatch …), in second at …history.hip:@CULPRIT\n\
                 @CULPRIT\t        cells[5] = -1; // CULPRIT\n\
                 Old value = 51\nNew value = -1\n\"goto origin\" goes there, to tick …",
            ),
            ("info record", "…You are in the present, …"),
            ("goto origin", "[Switching to …(2,0,0)[188,0,0])]\n…second (…) at …history.hip:@CULPRIT\n…"),
            ("origin cells[5]", "…work-item [5,0,0] of work-group (0,0,0),\nin launch 1 of first …Old value = 0\nNew value = 51\n…"),
            ("print i", "$1 = 700"),
            ("goto origin", "…@FILL\t…"),
            // That array has been freed since.
            ("origin in[i]", "in[i] was last written by the GPU's copy engine, in a copy from 0x….\nOld value = 0\nNew value = 50\n…"),
            ("watch -l in[i]", "…"),
            ("reverse-continue", "…Old value = 50\nNew value = 0\nAccessed by the GPU's copy engine.\n…"),
            ("continue", "…Old value = 0\nNew value = 50\nAccessed by the GPU's copy engine.\n…"),
            ("delete", ""),
            ("continue", EXITED),
        ])?;
    }
    Ok(())
}

#[test]
fn lds_and_private_memory_name_theirs() -> Result<()> {
    case("tiles")?.check(&[
        ("tbreak history.hip:@TAKE if blockIdx.x == 1 && me == 2", "…"),
        ("run", "…"),
        ("origin tile[200]", "tile[200] was last written by work-item [200,0,0] of work-group (1,0,0),\n…@PUT\t…New value = 600\n…"),
        ("origin tile[256]", "Nothing has ever written tile[256]."),
        ("origin theirs", "Nothing has ever written theirs."),
        ("next", "@STORE\t…"),
        ("origin theirs", "theirs was last written by work-item [2,0,0] of work-group (1,0,0),\n…@TAKE\t…New value = 759\n…"),
        ("goto origin", "…@TAKE\t…"),
    ])
}

#[test]
fn what_the_host_wrote_is_not_blamed_on_the_gpu() -> Result<()> {
    case("outside")?.check(&[
        ("break history.hip:@DONE", "…"),
        ("run", "…"),
        (
            "origin box->answer",
            "The history holds no write by the GPU that gave box->answer its value.\n…",
        ),
        ("origin box->asked", "…__atomic_fetch_add(&box->asked…\nOld value = 2\nNew value = 3\n…"),
        ("origin box->seen[2]", "…box->seen[round] = sum;\nOld value = 0\nNew value = 300\n…"),
        ("set var box->seen[2] = 1", ""),
        ("origin box->seen[2]", "The history holds no write by the GPU …"),
    ])
}

#[test]
fn a_race_leads_to_its_other_access() -> Result<()> {
    case("race")?.check(&[
        ("catch finding race", "…"),
        ("run", "…hit Catchpoint 1 (race), …@PUT\t…"),
        ("set $writer = me", ""),
        ("goto other", "[Switching to …tiles (…) at …history.hip:@TAKE\n…"),
        ("print me + $writer", "$1 = 255"),
        ("info record", "…You are in the past, …"),
        ("goto present", "…@PUT\t…"),
        ("delete", ""),
        ("continue", EXITED),
    ])?;
    case("tiles")?.check(&[
        ("tbreak tiles", "…"),
        ("run", "…"),
        ("goto other", "No race has been caught; \"catch finding\" stops at one."),
    ])
}
