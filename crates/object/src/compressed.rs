//! The wrapper that `--offload-compress` puts around a bundle.

use std::io::{self, Read};

use flate2::bufread::ZlibDecoder;
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder, StreamingDecoder};

use crate::Error;
use crate::bundle::{take, take_number};

pub(crate) const MAGIC: &[u8] = b"CCOB";
const SIZE_LIMIT: u64 = 4 << 30;

pub(crate) struct Compressed<'a> {
    is_zstd: bool,
    plain_size: u64,
    data: &'a [u8],
}

impl<'a> Compressed<'a> {
    /// Takes one compressed bundle from the start of `rest`.
    pub fn take(rest: &mut &'a [u8]) -> Result<Self, Error> {
        let available = rest.len();
        take(rest, MAGIC.len() as u64)?;
        let (version, method) = (take_number(rest, 2)? as u16, take_number(rest, 2)? as u16);
        if !(1..=3).contains(&version) || method > 1 {
            return Err(Error::Compression { version, method });
        }
        let width = if version == 3 { 8 } else { 4 };
        let total_size = (version > 1).then(|| take_number(rest, width)).transpose()?;
        let plain_size = take_number(rest, width)?;
        let _hash = take(rest, 8)?;
        if plain_size > SIZE_LIMIT {
            return Err(Error::BundleTooLarge(plain_size));
        }

        let mut bundle = Self { is_zstd: method == 1, plain_size, data: rest };
        match total_size {
            Some(total_size) => {
                let size = total_size.checked_sub((available - rest.len()) as u64);
                bundle.data = take(rest, size.ok_or(Error::TruncatedBundle)?)?;
            }
            // Version 1 ends where its data does.
            None => drop(bundle.expand_from(rest)?),
        }
        Ok(bundle)
    }

    pub fn expand(&self) -> Result<Vec<u8>, Error> {
        self.expand_from(&mut { self.data })
    }

    fn expand_from(&self, data: &mut &[u8]) -> Result<Vec<u8>, Error> {
        let mut plain = Vec::new();
        let mut read =
            |reader: &mut dyn Read| reader.take(self.plain_size + 1).read_to_end(&mut plain);
        let size = if self.is_zstd {
            StreamingDecoder::new_with_max_window_size(data, SIZE_LIMIT)
                .map_err(io::Error::other)
                .and_then(|mut reader| read(&mut reader))
        } else {
            read(&mut ZlibDecoder::new(data))
        };
        match size {
            Ok(size) if size as u64 == self.plain_size => Ok(plain),
            Ok(_) => Err(Error::Decompression("it does not have the size that it states".into())),
            Err(error) => Err(Error::Decompression(error.to_string())),
        }
    }

    /// Some of the first bytes, if they can be had cheaply.
    pub fn start(&self) -> Option<Vec<u8>> {
        let (mut decoder, mut data) = (FrameDecoder::new(), self.data);
        decoder.set_max_window_size(SIZE_LIMIT);
        decoder.init(&mut data).ok()?;
        // The decoder holds its output back until the frame ends, so mark the first block as last.
        let (block_flags, block) = data.split_first()?;
        let last_block = [block_flags | 1];
        decoder.decode_blocks(last_block.chain(block), BlockDecodingStrategy::All).ok()?;
        decoder.collect()
    }
}
