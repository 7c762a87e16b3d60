//! Scopes, variables and expressions. In a wave, each value also unfolds into all its lanes.

use anyhow::{Context as _, Result, bail, ensure};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::{Value, json};
use wavebreak_debugger::data::{Format, LaneState, Variable, View, WorkItem};
use wavebreak_debugger::{Debugger, Error, spelling};

use super::{Context, Sequel};
use crate::dap::handles::Handles;
use crate::debug::render;

/// How many elements are sent at once. An editor that asks for pages can reach all of them.
const MAX_ELEMENTS: u64 = 1000;
const LANE: &str = "lane";
const WORK_ITEM: &str = "work-item";

/// What a reference unfolds.
#[derive(Clone)]
enum Node {
    Locals,
    Registers,
    /// Which lane is selected.
    Position,
    Parts(Box<Variable>),
    /// An expression, in each lane.
    Lanes(String),
}

#[derive(Default)]
pub struct Tree {
    nodes: Handles<(View, Node, Format)>,
    /// The expression of each child that has been listed, by its parent and name.
    children: FxHashMap<(usize, String), (View, String)>,
}

impl Tree {
    pub fn forget(&mut self) {
        self.nodes.forget();
        self.children.clear();
    }

    pub fn child(&self, parent: usize, name: &str) -> Result<(View, String)> {
        let found = self.children.get(&(parent, name.into()));
        found.cloned().with_context(|| format!("No expression names \"{name}\"."))
    }
}

#[derive(Default, Deserialize)]
struct ValueFormat {
    #[serde(default)]
    hex: bool,
}

impl ValueFormat {
    fn or(&self, usual: Format) -> Format {
        if self.hex { Format::Hexadecimal } else { usual }
    }
}

/// A variable as it is to be listed.
struct Row {
    view: View,
    variable: Variable,
    unfolds_lanes: bool,
    memory: Option<String>,
}

impl Row {
    /// The debugger must be visiting `view`.
    fn new(debugger: &Debugger, view: View, variable: Variable) -> Self {
        // Memory is read in the selected lane, which is not that of another lane's value.
        let is_selected_lane = view.lane.is_none();
        let address = variable.target.or(variable.address).filter(|_| is_selected_lane);
        let memory = address.map(|address| debugger.label(address).address);
        let unfolds_lanes = is_selected_lane && has_lanes(debugger, &variable);
        Self { view, variable, unfolds_lanes, memory }
    }

    /// The fields that a variable shares with the results of evaluating and of assigning.
    fn describe(self, tree: &mut Tree, format: Format) -> Value {
        let Self { view, variable, unfolds_lanes, memory } = self;
        let (text, type_name) = (spelling::plain(&variable.value), variable.type_name.clone());
        let elements = Some(variable.elements.min(i32::MAX as u64)).filter(|count| *count > 0);
        let node = match (variable.has_members || elements.is_some(), &variable.expression) {
            (true, _) => Some(Node::Parts(variable.into())),
            (false, Some(expression)) if unfolds_lanes => Some(Node::Lanes(expression.clone())),
            (false, _) => None,
        };
        json!({
            "value": text,
            "type": type_name,
            "variablesReference": node.map_or(0, |node| tree.nodes.add((view, node, format))),
            "indexedVariables": elements,
            "memoryReference": memory,
        })
    }
}

/// A register is the whole wave's.
fn has_lanes(debugger: &Debugger, variable: &Variable) -> bool {
    let is_register = |text: &String| text.starts_with('$') && !text.starts_with("$_");
    variable.expression.as_ref().is_some_and(|text| !is_register(text))
        && debugger.lane_states().is_ok()
}

pub fn view_of(context: &Context, frame: Option<usize>) -> Result<View> {
    let selected = context.console.debugger.view().map(|view| View { lane: None, ..view });
    frame.map_or(selected.ok_or(Error::NoStack.into()), |id| context.session.frames.get(id))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Frame {
    frame_id: usize,
}

pub fn scopes(Context { console, session, .. }: &mut Context, asked: Frame) -> Result<Value> {
    let view = session.show_frame(&mut console.debugger, asked.frame_id)?;
    let is_wave = console.debugger.thread(view.thread)?.lane.is_some();
    let mut scope = |name: &str, hint: Option<&str>, node, format| {
        let is_expensive = matches!(node, Node::Registers);
        let reference = session.tree.nodes.add((view, node, format));
        json!({"name": name, "presentationHint": hint, "variablesReference": reference, "expensive": is_expensive})
    };
    let mut scopes = vec![scope("Locals", Some("locals"), Node::Locals, Format::Natural)];
    scopes.extend(is_wave.then(|| scope("Lane", None, Node::Position, Format::Natural)));
    scopes.push(scope("Registers", Some("registers"), Node::Registers, Format::Hexadecimal));
    Ok(json!({"scopes": scopes}))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Unfolding {
    variables_reference: usize,
    filter: Option<String>,
    #[serde(default)]
    start: u32,
    /// Zero stands for all.
    #[serde(default)]
    count: u32,
    #[serde(default)]
    format: ValueFormat,
}

/// A line of the list that is no variable of the program's.
fn note(name: &str, value: impl ToString, reference: usize) -> Value {
    let attributes = (![LANE, WORK_ITEM].contains(&name)).then_some(["readOnly"]);
    json!({
        "name": name, "value": render::finished(&value.to_string(), false), "variablesReference": reference,
        "presentationHint": {"kind": "virtual", "attributes": attributes},
    })
}

fn position(debugger: &mut Debugger) -> Result<Vec<Value>, Error> {
    let (states, lane) =
        (debugger.lane_states()?, debugger.view().and_then(|view| view.lane).unwrap_or(0));
    let state = match (states[lane], debugger.selected_lane_left_off()) {
        (LaneState::Active, _) => "active".into(),
        (_, Some(place)) => format!("inactive, {}", render::left_off(&place)),
        (_, None) => "inactive".into(),
    };
    let active =
        states.iter().rfold(0, |mask, state| mask << 1 | u64::from(*state == LaneState::Active));
    let ids = debugger
        .work_item()
        .into_iter()
        .flat_map(|ids| [WORK_ITEM, "work-group", "local id"].into_iter().zip(ids));
    let mut notes = vec![note(LANE, lane, 0)];
    notes.extend(ids.map(|(name, id)| note(name, render::triple(id), 0)));
    notes.extend([note("state", state, 0), note("active", render::lane_list(active), 0)]);
    Ok(notes)
}

fn in_each_lane(
    debugger: &mut Debugger,
    view: View,
    expression: &str,
    format: Format,
) -> Result<Vec<Row>, Error> {
    let states = debugger.lane_states()?.into_iter().enumerate();
    let row = |(lane, state)| {
        let name =
            format!("lane {lane}{}", if state == LaneState::Active { "" } else { " (inactive)" });
        let view = View { lane: Some(lane), ..view };
        debugger.visit(view, |it| {
            Ok(Row::new(it, view, it.variable_or_failure(name, expression, format)))
        })
    };
    states.filter(|(_, state)| *state != LaneState::Unused).map(row).collect()
}

pub fn list(Context { console, session, .. }: &mut Context, asked: Unfolding) -> Result<Value> {
    let (parent, tree) = (asked.variables_reference, &mut session.tree);
    let (view, node, usual) = tree.nodes.get(parent)?;
    let format = asked.format.or(usual);
    let [wants_named, wants_indexed] =
        ["indexed", "named"].map(|other| asked.filter.as_deref() != Some(other));
    let (start, count) =
        (u64::from(asked.start), Some(u64::from(asked.count)).filter(|count| *count > 0));
    let (mut listed, mut ending) = (Vec::new(), None);
    let rows = console.debugger.visit(view, |debugger| {
        let variables = match &node {
            Node::Parts(whole) => {
                let mut parts = Vec::new();
                if wants_named {
                    let lanes = whole
                        .expression
                        .clone()
                        .filter(|_| view.lane.is_none() && has_lanes(debugger, whole));
                    let lanes = lanes
                        .map(|expression| tree.nodes.add((view, Node::Lanes(expression), format)));
                    listed.extend(lanes.map(|reference| note("[lanes]", "", reference)));
                    parts = debugger.members(whole, format)?;
                }
                if wants_indexed {
                    let wanted_end =
                        count.map_or(whole.elements, |count| whole.elements.min(start + count));
                    let end = wanted_end.min(start + MAX_ELEMENTS);
                    parts.extend(debugger.elements(whole, start..end, format)?);
                    ending = (end < wanted_end)
                        .then(|| note("...", format!("{} more", wanted_end - end), 0));
                }
                parts
            }
            _ if !wants_named => Vec::new(),
            Node::Lanes(expression) => return in_each_lane(debugger, view, expression, format),
            Node::Position => {
                listed = position(debugger)?;
                Vec::new()
            }
            Node::Locals => match debugger.frame_variables(format) {
                Err(Error::NoDebugInfo) => Vec::new(),
                found => found?,
            },
            Node::Registers => {
                let names = debugger.registers("all")?.into_iter().map(|register| register.name);
                names
                    .map(|name| {
                        debugger.variable_or_failure(name.clone(), &format!("${name}"), format)
                    })
                    .collect()
            }
        };
        Ok(variables.into_iter().map(|variable| Row::new(debugger, view, variable)).collect())
    })?;
    for row in rows {
        let (name, expression) =
            (render::finished(&row.variable.name, false), row.variable.expression.clone());
        if let Some(expression) = &expression {
            tree.children.insert((parent, name.clone()), (row.view, expression.clone()));
        }
        let attributes = expression.is_none().then(|| json!({"attributes": ["readOnly"]}));
        let in_selected_lane = expression.filter(|_| row.view.lane.is_none());
        let mut fields = row.describe(tree, usual);
        (fields["name"], fields["evaluateName"]) = (name.into(), in_selected_lane.into());
        fields["presentationHint"] = attributes.into();
        listed.push(fields);
    }
    listed.extend(ending);
    Ok(json!({"variables": listed}))
}

fn look_up(context: &mut Context, view: View, expression: &str, format: Format) -> Result<Value> {
    let find = |it: &mut Debugger| Ok(Row::new(it, view, it.variable(expression, format)?));
    Ok(context.console.debugger.visit(view, find)?.describe(&mut context.session.tree, format))
}

fn assign(
    context: &mut Context,
    view: View,
    expression: &str,
    value: &str,
    format: Format,
) -> Result<Value> {
    context.console.debugger.visit(view, |it| it.assign(&format!("({expression}) = {value}")))?;
    context.sequel = Some(Sequel::Changed);
    look_up(context, view, expression, format)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Expression {
    expression: String,
    frame_id: Option<usize>,
    #[serde(default)]
    format: ValueFormat,
}

pub fn evaluate(context: &mut Context, asked: Expression) -> Result<Value> {
    let view = view_of(context, asked.frame_id)?;
    let mut fields = look_up(context, view, &asked.expression, asked.format.or(Format::Natural))?;
    fields["result"] = fields["value"].take();
    Ok(fields)
}

#[derive(Deserialize)]
pub struct Assignment {
    #[serde(flatten)]
    target: Expression,
    value: String,
}

pub fn set_expression(
    context: &mut Context,
    Assignment { target, value }: Assignment,
) -> Result<Value> {
    let view = view_of(context, target.frame_id)?;
    assign(context, view, &target.expression, &value, target.format.or(Format::Natural))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Edit {
    variables_reference: usize,
    name: String,
    value: String,
    #[serde(default)]
    format: ValueFormat,
}

pub fn set(context: &mut Context, edit: Edit) -> Result<Value> {
    let (view, node, usual) = context.session.tree.nodes.get(edit.variables_reference)?;
    if matches!(node, Node::Position) {
        return choose_lane(context, view, &edit.name, &edit.value);
    }
    let (view, expression) = context.session.tree.child(edit.variables_reference, &edit.name)?;
    assign(context, view, &expression, &edit.value, edit.format.or(usual))
}

fn choose_lane(context: &mut Context, view: View, name: &str, text: &str) -> Result<Value> {
    let numbers = text.split(',').map(|number| number.trim().parse::<u64>());
    let numbers: Vec<_> = numbers
        .collect::<Result<_, _>>()
        .context("Give a lane's number, or a work-item's X,Y,Z.")?;
    ensure!(numbers.len() <= 3, "A work-item has at most three coordinates.");
    let debugger = &mut context.console.debugger;
    debugger.select_thread(view.thread)?;
    let focus = match (name, &numbers[..]) {
        (LANE, [lane]) => Some(debugger.select_lane(*lane as usize)?),
        (WORK_ITEM, _) => {
            let id = std::array::from_fn(|axis| numbers.get(axis).copied().unwrap_or(0));
            debugger.select_work_item(WorkItem::InGrid(id))?
        }
        _ => bail!("Set \"{LANE}\" to a number, or \"{WORK_ITEM}\" to X,Y,Z."),
    };
    // A work-item whose wave has yet to start is run to.
    context.sequel = Some(if focus.is_some() { Sequel::Selected } else { Sequel::Follow });
    Ok(json!({"value": text}))
}
