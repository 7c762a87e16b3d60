//! End-to-end tests: the real binary, on real compilers and runtimes.

mod support;
