//! Where each family of GPUs keeps each fact.

use wavebreak_isa::{Family, InstructionSet, Target};

/// Some bits of a word. One that a family lacks has no bits, and reads as zero.
#[derive(Clone, Copy)]
pub struct Field {
    shift: u32,
    mask: u32,
}

pub const ABSENT: Field = Field { shift: 0, mask: 0 };

pub const fn bits(lowest: u32, highest: u32) -> Field {
    Field { shift: lowest, mask: u32::MAX >> (31 - highest + lowest) }
}

pub const fn bit(number: u32) -> Field {
    bits(number, number)
}

impl Field {
    pub fn get(self, word: u32) -> u32 {
        word >> self.shift & self.mask
    }

    pub fn holding(self, value: u32) -> u32 {
        (value & self.mask) << self.shift
    }

    pub fn set(self, word: &mut u32, value: u32) {
        *word = *word & !self.holding(u32::MAX) | self.holding(value);
    }
}

/// The words of the control stack, which are values of the `COMPUTE_RELAUNCH` register.
#[derive(Clone, Copy)]
pub struct StackFormat {
    /// How many words give the shape of the waves that follow. Only the first says anything.
    pub state_words: usize,
    pub vector_blocks: Field,
    pub scalar_blocks: Field,
    pub lds_blocks: Field,
    pub lds_block_bytes: u32,
    pub accumulator_offset: Field,
    pub shared_vector_blocks: Field,
    pub wave32: Field,
    /// The rest are in a wave's own word.
    pub scratch_slot: Field,
    pub shader_engine: Field,
    pub has_scratch: Field,
    pub first_in_group: Field,
    pub last_in_group: Field,
    /// Unused bytes after each record.
    pub gap: u64,
}

const VEGA: StackFormat = StackFormat {
    state_words: 1,
    vector_blocks: bits(0, 5),
    scalar_blocks: bits(6, 8),
    lds_blocks: bits(9, 17),
    lds_block_bytes: 512,
    accumulator_offset: ABSENT,
    shared_vector_blocks: ABSENT,
    wave32: ABSENT,
    scratch_slot: bits(0, 8),
    shader_engine: bits(11, 12),
    has_scratch: bit(15),
    first_in_group: bit(17),
    last_in_group: bit(16),
    gap: 64,
};

const CDNA2: StackFormat = StackFormat {
    lds_blocks: bits(9, 16),
    accumulator_offset: bits(24, 29),
    shader_engine: bits(9, 11),
    ..VEGA
};

const CDNA3: StackFormat = StackFormat { shader_engine: bits(9, 10), ..CDNA2 };

const RDNA2: StackFormat = StackFormat {
    state_words: 2,
    scalar_blocks: ABSENT,
    lds_blocks: bits(10, 17),
    shared_vector_blocks: bits(26, 29),
    wave32: bit(24),
    scratch_slot: bits(0, 9),
    shader_engine: bits(24, 25),
    has_scratch: bit(11),
    first_in_group: bit(12),
    last_in_group: bit(29),
    gap: 0,
    ..VEGA
};

pub fn stack_format(target: Target) -> StackFormat {
    use InstructionSet::*;
    match target.instruction_set() {
        Vega | Vega7nm => VEGA,
        Cdna1 => StackFormat { shader_engine: bits(11, 13), ..VEGA },
        Cdna2 => CDNA2,
        Cdna3 => CDNA3,
        Cdna4 => StackFormat { lds_block_bytes: 1280, ..CDNA3 },
        Rdna2 => RDNA2,
        Rdna3 | Rdna35 | Rdna4 => StackFormat { shader_engine: bits(24, 26), ..RDNA2 },
    }
}

/// A field of one of the words of [`Controls`](super::Controls).
pub type Place = (usize, Field);

pub const NOWHERE: Place = (0, ABSENT);

pub const fn ttmp(number: usize) -> usize {
    16 + number
}

/// The words that all families have in the same place. gfx12 has `STATE_PRIV` for `STATUS`, and
/// `EXCP_FLAG_PRIV` for `TRAPSTS`.
pub const M0: usize = 0;
pub const PC: usize = 1;
pub const EXEC: usize = 3;
pub const STATUS: usize = 5;
pub const TRAPSTS: usize = 6;
pub const XNACK_MASK: usize = 7;
/// From gfx10 on.
pub const FLAT_SCRATCH: usize = 9;
/// On gfx12.
pub const EXCP_FLAG_USER: usize = 11;
pub const TRAP_CTRL: usize = 12;

/// The hardware registers and trap temporaries.
#[derive(Clone, Copy)]
pub struct ControlsFormat {
    pub mode: usize,
    pub status: usize,
    pub scc: Place,
    pub halt: Place,
    pub in_barrier: Place,
    pub no_vectors: Place,
    pub single_step: Place,
    /// The seven arithmetic exceptions, and then address watch.
    pub enabled_traps: Place,
    pub traps_on_end: Place,
    /// In the order of the bits of [`Causes`](super::Causes).
    pub causes: [Place; 12],
    pub packet_slot: Place,
    pub index_in_group: Place,
    pub group: [Place; 3],
    /// Where it is absent, a group's y and z are always there.
    pub has_group_yz: Place,
    /// Where it is absent, the hardware clears the trap handler's temporaries at launch.
    pub handler_ready: Place,
    /// A bit that has no use in compute waves, by which the handler shows that it has run.
    pub handler_mark: Place,
    pub debugger_present: Place,
    /// The low half. It is absent where a wave can halt at any instruction.
    pub parked_pc: Option<usize>,
}

const WHOLE: Field = bits(0, 31);

/// Before gfx12. The last four are the wave's start and end, a single step and the host's trap.
const fn trapsts_causes(late: [Field; 4]) -> [Place; 12] {
    [
        (TRAPSTS, bits(0, 6)),
        (TRAPSTS, bit(7)),
        (TRAPSTS, bit(12)),
        (TRAPSTS, bit(13)),
        (TRAPSTS, bit(14)),
        (TRAPSTS, bit(8)),
        (TRAPSTS, bit(28)),
        (TRAPSTS, bit(11)),
        (TRAPSTS, late[0]),
        (TRAPSTS, late[1]),
        (TRAPSTS, late[2]),
        (TRAPSTS, late[3]),
    ]
}

const fn with_mode_at(mode: usize) -> ControlsFormat {
    ControlsFormat {
        mode,
        status: STATUS,
        scc: (STATUS, bit(0)),
        halt: (STATUS, bit(13)),
        in_barrier: (STATUS, bit(12)),
        no_vectors: NOWHERE,
        single_step: (mode, bit(11)),
        enabled_traps: (mode, bits(12, 19)),
        traps_on_end: NOWHERE,
        causes: trapsts_causes([ABSENT; 4]),
        packet_slot: (ttmp(6), bits(0, 24)),
        index_in_group: (ttmp(11), bits(0, 5)),
        group: [(ttmp(8), WHOLE), (ttmp(9), WHOLE), (ttmp(10), WHOLE)],
        has_group_yz: NOWHERE,
        handler_ready: NOWHERE,
        handler_mark: (STATUS, bit(18)),
        debugger_present: (ttmp(11), bit(23)),
        parked_pc: Some(ttmp(7)),
    }
}

const GFX9: ControlsFormat = with_mode_at(9);

const GFX94: ControlsFormat = ControlsFormat {
    traps_on_end: (GFX9.mode, bit(21)),
    causes: trapsts_causes([bit(23), bit(24), bit(25), bit(22)]),
    packet_slot: (ttmp(11), bits(6, 30)),
    handler_ready: (ttmp(11), bit(31)),
    debugger_present: (ttmp(13), bit(23)),
    parked_pc: None,
    ..GFX9
};

const GFX10: ControlsFormat = ControlsFormat { parked_pc: None, ..with_mode_at(8) };

const GFX11: ControlsFormat = ControlsFormat {
    no_vectors: (STATUS, bit(24)),
    traps_on_end: (GFX10.mode, bit(21)),
    causes: trapsts_causes([bit(17), bit(18), bit(20), bit(16)]),
    parked_pc: Some(ttmp(7)),
    ..GFX10
};

const GFX12: ControlsFormat = ControlsFormat {
    status: 13,
    scc: (STATUS, bit(9)),
    halt: (STATUS, bit(14)),
    in_barrier: NOWHERE,
    no_vectors: (13, bit(24)),
    single_step: (TRAP_CTRL, bit(9)),
    enabled_traps: (TRAP_CTRL, bits(0, 7)),
    traps_on_end: (TRAP_CTRL, bit(8)),
    causes: [
        (EXCP_FLAG_USER, bits(0, 6)),
        (TRAPSTS, bit(0)),
        (TRAPSTS, bit(1)),
        (TRAPSTS, bit(2)),
        (TRAPSTS, bit(3)),
        (TRAPSTS, bit(4)),
        (TRAPSTS, bit(12)),
        (TRAPSTS, bit(6)),
        (TRAPSTS, bit(8)),
        (TRAPSTS, bit(9)),
        (TRAPSTS, bit(11)),
        (TRAPSTS, bit(7)),
    ],
    packet_slot: (ttmp(8), bits(0, 24)),
    index_in_group: (ttmp(8), bits(25, 29)),
    group: [(ttmp(9), WHOLE), (ttmp(7), bits(0, 15)), (ttmp(7), bits(16, 31))],
    has_group_yz: (ttmp(8), bit(30)),
    handler_ready: (ttmp(8), bit(31)),
    handler_mark: NOWHERE,
    parked_pc: Some(ttmp(10)),
    ..GFX11
};

pub fn controls_format(target: Target) -> &'static ControlsFormat {
    match target.family() {
        Family::Gfx9 if target.is_gfx94() => &GFX94,
        Family::Gfx9 => &GFX9,
        Family::Gfx10 => &GFX10,
        Family::Gfx11 => &GFX11,
        Family::Gfx12 => &GFX12,
    }
}

pub fn exists((_, field): Place) -> bool {
    field.mask != 0
}
