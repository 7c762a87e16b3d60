//! Listing source, which goes on from where it last left off.

use std::ops::Range;
use std::sync::Arc;

use wavebreak_symbols::{Position, SourceFile};

use super::Debugger;
use crate::breakpoint::{PlaceSpec, kernel_positions};
use crate::data::{Listing, SourceInfo, SourceSearch, SourceText};
use crate::error::{Error, Result};

pub(super) const DEFAULT_LIST_SIZE: usize = 10;

/// The current source file, and the lines of it that were listed last.
#[derive(Clone)]
pub(super) struct Cursor {
    pub file: Arc<SourceFile>,
    shown: Range<u32>,
}

impl Debugger {
    /// How many lines make a page.
    pub fn list_size(&self) -> usize {
        self.list_size
    }

    pub fn set_list_size(&mut self, lines: usize) {
        self.list_size = lines.max(1);
    }

    pub fn source_search(&self) -> SourceSearch {
        self.sources.search.clone()
    }

    pub fn set_source_search(&mut self, search: SourceSearch) {
        self.sources.set_search(search);
    }

    /// Describes the file that `list` shows.
    pub fn source_info(&self) -> Result<SourceInfo> {
        let source = self.sources.get(&self.cursor()?.file);
        let lines = source.all_lines().map(|lines| lines.len()).map_err(|error| error.to_string());
        Ok(SourceInfo { name: source.name.clone(), path: source.found_at.clone(), lines })
    }

    /// All of the file that `list` shows.
    pub fn listed_source(&self) -> Result<SourceText> {
        let Cursor { file, shown } = self.cursor()?;
        let (source, is_listed) = (self.sources.get(&file), !shown.is_empty());
        let length = if is_listed { shown.end - shown.start } else { self.page() };
        Ok(SourceText {
            name: source.name.clone(),
            path: source.found_at.clone(),
            lines: source.all_lines()?,
            centre: shown.start.saturating_add(length / 2),
            is_listed,
        })
    }

    fn page(&self) -> u32 {
        self.list_size.try_into().unwrap_or(u32::MAX)
    }

    /// The next page will have this line in its middle.
    fn cursor_around(&self, Position { file, line }: Position) -> Cursor {
        let first = line.saturating_sub(self.page() / 2).max(1);
        Cursor { file, shown: first..first }
    }

    /// The page after the last one, or else the one around the selected frame's line.
    pub fn list_next(&mut self) -> Result<Listing> {
        let Cursor { file, shown } = self.cursor()?;
        self.list(file, shown.end, shown.end.saturating_add(self.page() - 1))
    }

    pub fn list_previous(&mut self) -> Result<Listing> {
        let Cursor { file, shown } = self.cursor()?;
        if shown.start <= 1 {
            return Err(Error::AtStartOfFile(self.sources.get(&file).name.clone()));
        }
        self.list(file, shown.start.saturating_sub(self.page()).max(1), shown.start - 1)
    }

    pub fn list_around(&mut self, place: &str) -> Result<Listing> {
        let position = match place.strip_prefix('*') {
            Some(expression) => {
                let address = self.address_of(expression)?.offset;
                let row = self.code_at(address).and_then(|code| code.line_at(address));
                row.and_then(|row| row.position).ok_or_else(|| Error::NoLineInfo(place.into()))?
            }
            None => self.find_source(place, None)?,
        };
        self.centre_listing(position);
        self.list_next()
    }

    /// A page's worth if either end is left out.
    pub fn list_between(&mut self, first: Option<&str>, last: Option<&str>) -> Result<Listing> {
        let first = first.map(|place| self.find_source(place, None)).transpose()?;
        let file = first.as_ref().map(|first| first.file.clone());
        match (first, last.map(|place| self.find_source(place, file)).transpose()?) {
            (Some(first), Some(last)) => self.list(first.file, first.line, last.line),
            (Some(first), None) => {
                self.list(first.file, first.line, first.line.saturating_add(self.page() - 1))
            }
            (None, Some(last)) => {
                self.list(last.file, last.line.saturating_sub(self.page() - 1).max(1), last.line)
            }
            (None, None) => self.list_next(),
        }
    }

    pub(super) fn centre_listing(&mut self, position: Position) {
        self.cursor = Some(self.cursor_around(position));
    }

    /// At first it is at the program's first kernel, or else at `main`.
    fn cursor(&self) -> Result<Cursor> {
        let first = || {
            let kernel = self.images.current().find_map(|image| kernel_positions(image).next());
            kernel.or_else(|| self.find_source("main", None).ok())
        };
        self.cursor.clone().or_else(|| Some(self.cursor_around(first()?))).ok_or(Error::NoSource)
    }

    fn list(&mut self, file: Arc<SourceFile>, first: u32, last: u32) -> Result<Listing> {
        let lines = self.sources.get(&file).list(first, last)?;
        self.cursor = Some(Cursor { file, shown: first..first + lines.len() as u32 });
        Ok(lines)
    }

    fn find_source(&self, place: &str, default: Option<Arc<SourceFile>>) -> Result<Position> {
        // The user's own code comes first, and the newest of it, since a kernel may have been built anew.
        let mut images: Vec<_> = self.images.known().iter().rev().collect();
        images.sort_by_key(|image| image.role as u8);
        let mut images = images.into_iter();
        match place.parse()? {
            PlaceSpec::Line { file: None, line } => Ok(Position {
                file: default.map_or_else(|| self.cursor().map(|c| c.file), Ok)?,
                line,
            }),
            PlaceSpec::Line { file: Some(wanted), line } => {
                let mut files = images.flat_map(|image| image.module.source_files());
                let file = files.find(|file| self.sources.is_named(file, &wanted)).cloned();
                Ok(Position {
                    file: file
                        .ok_or_else(|| Error::UnknownSourceFile(wanted.display().to_string()))?,
                    line,
                })
            }
            spec @ PlaceSpec::Function { .. } => {
                let declared = images.find_map(|image| {
                    let mut spots = spec.resolve(image, &self.sources).into_iter();
                    spots.find_map(|spot| spot.scope?.subroutine().declared_at.clone())
                });
                declared.ok_or_else(|| Error::UnknownFunction(place.into()))
            }
        }
    }
}
