//! Set-up, demo, tests, benchmark and generators.

fn main() {}
