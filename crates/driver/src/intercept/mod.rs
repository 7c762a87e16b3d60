//! Catching the program's opens and ioctls, and answering them.
//!
//! The `filter` sends a `call` to the `listener`, or where that cannot be had, to a tracer's `relay`.
//! The `server` answers both alike.

mod call;
mod debugger;
mod files;
mod filter;
mod follower;
mod listener;
mod listing;
mod method;
mod relay;
mod server;

pub use call::{Call, Calls};
pub use files::file_holding;
pub use filter::Filter;
pub use follower::Follower;
pub use listener::Listener;
pub use method::{Interception, Obstacle};
pub use relay::Relay;
pub use server::Server;
