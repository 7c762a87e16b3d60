//! Catching the program's opens and ioctls, by seccomp user notification, and answering them.

mod debugger;
mod files;
mod filter;
mod listener;
mod listing;
mod server;

pub use files::file_holding;
pub use filter::install_filter;
pub use listener::{Call, Listener};
pub use server::Server;
