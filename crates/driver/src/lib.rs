//! The virtual kernel driver and the launcher.
