//! The runtime's list of loaded code objects, laid out like the dynamic linker's `r_debug`.

use std::collections::BTreeSet;

use bytemuck::{Pod, Zeroable};

use crate::{CodeObjectId, Memory, Result};

/// Bounds on what a damaged list can cost us.
const MAX_OBJECTS: usize = 1 << 16;
const MAX_URI_LENGTH: usize = 16 << 10;
const URI_PIECE: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeObject {
    pub id: CodeObjectId,
    pub uri: String,
    /// What to add to an address in the ELF file to get the GPU's.
    pub load_bias: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Rendezvous {
    /// Of the agreement between the runtime's trap handler and a debugger.
    pub version: u32,
    pad: u32,
    first: u64,
    /// The function that the runtime calls before and after it changes the list.
    pub breakpoint: u64,
    /// Zero unless the list is being changed.
    pub state: u32,
    second_pad: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Link {
    load_bias: u64,
    uri: u64,
    dynamic_section: u64,
    next: u64,
}

/// The URI and the load bias of each code object in the list that starts at `r_debug`.
pub(crate) fn list_code_objects(memory: &dyn Memory, r_debug: u64) -> Result<Vec<(String, u64)>> {
    let (mut objects, mut seen) = (Vec::new(), BTreeSet::new());
    let mut next = memory.read_pod::<Rendezvous>(r_debug)?.first;
    while next != 0 && objects.len() < MAX_OBJECTS && seen.insert(next) {
        let link: Link = memory.read_pod(next)?;
        objects.push((read_uri(memory, link.uri), link.load_bias));
        next = link.next;
    }
    Ok(objects)
}

fn read_uri(memory: &dyn Memory, address: u64) -> String {
    let mut bytes = Vec::new();
    while bytes.len() < MAX_URI_LENGTH {
        let mut piece = [0; URI_PIECE];
        let length = memory.read(address.wrapping_add(bytes.len() as u64), &mut piece);
        let text = piece[..length].split(|byte| *byte == 0).next().unwrap_or_default();
        bytes.extend(text);
        if text.len() < URI_PIECE {
            break;
        }
    }
    String::from_utf8_lossy(&bytes).into()
}
