//! libFuzzer brings the `main`, and the library what that calls.

#![no_main]

use wavebreak_fuzz as _;
