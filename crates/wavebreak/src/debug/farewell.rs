//! What must be put right before a signal ends us.

use std::{io, thread};

use parking_lot::Mutex;
use signal_hook::consts::{SIGHUP, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

static ACTIONS: Mutex<Vec<Box<dyn Fn() + Send>>> = Mutex::new(Vec::new());

pub fn before_termination(action: impl Fn() + Send + 'static) -> io::Result<()> {
    let mut actions = ACTIONS.lock();
    if actions.is_empty() {
        let mut signals = Signals::new([SIGTERM, SIGHUP, SIGQUIT])?;
        let wait = move || {
            for signal in signals.forever() {
                ACTIONS.lock().iter().for_each(|action| action());
                let _ = emulate_default_handler(signal);
            }
        };
        thread::Builder::new().name("farewell".into()).spawn(wait)?;
    }
    actions.push(Box::new(action));
    Ok(())
}
