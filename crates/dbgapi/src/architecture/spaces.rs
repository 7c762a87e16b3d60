//! Address spaces, and the address classes of source languages.

use wavebreak_hardware::Space;
use wavebreak_isa::Target;

use super::{handle, look_up};
use crate::Result;
use crate::abi::{
    AddressClassId, AddressClassInfo, AddressSpaceAccess, AddressSpaceId, AddressSpaceInfo,
    ArchitectureId, GLOBAL_SPACE, Out, OutBytes, Raw, SegmentAddressDependency, Status,
};
use crate::client::{Answer, give_list};

/// An address space, or a class whose pointers are in one.
pub struct Named {
    name: &'static str,
    dwarf_number: u64,
    pub space: Space,
}

const fn named(name: &'static str, dwarf_number: u64, space: Space) -> Named {
    Named { name, dwarf_number, space }
}

static SPACES: [Named; 5] = [
    named("global", 0, Space::Global),
    named("local", 3, Space::Local),
    named("private_lane", 5, Space::PrivateLane),
    named("private_wave", 6, Space::PrivateWave),
    named("generic", 1, Space::Generic),
];

static CLASSES: [Named; 5] = [
    named("none", 0, Space::Generic),
    named("global", 1, Space::Global),
    named("constant", 2, Space::Global),
    named("group", 3, Space::Local),
    named("private", 4, Space::PrivateLane),
];

fn space_id(target: Target, index: usize) -> AddressSpaceId {
    if index == 0 { GLOBAL_SPACE } else { AddressSpaceId(handle(target, index)) }
}

impl AddressSpaceId {
    /// The global space belongs to no one architecture.
    pub fn named(self) -> Result<(Option<Target>, &'static Named)> {
        if self == GLOBAL_SPACE {
            return Ok((None, &SPACES[0]));
        }
        let (target, space) =
            look_up(self.0, |_| &SPACES).ok_or(Status::ErrorInvalidAddressSpaceId)?;
        Ok((Some(target), space))
    }
}

impl AddressClassId {
    pub fn named(self) -> Result<(Target, &'static Named)> {
        look_up(self.0, |_| &CLASSES).ok_or(Status::ErrorInvalidAddressClassId)
    }
}

fn numbered(list: &[Named], dwarf_number: u64) -> Result<usize> {
    let index = list.iter().position(|it| it.dwarf_number == dwarf_number);
    index.ok_or(Status::ErrorInvalidArgumentCompatibility)
}

pub fn list(id: ArchitectureId, count: Out<usize>, spaces: Out<*mut AddressSpaceId>) -> Result {
    let target = id.target()?;
    give_list(
        &Vec::from_iter((0..SPACES.len()).map(|index| space_id(target, index))),
        count,
        spaces,
    )
}

pub fn list_classes(
    id: ArchitectureId,
    count: Out<usize>,
    classes: Out<*mut AddressClassId>,
) -> Result {
    let target = id.target()?;
    give_list(
        &Vec::from_iter((0..CLASSES.len()).map(|index| AddressClassId(handle(target, index)))),
        count,
        classes,
    )
}

pub fn from_dwarf(id: ArchitectureId, number: u64, space: Out<AddressSpaceId>) -> Result {
    let target = id.target()?;
    space.require()?;
    space.set(space_id(target, numbered(&SPACES, number)?));
    Ok(())
}

pub fn class_from_dwarf(id: ArchitectureId, number: u64, class: Out<AddressClassId>) -> Result {
    let target = id.target()?;
    class.require()?;
    class.set(AddressClassId(handle(target, numbered(&CLASSES, number)?)));
    Ok(())
}

pub fn info(
    id: AddressSpaceId,
    query: Raw<AddressSpaceInfo>,
    size: usize,
    value: OutBytes,
) -> Result {
    let ((_, named), answer) = (id.named()?, Answer(value, size));
    match query.get()? {
        AddressSpaceInfo::Name => answer.text(named.name),
        // AMD's header says bytes, but its library gives bits and its clients expect them.
        AddressSpaceInfo::AddressSize => answer.value(u64::from(named.space.address_bits())),
        AddressSpaceInfo::NullAddress => answer.value(named.space.null()),
        AddressSpaceInfo::Access => answer.value(AddressSpaceAccess::All),
        AddressSpaceInfo::Dwarf => answer.value(named.dwarf_number),
    }
}

pub fn class_info(
    id: AddressClassId,
    query: Raw<AddressClassInfo>,
    size: usize,
    value: OutBytes,
) -> Result {
    let ((target, class), answer) = (id.named()?, Answer(value, size));
    let space = SPACES.iter().position(|it| it.space == class.space);
    match query.get()? {
        AddressClassInfo::Name => answer.text(class.name),
        AddressClassInfo::AddressSpace => answer.known(space.map(|index| space_id(target, index))),
        AddressClassInfo::Dwarf => answer.value(class.dwarf_number),
    }
}

pub fn dependency(
    id: AddressSpaceId,
    address: u64,
    dependency: Out<SegmentAddressDependency>,
) -> Result {
    let (space, _) = id.named()?.1.space.lower(address);
    dependency.require()?;
    dependency.set(match space {
        Space::Global | Space::Generic => SegmentAddressDependency::Process,
        Space::Local => SegmentAddressDependency::Workgroup,
        Space::PrivateLane => SegmentAddressDependency::Lane,
        Space::PrivateWave => SegmentAddressDependency::Wave,
    });
    Ok(())
}
