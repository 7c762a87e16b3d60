//! DWARF for host and GPU: lines, types, locations and unwinding.
