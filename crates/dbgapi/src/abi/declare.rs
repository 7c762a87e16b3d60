//! Macros that define a Rust type and write its C definition.
//!
//! C names follow from Rust names: `WaveState::Run` is `AMD_DBGAPI_WAVE_STATE_RUN`, of the type
//! `amd_dbgapi_wave_state_t`. A string after a type's name replaces its part of the constants.

use std::ffi::{c_char, c_void};
use std::fmt;
use std::marker::PhantomData;

use heck::{ToShoutySnakeCase, ToSnakeCase};

use super::Status;
use crate::Result;

pub trait CType {
    /// Declares `name` to be of this type.
    fn declare(name: &str) -> String;
}

macro_rules! spelled {
    ($($type:ty = $name:literal),*) => {
        $(impl CType for $type {
            fn declare(name: &str) -> String {
                format!("{} {name}", $name)
            }
        })*
    };
}

spelled!(() = "void", c_void = "void", c_char = "char");
spelled!(u32 = "uint32_t", u64 = "uint64_t", usize = "size_t");

impl<T: CType> CType for *mut T {
    fn declare(name: &str) -> String {
        T::declare(&format!("*{name}"))
    }
}

impl<T: CType> CType for *const T {
    fn declare(name: &str) -> String {
        format!("const {}", <*mut T>::declare(name))
    }
}

impl<T: CType, const LENGTH: usize> CType for [T; LENGTH] {
    fn declare(name: &str) -> String {
        T::declare(&format!("{name}[{LENGTH}]"))
    }
}

/// A function that may be null.
impl<T: CType> CType for Option<T> {
    fn declare(name: &str) -> String {
        T::declare(name)
    }
}

macro_rules! function_pointers {
    ($(($($parameter:ident),*))*) => {
        $(impl<R: CType, $($parameter: CType),*> CType for unsafe extern "C" fn($($parameter),*) -> R {
            fn declare(name: &str) -> String {
                let parameters = [$($parameter::declare("").trim_end().to_owned()),*];
                R::declare(&format!("(*{name})({})", parameters.join(", ")))
            }
        })*
    };
}

function_pointers!((A)(A, B)(A, B, C)(A, B, C, D)(A, B, C, D, E));

pub trait Enumeration: Copy + fmt::Debug + 'static {
    /// Each member with its comment.
    const MEMBERS: &[(Self, &str)];

    fn number(self) -> i32;
}

/// An enumeration as it comes from C, where it can hold any number.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Raw<E>(i32, PhantomData<E>);

impl<E: Enumeration> Raw<E> {
    pub fn position(self) -> Result<usize> {
        E::MEMBERS
            .iter()
            .position(|member| member.0.number() == self.0)
            .ok_or(Status::ErrorInvalidArgument)
    }

    pub fn get(self) -> Result<E> {
        Ok(E::MEMBERS[self.position()?].0)
    }
}

impl<E: Enumeration> From<E> for Raw<E> {
    fn from(member: E) -> Self {
        Self(member.number(), PhantomData)
    }
}

impl<E: Enumeration> fmt::Debug for Raw<E> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.get() {
            Ok(member) => member.fmt(out),
            Err(_) => self.0.fmt(out),
        }
    }
}

impl<E: CType> CType for Raw<E> {
    fn declare(name: &str) -> String {
        E::declare(name)
    }
}

/// `lines` are those of a Rust doc comment.
pub fn comment(indent: &str, lines: &[&str]) -> String {
    if lines.is_empty() {
        return String::new();
    }
    format!("{indent}/*{} */\n", lines.join(&format!("\n{indent}  ")))
}

pub(super) fn c_name(rust_name: &str) -> String {
    format!("amd_dbgapi_{}", rust_name.to_snake_case())
}

/// The last of `names` gives the constants' prefix.
pub(super) fn c_enumeration(
    names: &[&str],
    about: &[&str],
    members: &[(String, String, &[&str])],
) -> String {
    let mut text = comment("", about) + "typedef enum {\n";
    for (member, value, about) in members {
        let name = format!("{}_{member}", c_name(names[names.len() - 1])).to_shouty_snake_case();
        text += &format!("{}    {name} = {value},\n", comment("    ", about));
    }
    format!("{}\n}} {}_t;\n", text.trim_end_matches([',', '\n']), c_name(names[0]))
}

macro_rules! named {
    ($type:ident) => {
        impl $crate::abi::CType for $type {
            fn declare(name: &str) -> String {
                format!("{}_t {name}", $crate::abi::declare::c_name(stringify!($type)))
            }
        }
    };
}

macro_rules! enumerations {
    ($list:ident: $(
        $(#[doc = $about:literal])* $type:ident $($prefix:literal)? {
            $($(#[doc = $meaning:literal])* $member:ident = $value:literal),* $(,)?
        }
    )*) => {
        $(
            $(#[doc = $about])*
            #[derive(Clone, Copy, Debug, PartialEq, Eq)]
            #[repr(i32)]
            pub enum $type { $($(#[doc = $meaning])* $member = $value),* }

            named!($type);

            impl $crate::abi::Enumeration for $type {
                const MEMBERS: &[(Self, &str)] = &[$((Self::$member, concat!($($meaning),*))),*];

                fn number(self) -> i32 {
                    self as i32
                }
            }
        )*

        pub(super) fn $list() -> Vec<String> {
            vec![$($crate::abi::declare::c_enumeration(
                &[stringify!($type) $(, $prefix)?],
                &[$($about),*],
                &[$((format!("{:?}", $type::$member), ($type::$member as i32).to_string(), &[$($meaning),*])),*],
            )),*]
        }
    };
}

/// Each flag is given by the number of its bit.
macro_rules! flag_sets {
    ($list:ident: $(
        $(#[doc = $about:literal])* $type:ident $prefix:literal { $($flag:ident = $bit:literal),* $(,)? }
    )*) => {
        $(
            bitflags::bitflags! {
                $(#[doc = $about])*
                #[derive(Clone, Copy, Debug, PartialEq, Eq)]
                #[repr(transparent)]
                pub struct $type: u32 { const NONE = 0; $(const $flag = 1 << $bit;)* }
            }

            named!($type);
        )*

        pub(super) fn $list() -> Vec<String> {
            vec![$($crate::abi::declare::c_enumeration(
                &[stringify!($type), $prefix],
                &[$($about),*],
                &[("NONE".into(), "0".into(), &[]) $(, (stringify!($flag).into(), format!("1 << {}", $bit), &[]))*],
            )),*]
        }
    };
}

/// Numbers that the library gives out, where 0 is none.
macro_rules! handles {
    ($list:ident: $($type:ident),* $(,)?) => {
        $(
            #[derive(Clone, Copy, Debug, PartialEq, Eq)]
            #[repr(C)]
            pub struct $type(pub u64);

            named!($type);
        )*

        pub(super) fn $list() -> Vec<String> {
            let names = [$($crate::abi::declare::c_name(stringify!($type))),*];
            Vec::from(names.map(|name| {
                let none = name.trim_end_matches("_id").to_uppercase();
                format!(
                    "typedef struct {{ uint64_t handle; }} {name}_t;\n\
                     #define {none}_NONE AMD_DBGAPI_HANDLE_LITERAL({name}_t, 0)\n"
                )
            }))
        }
    };
}

/// Pointers that mean something only to the client, which may define the structure with that tag.
macro_rules! client_pointers {
    ($list:ident: $($type:ident $tag:literal),* $(,)?) => {
        $(
            #[derive(Clone, Copy, Debug, PartialEq, Eq)]
            #[repr(transparent)]
            pub struct $type(pub usize);

            named!($type);
        )*

        pub(super) fn $list() -> Vec<String> {
            use $crate::abi::declare::c_name;
            vec![$(format!("typedef struct {}_s *{}_t;\n", c_name($tag), c_name(stringify!($type)))),*]
        }
    };
}

macro_rules! structures {
    ($list:ident: $(
        $(#[doc = $about:literal])* $type:ident {
            $($(#[doc = $meaning:literal])* $field:ident: $field_type:ty),* $(,)?
        }
    )*) => {
        $(
            $(#[doc = $about])*
            #[derive(Clone, Copy)]
            #[repr(C)]
            pub struct $type { $($(#[doc = $meaning])* pub $field: $field_type),* }

            named!($type);
        )*

        pub(super) fn $list() -> Vec<String> {
            use $crate::abi::{CType, comment};
            vec![$({
                let name = $crate::abi::declare::c_name(stringify!($type));
                let fields = [$(
                    format!("{}    {};\n", comment("    ", &[$($meaning),*]), <$field_type>::declare(stringify!($field)))
                ),*];
                format!("{}typedef struct {name}_s {{\n{}}} {name}_t;\n", comment("", &[$($about),*]), fields.concat())
            }),*]
        }
    };
}
