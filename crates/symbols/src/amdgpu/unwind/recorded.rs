//! Finds a caller's registers by a row of call frame information.

use wavebreak_isa::sreg;

use super::FrameState;
use super::table::{FrameAddress, Row, Table};
use crate::amdgpu::{STACK_POINTER, WaveRegister, space};
use crate::lanes::{LaneMask, PerLane};
use crate::location::{
    AddressSpace, Location, Machine, Register, Unavailable, VariableId, read_rule, rule_address,
};

const PC: Register = Register(16);
const EXEC_WAVE32: Register = Register(1);
const EXEC_WAVE64: Register = Register(17);
/// How far the numbers of a wave32's vector registers lie below a wave64's.
const WAVE32_DISTANCE: u16 = 1024;

pub(in crate::amdgpu) struct Recorded {
    row: Row,
    lanes: u32,
    stack_scale: u32,
}

impl Recorded {
    pub fn at(table: &Table, address: u64, lanes: u32, stack_scale: u32) -> Option<Self> {
        let row = table.row_at(address).filter(|row| row.rules.contains_key(&PC))?;
        Some(Self { row, lanes, stack_scale })
    }

    fn exec(&self) -> Register {
        if self.lanes == 64 { EXEC_WAVE64 } else { EXEC_WAVE32 }
    }

    /// The register that has the rule for a dword, and the dword's offset in it.
    fn column(&self, register: WaveRegister, lane: usize) -> (Register, u64) {
        let Register(number) = register.to_dwarf();
        match register {
            WaveRegister::Scalar(half) if half & !1 == sreg::EXEC => {
                (self.exec(), u64::from(half & 1) * 4)
            }
            WaveRegister::Scalar(_) => (Register(number), 0),
            _ if self.lanes == 64 => (Register(number), lane as u64 * 4),
            _ => (Register(number - WAVE32_DISTANCE), lane as u64 * 4),
        }
    }

    pub fn has_rule(&self, register: WaveRegister) -> bool {
        self.row.rules.contains_key(&self.column(register, 0).0)
    }

    pub fn return_address(&self, callee: &dyn FrameState) -> Option<u64> {
        Callee { rules: self, state: callee, is_nested: false }.saved(PC, [0, 8])
    }

    /// None also for a register without a rule.
    pub fn dword(
        &self,
        callee: &dyn FrameState,
        register: WaveRegister,
        lane: usize,
    ) -> Option<u32> {
        let callee = Callee { rules: self, state: callee, is_nested: false };
        if register == STACK_POINTER {
            let Location::Memory { address, .. } = callee.frame_address()? else { return None };
            return Some(address.get(0) as u32 / (self.lanes / self.stack_scale));
        }
        let (column, offset) = self.column(register, lane);
        callee.saved(column, [offset, 4]).map(|value| value as u32)
    }
}

#[derive(Clone, Copy)]
struct Callee<'a> {
    rules: &'a Recorded,
    state: &'a dyn FrameState,
    /// Whether one rule is asking about another, which must not ask in turn.
    is_nested: bool,
}

impl Callee<'_> {
    fn frame_address(&self) -> Option<Location> {
        match self.rules.row.frame_address.as_ref()? {
            FrameAddress::Register(register, offset, space) => {
                let address = self.register_in_lane(*register, 0)?.wrapping_add_signed(*offset);
                Some(Location::Memory { space: *space, address: PerLane::Uniform(address) })
            }
            FrameAddress::Expression(operations) => {
                rule_address(operations, &Self { is_nested: true, ..*self })
            }
        }
    }

    fn saved(&self, register: Register, part: [u64; 2]) -> Option<u64> {
        let frame = self.frame_address().unwrap_or(Location::Unavailable(Unavailable::NotSaved));
        read_rule(self.rules.row.rules.get(&register)?, self, frame, part)
    }
}

impl Machine for Callee<'_> {
    fn lanes(&self) -> LaneMask {
        1
    }

    fn load_bias(&self) -> u64 {
        0
    }

    fn register(&self, register: Register) -> Result<PerLane, Unavailable> {
        self.register_in_lane(register, 0).map(PerLane::Uniform).ok_or(Unavailable::NotSaved)
    }

    fn register_in_lane(&self, register: Register, lane: usize) -> Option<u64> {
        self.state.dword(WaveRegister::from_dwarf(register)?, lane).map(u64::from)
    }

    fn entry_value(&self, register: Register) -> Option<u64> {
        let size = if register == EXEC_WAVE64 || register == PC { 8 } else { 4 };
        (!self.is_nested).then(|| Self { is_nested: true, ..*self }.saved(register, [0, size]))?
    }

    fn frame_base(&self) -> Result<(AddressSpace, PerLane), Unavailable> {
        Err(Unavailable::Malformed)
    }

    fn call_frame_address(&self) -> Result<(AddressSpace, PerLane), Unavailable> {
        Err(Unavailable::Malformed)
    }

    fn pointer_size(&self, space: AddressSpace) -> u64 {
        space::pointer_size(space)
    }

    /// Registers are saved in whole dwords, on a stack that interleaves the lanes.
    fn load(&self, space: AddressSpace, at: &PerLane, size: u64) -> Result<PerLane, Unavailable> {
        let first = Some(at.get(0) as u32).filter(|at| space == space::PRIVATE_WAVE && at % 4 == 0);
        let lanes = self.rules.lanes;
        let value = (0..size.div_ceil(4) as u32).try_rfold(0, |high: u64, dword| {
            let index = first? / 4 + dword;
            let low = self.state.private_dword(index / lanes * 4, (index % lanes) as usize)?;
            Some(high << 32 | u64::from(low))
        });
        value.map(PerLane::Uniform).ok_or(Unavailable::NotSaved)
    }

    fn place(&self, _: VariableId) -> Result<(AddressSpace, u64), Unavailable> {
        Err(Unavailable::Malformed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A scalar register holds 256 times its number. The rest tells its own register or address, and lane.
    struct Numbered;

    impl FrameState for Numbered {
        fn dword(&self, register: WaveRegister, lane: usize) -> Option<u32> {
            Some(match register {
                WaveRegister::Scalar(number) => u32::from(number) << 8,
                WaveRegister::Vector(number) => 0xa00_0000 | u32::from(number) << 8 | lane as u32,
                WaveRegister::Accumulator(_) => return None,
            })
        }

        fn private_dword(&self, address: u32, lane: usize) -> Option<u32> {
            Some(0xb00_0000 | address << 8 | lane as u32)
        }

        fn is_active(&self, _: usize) -> bool {
            true
        }
    }

    /// One function at 0x100, with the given opcodes for `offset_uconst`, `call_frame_entry_reg` and
    /// `select_bit_piece`.
    fn section([offset, entry, select]: [&[u8]; 3]) -> Vec<u8> {
        let framed = |body: Vec<u8>| [(body.len() as u32).to_le_bytes().to_vec(), body].concat();
        let rule = |register: &[u8], operations: &[&[u8]]| {
            [&[0x10], register, &[operations.concat().len() as u8], &operations.concat()].concat()
        };
        let (v40, v41): (&[u8], &[u8]) = (&[0xa8, 0x14], &[0xa9, 0x14]);
        let common = [&[0xff; 4][..], b"\x04[llvm:v0.0]\0", &[8, 0, 4, 4, 16]].concat();
        let function = [
            &[0; 4][..],
            &0x100u64.to_le_bytes(),
            &0x40u64.to_le_bytes(),
            // The frame is at s32, and the return address in s30 and s31.
            &[0x30, 64, 0, 6],
            &rule(&[16], &[&[0x90, 62, 0x93, 4, 0x90, 63, 0x93, 4]]),
            // From 0x108, it is at s33, with v40 saved 256 bytes into it.
            &[0x42, 0x0d, 65, 0x05, 0xa8, 0x14, 64],
            &rule(&[17], &[&[0x90], v40, &[0x9d, 32, 32, 0x90], v40, &[0x9d, 32, 64]]),
            &rule(&[65], &[&[0x90], v40, offset, &[16]]),
            &rule(
                v41,
                &[&[0x90], v41, &[0x16], offset, &[0], entry, &[17, 0x94, 8], select, &[32, 64]],
            ),
        ];
        [framed(common), framed(function.concat())].concat()
    }

    const CURRENT: [&[u8]; 3] = [&[0xe9, 5], &[0xe9, 7], &[0xe9, 12]];

    #[test]
    fn both_encodings_find_what_was_saved_in_lanes_and_on_the_stack() {
        for opcodes in [CURRENT, [&[0xe4], &[0xe6], &[0xec]]] {
            let table = Table::new(section(opcodes));
            let [early, late] = [0x104, 0x108].map(|at| Recorded::at(&table, at, 64, 64).unwrap());
            assert!(Recorded::at(&table, 0x140, 64, 64).is_none());
            assert_eq!(early.return_address(&Numbered), Some(0x1f00_0000_1e00));
            assert_eq!(early.dword(&Numbered, STACK_POINTER, 0), Some(0x2000));
            assert!(!early.has_rule(WaveRegister::Vector(40)));

            let saved = |register, lane| late.dword(&Numbered, register, lane).unwrap();
            assert_eq!(saved(STACK_POINTER, 0), 0x2100);
            assert_eq!(saved(WaveRegister::Scalar(33), 0), 0xa00_2804);
            assert_eq!(saved(WaveRegister::Scalar(sreg::EXEC + 1), 0), 0xa00_2802);
            assert_eq!(saved(WaveRegister::Vector(40), 9), 0xb00_8809);
            // The saved EXEC ends in 0x01, so lane 0 was stored and lane 1 left alone.
            assert_eq!(saved(WaveRegister::Vector(41), 0), 0xb00_8400);
            assert_eq!(saved(WaveRegister::Vector(41), 1), 0xa00_2901);
        }
    }

    #[test]
    fn a_damaged_table_gives_answers_or_none() {
        let (mut random, mut answers) = (fastrand::Rng::with_seed(3), 0);
        for _ in 0..5000 {
            let mut bytes = section(CURRENT);
            for _ in 0..random.usize(1..4) {
                let at = random.usize(..bytes.len());
                bytes[at] = random.u8(..);
            }
            let Some(rules) = Recorded::at(&Table::new(bytes), 0x110, 64, 64) else { continue };
            let registers = [STACK_POINTER, WaveRegister::Scalar(33), WaveRegister::Vector(41)];
            answers +=
                registers.iter().filter_map(|found| rules.dword(&Numbered, *found, 5)).count();
        }
        assert!((1000..15_000).contains(&answers), "{answers}");
    }
}
