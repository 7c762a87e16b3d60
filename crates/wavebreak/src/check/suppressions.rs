//! The files of `--suppress`, whose format docs/checking.md gives. Later releases must read them.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use wavebreak_driver::NamePattern;
use wavebreak_report::{Finding, Frame, Kind, Related, Report};
use wildmatch::WildMatch;

const MAX_FILE_SIZE: u64 = 16 << 20;
const FORMS: &str = "expected `KIND in FUNCTION`, `KIND at FILE` or `KIND at FILE:LINE`";

pub struct Suppressions(Vec<Rule>);

struct Rule {
    /// None for any.
    kind: Option<Kind>,
    scope: Scope,
}

enum Scope {
    Function(NamePattern),
    /// The pattern is matched against each end of a path that begins after a slash.
    Source(WildMatch, Option<u32>),
}

impl Suppressions {
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let read =
            |path: &PathBuf| read_file(path).with_context(|| format!("cannot read {path:?}"));
        Ok(Self(
            paths.iter().map(read).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect(),
        ))
    }

    pub fn hide(&self, finding: &Finding) -> bool {
        self.0.iter().any(|rule| rule.covers(finding))
    }
}

fn read_file(path: &Path) -> Result<Vec<Rule>> {
    let mut bytes = Vec::new();
    let size = File::open(path)?.take(MAX_FILE_SIZE + 1).read_to_end(&mut bytes)?;
    ensure!(size as u64 <= MAX_FILE_SIZE, "it is larger than 16 MiB");
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    if text.trim_start().starts_with('{') {
        let findings = Report::from_json(&text)?.findings;
        let checked = findings.iter().filter(|finding| Kind::CHECKED.contains(&finding.kind));
        return checked.map(|finding| parse_rule(&rule_for(finding))).collect();
    }
    let lines = text.lines().flat_map(|line| line.split('\r')).map(without_comment);
    let rules = (1..).zip(lines).filter(|(_, line)| !line.is_empty());
    rules.map(|(number, line)| parse_rule(line).with_context(|| format!("line {number}"))).collect()
}

/// A name may hold a `#`, as a lambda's does, but not after a space.
fn without_comment(line: &str) -> &str {
    let begins_word = |&at: &usize| line[..at].chars().next_back().is_none_or(char::is_whitespace);
    line[..line.match_indices('#').map(|(at, _)| at).find(begins_word).unwrap_or(line.len())].trim()
}

fn parse_rule(line: &str) -> Result<Rule> {
    let (kind, rest) = line.split_once(char::is_whitespace).context(FORMS)?;
    let (keyword, pattern) = rest.trim_start().split_once(char::is_whitespace).context(FORMS)?;
    let known = Kind::checked(kind);
    if known.is_none() && kind != "*" {
        bail!("{kind:?} is no kind of finding; expected {} or *", Kind::list_checked());
    }
    let pattern = pattern.trim_start();
    let scope = match &*keyword.to_ascii_lowercase() {
        "in" => Scope::Function(pattern.parse()?),
        "at" => {
            let (file, line) = pattern.rsplit_once(':').unzip();
            let parse = |line: &str| line.parse().with_context(|| format!("{line:?} is no line"));
            let file = file.unwrap_or(pattern).trim_start_matches("./");
            Scope::Source(WildMatch::new(file), line.map(parse).transpose()?)
        }
        _ => bail!(FORMS),
    };
    Ok(Rule { kind: known, scope })
}

/// The narrowest rule that hides a finding.
pub fn rule_for(finding: &Finding) -> String {
    let frame = finding.frames.first().or_else(|| host_side(finding)?.first());
    let scope = match frame.map(|frame| (frame.file.as_deref().zip(frame.line), &frame.function)) {
        Some((Some((file, line)), _)) => {
            format!("at {}:{line}", file.rsplit('/').next().unwrap_or(file))
        }
        Some((None, Some(function))) => format!("in {function}"),
        _ => format!("in {}", finding.kernel.as_deref().unwrap_or("*")),
    };
    format!("{} {scope}", finding.kind.0)
}

/// A race between two copies has no frames on the GPU, and goes by where one of them was asked for.
fn host_side(finding: &Finding) -> Option<&[Frame]> {
    let launch = finding.related.iter().find(|related| related.role.ends_with("launched"));
    launch.filter(|_| finding.kernel.is_none()).map(|launch| &launch.frames[..])
}

impl Rule {
    fn covers(&self, finding: &Finding) -> bool {
        let other = finding.related.iter().find(|related| related.role == Related::OTHER);
        let stacks =
            [Some(&finding.frames[..]), other.map(|it| &it.frames[..]), host_side(finding)];
        let mut frames = stacks.into_iter().flatten().flatten();
        self.kind.as_ref().is_none_or(|kind| *kind == finding.kind)
            && match &self.scope {
                Scope::Function(pattern) => {
                    pattern.matches(finding.kernel.as_deref().unwrap_or_default())
                        || frames.flat_map(|frame| &frame.function).any(|it| pattern.matches(it))
                }
                Scope::Source(pattern, line) => frames.any(|frame| {
                    line.is_none_or(|line| frame.line == Some(line))
                        && frame.file.as_deref().is_some_and(|path| ends_with(path, pattern))
                }),
            }
    }
}

fn ends_with(path: &str, pattern: &WildMatch) -> bool {
    let ends = path.match_indices('/').map(|(slash, _)| &path[slash + 1..]);
    ends.chain([path]).any(|end| pattern.matches(end))
}
