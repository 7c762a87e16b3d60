//! Expressions and values: C++ on the host, changes on the GPU, AMD's compiler, and a real program.

mod amd_compiler;
mod classes;
mod damaged;
mod gromacs;
mod kernels;
