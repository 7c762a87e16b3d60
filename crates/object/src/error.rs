//! What can be wrong with a file of GPU code.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("not an ELF file or an offload bundle")]
    UnknownFormat,
    #[error("not a code object for an AMD GPU")]
    NotCodeObject,
    #[error("the ELF file is truncated or damaged ({0})")]
    Elf(object::Error),
    #[error("the code object is truncated or damaged: {0} lies outside it")]
    OutsideObject(String),
    #[error("code object version {0} is not supported; versions 3 to 6 are")]
    ObjectVersion(u16),
    #[error("the code object's metadata is damaged ({0})")]
    Metadata(String),
    #[error("the offload bundle is truncated or damaged")]
    TruncatedBundle,
    #[error("compressed bundles of version {version} and method {method} are not supported")]
    Compression { version: u16, method: u16 },
    #[error("the compressed offload bundle is damaged ({0})")]
    Decompression(String),
    #[error("the offload bundle would expand to {0} bytes; the limit is 4 GiB")]
    BundleTooLarge(u64),
    #[error("{0:?} is not the URI of a code object")]
    Uri(String),
}

impl From<object::Error> for Error {
    fn from(error: object::Error) -> Self {
        Self::Elf(error)
    }
}
