//! The ABI of the Linux amdkfd driver.
