//! A debugger for AMD GPU programs that needs no GPU.

fn main() {}
