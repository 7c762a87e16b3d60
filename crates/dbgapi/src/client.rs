//! Calling the client back: for memory that it will own, for its processes, and with messages.

use std::ffi::{CStr, CString, c_char, c_void};
use std::sync::atomic::{AtomicI32, Ordering};
use std::{fmt, ptr, slice};

use parking_lot::Mutex;
use wavebreak_hardware::Memory;

use crate::Result;
use crate::abi::{
    BreakpointId, Callbacks, ClientProcessId, ClientProcessInfo, CoreStateData, Endianness,
    LogLevel, Out, OutBytes, Raw, Status, Symbolizer, SymbolizerId,
};

/// There while the library is initialized.
static CALLBACKS: Mutex<Option<Callbacks>> = Mutex::new(None);
static LOG_LEVEL: AtomicI32 = AtomicI32::new(LogLevel::None as i32);

pub fn callbacks() -> Result<Callbacks> {
    CALLBACKS.lock().ok_or(Status::ErrorNotInitialized)
}

pub fn set_callbacks(callbacks: Option<Callbacks>) {
    *CALLBACKS.lock() = callbacks;
}

pub fn set_log_level(level: Raw<LogLevel>) {
    if let Ok(level) = level.get() {
        LOG_LEVEL.store(level as i32, Ordering::Relaxed);
    }
}

pub fn log(level: LogLevel, message: fmt::Arguments) {
    if level as i32 <= LOG_LEVEL.load(Ordering::Relaxed)
        && let Ok(callbacks) = callbacks()
    {
        // SAFETY: the text outlives the call.
        unsafe { (callbacks.log_message)(level, c_text(&message.to_string()).as_ptr()) }
    }
}

pub fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', "")).unwrap_or_default()
}

/// A callback's status, where any number that is none counts as an error.
fn outcome(status: Raw<Status>) -> Result {
    match status.get() {
        Ok(Status::Success) => Ok(()),
        other => Err(other.unwrap_or(Status::Error)),
    }
}

/// A copy that the client owns. That of nothing is null.
pub fn copy<T: Copy>(items: &[T]) -> Result<*mut T> {
    if items.is_empty() {
        return Ok(ptr::null_mut());
    }
    // SAFETY: the callback is as malloc.
    let memory = unsafe { (callbacks()?.allocate_memory)(size_of_val(items)) }.cast::<T>();
    Status::ErrorClientCallback.unless(!memory.is_null())?;
    // SAFETY: the memory is new, large enough, and aligned for any type.
    unsafe { memory.copy_from_nonoverlapping(items.as_ptr(), items.len()) };
    Ok(memory)
}

pub fn copy_text(text: &str) -> Result<*mut c_char> {
    Ok(copy(c_text(text).as_bytes_with_nul())?.cast())
}

pub fn give_list<T: Copy>(items: &[T], count: Out<usize>, array: Out<*mut T>) -> Result {
    count.require().and(array.require())?;
    array.set(copy(items)?);
    count.set(items.len());
    Ok(())
}

/// Where the answer to a query goes, and the size that the client expects of it.
pub struct Answer(pub OutBytes, pub usize);

impl Answer {
    pub fn value<T>(self, value: T) -> Result {
        self.made_by(|| Ok(value))
    }

    pub fn known<T>(self, value: Option<T>) -> Result {
        self.value(value.ok_or(Status::ErrorNotAvailable)?)
    }

    pub fn text(self, text: &str) -> Result {
        self.made_by(|| copy_text(text))
    }

    /// For an answer that is allocated, which must not happen if it cannot be given.
    pub fn made_by<T>(self, make: impl FnOnce() -> Result<T>) -> Result {
        self.0.holding(self.1)?.set(make()?);
        Ok(())
    }
}

/// Takes over memory that the client allocated for the library.
struct Received(*const c_void);

impl Drop for Received {
    fn drop(&mut self) {
        if let Ok(callbacks) = callbacks() {
            // SAFETY: the client made it for this callback to free.
            unsafe { (callbacks.deallocate_memory)(self.0.cast_mut()) }
        }
    }
}

/// The client's name for an address, if it has one.
pub fn symbol(symbolizer: Symbolizer, id: SymbolizerId, address: u64) -> Result<Option<String>> {
    let mut text = ptr::null_mut();
    // SAFETY: the pointer is valid for the call.
    match outcome(unsafe { symbolizer(id, address, &mut text) }) {
        Ok(()) => Status::Error.unless(!text.is_null())?,
        Err(Status::ErrorSymbolNotFound) => return Ok(None),
        Err(_) => return Err(Status::ErrorClientCallback),
    }
    let _owned = Received(text.cast());
    // SAFETY: a symbolizer that succeeds gives a terminated string.
    let name = unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned();
    Status::Error.unless(!name.is_empty()).and(Ok(Some(name)))
}

impl ClientProcessId {
    fn ask<T>(self, query: ClientProcessInfo, mut answer: T) -> Result<T> {
        let (ask, place) = (callbacks()?.client_process_get_info, ptr::from_mut(&mut answer));
        // SAFETY: the place has the size that the callback is told.
        outcome(unsafe { ask(self, query, size_of::<T>(), place.cast()) }).and(Ok(answer))
    }

    pub fn pid(self) -> Result<u32> {
        self.ask(ClientProcessInfo::OsPid, 0)
    }

    pub fn core_note(self) -> Result<Vec<u8>> {
        let empty =
            CoreStateData { endianness: Endianness::Little.into(), size: 0, data: ptr::null() };
        let note = self.ask(ClientProcessInfo::CoreState, empty)?;
        let _owned = Received(note.data);
        Status::ErrorRestriction
            .unless(!note.data.is_null() && note.endianness.get() == Ok(Endianness::Little))?;
        // SAFETY: the client gives the data's size with it.
        Ok(unsafe { slice::from_raw_parts(note.data.cast(), note.size) }.to_vec())
    }

    pub fn insert_breakpoint(self, address: u64, id: BreakpointId) -> Result {
        // SAFETY: the callback takes no pointer of ours.
        outcome(unsafe { (callbacks()?.insert_breakpoint)(self, address, id) })
    }

    pub fn remove_breakpoint(self, id: BreakpointId) -> Result {
        // SAFETY: the callback takes no pointer of ours.
        outcome(unsafe { (callbacks()?.remove_breakpoint)(self, id) })
    }

    /// # Safety
    /// One buffer must be null, and the other have `length` bytes.
    unsafe fn transfer(self, address: u64, length: usize, into: *mut u8, from: *const u8) -> usize {
        let mut size = length as u64;
        let done = callbacks().and_then(|callbacks| {
            // SAFETY: the caller's promise is what the callback needs.
            outcome(unsafe {
                (callbacks.xfer_global_memory)(self, address, &mut size, into.cast(), from.cast())
            })
        });
        done.map_or(0, |()| length.min(size as usize))
    }
}

/// For a process that only the client can reach, such as one in a core file.
impl Memory for ClientProcessId {
    fn read(&self, address: u64, out: &mut [u8]) -> usize {
        // SAFETY: the length is the buffer's.
        unsafe { self.transfer(address, out.len(), out.as_mut_ptr(), ptr::null()) }
    }

    fn write(&self, address: u64, bytes: &[u8]) -> usize {
        // SAFETY: the length is the buffer's.
        unsafe { self.transfer(address, bytes.len(), ptr::null_mut(), bytes.as_ptr()) }
    }
}
