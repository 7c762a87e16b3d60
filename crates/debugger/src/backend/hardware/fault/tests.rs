//! Waves that have run on past a bad access, which the virtual driver's never do.

use wavebreak_symbols::amdgpu::WaveRegister;
use wavebreak_symbols::lanes::{LaneMask, PerLane};
use wavebreak_symbols::location::Register;

use super::*;
use crate::backend::{ProcessKey, ThreadKey, Wave};

// As llvm-mc assembles them for gfx90a.
/// `global_store_dword v[0:1], v2, off`
const STORE: &[u32] = &[0xdc70_8000, 0x007f_0200];
/// `global_load_dword v0, v[0:1], off`
const LOAD_OVER_ADDRESS: &[u32] = &[0xdc50_8000, 0x007f_0000];
/// `global_load_dword v4, v2, s[4:5] offset:8`
const LOAD: &[u32] = &[0xdc50_8008, 0x0404_0002];
/// `v_mov_b32 v0, 0`
const CLEAR_ADDRESS: &[u32] = &[0x7e00_0280];
/// `v_mov_b32 v3, 0x12345678`
const LITERAL: &[u32] = &[0x7e06_02ff, 0x1234_5678];
/// `s_or_b64 exec, exec, s[2:3]`
const REJOIN: &[u32] = &[0x87fe_027e];
/// `s_branch 4`
const JUMP: &[u32] = &[0xbf82_0004];
/// `s_waitcnt vmcnt(0)`
const WAIT: &[u32] = &[0xbf8c_0f70];

const START: u64 = 0x100;
/// Memory ends here. The pair `v[0:1]` gets there in lane 4, and `s[4:5]` holds an address below.
const END: u64 = 0x8000;

struct EightLanes {
    pc: u64,
}

impl Thread for EightLanes {
    fn key(&self) -> ThreadKey {
        ThreadKey(u128::MAX)
    }

    fn process(&self) -> ProcessKey {
        ProcessKey(0)
    }

    fn pc(&self) -> u64 {
        self.pc
    }

    fn active_lanes(&self) -> LaneMask {
        0xff
    }

    fn register(&self, register: Register) -> Option<PerLane> {
        Some(match WaveRegister::from_dwarf(register)? {
            WaveRegister::Vector(0) => PerLane::from_fn(|lane| END - 16 + 4 * lane as u64),
            WaveRegister::Scalar(4) => PerLane::Uniform(0x2000),
            _ => PerLane::Uniform(0),
        })
    }

    fn wave(&self) -> Option<Wave> {
        None
    }

    fn aperture(&self, _: AddressSpace) -> Option<u64> {
        None
    }

    fn read(&self, _: AddressSpace, _: u64, _: usize, _: &mut [u8]) -> bool {
        false
    }
}

/// The wave stands at the last instruction, and the driver may name a missing page.
fn search(program: &[&[u32]], page: Option<u64>) -> (Cause, LaneMask, Culprit) {
    let words = program.concat();
    let pc = START + 4 * (words.len() - program[program.len() - 1].len()) as u64;
    let code =
        leading_up_to(pc, (START, bytemuck::cast_slice(&words)), (Target::Gfx90a, WaveSize::W64));
    let record =
        page.map(|address| MemoryException { address, not_present: 1, ..Default::default() });
    let search = Search { thread: &EightLanes { pc }, record, is_void: &|address| address >= END };
    let Failure { cause, lanes, culprit } = search.bad_access(&code);
    (cause, lanes, culprit)
}

#[test]
fn the_access_is_found_at_the_pc_just_before_it_or_earlier() {
    let write = MemoryFault { address: END, access: Access::Write, cause: FaultCause::Unmapped };
    for (program, culprit) in [
        (&[LOAD, STORE][..], Culprit::AtPc),
        (&[STORE, STORE], Culprit::Previous(START)),
        (&[LITERAL, STORE, LITERAL, LOAD, WAIT], Culprit::Earlier(START + 8)),
    ] {
        for page in [Some(END), None] {
            assert_eq!(search(program, page), (Cause::Memory(write), 0xf0, culprit));
        }
    }
}

#[test]
fn the_page_that_the_driver_names_decides_between_two_accesses() {
    let read = MemoryFault { address: 0x2008, access: Access::Read, cause: FaultCause::Unmapped };
    let found = search(&[LOAD, STORE, WAIT], Some(0x2000));
    assert_eq!(found, (Cause::Memory(read), 0xff, Culprit::Earlier(START)));
}

#[test]
fn nothing_is_made_of_registers_that_have_changed_or_code_that_did_not_lead_here() {
    let unknown = (Cause::MemoryViolation { page: Some(0x5000) }, 0, Culprit::Unknown);
    for program in
        [&[LOAD_OVER_ADDRESS, WAIT][..], &[STORE, CLEAR_ADDRESS, WAIT], &[STORE, JUMP, WAIT]]
    {
        assert_eq!(search(program, Some(0x5000)), unknown);
    }
    let without_lanes = (Cause::MemoryViolation { page: Some(END) }, 0, Culprit::Earlier(START));
    assert_eq!(search(&[STORE, REJOIN, WAIT], Some(END)), without_lanes);
}
