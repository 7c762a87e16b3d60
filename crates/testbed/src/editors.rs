//! What `wavebreak dap` is tested against: the protocol's schema, a validator and a real editor.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::install::{DEBUGPY, HELIX, JSON_SCHEMA, Recipe};
use crate::stack::require;
use crate::view::{self, User};

/// The JSON schema of the Debug Adapter Protocol, as its authors ship it in their Python debugger.
pub fn dap_schema() -> Result<PathBuf> {
    const PATH: &str = "debugpy/_vendored/pydevd/_pydevd_bundle/_debug_adapter/debugProtocol.json";
    require(&DEBUGPY).and(Ok(DEBUGPY.folder()?.join(PATH)))
}

/// A command that takes `--instance FILE SCHEMA`, and fails unless the file is valid.
pub fn schema_validator() -> Result<Command> {
    require(&JSON_SCHEMA)?;
    let mut command = view::command(&JSON_SCHEMA, User::Current, "/usr/bin/python3".as_ref())?;
    command.args(["-m", "jsonschema"]);
    Ok(command)
}

/// The editor Helix, for stack B.
pub fn helix() -> Result<PathBuf> {
    require(&HELIX).and(Ok(HELIX.folder()?.join("usr/lib/hx/hx")))
}
