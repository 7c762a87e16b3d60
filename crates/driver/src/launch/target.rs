//! Which GPU to be, judging by the code that the program and its libraries hold.

use std::collections::BTreeSet;
use std::path::PathBuf;

use wavebreak_isa::Target;
use wavebreak_object::{MappedFile, TargetId, needed_libraries, targets};

use super::Program;
use crate::LaunchError;
use crate::device::Model;

/// For programs that hold no GPU code: scripts, and those that build it as they run.
pub const DEFAULT_TARGET: Target = Target::Gfx90a;

pub struct TargetChoice {
    pub target: Target,
    /// The others that the code would have allowed, if the user named none.
    pub alternatives: Vec<Target>,
}

/// A file that holds GPU code.
struct Holder {
    path: PathBuf,
    code: BTreeSet<TargetId>,
}

impl Holder {
    /// `None` also for a file that we may run but not read.
    fn read(path: PathBuf) -> Result<Option<Self>, LaunchError> {
        let Ok(file) = MappedFile::open(&path) else { return Ok(None) };
        match targets(&file) {
            Ok(code) => Ok((!code.is_empty()).then_some(Self { path, code })),
            Err(source) => Err(LaunchError::Damaged { path, source }),
        }
    }

    fn runs_on(&self, target: Target) -> bool {
        self.code.iter().any(|code| Model::runs(target, code))
    }

    fn refusal(&self, requested: Option<Target>) -> LaunchError {
        let path = self.path.clone();
        let built_for = self.code.iter().map(TargetId::to_string).collect();
        match requested {
            Some(requested) => LaunchError::NotBuiltFor { path, requested, built_for },
            None => LaunchError::OtherGpus { path, built_for },
        }
    }
}

impl Program {
    /// Checks the `requested` target, or chooses the newest that the most files have code for.
    pub fn choose_target(&self, requested: Option<Target>) -> Result<TargetChoice, LaunchError> {
        let own = Holder::read(self.path.clone())?;
        if let Some(target) = requested {
            return match own {
                Some(own) if !own.runs_on(target) => Err(own.refusal(requested)),
                _ => Ok(TargetChoice { target, alternatives: Vec::new() }),
            };
        }
        let mut libraries = Vec::new();
        for path in needed_libraries(&self.path).unwrap_or_default() {
            libraries.extend(Holder::read(path)?);
        }
        let Some(first) = own.as_ref().or(libraries.first()) else {
            return Ok(TargetChoice { target: DEFAULT_TARGET, alternatives: Vec::new() });
        };
        // The program's own kernels must run; a library's may never be called.
        let support = |target| match &own {
            Some(own) if !own.runs_on(target) => 0,
            _ => own.iter().chain(&libraries).filter(|file| file.runs_on(target)).count(),
        };
        let best = Target::ALL.into_iter().map(support).max().filter(|&files| files > 0);
        let mut alternatives: Vec<_> =
            Target::ALL.into_iter().filter(|&target| Some(support(target)) == best).collect();
        let target = alternatives.pop().ok_or_else(|| first.refusal(None))?;
        Ok(TargetChoice { target, alternatives })
    }
}
