//! Memory and instructions. A reference is an address as the debugger spells it, such as
//! `local#0x10`, and is read in the selected lane.

use anyhow::{Context as _, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};
use wavebreak_debugger::data::{Address, InstructionInfo};

use super::{Context, Sequel};
use crate::debug::render;

const MAX_READ_BYTES: usize = 16 << 20;
const MAX_INSTRUCTIONS: usize = 100_000;
const PAGE_BYTES: u64 = 4096;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Place {
    memory_reference: String,
    #[serde(default)]
    offset: i64,
}

impl Place {
    fn address(&self, context: &mut Context) -> Result<Address> {
        let base = context.console.debugger.address_of(&self.memory_reference)?;
        Ok(Address { offset: base.offset.wrapping_add_signed(self.offset), ..base })
    }
}

#[derive(Deserialize)]
pub struct Reading {
    #[serde(flatten)]
    place: Place,
    count: usize,
}

pub fn read(context: &mut Context, asked: Reading) -> Result<Value> {
    ensure!(asked.count <= MAX_READ_BYTES, "At most {MAX_READ_BYTES} bytes can be read at once.");
    let address = asked.place.address(context)?;
    let bytes = context.console.debugger.read_available(address, asked.count);
    // The next page may be readable again.
    let to_next_page = PAGE_BYTES - address.offset.wrapping_add(bytes.len() as u64) % PAGE_BYTES;
    let unreadable = to_next_page.min((asked.count - bytes.len()) as u64);
    Ok(json!({
        "address": format!("{:#x}", address.offset),
        "data": BASE64_STANDARD.encode(bytes),
        "unreadableBytes": Some(unreadable).filter(|count| *count > 0),
    }))
}

#[derive(Deserialize)]
pub struct Writing {
    #[serde(flatten)]
    place: Place,
    data: String,
}

pub fn write(context: &mut Context, asked: Writing) -> Result<Value> {
    let bytes = BASE64_STANDARD.decode(asked.data).context("The data is not in base 64.")?;
    let address = asked.place.address(context)?;
    context.console.debugger.write_memory(address, &bytes)?;
    context.sequel = Some(Sequel::Changed);
    Ok(json!({"bytesWritten": bytes.len()}))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    #[serde(flatten)]
    place: Place,
    #[serde(default)]
    instruction_offset: i64,
    instruction_count: usize,
}

pub fn disassemble(context: &mut Context, asked: Listing) -> Result<Value> {
    let (skipped, count) = (asked.instruction_offset, asked.instruction_count);
    ensure!(
        count.max(skipped.unsigned_abs() as usize) <= MAX_INSTRUCTIONS,
        "At most {MAX_INSTRUCTIONS} instructions can be disassembled or passed over at once."
    );
    let address = asked.place.address(context)?.offset;
    let all = context.console.debugger.instructions_around(address, skipped, count)?;
    let session = &mut *context.session;
    let describe = |found| match found {
        Err(address) => {
            json!({"address": format!("{address:#x}"), "instruction": "??", "presentationHint": "invalid"})
        }
        Ok(InstructionInfo { address, label, bytes, text, refers_to, place, .. }) => {
            let bytes: Vec<_> = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
            let target =
                refers_to.map_or(String::new(), |target| format!("  # {}", render::label(&target)));
            let location = place.as_ref().and_then(|place| session.source(place));
            json!({
                "address": format!("{address:#x}"),
                "instructionBytes": bytes.join(" "),
                "instruction": render::finished(&(text + &target), false),
                "symbol": label.symbol.filter(|(_, offset)| *offset == 0).map(|(name, _)| name),
                "line": place.filter(|_| location.is_some()).map(|place| session.line(place.line)),
                "location": location,
            })
        }
    };
    Ok(json!({"instructions": all.into_iter().map(describe).collect::<Vec<_>>()}))
}
