//! The messages of the Debug Adapter Protocol.

#[expect(dead_code, reason = "only its reader is tried")]
#[path = "../../wavebreak/src/dap/wire.rs"]
mod wire;

use crate::Subject;

const REQUEST: &str =
    r#"{"seq":1,"type":"request","command":"evaluate","arguments":{"a":[1,"é"]}}"#;

pub const MESSAGES: Subject = Subject {
    name: "dap",
    specimens: || {
        let message = format!("Content-Length: {}\r\n\r\n{REQUEST}", REQUEST.len());
        Ok(vec![format!("{message}Content-Type: json\n{message}").into()])
    },
    try_input: |input| {
        let mut is_good = true;
        wire::read_requests(input, |_, fault| is_good &= fault.is_none()).is_ok() && is_good
    },
};
