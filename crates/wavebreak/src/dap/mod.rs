//! `wavebreak dap`: the Debug Adapter Protocol, as one more front end of the command line's console.
//!
//! One thread reads the editor's requests into the `inbox`, and another passes on the program's
//! output (`streams`). The main thread owns the console: the `adapter` there hands each request to
//! its handler in `requests`, and follows the program when one has set it going.

mod adapter;
mod handles;
mod inbox;
mod progress;
mod requests;
mod session;
mod stops;
mod streams;
mod wire;

use std::process::ExitCode;
use std::rc::Rc;

use anyhow::{Context, Result};

use self::adapter::Adapter;
use self::inbox::Inbox;
use self::streams::Redirection;

pub fn main() -> Result<ExitCode> {
    let (requests, outbox) = streams::take_protocol()?;
    let redirection = Redirection::new(&outbox).context("cannot collect the program's output")?;
    let inbox = Inbox::open(requests, outbox.clone())?;
    Rc::new(Adapter::new(inbox, outbox, redirection)).serve();
    Ok(ExitCode::SUCCESS)
}
