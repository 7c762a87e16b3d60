//! The way into the library: its one lock, tracing, and the end of every panic.

use std::cell::RefCell;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use parking_lot::ReentrantMutex;

use crate::Result;
use crate::abi::{Callbacks, LogLevel, Out, Status};
use crate::client::{self, log};
use crate::library::Library;

/// A callback that calls back in finds it borrowed, and gets an error where it would deadlock.
static LIBRARY: ReentrantMutex<RefCell<Option<Library>>> = ReentrantMutex::new(RefCell::new(None));

/// Runs a call. A panic makes it a fatal error, which leaves the library uninitialized.
pub fn guard(call: fmt::Arguments, body: impl FnOnce() -> Result) -> Status {
    let traced = || {
        let status = body().err().unwrap_or(Status::Success);
        log(LogLevel::Trace, format_args!("{call} = {status:?}"));
        status
    };
    catch_unwind(AssertUnwindSafe(traced)).unwrap_or_else(|_| {
        let _ = catch_unwind(AssertUnwindSafe(|| {
            log(LogLevel::FatalError, format_args!("{call} failed by a fault in Wavebreak"));
            finalize()
        }));
        client::set_callbacks(None);
        client::set_log_level(LogLevel::None.into());
        Status::Fatal
    })
}

fn with_place(body: impl FnOnce(&mut Option<Library>) -> Result) -> Result {
    body(&mut *LIBRARY.lock().try_borrow_mut().or(Err(Status::Error))?)
}

pub fn with_library(body: impl FnOnce(&mut Library) -> Result) -> Result {
    with_place(|library| body(library.as_mut().ok_or(Status::ErrorNotInitialized)?))
}

pub fn initialize(callbacks: Out<Callbacks>) -> Result {
    with_place(|library| {
        Status::ErrorAlreadyInitialized.unless(library.is_none())?;
        let addresses: [usize; 7] = callbacks.cast().get()?;
        Status::ErrorInvalidArgument.unless(!addresses.contains(&0))?;
        client::set_callbacks(Some(callbacks.cast().get()?));
        *library = Some(Library::default());
        Ok(())
    })
}

pub fn finalize() -> Result {
    with_place(|library| {
        let detached = library.take().ok_or(Status::ErrorNotInitialized)?.detach_all();
        client::set_callbacks(None);
        detached
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_a_fatal_error_that_ends_the_library() {
        LIBRARY.lock().replace(Some(Library::default()));
        let nested = || with_library(|_| with_library(|_| Ok(())));
        assert_eq!(guard(format_args!("nested"), nested), Status::Error);
        assert_eq!(guard(format_args!("faulty"), || with_library(|_| panic!())), Status::Fatal);
        assert_eq!(with_library(|_| Ok(())), Err(Status::ErrorNotInitialized));
    }
}
