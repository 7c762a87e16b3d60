//! The pointers that a client passes.
//!
//! Only a C caller can make one, and the header asks that each be null or valid for the call. So
//! these types hold the library's unsafe reads and writes, and the rest of it is safe code.

use std::ffi::c_void;
use std::{fmt, slice};

use super::{CType, Status};
use crate::Result;

/// Where a result goes.
#[repr(transparent)]
pub struct Out<T>(*mut T);

#[repr(transparent)]
pub struct In<T>(*const T);

/// Memory whose size another argument gives.
pub type OutBytes = Out<c_void>;
pub type Bytes = In<c_void>;

impl<T> Out<T> {
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn require(&self) -> Result {
        if self.is_null() { Err(Status::ErrorInvalidArgument) } else { Ok(()) }
    }

    /// Does nothing if the client does not want the result.
    pub fn set(&self, value: T) {
        if !self.is_null() {
            // SAFETY: the client's pointer is valid.
            unsafe { self.0.write_unaligned(value) }
        }
    }

    /// For an argument that is read too, and whose type has no invalid values.
    pub fn cast<U>(&self) -> In<U> {
        const { assert!(size_of::<T>() == size_of::<U>()) };
        In(self.0.cast())
    }
}

impl Out<u64> {
    pub fn get(&self) -> Result<u64> {
        self.cast().get()
    }
}

impl<T: Copy> In<T> {
    pub fn get(&self) -> Result<T> {
        Out(self.0.cast_mut()).require()?;
        // SAFETY: the client's pointer is valid.
        Ok(unsafe { self.0.read_unaligned() })
    }
}

impl OutBytes {
    /// `size` must be the one that the client gave with the pointer.
    pub fn holding<T>(&self, size: usize) -> Result<Out<T>> {
        self.require()?;
        let fits = size == size_of::<T>();
        fits.then_some(Out(self.0.cast())).ok_or(Status::ErrorInvalidArgumentCompatibility)
    }

    /// `size` must be the one that the client gave with the pointer.
    pub fn slice(&mut self, size: u64) -> Result<&mut [u8]> {
        self.require()?;
        // SAFETY: the client's memory is that long, and is ours for the call.
        Ok(unsafe { slice::from_raw_parts_mut(self.0.cast(), length(size)?) })
    }
}

impl Bytes {
    /// `size` must be at most what the client promised.
    pub fn slice(&self, size: u64) -> Result<&[u8]> {
        Out(self.0.cast_mut()).require()?;
        // SAFETY: the client's memory is that long.
        Ok(unsafe { slice::from_raw_parts(self.0.cast(), length(size)?) })
    }
}

fn length(size: u64) -> Result<usize> {
    isize::try_from(size).map(isize::cast_unsigned).or(Err(Status::ErrorInvalidArgument))
}

/// Deriving these would ask the same of what is pointed to.
macro_rules! as_pointers {
    ($($wrapper:ident $pointer:ty),*) => {$(
        impl<T> Copy for $wrapper<T> {}

        impl<T> Clone for $wrapper<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> fmt::Debug for $wrapper<T> {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(out)
            }
        }

        impl<T: CType> CType for $wrapper<T> {
            fn declare(name: &str) -> String {
                <$pointer>::declare(name)
            }
        }
    )*};
}

as_pointers!(Out *mut T, In *const T);
