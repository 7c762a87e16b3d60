//! The render node's ioctls: just enough for libdrm to accept the device.

use wavebreak_kfd::drm::{self, Client, Info, Text, Version};

use super::Model;
use super::ioctl::{Arguments, Refusal};
use crate::remote::Remote;

pub fn serve(model: &Model, arguments: Arguments) -> Result<(), Refusal> {
    let caller = arguments.caller;
    match arguments.request.number() {
        drm::VERSION => arguments.with(|version: &mut Version| {
            (version.major, version.minor, version.patch) = (3, 57, 0);
            write_text(&mut version.name, "amdgpu", caller)?;
            write_text(&mut version.date, "0", caller)?;
            write_text(&mut version.description, "Wavebreak software GPU", caller)
        }),
        drm::GET_CLIENT => arguments.with(|client: &mut Client| {
            client.authenticated = 1;
            Ok(())
        }),
        drm::AMDGPU_INFO => arguments.with(|info: &mut Info| {
            let device = model.device_info();
            let answer: &[u8] = match info.query {
                Info::ACCELERATION_WORKING => &1u32.to_ne_bytes(),
                // libdrm reads the registers that describe image tiling, one at a time.
                Info::READ_REGISTER => &[0; 4],
                Info::DEVICE => bytemuck::bytes_of(&device),
                _ => return Err(Refusal::Unsupported),
            };
            let size = answer.len().min(info.answer_size as usize);
            Ok(caller.write(info.answer_address, &answer[..size])?)
        }),
        _ => Err(Refusal::Unsupported),
    }
}

fn write_text(buffer: &mut Text, text: &str, caller: Remote) -> Result<(), Refusal> {
    if buffer.address != 0 {
        caller.write(buffer.address, &text.as_bytes()[..text.len().min(buffer.length as usize)])?;
    }
    buffer.length = text.len() as u64;
    Ok(())
}
