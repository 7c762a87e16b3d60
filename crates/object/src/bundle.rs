//! Offload bundles: one source file's code objects, for each GPU that it was built for.

use std::borrow::Cow;
use std::ops::Range;

use object::{Object, ObjectSection};

use crate::code_object::{ELF_MAGIC, is_code_object};
use crate::compressed::{self, Compressed};
use crate::{CodeObject, Error, TargetId, embedded};

const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";

/// A bundle that has been found but not yet read. A bare code object counts as a bundle of one.
pub struct Bundle<'a>(Form<'a>);

enum Form<'a> {
    Bare(&'a [u8]),
    Plain(&'a [u8]),
    Compressed(Compressed<'a>),
}

/// A bundle's contents, borrowed from the file unless it was compressed.
pub struct Contents<'a> {
    bytes: Cow<'a, [u8]>,
    entries: Vec<Entry>,
}

type Entry = (TargetId, Range<usize>);

/// All the GPU code in a host program, library or object file, a bundle or a code object.
pub fn bundles(file: &[u8]) -> Result<Vec<Bundle<'_>>, Error> {
    if is_code_object(file) {
        return Ok(vec![Bundle(Form::Bare(file))]);
    }
    let mut bundles = Vec::new();
    if file.starts_with(ELF_MAGIC) {
        let host = object::File::parse(file)?;
        bundles.extend(
            embedded::code_objects(&host)?.into_iter().map(|code| Bundle(Form::Bare(code))),
        );
        for section in host.sections() {
            if section.name_bytes()? == b".hip_fatbin" {
                split(section.data()?, &mut bundles)?;
            }
        }
    } else if file.starts_with(MAGIC) || file.starts_with(compressed::MAGIC) {
        split(file, &mut bundles)?;
    } else {
        return Err(Error::UnknownFormat);
    }
    Ok(bundles)
}

/// Bundles follow one another, with zeros between them.
fn split<'a>(mut rest: &'a [u8], bundles: &mut Vec<Bundle<'a>>) -> Result<(), Error> {
    while let Some(start) = rest.iter().position(|&byte| byte != 0) {
        rest = &rest[start..];
        if rest.starts_with(compressed::MAGIC) {
            bundles.push(Bundle(Form::Compressed(Compressed::take(&mut rest)?)));
        } else {
            let (_, size) = read_header(rest)?;
            bundles.push(Bundle(Form::Plain(take(&mut rest, size as u64)?)));
        }
    }
    Ok(())
}

impl<'a> Bundle<'a> {
    /// Decompresses no more than the list of entries.
    pub fn targets(&self) -> Result<Vec<TargetId>, Error> {
        let start = if let Form::Compressed(bundle) = &self.0 { bundle.start() } else { None };
        let entries = match start.and_then(|start| read_header(&start).ok()) {
            Some((entries, _)) => entries,
            None => self.contents()?.entries,
        };
        Ok(entries.into_iter().map(|(target, _)| target).collect())
    }

    pub fn contents(&self) -> Result<Contents<'a>, Error> {
        let bytes = match &self.0 {
            Form::Bare(bytes) => {
                let entry = (CodeObject::parse(bytes)?.target_id().clone(), 0..bytes.len());
                return Ok(Contents { bytes: Cow::Borrowed(bytes), entries: vec![entry] });
            }
            Form::Plain(bytes) => Cow::Borrowed(*bytes),
            Form::Compressed(bundle) => Cow::Owned(bundle.expand()?),
        };
        match read_header(&bytes)? {
            (entries, size) if size <= bytes.len() => Ok(Contents { bytes, entries }),
            _ => Err(Error::TruncatedBundle),
        }
    }
}

impl Contents<'_> {
    /// The bytes for each target: a code object, unless the compiler stopped at bitcode.
    pub fn entries(&self) -> impl Iterator<Item = (&TargetId, &[u8])> {
        self.entries.iter().map(|(target, range)| (target, &self.bytes[range.clone()]))
    }
}

/// The entries for GPUs, and the size of the whole bundle.
fn read_header(bundle: &[u8]) -> Result<(Vec<Entry>, usize), Error> {
    let rest = &mut bundle.strip_prefix(MAGIC).ok_or(Error::TruncatedBundle)?;
    let (mut entries, mut bundle_size) = (Vec::new(), 0);
    for _ in 0..take_number(rest, 8)? {
        let (offset, size) = (take_number(rest, 8)? as usize, take_number(rest, 8)? as usize);
        let name_length = take_number(rest, 8)?;
        let name = String::from_utf8_lossy(take(rest, name_length)?);
        let end = offset.saturating_add(size);
        bundle_size = bundle_size.max(end);
        entries.extend(TargetId::from_bundle_entry(&name).map(|target| (target, offset..end)));
    }
    Ok((entries, bundle_size.max(bundle.len() - rest.len())))
}

pub(crate) fn take<'a>(rest: &mut &'a [u8], size: u64) -> Result<&'a [u8], Error> {
    rest.split_off(..size as usize).ok_or(Error::TruncatedBundle)
}

/// A little-endian number of `size` bytes.
pub(crate) fn take_number(rest: &mut &[u8], size: u64) -> Result<u64, Error> {
    Ok(take(rest, size)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}
