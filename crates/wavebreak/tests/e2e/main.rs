//! End-to-end tests: the real binary, on real compilers and runtimes.

mod check;
mod dap;
mod dbgapi;
mod debug;
mod demo;
mod disasm;
mod doctor;
mod hardship;
mod help;
mod images;
mod kernels;
mod manual;
mod mirrored;
mod reports;
mod run;
mod scheduling;
mod support;
mod workloads;
