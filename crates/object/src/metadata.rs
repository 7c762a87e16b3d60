//! What the compiler records about each kernel, in a MessagePack note.

use serde::Deserialize;

use crate::Error;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct KernelMetadata {
    #[serde(rename = ".name")]
    pub name: String,
    /// The name of the descriptor's symbol.
    #[serde(rename = ".symbol")]
    pub symbol: String,
    #[serde(rename = ".language")]
    pub language: Option<String>,
    #[serde(rename = ".args", default)]
    pub arguments: Vec<Argument>,
    #[serde(rename = ".kernarg_segment_size")]
    pub kernarg_size: u64,
    #[serde(rename = ".wavefront_size")]
    pub wave_size: u32,
    #[serde(rename = ".sgpr_count")]
    pub scalar_registers: u32,
    #[serde(rename = ".vgpr_count")]
    pub vector_registers: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Argument {
    #[serde(rename = ".name")]
    pub name: Option<String>,
    #[serde(rename = ".type_name")]
    pub type_name: Option<String>,
    /// From the start of the kernel's arguments.
    #[serde(rename = ".offset")]
    pub offset: u64,
    #[serde(rename = ".size")]
    pub size: u64,
    /// Such as `by_value` or `global_buffer`; those that the runtime adds start with `hidden_`.
    #[serde(rename = ".value_kind")]
    pub kind: String,
    /// Where a pointer points, such as `global` or `local`.
    #[serde(rename = ".address_space")]
    pub address_space: Option<String>,
}

pub(crate) fn parse(note: &[u8]) -> Result<Vec<KernelMetadata>, Error> {
    #[derive(Deserialize)]
    struct Note {
        #[serde(rename = "amdhsa.kernels", default)]
        kernels: Vec<KernelMetadata>,
    }
    let mut reader = rmp_serde::Deserializer::from_read_ref(note);
    // The real format is five levels deep; the default limit could overflow a thread's stack.
    reader.set_max_depth(32);
    let note = Note::deserialize(&mut reader)
        .map_err(|error| Error::Metadata(error.to_string().escape_debug().to_string()))?;
    Ok(note.kernels)
}
