//! Listing source, which goes on from where it last left off.

use std::ops::Range;
use std::sync::Arc;

use wavebreak_symbols::{Position, SourceFile};

use super::Debugger;
use crate::breakpoint::{PlaceSpec, kernel_positions};
use crate::data::Listing;
use crate::error::{Error, Result};

const PAGE: u32 = 10;

/// The current source file, and the lines of it that were listed last.
#[derive(Clone)]
pub(super) struct Cursor {
    pub file: Arc<SourceFile>,
    shown: Range<u32>,
}

impl Cursor {
    /// The next page will have this line in its middle.
    fn around(Position { file, line }: Position) -> Self {
        let first = line.saturating_sub(PAGE / 2).max(1);
        Self { file, shown: first..first }
    }
}

impl Debugger {
    /// The page after the last one, or else the one around the selected frame's line.
    pub fn list_next(&mut self) -> Result<Listing> {
        let Cursor { file, shown } = self.cursor()?;
        self.list(file, shown.end, shown.end.saturating_add(PAGE - 1))
    }

    pub fn list_previous(&mut self) -> Result<Listing> {
        let Cursor { file, shown } = self.cursor()?;
        if shown.start <= 1 {
            return Err(Error::AtStartOfFile(self.sources.get(&file).name.clone()));
        }
        self.list(file, shown.start.saturating_sub(PAGE).max(1), shown.start - 1)
    }

    pub fn list_around(&mut self, place: &str) -> Result<Listing> {
        let position = self.find_source(place, None)?;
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
                self.list(first.file, first.line, first.line.saturating_add(PAGE - 1))
            }
            (None, Some(last)) => {
                self.list(last.file, last.line.saturating_sub(PAGE - 1).max(1), last.line)
            }
            (None, None) => self.list_next(),
        }
    }

    pub(super) fn centre_listing(&mut self, position: Position) {
        self.cursor = Some(Cursor::around(position));
    }

    /// At first it is at the program's first kernel.
    fn cursor(&self) -> Result<Cursor> {
        let first_kernel =
            || self.images.known().iter().find_map(|image| kernel_positions(image).next());
        self.cursor.clone().or_else(|| first_kernel().map(Cursor::around)).ok_or(Error::NoSource)
    }

    fn list(&mut self, file: Arc<SourceFile>, first: u32, last: u32) -> Result<Listing> {
        let lines = self.sources.get(&file).list(first, last)?;
        self.cursor = Some(Cursor { file, shown: first..first + lines.len() as u32 });
        Ok(lines)
    }

    fn find_source(&self, place: &str, default: Option<Arc<SourceFile>>) -> Result<Position> {
        // The newest first, since a kernel may have been built anew.
        let mut images = self.images.known().iter().rev();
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
