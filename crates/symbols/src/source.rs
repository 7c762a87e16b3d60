//! Places in source files.

use std::path::PathBuf;
use std::sync::Arc;

#[derive(Debug, PartialEq, Eq)]
pub struct SourceFile {
    /// As the compiler was given it.
    pub name: String,
    /// The name, under the directory of the compilation.
    pub path: PathBuf,
    pub md5: Option<[u8; 16]>,
    /// The text, if the compiler embedded it.
    pub text: Option<Arc<[u8]>>,
}

#[derive(Clone, Debug)]
pub struct Position {
    pub file: Arc<SourceFile>,
    pub line: u32,
}

/// A line table may list one file twice, so the path decides.
impl PartialEq for Position {
    fn eq(&self, other: &Self) -> bool {
        self.line == other.line
            && (Arc::ptr_eq(&self.file, &other.file) || self.file.path == other.file.path)
    }
}
