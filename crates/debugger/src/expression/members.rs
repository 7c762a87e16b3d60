//! Members of structures and classes, their bases, and components of vectors.

use wavebreak_symbols::location::Unavailable;
use wavebreak_symbols::name_matches;
use wavebreak_symbols::types::{Member, Record, Type, TypeKind};

use super::bind::dereference;
use super::bound::Node;
use super::{Bound, ExpressionError, Result, primitive};

/// Damaged DWARF may make a class its own base.
const MAX_BASES: usize = 200;

/// The way to something through bases and anonymous members, the outermost first.
pub(super) type Path = Vec<Member>;

/// Asks a class, then its bases and anonymous members, the nearest first.
pub(super) fn search<T>(ty: &Type, find: impl Fn(&Record) -> Option<T>) -> Option<(Path, T)> {
    let mut queue = vec![(Path::new(), ty.clone())];
    for next in 0..MAX_BASES {
        let (path, ty) = queue.get(next)?.clone();
        let Some(record) = ty.as_record() else { continue };
        if let Some(found) = find(record) {
            return Some((path, found));
        }
        for inner in record.members().iter().filter(|inner| inner.name.is_none()) {
            queue.push(([&path[..], std::slice::from_ref(inner)].concat(), inner.ty.clone()));
        }
    }
    None
}

pub(super) fn path_to_base(ty: &Type, base: &Type) -> Option<Path> {
    let wanted = base.as_record()?;
    let is_it = |record: &Record| record.name == wanted.name && record.size == wanted.size;
    Some(search(ty, |record| is_it(record).then_some(()))?.0)
}

/// The element type and length of HIP's `float4` and its kin.
pub(crate) fn hip_vector(ty: &Type) -> Option<(Type, u64)> {
    let record = ty.as_record()?;
    let arguments = match record.name.as_deref()? {
        "__half2" => return Some((primitive::named("half")?, 2)),
        "__hip_bfloat162" => return Some((primitive::named("bfloat16")?, 2)),
        name => name.strip_prefix("HIP_vector_type<")?,
    };
    let count = arguments.rsplit_once(", ")?.1.trim_end_matches(['>', 'U']).parse().ok()?;
    (count <= 4).then_some((record.declarations().template_types.first()?.clone(), count))
}

impl Bound {
    pub(super) fn follow(self, path: &[Member]) -> Self {
        path.iter().fold(self, Self::field)
    }

    /// The same for a pointer to it.
    pub(super) fn object(self) -> Result<Self> {
        match super::library::smart_pointer(&self) {
            _ if self.is_pointer() => dereference(self),
            Some(pointer) => dereference(pointer),
            None => Ok(self),
        }
    }

    /// A data member by its name, which may start with that of a base.
    pub fn member(self, name: &str) -> Result<Self> {
        let whole = if self.is_pointer() { dereference(self)? } else { self };
        let missing = || ExpressionError::NoMember(name.into());
        let ty = whole.ty.clone();
        if let Some((element, count)) = hip_vector(&ty).filter(|_| name.len() == 1) {
            return components(whole, &element, count, name).ok_or_else(missing);
        }
        match (ty.kind(), name.rsplit_once("::")) {
            (TypeKind::Record(_), Some((base, name))) => {
                let is_base =
                    |found: &Record| name_matches(base, found.name.as_ref()?).then_some(());
                whole.follow(&search(&ty, is_base).ok_or_else(missing)?.0).member(name)
            }
            (TypeKind::Record(_), None) => {
                let own = |record: &Record| {
                    record.members().iter().find(|m| m.name.as_deref() == Some(name)).cloned()
                };
                let (path, member) = search(&ty, own).ok_or_else(missing)?;
                Ok(whole.follow(&path).field(&member))
            }
            (TypeKind::Array(array), _) if array.is_vector => {
                components(whole, &array.element, array.count.unwrap_or(0), name)
                    .ok_or_else(missing)
            }
            _ => Err(ExpressionError::NotRecord),
        }
    }

    /// One of this record's members.
    pub fn field(self, member: &Member) -> Self {
        let ty = member.ty.clone();
        match (member.bit_offset, member.bit_size, member.offset_in_vtable) {
            (None, _, Some(offset)) => Self::new(ty, Node::VirtualBase(self.into(), offset)),
            (Some(offset), None, _) => self.part(ty, offset / 8),
            (Some(offset), Some(width), _) if width <= 64 - offset % 8 => {
                let bytes = self.part(ty.clone(), offset / 8).into();
                let (offset, width) = ((offset % 8) as u32, width as u32);
                Self::new(ty, Node::BitField { bytes, offset, width })
            }
            _ => Self::unavailable(ty, Unavailable::InDoubt("its layout is not supported")),
        }
    }
}

/// OpenCL's `v.x`, `v.s7`, `v.zyx`, `v.lo` and `v.even`.
fn components(vector: Bound, element: &Type, count: u64, name: &str) -> Option<Bound> {
    let (all, half) = (0..count.min(16), count.div_ceil(2));
    let positions: Vec<u64> = match (name, name.strip_prefix(['s', 'S'])) {
        ("lo", _) => all.filter(|at| *at < half).collect(),
        ("hi", _) => all.filter(|at| *at >= half).collect(),
        ("even", _) => all.step_by(2).collect(),
        ("odd", _) => all.skip(1).step_by(2).collect(),
        (_, Some(digits)) => {
            digits.chars().map(|d| d.to_digit(16).map(u64::from)).collect::<Option<_>>()?
        }
        _ => name
            .chars()
            .map(|c| Some("xyzw".find(c).or("rgba".find(c))? as u64))
            .collect::<Option<_>>()?,
    };
    (positions.len() <= 16 && positions.iter().all(|at| *at < count)).then_some(())?;
    let (stride, ty) = (element.size()?, element.array(positions.len() as u64));
    let first = positions.first()?.wrapping_mul(stride);
    Some(match positions.windows(2).all(|pair| pair[0] + 1 == pair[1]) {
        true => vector.part(if positions.len() == 1 { element.clone() } else { ty }, first),
        false => {
            let component =
                |at: &u64| vector.clone().part(element.clone(), at.wrapping_mul(stride));
            Bound::aggregate(ty, positions.iter().map(component).collect())
        }
    })
}
