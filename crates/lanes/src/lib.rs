//! The lane operations that every GPU family shares, in AVX-512, AVX2 and portable code.
