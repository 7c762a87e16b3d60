//! A host thread's registers, under gdb's names and the DWARF numbers of the System V ABI.

use std::sync::LazyLock;

use wavebreak_symbols::location::{AddressSpace, Register};
use wavebreak_symbols::types::{Encoding, Type};

use super::{Field, Group, PC, RegisterInfo, code_pointer, integer};

const XMM0: u16 = 17;
/// A back end gives eight bytes at a time, so the upper half of each XMM register has this added to
/// its number.
pub(crate) const UPPER_HALF: u16 = 1000;

const EFLAGS: &[Field] = &[
    ("CF", 0, 1),
    ("PF", 2, 1),
    ("AF", 4, 1),
    ("ZF", 6, 1),
    ("SF", 7, 1),
    ("TF", 8, 1),
    ("IF", 9, 1),
    ("DF", 10, 1),
    ("OF", 11, 1),
    ("NT", 14, 1),
    ("RF", 16, 1),
    ("VM", 17, 1),
    ("AC", 18, 1),
    ("VIF", 19, 1),
    ("VIP", 20, 1),
    ("ID", 21, 1),
];

const MXCSR: &[Field] = &[
    ("IE", 0, 1),
    ("DE", 1, 1),
    ("ZE", 2, 1),
    ("OE", 3, 1),
    ("UE", 4, 1),
    ("PE", 5, 1),
    ("DAZ", 6, 1),
    ("IM", 7, 1),
    ("DM", 8, 1),
    ("ZM", 9, 1),
    ("OM", 10, 1),
    ("UM", 11, 1),
    ("PM", 12, 1),
    ("FZ", 15, 1),
];

pub(crate) fn of_host() -> &'static [RegisterInfo] {
    static CATALOGUE: LazyLock<Vec<RegisterInfo>> = LazyLock::new(catalogue);
    &CATALOGUE
}

fn catalogue() -> Vec<RegisterInfo> {
    let one = |name: &str, group, ty: &Type, number| {
        RegisterInfo::new(name, group, ty.clone(), &[Register(number)])
    };
    let (long, int) = (integer(8, true), integer(4, true));
    let pointer = Type::void().pointer(AddressSpace::DEFAULT, 8);
    let mut all = Vec::new();

    let named = [("ax", 0), ("bx", 3), ("cx", 2), ("dx", 1), ("si", 4), ("di", 5)];
    for (name, number) in named {
        all.push(one(&format!("r{name}"), Group::General, &long, number));
        all.push(one(&format!("e{name}"), Group::Alias, &int, number));
    }
    for (name, alias, number) in [("rbp", "fp", 6), ("rsp", "sp", 7)] {
        all.push(one(name, Group::General, &pointer, number));
        all.push(one(alias, Group::Alias, &pointer, number));
    }
    all.extend((8..16).map(|number| one(&format!("r{number}"), Group::General, &long, number)));
    all.push(one("rip", Group::General, &code_pointer(), PC.0));
    all.push(one("pc", Group::Alias, &code_pointer(), PC.0));
    all.push(RegisterInfo::flags("eflags", Group::General, Register(49), EFLAGS));
    let segments = [("cs", 51), ("ss", 52), ("ds", 53), ("es", 50), ("fs", 54), ("gs", 55)];
    all.extend(segments.map(|(name, number)| one(name, Group::General, &int, number)));
    let bases = [("fs_base", 58), ("gs_base", 59)];
    all.extend(bases.map(|(name, number)| one(name, Group::System, &long, number)));

    let float = |name, size| Type::base(name, Encoding::Float, size);
    let views = [
        ("v4_float", float("float", 4).array(4)),
        ("v2_double", float("double", 8).array(2)),
        ("v16_int8", integer(1, true).array(16)),
        ("v8_int16", integer(2, true).array(8)),
        ("v4_int32", int.array(4)),
        ("v2_int64", long.array(2)),
    ];
    let vector = Type::union("vec128", views);
    all.extend((0..16).map(|n| {
        let parts = [XMM0 + n, XMM0 + n + UPPER_HALF].map(Register);
        RegisterInfo::new(format!("xmm{n}"), Group::Vector, vector.clone(), &parts)
    }));
    all.push(RegisterInfo::flags("mxcsr", Group::Vector, Register(64), MXCSR));
    all
}
