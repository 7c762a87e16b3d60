//! End-to-end tests: the real binary, on real compilers and runtimes.

mod demo;
mod disasm;
mod kernels;
mod run;
mod support;
mod workloads;
