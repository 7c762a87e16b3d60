//! Each architecture's registers: names, types, classes and DWARF numbers, in AMD's order.

use std::sync::OnceLock;

use wavebreak_hardware::{Register, Wave};
use wavebreak_isa::{Family, Target, WaveSize, sreg};
use wavebreak_symbols::amdgpu::WaveRegister;

use super::{fields, handle, look_up};
use crate::Result;
use crate::abi::{
    ArchitectureId, Out, OutBytes, Raw, RegisterClassId, RegisterClassInfo, RegisterClassState,
    RegisterId, RegisterInfo, RegisterProperties, Status,
};
use crate::client::{Answer, give_list};

const CLASSES: [&str; 5] = ["scalar", "vector", "trap", "system", "general"];
const VECTORS: u16 = 256;
/// The others are the trap handler's own.
const TRAP_TEMPORARIES: [u16; 9] = [4, 5, 6, 7, 8, 9, 10, 11, 13];

/// A register as clients know it. One of the hardware's is listed once for each wave size that
/// changes it.
#[derive(Clone, Copy)]
pub struct Described {
    register: Register,
    wave_size: WaveSize,
    /// A scalar's second entry, for a wave that has too few for it and keeps VCC or the like there.
    is_shadow: bool,
}

fn describe(target: Target) -> Vec<Described> {
    use Register::*;
    use WaveSize::{W32, W64};
    let is_gfx9 = target.family() == Family::Gfx9;
    let sizes = if is_gfx9 { &[W64][..] } else { &[W32, W64] };
    let sized = |register, wave_size| Described { register, wave_size, is_shadow: false };
    let plain = |register| sized(register, target.default_wave_size());
    let file = |count, register: fn(u16) -> Register, size| {
        (0..count).map(move |n| sized(register(n), size))
    };
    let scalars = file(if is_gfx9 { sreg::FLAT_SCRATCH } else { sreg::VCC }.into(), Scalar, W64);

    let mut list: Vec<_> = file(VECTORS, Vector, W64).collect();
    list.extend(file(VECTORS, Accumulator, W64).filter(|_| target.has_agprs()));
    list.extend(file(VECTORS, Vector, W32).filter(|_| !is_gfx9));
    list.extend(scalars.clone().chain(scalars.map(|it| Described { is_shadow: true, ..it })));
    list.extend(TRAP_TEMPORARIES.map(Trap).map(plain));
    let (exceptions, states) = match target.family() {
        Family::Gfx12 => {
            (&[TrapControl, ExceptionFlagsPriv, ExceptionFlagsUser][..], &[Status, StatePriv][..])
        }
        _ => (&[TrapStatus][..], &[Status][..]),
    };
    list.extend(
        [&[M0, Pc, Mode], exceptions, &[XnackMask, FlatScratch], states]
            .concat()
            .into_iter()
            .map(plain),
    );
    list.extend(
        [Exec, Vcc].into_iter().flat_map(|mask| sizes.iter().map(move |size| sized(mask, *size))),
    );
    list
}

fn all(target: Target) -> &'static [Described] {
    static LISTS: [OnceLock<Vec<Described>>; Target::ALL.len()] = [const { OnceLock::new() }; _];
    LISTS[target as usize].get_or_init(|| describe(target))
}

/// The handles of the registers that pass a test.
pub fn ids(target: Target, test: impl Fn(&Described) -> bool) -> impl Iterator<Item = RegisterId> {
    let listed = all(target).iter().enumerate();
    listed.filter(move |(_, it)| test(it)).map(move |(index, _)| RegisterId(handle(target, index)))
}

pub fn id_of(target: Target, register: Register) -> Option<RegisterId> {
    ids(target, |it| it.register == register).next()
}

impl RegisterId {
    pub fn described(self) -> Result<(Target, &'static Described)> {
        look_up(self.0, all).ok_or(Status::ErrorInvalidRegisterId)
    }
}

impl Described {
    pub fn size(&self) -> usize {
        use Register::*;
        match self.register {
            Vector(_) | Accumulator(_) => 4 * self.wave_size.lanes(),
            Exec | Vcc | XnackMask => self.wave_size.lanes() / 8,
            Pc | FlatScratch => 8,
            _ => 4,
        }
    }

    /// The register of a wave that holds this one, and the offset in it.
    pub fn place_in(&self, wave: &Wave) -> Option<(Register, usize)> {
        use Register::*;
        let has = |register| wave.register_size(register).is_some();
        match self.register {
            Scalar(number) if self.is_shadow => {
                let past_last = (0..=6)
                    .find(|back| number.checked_sub(*back).is_some_and(|n| has(Scalar(n))))?;
                let place = usize::from(past_last.checked_sub(1)?);
                Some(([FlatScratch, XnackMask, Vcc][place / 2], place % 2 * 4))
            }
            register => (wave.register_size(register)? == self.size()).then_some((register, 0)),
        }
    }

    fn name(&self, target: Target) -> String {
        use Register::*;
        match self.register {
            Scalar(number) => return format!("s{number}"),
            Vector(number) => return format!("v{number}"),
            Accumulator(number) => return format!("a{number}"),
            Trap(number) => return format!("ttmp{number}"),
            Pc => "pc",
            Exec => "exec",
            Vcc => "vcc",
            M0 => "m0",
            Status => "status",
            Mode => "mode",
            FlatScratch if target.family() == Family::Gfx12 => "scratch_base",
            FlatScratch => "flat_scratch",
            XnackMask => "xnack_mask",
            TrapStatus => "trapsts",
            StatePriv => "state_priv",
            ExceptionFlagsPriv => "excp_flag_priv",
            ExceptionFlagsUser => "excp_flag_user",
            TrapControl => "trap_ctrl",
        }
        .into()
    }

    fn c_type(&self, target: Target) -> String {
        match (self.register, fields::of(self.register, target)) {
            (_, Some(fields)) => format!("flags32_t {} {{{fields}}}", self.name(target)),
            (Register::Scalar(_), _) => "int32_t".into(),
            (Register::Vector(_) | Register::Accumulator(_), _) => {
                format!("int32_t[{}]", self.wave_size.lanes())
            }
            (Register::Pc, _) => "void (*)()".into(),
            _ => format!("uint{}_t", 8 * self.size()),
        }
    }

    fn dwarf_number(&self) -> Option<u64> {
        let numbered = |register: WaveRegister| Some(register.to_dwarf_in(self.wave_size).0.into());
        match (self.register, self.wave_size) {
            (Register::Scalar(number), _) if !self.is_shadow => {
                numbered(WaveRegister::Scalar(number as u8))
            }
            (Register::Vector(number), _) => numbered(WaveRegister::Vector(number as u8)),
            (Register::Accumulator(number), _) => numbered(WaveRegister::Accumulator(number as u8)),
            (Register::Exec, WaveSize::W32) => Some(1),
            (Register::Pc, _) => Some(16),
            (Register::Exec, WaveSize::W64) => Some(17),
            (Register::Status, _) => Some(128),
            (Register::Vcc, WaveSize::W32) => Some(512),
            (Register::Vcc, WaveSize::W64) => Some(768),
            _ => None,
        }
    }

    /// STATUS says whether EXEC and VCC are zero, and shadows are other registers' halves.
    fn properties(&self) -> RegisterProperties {
        use Register::*;
        let aliased = RegisterProperties::VOLATILE | RegisterProperties::INVALIDATE_VOLATILE;
        match self.register {
            Scalar(_) if self.is_shadow => aliased,
            FlatScratch | XnackMask | Vcc => aliased,
            Exec => RegisterProperties::INVALIDATE_VOLATILE,
            Status => RegisterProperties::READONLY_BITS | RegisterProperties::VOLATILE,
            Scalar(_) | Vector(_) | Accumulator(_) | Trap(_) | M0 => RegisterProperties::NONE,
            _ => RegisterProperties::READONLY_BITS,
        }
    }

    fn classes(&self) -> &'static [&'static str] {
        use Register::*;
        match self.register {
            Scalar(_) if self.is_shadow => &["scalar"],
            Scalar(_) => &["scalar", "general"],
            Vector(_) | Accumulator(_) => &["vector", "general"],
            Trap(_) => &["trap"],
            M0 | Pc | Exec | Vcc => &["general"],
            _ => &["system"],
        }
    }
}

pub fn list(id: ArchitectureId, count: Out<usize>, registers: Out<*mut RegisterId>) -> Result {
    give_list(&Vec::from_iter(ids(id.target()?, |_| true)), count, registers)
}

pub fn info(id: RegisterId, query: Raw<RegisterInfo>, size: usize, value: OutBytes) -> Result {
    let ((target, register), answer) = (id.described()?, Answer(value, size));
    match query.get()? {
        RegisterInfo::Architecture => answer.value(ArchitectureId::from(target)),
        RegisterInfo::Name => answer.text(&register.name(target)),
        RegisterInfo::Size => answer.value(register.size()),
        RegisterInfo::Type => answer.text(&register.c_type(target)),
        RegisterInfo::Dwarf => answer.known(register.dwarf_number()),
        RegisterInfo::Properties => answer.value(register.properties()),
    }
}

pub fn from_dwarf(id: ArchitectureId, number: u64, register: Out<RegisterId>) -> Result {
    let found = ids(id.target()?, |it| it.dwarf_number() == Some(number)).next();
    register.require()?;
    register.set(found.ok_or(Status::ErrorInvalidArgumentCompatibility)?);
    Ok(())
}

fn class(id: RegisterClassId) -> Result<(Target, &'static &'static str)> {
    look_up(id.0, |_| &CLASSES).ok_or(Status::ErrorInvalidRegisterClassId)
}

pub fn list_classes(
    id: ArchitectureId,
    count: Out<usize>,
    classes: Out<*mut RegisterClassId>,
) -> Result {
    let target = id.target()?;
    let ids: Vec<_> =
        (0..CLASSES.len()).map(|index| RegisterClassId(handle(target, index))).collect();
    give_list(&ids, count, classes)
}

pub fn class_info(
    id: RegisterClassId,
    query: Raw<RegisterClassInfo>,
    size: usize,
    value: OutBytes,
) -> Result {
    let ((target, name), answer) = (class(id)?, Answer(value, size));
    match query.get()? {
        RegisterClassInfo::Architecture => answer.value(ArchitectureId::from(target)),
        RegisterClassInfo::Name => answer.text(name),
    }
}

pub fn is_in_class(
    class_id: RegisterClassId,
    id: RegisterId,
    state: Out<RegisterClassState>,
) -> Result {
    let ((class_target, name), (target, register)) = (class(class_id)?, id.described()?);
    state.require()?;
    Status::ErrorInvalidArgumentCompatibility.unless(class_target == target)?;
    let is_member = register.classes().contains(name);
    state.set(if is_member { RegisterClassState::Member } else { RegisterClassState::NotMember });
    Ok(())
}
