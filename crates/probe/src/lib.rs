//! The library that reports allocations and launches from inside the program.
