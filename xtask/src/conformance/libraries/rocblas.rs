//! rocBLAS's quick GEMM tests.
//!
//! Its program makes a case of each record in a data file, which it reads once for every routine.
//! With the whole file of 740 MB that takes minutes, so each process gets a file of its own.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{Harness, Outcome, googletest};

/// The size of rocBLAS 5.5's `Arguments`, which starts with three fields of text.
const RECORD: usize = 480;
const FIELD: usize = 64;
const FUNCTION: usize = 0;
const NAME: usize = FIELD;
const CATEGORY: usize = 2 * FIELD;
/// A specimen record between two marks.
const HEADER: usize = 8 + RECORD + 8;

/// A test is named `rocblas-test FUNCTION NAME NUMBER`, by its record's place in the file.
pub struct Gemm {
    program: PathBuf,
    data: File,
    header: [u8; HEADER],
}

impl Gemm {
    pub fn new(usr: &Path) -> Result<Self> {
        let mut data = File::open(usr.join("share/rocblas/2.47.0/test/rocblas_gtest.data"))?;
        let mut header = [0; HEADER];
        data.read_exact(&mut header)?;
        ensure!(header.ends_with(b"ROCblas\0"), "rocBLAS's records have changed their size");
        Ok(Self { program: usr.join("libexec/rocm/librocblas0-tests/rocblas-test"), data, header })
    }
}

impl Harness for Gemm {
    fn tests(&self) -> Result<Vec<String>> {
        let count = (self.data.metadata()?.len() as usize - HEADER) / RECORD;
        let mut data = BufReader::with_capacity(1 << 20, &self.data);
        let (mut record, mut tests) = ([0; RECORD], Vec::new());
        for number in 0..count {
            data.read_exact(&mut record)?;
            if record[FUNCTION..].starts_with(b"gemm") && record[CATEGORY..].starts_with(b"quick\0")
            {
                let text = |at| std::ffi::CStr::from_bytes_until_nul(&record[at..]);
                let (function, name) = (text(FUNCTION)?.to_str()?, text(NAME)?.to_str()?);
                tests.push(format!("rocblas-test {function} {name} {number}"));
            }
        }
        Ok(tests)
    }

    /// A process takes many seconds to load the library's kernels.
    fn batch_size(&self) -> usize {
        4000
    }

    fn start(&self, tests: &[String], command: &mut Command, scratch: &Path) -> Result<()> {
        let mut data = self.header.to_vec();
        for test in tests {
            let number = number(test).context("a test has no number")?;
            let mut record = [0; RECORD];
            self.data.read_exact_at(&mut record, (HEADER + number * RECORD) as u64)?;
            // The name becomes part of the case's, and so leads back to the test.
            let name = format!("record{number}\0");
            record[NAME..][..name.len()].copy_from_slice(name.as_bytes());
            data.extend(record);
        }
        // The program looks for the file beside itself.
        fs::write(scratch.join("rocblas_gtest.data"), data)?;
        let program = scratch.join("rocblas-test");
        fs::copy(&self.program, &program)?;
        command.arg(program).arg("--gtest_filter=-*known_bug*").env("ROCBLAS_TEST_TIMEOUT", "0");
        Ok(())
    }

    fn read(&self, test: &str, output: &str) -> Option<Outcome> {
        let name = format!("_record{}_", number(test)?);
        // A record makes no case if rocBLAS has no GEMM for its types, or lists it as a known bug.
        googletest::read(output, |case| case.contains(&name))
            .or_else(|| output.contains("[  PASSED  ]").then(Outcome::default))
    }

    /// A test without cases gets the summary at the end.
    fn parts<'a>(&self, tests: &[String], output: &'a str) -> Vec<&'a str> {
        let starts = Vec::from_iter(output.match_indices(googletest::START).map(|(at, _)| at));
        let ends = starts.iter().copied().skip(1).chain([output.len()]);
        let mut places = HashMap::<usize, Range<usize>>::new();
        for (&start, end) in starts.iter().zip(ends) {
            let digits =
                output[start..end].split("_record").nth(1).and_then(|it| it.split('_').next());
            if let Some(Ok(number)) = digits.map(str::parse) {
                places.entry(number).or_insert(start..end).end = end;
            }
        }
        let summary = &output[starts.last().copied().unwrap_or(0)..];
        let part = |test: &String| Some(&output[places.get(&number(test)?)?.clone()]);
        tests.iter().map(|test| part(test).unwrap_or(summary)).collect()
    }
}

fn number(test: &str) -> Option<usize> {
    test.rsplit(' ').next()?.parse().ok()
}
