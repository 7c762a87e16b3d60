//! A debugging information entry, with the attributes that it inherits.

use std::ops::Range;

use gimli::{AttributeValue, DwAt, DwTag, UnitOffset};

use super::{DebugInfo, Reader, Unit};
use crate::source::Position;

/// An entry's offset in `.debug_info`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct EntryId(usize);

/// Damaged DWARF may link entries in a circle.
const MAX_ORIGINS: usize = 8;

/// How gcc spells integer types, also among template arguments, and how everyone else does.
const GCC_SPELLINGS: [(&str, &str); 5] = [
    ("long long unsigned int", "unsigned long long"),
    ("long unsigned int", "unsigned long"),
    ("short unsigned int", "unsigned short"),
    ("long int", "long"),
    ("short int", "short"),
];

#[derive(Clone)]
pub(crate) struct Entry<'a> {
    pub(super) info: &'a DebugInfo,
    pub(super) unit: &'a Unit,
    raw: gimli::DebuggingInformationEntry<Reader>,
}

impl DebugInfo {
    pub(super) fn entry(&self, id: EntryId) -> Option<Entry<'_>> {
        let after = self.units.partition_point(|(header, _)| header.offset().0 <= id.0);
        let unit = self.unit(after.checked_sub(1)?)?;
        self.entry_in(unit, UnitOffset(id.0 - unit.raw.header.offset().0))
    }

    pub(super) fn root<'a>(&'a self, unit: &'a Unit) -> Option<Entry<'a>> {
        self.entry_in(unit, unit.raw.header.root_offset())
    }

    pub(super) fn entry_in<'a>(&'a self, unit: &'a Unit, offset: UnitOffset) -> Option<Entry<'a>> {
        Some(Entry { info: self, unit, raw: unit.raw.entry(offset).ok()? })
    }
}

impl<'a> Entry<'a> {
    pub fn id(&self) -> EntryId {
        EntryId(self.unit.raw.header.offset().0 + self.raw.offset().0)
    }

    pub fn tag(&self) -> DwTag {
        self.raw.tag()
    }

    pub fn unit_ref(&self) -> gimli::UnitRef<'a, Reader> {
        self.unit.raw.unit_ref(&self.info.dwarf)
    }

    /// Calls `visit` with each entry beneath this one and its depth, which is 1 for a child.
    pub fn walk(&self, mut visit: impl FnMut(&Entry<'a>, usize)) {
        let Ok(mut entries) = self.unit.raw.entries_raw(Some(self.raw.offset())) else { return };
        let mut current = self.clone();
        if entries.read_entry(&mut current.raw).is_err() {
            return;
        }
        while entries.next_depth() > 0 && !entries.is_empty() {
            match entries.read_entry(&mut current.raw) {
                Ok(true) => visit(&current, current.raw.depth() as usize),
                Ok(false) => {}
                Err(_) => return,
            }
        }
    }

    pub fn children(&self) -> Vec<Entry<'a>> {
        let mut children = Vec::new();
        self.walk(|entry, depth| children.extend((depth == 1).then(|| entry.clone())));
        children
    }

    /// An attribute of this very entry.
    pub fn value(&self, name: DwAt) -> Option<AttributeValue<Reader>> {
        self.raw.attr_value(name)
    }

    pub fn flag(&self, name: DwAt) -> bool {
        self.value(name) == Some(AttributeValue::Flag(true))
    }

    pub fn number(&self, name: DwAt) -> Option<u64> {
        match self.raw.attr_value_raw(name)? {
            AttributeValue::Sdata(number) => Some(number as u64),
            value => value.udata_value(),
        }
    }

    pub fn reference(&self, name: DwAt) -> Option<Entry<'a>> {
        match self.value(name)? {
            AttributeValue::UnitRef(offset) => self.info.entry_in(self.unit, offset),
            AttributeValue::DebugInfoRef(offset) => self.info.entry(EntryId(offset.0)),
            _ => None,
        }
    }

    /// This entry, then its abstract origin, then that one's declaration.
    pub fn origins(&self) -> impl Iterator<Item = Entry<'a>> + use<'a> {
        let origin = |entry: &Entry<'a>| {
            (entry.reference(gimli::DW_AT_abstract_origin))
                .or_else(|| entry.reference(gimli::DW_AT_specification))
        };
        std::iter::successors(Some(self.clone()), origin).take(MAX_ORIGINS)
    }

    /// The nearest of the origins that has an attribute.
    pub fn holder_of(&self, name: DwAt) -> Option<Entry<'a>> {
        self.origins().find(|entry| entry.raw.has_attr(name))
    }

    pub fn inherited_number(&self, name: DwAt) -> Option<u64> {
        self.holder_of(name)?.number(name)
    }

    pub fn text(&self, name: DwAt) -> Option<String> {
        let holder = self.holder_of(name)?;
        let text = holder.unit_ref().attr_string(holder.value(name)?).ok()?;
        Some(text.to_string_lossy().into_owned())
    }

    pub fn name(&self) -> Option<String> {
        let name = self.text(gimli::DW_AT_name)?;
        Some(match name.contains(" int") {
            true => GCC_SPELLINGS.iter().fold(name, |name, (gcc, usual)| name.replace(gcc, usual)),
            false => name,
        })
    }

    /// What the linker calls it.
    pub fn symbol_name(&self) -> Option<String> {
        self.text(gimli::DW_AT_linkage_name).or_else(|| self.name())
    }

    pub fn position(&self, file: DwAt, line: DwAt) -> Option<Position> {
        let holder = self.holder_of(file)?;
        let file = self.info.lines(holder.unit).file(holder.number(file)?)?;
        Some(Position { file, line: self.inherited_number(line).filter(|&line| line != 0)? as u32 })
    }

    /// The addresses of its code. A linker moves discarded code to zero.
    pub fn ranges(&self) -> Vec<Range<u64>> {
        let Ok(mut ranges) = self.unit_ref().die_ranges(&self.raw) else { return Vec::new() };
        std::iter::from_fn(|| ranges.next().ok()?)
            .map(|range| range.begin..range.end)
            .filter(|range| range.start != 0 && !range.is_empty())
            .collect()
    }
}
