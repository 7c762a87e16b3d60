//! Back ends, breakpoints, stepping and expressions behind one facade, the [`Debugger`].
//!
//! From the bottom up: a [`backend`] gives threads, registers, memory and run control. `images` are
//! the files of code, each with an `architecture`. On those stand `frame` and `stack`, then
//! `expression` and `value`, then `breakpoint` and `stepping`, all written once for any back end.
//! The `facade` holds the session's state, and front ends get only the plain [`data`].
//! Beside it, [`explain`] makes reports of waves in a program that is not being debugged, and
//! [`checks`] makes findings of what the checkers see, debugged or not.

mod architecture;
pub mod backend;
mod breakpoint;
pub mod checks;
pub mod data;
mod error;
pub mod explain;
mod expression;
mod facade;
mod frame;
mod images;
mod registers;
mod signal;
mod sources;
pub mod spelling;
mod stack;
mod stepping;
mod value;

pub use error::Error;
pub use expression::ExpressionError;
pub use facade::{Debugger, FormatError, Interrupter, Selection};
