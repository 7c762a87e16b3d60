//! Back ends, breakpoints, stepping and expressions behind one facade.
