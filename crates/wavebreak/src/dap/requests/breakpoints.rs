//! The editor's breakpoints. It sends whole lists, and those in them that have not changed are kept.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wavebreak_debugger::Debugger;
use wavebreak_debugger::data::{
    BreakpointChange, BreakpointInfo, BreakpointKind, BreakpointRequest, Format, View, WatchKind,
};

use super::threads::Source;
use super::{Context, NotStopped, variables};
use crate::dap::session::{Phase, Session};
use crate::debug::render;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum List {
    Lines(String),
    Functions,
    Instructions,
    Data,
    Exceptions,
}

/// What any kind of breakpoint may have.
#[derive(Clone, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
struct Options {
    condition: String,
    hit_condition: String,
    log_message: String,
}

#[derive(Clone, Default, PartialEq)]
struct Wanted {
    kind: BreakpointKind,
    /// For a watchpoint, a [`Watchable`] as JSON.
    place: String,
    options: Options,
}

struct Entry {
    wanted: Wanted,
    number: u32,
    /// What the editor was last told of it.
    told: Value,
}

#[derive(Default)]
pub struct Breakpoints(BTreeMap<List, Vec<Entry>>);

impl Breakpoints {
    /// The reason for a stop at these.
    pub fn reason_for(&self, numbers: &[u32]) -> &'static str {
        let is_hit = |entry: &Entry| numbers.contains(&entry.number);
        match self.0.iter().find(|(_, entries)| entries.iter().any(is_hit)) {
            Some((List::Functions, _)) => "function breakpoint",
            Some((List::Instructions, _)) => "instruction breakpoint",
            _ => "breakpoint",
        }
    }
}

fn given(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

/// How many hits pass before the first stop.
fn hits_to_ignore(hit_condition: &str) -> Result<u64> {
    let text = hit_condition.trim();
    let count = text.trim_start_matches(['>', '=']).trim().parse::<u64>();
    match (text.split(|c| c != '>' && c != '=').next(), count) {
        _ if text.is_empty() => Ok(0),
        (Some("" | ">="), Ok(count)) => Ok(count.saturating_sub(1)),
        (Some(">"), Ok(count)) => Ok(count),
        _ => bail!("A hit count is written N, >=N or >N."),
    }
}

/// Turns a message with `{expressions}` into a format and its arguments.
fn as_printf(message: &str) -> Result<String> {
    let (mut format, mut expressions, mut depth) = (String::new(), String::new(), 0usize);
    for character in message.chars() {
        match (character, depth) {
            ('{', 0) => (format, expressions) = (format + "%V", expressions + ", ("),
            ('}', 1) => expressions.push(')'),
            (_, 1..) => expressions.push(character),
            ('%', _) => format += "%%",
            ('"' | '\\', _) => format.extend(['\\', character]),
            _ => format.push(character),
        }
        depth = (depth + usize::from(character == '{')).saturating_sub((character == '}').into());
    }
    ensure!(depth == 0, "A {{ in the message is never closed.");
    Ok(format!("\"{format}\\n\"{expressions}"))
}

fn add(context: &mut Context, Wanted { kind, place, options }: &Wanted) -> Result<BreakpointInfo> {
    ensure!(!context.session.ignores_breakpoints, "The program is being run without debugging.");
    let (debugger, ignored) =
        (&mut context.console.debugger, hits_to_ignore(&options.hit_condition)?);
    let kind = match options.log_message.as_str() {
        "" => kind.clone(),
        message => BreakpointKind::Print(as_printf(message)?),
    };
    let request = BreakpointRequest {
        kind,
        place: given(place),
        condition: given(&options.condition),
        ..Default::default()
    };
    let added = match request.kind {
        BreakpointKind::Watch(_) if context.session.phase == Phase::Running => bail!(NotStopped),
        BreakpointKind::Watch(_) => {
            let watchable: Watchable =
                serde_json::from_str(place).context("That data has no such id.")?;
            watchable.watch(debugger, request)?
        }
        _ => debugger.add_breakpoint(&request)?,
    };
    if ignored > 0 {
        debugger.change_breakpoint(added.number, BreakpointChange::Ignore(ignored))?;
    }
    Ok(added)
}

/// Some editors move a breakpoint to the top of its file unless they get their line back.
fn line_in(session: &Session, place: &str) -> Option<u32> {
    Some(session.line(place.rsplit_once(':')?.1.parse().ok()?))
}

fn describe(session: &mut Session, info: &BreakpointInfo) -> Value {
    let needs_code = matches!(info.kind, BreakpointKind::Stop | BreakpointKind::Print(_));
    let is_pending = needs_code && info.locations.is_empty();
    let message = match (is_pending, info.is_enabled) {
        (true, _) => Some("No code that is loaded has this place yet."),
        (false, false) => Some("It has been disabled in the debug console."),
        (false, true) => None,
    };
    let location = info.locations.first().filter(|_| needs_code);
    let place = location.and_then(|location| location.place.as_ref());
    // The editor knows the file of a line, perhaps by another path than ours.
    let asked_line = line_in(session, &info.place);
    json!({
        "id": info.number,
        "verified": message.is_none(),
        "message": message,
        "reason": is_pending.then_some("pending"),
        "source": place.filter(|_| asked_line.is_none()).and_then(|place| session.source(place)),
        "line": place.map(|place| session.line(place.line)).or(asked_line),
        "instructionReference": location.filter(|_| info.place.starts_with('*')).map(|it| format!("{:#x}", it.address)),
    })
}

fn by_number(debugger: &Debugger) -> BTreeMap<u32, BreakpointInfo> {
    debugger.breakpoints().into_iter().map(|info| (info.number, info)).collect()
}

fn replace(context: &mut Context, list: List, all: impl Iterator<Item = Wanted>) -> Result<Value> {
    let mut existing = by_number(&context.console.debugger);
    let mut old = context.session.breakpoints.0.remove(&list).unwrap_or_default();
    let (mut entries, mut answers) = (Vec::new(), Vec::new());
    for wanted in all {
        let same = old.iter().position(|entry| entry.wanted == wanted);
        let kept = same.and_then(|at| existing.remove(&old.swap_remove(at).number));
        answers.push(match kept.map_or_else(|| add(context, &wanted), Ok) {
            Ok(info) => {
                let told = describe(context.session, &info);
                entries.push(Entry { wanted, number: info.number, told: told.clone() });
                told
            }
            Err(error) => {
                json!({
                    "verified": false, "reason": "failed", "message": error.to_string(),
                    "line": line_in(context.session, &wanted.place),
                })
            }
        });
    }
    context.session.breakpoints.0.insert(list, entries);
    for unwanted in old.iter().filter(|entry| existing.contains_key(&entry.number)) {
        context.console.debugger.delete_breakpoint(unwanted.number)?;
    }
    Ok(json!({"breakpoints": answers}))
}

/// The bodies of the events for those that have found their code, or been disabled or deleted.
pub fn changed_breakpoints(session: &mut Session, debugger: &Debugger) -> Vec<Value> {
    let (existing, mut changes) = (by_number(debugger), Vec::new());
    let mut lists = std::mem::take(&mut session.breakpoints);
    for entries in lists.0.values_mut() {
        entries.retain_mut(|entry| {
            let Some(info) = existing.get(&entry.number) else {
                changes.push(json!({"reason": "removed", "breakpoint": {"id": entry.number, "verified": false}}));
                return false;
            };
            let now = describe(session, info);
            if now != entry.told {
                changes.push(json!({"reason": "changed", "breakpoint": now}));
                entry.told = now;
            }
            true
        });
    }
    session.breakpoints = lists;
    changes
}

#[derive(Deserialize)]
pub struct All<T> {
    #[serde(default = "Vec::new")]
    breakpoints: Vec<One<T>>,
}

#[derive(Deserialize)]
struct One<T> {
    #[serde(flatten)]
    place: T,
    #[serde(flatten)]
    options: Options,
}

impl<T> All<T> {
    fn at(self, spell: impl Fn(T) -> (BreakpointKind, String)) -> impl Iterator<Item = Wanted> {
        self.breakpoints.into_iter().map(move |One { place, options }| {
            let (kind, place) = spell(place);
            Wanted { kind, place, options }
        })
    }
}

#[derive(Deserialize)]
pub struct Lines {
    source: Source,
    #[serde(flatten)]
    all: All<Line>,
}

#[derive(Deserialize)]
struct Line {
    line: u32,
}

pub fn set_lines(context: &mut Context, Lines { source, all }: Lines) -> Result<Value> {
    let kept = context.session.kept_source(source.source_reference);
    let path = kept.map(|(path, _)| path.to_string_lossy().into_owned()).or(source.path);
    let path = path.context("The source has neither a path nor a reference of this session.")?;
    let shift = 1 - u64::from(context.session.editor.first_line());
    let wanted = all
        .at(|Line { line }| (BreakpointKind::Stop, format!("{path}:{}", u64::from(line) + shift)));
    replace(context, List::Lines(path.clone()), wanted)
}

#[derive(Deserialize)]
pub struct Function {
    name: String,
}

pub fn set_functions(context: &mut Context, all: All<Function>) -> Result<Value> {
    replace(context, List::Functions, all.at(|Function { name }| (BreakpointKind::Stop, name)))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Instruction {
    instruction_reference: String,
    #[serde(default)]
    offset: i64,
}

pub fn set_instructions(context: &mut Context, all: All<Instruction>) -> Result<Value> {
    let place = |at: Instruction| {
        (BreakpointKind::Stop, format!("*{}{:+}", at.instruction_reference, at.offset))
    };
    replace(context, List::Instructions, all.at(place))
}

/// A data breakpoint's id.
#[derive(Deserialize, Serialize)]
struct Watchable {
    expression: String,
    /// A thread, level and lane.
    view: (u32, usize, Option<usize>),
    /// Where the value was, since the expression may later name another.
    address: Option<u64>,
}

impl Watchable {
    /// A variable is watched while it lives. A part of one, or what it points to, is watched by address.
    fn watch(self, debugger: &mut Debugger, request: BreakpointRequest) -> Result<BreakpointInfo> {
        let (expression, (thread, level, lane)) = (self.expression, self.view);
        let is_name = expression.chars().all(|c| c.is_alphanumeric() || c == '_');
        let fixes_location = self.address.is_some() && !is_name;
        let added = debugger.visit(View { thread, level, lane }, |debugger| {
            let now = debugger.variable(&expression, Format::Natural)?.address.map(|it| it.offset);
            let request = BreakpointRequest { place: Some(expression), fixes_location, ..request };
            (now == self.address).then(|| debugger.add_breakpoint(&request)).transpose()
        });
        added?.context("The expression has come to name another value.")
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Candidate {
    name: String,
    variables_reference: Option<usize>,
    frame_id: Option<usize>,
}

pub fn describe_data(context: &mut Context, asked: Candidate) -> Result<Value> {
    let mut find = || -> Result<Watchable> {
        let (view, expression) = match asked.variables_reference.filter(|reference| *reference > 0)
        {
            Some(reference) => context.session.tree.child(reference, &asked.name)?,
            None => (variables::view_of(context, asked.frame_id)?, asked.name.clone()),
        };
        let (lane, variable) = context.console.debugger.visit(view, |debugger| {
            Ok((
                debugger.view().and_then(|it| it.lane),
                debugger.variable(&expression, Format::Natural)?,
            ))
        })?;
        let address = variable.address.map(|address| address.offset);
        Ok(Watchable { expression, view: (view.thread, view.level, lane), address })
    };
    Ok(match find() {
        Ok(found) => json!({
            "dataId": serde_json::to_string(&found)?,
            "description": found.expression,
            "accessTypes": ["write", "read", "readWrite"],
        }),
        Err(error) => {
            json!({"dataId": null, "description": render::finished(&error.to_string(), false)})
        }
    })
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Data {
    data_id: String,
    access_type: Option<String>,
}

pub fn set_data(context: &mut Context, all: All<Data>) -> Result<Value> {
    let watch = |Data { data_id, access_type }| {
        let kind = match access_type.as_deref() {
            Some("read") => WatchKind::Read,
            Some("readWrite") => WatchKind::Access,
            _ => WatchKind::Change,
        };
        (BreakpointKind::Watch(kind), data_id)
    };
    replace(context, List::Data, all.at(watch))
}

struct Filter {
    id: &'static str,
    kind: BreakpointKind,
    label: &'static str,
    /// What its condition is.
    condition: &'static str,
}

const FILTERS: [Filter; 3] = [
    Filter {
        id: "finding",
        kind: BreakpointKind::Finding,
        label: "Memory errors and races",
        condition: "Kinds, such as race,uninitialized",
    },
    Filter {
        id: "nan",
        kind: BreakpointKind::NonFinite,
        label: "New NaNs and infinities",
        condition: "An expression",
    },
    Filter {
        id: "dispatch",
        kind: BreakpointKind::Dispatch,
        label: "Kernel launches",
        condition: "A kernel's name",
    },
];

pub fn exception_filters() -> Vec<Value> {
    let describe = |Filter { id, label, condition, .. }| json!({"filter": id, "label": label, "default": false, "supportsCondition": true, "conditionDescription": condition});
    FILTERS.map(describe).into()
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Exceptions {
    filters: Vec<String>,
    #[serde(default)]
    filter_options: Vec<ChosenFilter>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ChosenFilter {
    filter_id: String,
    #[serde(default)]
    condition: String,
}

pub fn set_exceptions(context: &mut Context, asked: Exceptions) -> Result<Value> {
    let plain = asked
        .filters
        .into_iter()
        .map(|filter_id| ChosenFilter { filter_id, condition: String::new() });
    let catchpoint = |ChosenFilter { filter_id, condition }| {
        let filter = FILTERS.into_iter().find(|filter| filter.id == filter_id);
        Ok(match filter.with_context(|| format!("There is no filter \"{filter_id}\"."))?.kind {
            kind @ BreakpointKind::NonFinite => Wanted {
                kind,
                options: Options { condition, ..Options::default() },
                ..Wanted::default()
            },
            kind => Wanted { kind, place: condition, ..Wanted::default() },
        })
    };
    let wanted: Vec<_> =
        plain.chain(asked.filter_options).map(catchpoint).collect::<Result<_>>()?;
    replace(context, List::Exceptions, wanted.into_iter())
}
