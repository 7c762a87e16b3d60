//! The selected frame's registers.

use wavebreak_symbols::types::TypeKind;

use super::Debugger;
use crate::data::{Format, RegisterValue, Value};
use crate::error::{Error, Result};
use crate::registers::{self, Group, RegisterInfo};
use crate::value::Snapshot;

/// None unless it is the name of a group.
fn is_in_group(register: &RegisterInfo, name: &str, is_wave: bool) -> Option<bool> {
    let group = register.group;
    Some(match name {
        "all" => group != Group::Alias,
        // A wave does its everyday work in its vector registers.
        "general" if is_wave => matches!(group, Group::General | Group::Scalar | Group::Vector),
        "general" => group == Group::General,
        "scalar" => group == Group::Scalar,
        "vector" => group == Group::Vector,
        "system" => group == Group::System,
        _ => return None,
    })
}

impl Debugger {
    /// A register, or those of a group: `general`, `scalar`, `vector`, `system` or `all`.
    pub fn registers(&self, name: &str) -> Result<Vec<RegisterValue>> {
        self.run.as_ref().ok_or(Error::NoRegisters)?;
        let name = name.trim_start_matches('$');
        let found = self.with_frame(|frame, _| {
            let thread = frame.machine.thread;
            let all = registers::of_thread(thread, self.backend.target());
            let in_group = |register| is_in_group(register, name, thread.wave().is_some());
            let found: Vec<_> = (all.iter())
                .filter(|register| in_group(register).unwrap_or(register.name == name))
                .filter(|register| register.exists_in(thread))
                .map(|register| (register, register.read(&frame.machine)))
                .collect();
            match found.is_empty() && in_group(&all[0]).is_none() {
                true => Err(Error::UnknownRegister(name.into())),
                false => Ok(found),
            }
        })?;
        Ok(found
            .into_iter()
            .map(|(register, bytes)| self.register_value(register, bytes))
            .collect())
    }

    fn register_value(
        &self,
        register: &'static RegisterInfo,
        bytes: Option<Vec<u8>>,
    ) -> RegisterValue {
        let name = register.name.clone();
        let Some(bytes) = bytes else {
            let raw = Value::Unavailable("not saved".into());
            return RegisterValue { name, raw, natural: None };
        };
        let mut snapshot = Snapshot::of_bytes(register.ty.clone(), bytes);
        snapshot.register = Some(register);
        let is_vector = matches!(register.ty.kind(), TypeKind::Array(_) | TypeKind::Record(_));
        let natural = (!is_vector).then(|| self.show(&snapshot, Format::Natural));
        RegisterValue { name, raw: self.show(&snapshot, Format::Hexadecimal), natural }
    }
}
