//! The findings that a source asks for in its comments, as `kernels.cl` describes.

use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{Checked, FOUND, front, program, related};

struct Mark {
    file: &'static str,
    line: usize,
    kind: String,
    count: Option<u64>,
    words: String,
}

impl Mark {
    fn parse(file: &'static str, line: usize, text: &str) -> Result<Self> {
        let (head, words) = text.split_once(" \"").unwrap_or((text, ""));
        let (kind, count) = head.split_once(' ').unzip();
        let (kind, count) = (kind.unwrap_or(head).into(), count.map(str::parse).transpose()?);
        Ok(Self { file, line, kind, count, words: words.trim_end_matches('"').into() })
    }

    fn fits(&self, finding: &Value) -> bool {
        front(finding) == (self.file, self.line)
            && finding["kind"] == *self.kind
            && self.count.is_none_or(|count| finding["count"] == count)
            && finding["message"].as_str().is_some_and(|message| message.contains(&self.words))
    }
}

impl Checked {
    /// The program must have run to its end, with just the findings that these files have marks for.
    pub fn agrees_with(self, files: &[&'static str]) -> Result<Self> {
        let (mut marks, mut rivals) = (Vec::new(), Vec::new());
        for &file in files {
            for (line, text) in (1..).zip(fs::read_to_string(program(file).source())?.lines()) {
                let mark = text.split_once("// expect: ");
                marks.extend(mark.map(|(_, mark)| Mark::parse(file, line, mark)).transpose()?);
                rivals.extend(text.ends_with("// rival").then_some((file, line)));
            }
        }
        let mut problems = Vec::new();
        for finding in self.findings() {
            let (place, other) = (front(finding), related(finding, "other access"));
            match marks.iter().position(|mark| mark.fits(finding)) {
                Some(index) => drop(marks.remove(index)),
                None => problems.push(format!("{place:?} has {}", finding["message"])),
            }
            let is_marked = front(other) == place || rivals.contains(&front(other));
            if finding["kind"] == "race" && other["kernel"].is_string() && !is_marked {
                problems.push(format!("{place:?} races with {:?}", front(other)));
            }
        }
        let lacking =
            |it: &Mark| format!("{:?} lacks {} {}", (it.file, it.line), it.kind, it.words);
        problems.extend(marks.iter().map(lacking));
        let Self { finished, report } = self;
        let summary = finished.stderr.rsplit("wavebreak: ").next().context("no summary")?;
        ensure!(finished.stdout.ends_with("done\n"), "{finished}");
        ensure!(problems.is_empty(), "{}\n\n{summary}", problems.join("\n"));
        Ok(Self { finished: finished.exited_with(FOUND)?, report })
    }
}
