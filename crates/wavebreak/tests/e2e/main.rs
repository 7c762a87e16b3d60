//! End-to-end tests: the real binary, on real compilers and runtimes.

mod check;
mod dap;
mod dbgapi;
mod debug;
mod demo;
mod disasm;
mod doctor;
mod kernels;
mod mirrored;
mod reports;
mod run;
mod scheduling;
mod support;
mod workloads;
