//! Reads DWARF with gimli, whose types stay inside this folder.

mod classes;
mod entry;
mod index;
mod lines;
mod names;
mod scopes;
mod templates;
mod types;
mod variables;

use std::borrow::Cow;
use std::num::NonZero;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Once, OnceLock, Weak};
use std::thread;

use object::{Object, ObjectSection};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

pub use self::lines::LineRow;
pub use self::names::{enclosing_scope, name_matches};
pub use self::scopes::{Function, Scope, Subroutine};
pub use self::templates::TemplateArgument;
pub use self::variables::{Length, Variable};

pub(crate) use self::entry::{Entry, EntryId};
use self::index::Index;
use self::lines::LineTable;
pub(crate) use self::variables::StaticVariable;
use crate::dialect::{Dialect, DialectChooser};
use crate::indexing::Indexing;
use crate::types::{Declarations, Member, Type};

/// Borrows from a [`DebugInfo`], whatever its lifetime says, and so must never leave one.
pub(crate) type Reader = gimli::EndianSlice<'static, gimli::LittleEndian>;

/// The bytes of a file, read or mapped.
#[derive(Clone)]
pub(crate) struct Image(Arc<dyn AsRef<[u8]> + Send + Sync>);

impl Image {
    pub fn new(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self(Arc::new(bytes))
    }

    pub fn bytes(&self) -> &[u8] {
        (*self.0).as_ref()
    }
}

pub(crate) struct DebugInfo {
    this: Weak<Self>,
    dwarf: gimli::Dwarf<Reader>,
    dialect: DialectChooser,
    /// In order of offset.
    units: Vec<(gimli::UnitHeader<Reader>, OnceLock<Option<Unit>>)>,
    unit_ranges: OnceLock<RangeMap<usize>>,
    all_indexed: Once,
    functions: Mutex<FxHashMap<EntryId, Arc<Function>>>,
    types: Mutex<FxHashMap<EntryId, Type>>,
    members: Mutex<FxHashMap<EntryId, Arc<[Member]>>>,
    declarations: Mutex<FxHashMap<EntryId, Arc<Declarations>>>,
    /// What the readers point into: the file, and any sections that were compressed in it.
    _storage: Vec<Image>,
}

pub(crate) struct Unit {
    raw: gimli::Unit<Reader>,
    position: Indexing,
    dialect: &'static dyn Dialect,
    index: OnceLock<Index>,
    lines: OnceLock<LineTable>,
}

impl DebugInfo {
    pub fn load(image: Image, dialect: DialectChooser) -> Arc<Self> {
        let mut storage = vec![image.clone()];
        let file = object::File::parse(image.bytes()).ok();
        let Ok(dwarf) = gimli::Dwarf::load(|id| {
            let data = file
                .as_ref()
                .and_then(|file| file.section_by_name(id.name())?.uncompressed_data().ok());
            let bytes: *const [u8] = match data.unwrap_or_default() {
                Cow::Borrowed(bytes) => bytes,
                Cow::Owned(bytes) => storage.push_mut(Image::new(bytes)).bytes(),
            };
            // SAFETY: the bytes lie behind an `Arc` in `storage`, which never changes them and
            // lives as long as this `DebugInfo`. No reader is kept anywhere else.
            let bytes = unsafe { &*bytes };
            Ok::<_, std::convert::Infallible>(Reader::new(bytes, gimli::LittleEndian))
        });
        let units = dwarf.units().map_while(Result::ok).map(|h| (h, OnceLock::new())).collect();
        Arc::new_cyclic(|this| Self {
            this: this.clone(),
            dwarf,
            dialect,
            units,
            unit_ranges: OnceLock::new(),
            all_indexed: Once::new(),
            functions: Mutex::default(),
            types: Mutex::default(),
            members: Mutex::default(),
            declarations: Mutex::default(),
            _storage: storage,
        })
    }

    fn unit(&self, number: usize) -> Option<&Unit> {
        let (header, unit) = self.units.get(number)?;
        let parse = || {
            let raw = self.dwarf.unit(*header).ok()?;
            let root = raw.entry(header.root_offset()).ok()?;
            let producer = root.attr_value(gimli::DW_AT_producer);
            let producer = producer.and_then(|value| self.dwarf.attr_string(&raw, value).ok());
            let dialect = (self.dialect)(&producer.map_or("".into(), |p| p.to_string_lossy()));
            let position = Indexing { unit: number, units: self.units.len() };
            Some(Unit { raw, position, dialect, index: OnceLock::new(), lines: OnceLock::new() })
        };
        unit.get_or_init(parse).as_ref()
    }

    fn units(&self) -> impl Iterator<Item = &Unit> {
        (0..self.units.len()).filter_map(|number| self.unit(number))
    }

    /// All units, but first the one around an address.
    fn units_from(&self, near: Option<u64>) -> impl Iterator<Item = &Unit> {
        near.and_then(|address| self.unit_at(address)).into_iter().chain(self.units())
    }

    fn unit_at(&self, address: u64) -> Option<&Unit> {
        let ranges = self.unit_ranges.get_or_init(|| {
            let roots = (0..self.units.len()).filter_map(|n| Some((self.root(self.unit(n)?)?, n)));
            roots.flat_map(|(root, n)| root.ranges().into_iter().map(move |r| (r, n))).collect()
        });
        self.unit(*ranges.get(address)?)
    }

    fn index<'a>(&self, unit: &'a Unit) -> &'a Index {
        unit.index.get_or_init(|| unit.position.during(|| Index::build(self, unit)))
    }

    /// Shares the work among the cores, for a search that must see every unit.
    fn index_all(&self) {
        const UNITS_PER_THREAD: usize = 16;
        self.all_indexed.call_once(|| {
            let next = AtomicUsize::new(0);
            let work = || {
                let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                let numbers = numbers.take_while(|&number| number < self.units.len());
                for unit in numbers.filter_map(|number| self.unit(number)) {
                    self.index(unit);
                }
            };
            let cores = thread::available_parallelism().map_or(1, NonZero::get);
            thread::scope(|scope| {
                for _ in 1..cores.min(self.units.len() / UNITS_PER_THREAD) {
                    // Without the helper, this thread does its share too.
                    _ = thread::Builder::new().spawn_scoped(scope, work);
                }
                work();
            });
        });
    }

    fn lines<'a>(&self, unit: &'a Unit) -> &'a LineTable {
        let read = || LineTable::read(unit.raw.unit_ref(&self.dwarf));
        unit.lines.get_or_init(|| unit.position.during(read))
    }

    pub fn lines_at(&self, address: u64) -> Option<&LineTable> {
        Some(self.lines(self.unit_at(address)?))
    }

    pub fn line_tables(&self) -> impl Iterator<Item = &LineTable> {
        self.units().map(|unit| self.lines(unit))
    }
}

/// Finds the one of many disjoint ranges that holds an address.
#[derive(Default)]
struct RangeMap<T>(Vec<(Range<u64>, T)>);

impl<T> RangeMap<T> {
    fn get(&self, address: u64) -> Option<&T> {
        let after = self.0.partition_point(|(range, _)| range.start <= address);
        let (range, value) = self.0[..after].last()?;
        range.contains(&address).then_some(value)
    }
}

impl<T> FromIterator<(Range<u64>, T)> for RangeMap<T> {
    fn from_iter<I: IntoIterator<Item = (Range<u64>, T)>>(items: I) -> Self {
        let mut items: Vec<_> = items.into_iter().collect();
        items.sort_by_key(|(range, _)| range.start);
        Self(items)
    }
}
