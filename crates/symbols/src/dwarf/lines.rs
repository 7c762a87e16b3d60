//! A unit's line table, from addresses to lines and back.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::Reader;
use crate::source::{Position, SourceFile};

/// A run of instructions from one place in the source.
#[derive(Clone, Debug)]
pub struct LineRow {
    pub range: Range<u64>,
    /// None for code that belongs to no line.
    pub position: Option<Position>,
    /// Whether the compiler recommends its start for a breakpoint.
    pub is_statement: bool,
    pub ends_prologue: bool,
}

impl LineRow {
    /// Zero for code that belongs to no line.
    pub fn line(&self) -> u32 {
        self.position.as_ref().map_or(0, |position| position.line)
    }
}

#[derive(Clone, Copy)]
struct Row {
    start: u64,
    size: u32,
    file: u32,
    line: u32,
    is_statement: bool,
    ends_prologue: bool,
}

#[derive(Default)]
pub(crate) struct LineTable {
    /// By the number that DWARF gives them.
    files: Vec<Option<Arc<SourceFile>>>,
    program: Option<gimli::IncompleteLineProgram<Reader>>,
    /// Read at first need, since a search by file passes over most units.
    rows: OnceLock<Vec<Row>>,
}

impl LineTable {
    pub(super) fn read(unit: gimli::UnitRef<Reader>) -> Self {
        let Some(program) = unit.line_program.clone() else { return Self::default() };
        let header = program.header();
        let files = (0..=header.file_names().len() as u64)
            .map(|number| source_file(unit, header, header.file(number)?))
            .collect();
        Self { files, program: Some(program), rows: OnceLock::new() }
    }

    /// By address. Several may start at one address, and then all but the last are empty.
    fn rows(&self) -> &[Row] {
        self.rows.get_or_init(|| self.program.clone().map(Self::run).unwrap_or_default())
    }

    fn run(program: gimli::IncompleteLineProgram<Reader>) -> Vec<Row> {
        let (mut rows, mut sequence) = (Vec::new(), Vec::<Row>::new());
        let mut program = program.rows();
        while let Ok(Some((_, row))) = program.next_row() {
            if let Some(previous) = sequence.last_mut() {
                previous.size = row.address().saturating_sub(previous.start) as u32;
            }
            if row.end_sequence() {
                let is_discarded = sequence.first().is_some_and(|first| first.start == 0);
                rows.extend(sequence.drain(..).filter(|_| !is_discarded));
                continue;
            }
            sequence.push(Row {
                start: row.address(),
                size: 0,
                file: row.file_index() as u32,
                line: row.line().map_or(0, |line| line.get() as u32),
                is_statement: row.is_stmt(),
                ends_prologue: row.prologue_end(),
            });
        }
        rows.sort_by_key(|row| (row.start, row.size));
        rows
    }

    pub fn files(&self) -> impl Iterator<Item = &Arc<SourceFile>> {
        self.files.iter().flatten()
    }

    pub(super) fn file(&self, number: u64) -> Option<Arc<SourceFile>> {
        self.files.get(number as usize)?.clone()
    }

    fn expand(&self, row: &Row) -> LineRow {
        let file = self.file(row.file.into()).filter(|_| row.line != 0);
        LineRow {
            range: row.start..row.start.saturating_add(row.size.into()),
            position: file.map(|file| Position { file, line: row.line }),
            is_statement: row.is_statement,
            ends_prologue: row.ends_prologue,
        }
    }

    pub fn row_at(&self, address: u64) -> Option<LineRow> {
        let before = &self.rows()[..self.rows().partition_point(|row| row.start <= address)];
        let last = before.last()?;
        let mut row = self.expand(last);
        let mut twins = before.iter().rev().take_while(|twin| twin.start == last.start);
        row.is_statement = twins.any(|twin| twin.is_statement && twin.line == last.line);
        row.range.contains(&address).then_some(row)
    }

    pub fn rows_in(&self, range: Range<u64>) -> Vec<LineRow> {
        let first = self.rows().partition_point(|row| row.start < range.start);
        let rows = self.rows()[first..].iter().take_while(|row| row.start < range.end);
        rows.map(|row| self.expand(row)).collect()
    }

    /// The statements of the first line that has any, from `line` on, in the wanted files.
    pub fn statements_from(&self, wanted: &dyn Fn(&SourceFile) -> bool, line: u32) -> Vec<LineRow> {
        let files: Vec<_> = self.files.iter().map(|f| f.as_deref().is_some_and(wanted)).collect();
        if !files.contains(&true) {
            return Vec::new();
        }
        let candidates = self.rows().iter().filter(|row| {
            row.is_statement
                && row.line >= line.max(1)
                && files.get(row.file as usize) == Some(&true)
        });
        let nearest = candidates.clone().map(|row| row.line).min();
        candidates.filter(|row| Some(row.line) == nearest).map(|row| self.expand(row)).collect()
    }
}

fn source_file(
    unit: gimli::UnitRef<Reader>,
    header: &gimli::LineProgramHeader<Reader>,
    file: &gimli::FileEntry<Reader>,
) -> Option<Arc<SourceFile>> {
    use std::os::unix::ffi::OsStrExt;
    let as_path = |text: Reader| Path::new(std::ffi::OsStr::from_bytes(text.slice()));
    let text_of = |value| unit.attr_string(value).ok();

    // Directory 0 is that of the compilation, which names do not show.
    let directory = file.directory(header).filter(|_| file.directory_index() != 0);
    let directory = directory.and_then(text_of).map_or(Path::new(""), as_path);
    let name = directory.join(as_path(text_of(file.path_name())?));
    let name = name.strip_prefix(".").unwrap_or(&name);
    let path = unit.comp_dir.map_or(Path::new(""), as_path).join(name);
    let embedded = file.source().and_then(text_of).filter(|text| !text.is_empty());
    Some(Arc::new(SourceFile {
        name: name.to_string_lossy().into_owned(),
        path: path.components().collect::<PathBuf>(),
        md5: header.file_has_md5().then(|| *file.md5()),
        text: embedded.map(|text| text.slice().into()),
    }))
}
