//! A function's tree of blocks and inlined calls.

use std::ops::Range;
use std::sync::{Arc, OnceLock, Weak};

use super::{DebugInfo, Entry, EntryId, TemplateArgument, Variable};
use crate::location::LocationList;
use crate::source::Position;
use crate::types::Type;

/// A function that has code of its own.
pub struct Function {
    info: Weak<DebugInfo>,
    /// Parents come before their children, so the function itself is first.
    nodes: Vec<Node>,
    pub frame_base: Option<LocationList>,
}

struct Node {
    entry: EntryId,
    parent: Option<usize>,
    /// The node of the function, real or inlined, that this one is or lies in.
    owner: usize,
    children: Vec<usize>,
    ranges: Vec<Range<u64>>,
    subroutine: OnceLock<Subroutine>,
    variables: OnceLock<Vec<Variable>>,
}

/// The source function behind real or inlined code.
#[derive(Default)]
pub struct Subroutine {
    pub name: String,
    pub symbol_name: String,
    pub declared_at: Option<Position>,
    /// Where it was inlined, if it was.
    pub call_site: Option<Position>,
    /// False if the optimiser changed how it takes arguments or returns its result.
    pub follows_convention: bool,
    pub is_optimized: bool,
}

/// A function, an inlined call or a block.
#[derive(Clone)]
pub struct Scope {
    function: Arc<Function>,
    node: usize,
}

impl PartialEq for Scope {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.function, &other.function) && self.node == other.node
    }
}

impl DebugInfo {
    pub fn function_at(&self, address: u64) -> Option<Arc<Function>> {
        self.function(*self.index(self.unit_at(address)?).functions.get(address)?)
    }

    pub(super) fn function(&self, id: EntryId) -> Option<Arc<Function>> {
        if let Some(function) = self.functions.lock().get(&id) {
            return Some(function.clone());
        }
        let function = Arc::new(Function::read(&self.entry(id)?));
        Some(self.functions.lock().entry(id).or_insert(function).clone())
    }
}

impl Function {
    fn read(root: &Entry) -> Self {
        let node = |entry: &Entry, parent, owner| Node {
            entry: entry.id(),
            parent,
            owner,
            children: Vec::new(),
            ranges: entry.ranges(),
            subroutine: OnceLock::new(),
            variables: OnceLock::new(),
        };
        let mut nodes = vec![node(root, None, 0)];
        // The node of each entry that the walk is inside of, while those are all scopes.
        let mut path = vec![0];
        root.walk(|entry, depth| {
            path.truncate(depth);
            let Some(&parent) = path.get(depth - 1) else { return };
            let number = nodes.len();
            let owner = match entry.tag() {
                gimli::DW_TAG_lexical_block => nodes[parent].owner,
                gimli::DW_TAG_inlined_subroutine => number,
                _ => return,
            };
            nodes[parent].children.push(number);
            nodes.push(node(entry, Some(parent), owner));
            path.push(number);
        });
        let frame_base = root.location_list(gimli::DW_AT_frame_base);
        Self { info: root.info.this.clone(), nodes, frame_base }
    }

    pub fn root(self: &Arc<Self>) -> Scope {
        Scope { function: self.clone(), node: 0 }
    }

    pub fn scope_at(self: &Arc<Self>, address: u64) -> Scope {
        let mut node = 0;
        let holds =
            |child: &&usize| self.nodes[**child].ranges.iter().any(|r| r.contains(&address));
        while let Some(&child) = self.nodes[node].children.iter().find(holds) {
            node = child;
        }
        Scope { function: self.clone(), node }
    }

    /// The symbols of the functions that were inlined into this one.
    pub(crate) fn inlined_symbols(self: &Arc<Self>) -> Vec<String> {
        let calls = (1..self.nodes.len()).filter(|&node| self.nodes[node].owner == node);
        calls.map(|node| self.root().at(node).subroutine().symbol_name.clone()).collect()
    }

    pub(super) fn scope_of(self: &Arc<Self>, entry: EntryId) -> Option<Scope> {
        let node = self.nodes.binary_search_by_key(&entry, |node| node.entry).ok()?;
        (!self.nodes[node].ranges.is_empty()).then(|| Scope { function: self.clone(), node })
    }
}

impl Scope {
    fn node(&self) -> &Node {
        &self.function.nodes[self.node]
    }

    fn at(&self, node: usize) -> Self {
        Self { function: self.function.clone(), node }
    }

    fn with_entry<T>(&self, node: usize, read: impl FnOnce(&Entry) -> T) -> Option<T> {
        let info = self.function.info.upgrade()?;
        info.entry(self.function.nodes[node].entry).map(|entry| read(&entry))
    }

    /// The real function that holds this code.
    pub fn function(&self) -> &Arc<Function> {
        &self.function
    }

    pub fn ranges(&self) -> &[Range<u64>] {
        &self.node().ranges
    }

    pub fn contains(&self, address: u64) -> bool {
        self.ranges().iter().any(|range| range.contains(&address))
    }

    /// Its first instruction.
    pub fn entry(&self) -> u64 {
        self.ranges().first().map_or(0, |range| range.start)
    }

    /// The outermost scope of the same source function.
    pub fn owner(&self) -> Self {
        self.at(self.node().owner)
    }

    /// The scope around this one in the same source function.
    pub fn enclosing(&self) -> Option<Self> {
        self.node().parent.filter(|_| self.node != self.node().owner).map(|node| self.at(node))
    }

    /// The scope into which this one's source function was inlined.
    pub fn caller(&self) -> Option<Self> {
        self.function.nodes[self.node().owner].parent.map(|node| self.at(node))
    }

    pub fn subroutine(&self) -> &Subroutine {
        let owner = self.node().owner;
        let read = |entry: &Entry| Subroutine {
            name: entry.qualified_name().unwrap_or_else(|| "??".into()),
            symbol_name: entry.symbol_name().unwrap_or_default(),
            declared_at: entry.position(gimli::DW_AT_decl_file, gimli::DW_AT_decl_line),
            call_site: entry.position(gimli::DW_AT_call_file, gimli::DW_AT_call_line),
            // Compilers describe calls only when they optimise.
            is_optimized: entry.flag(gimli::DW_AT_call_all_calls)
                || entry.flag(gimli::DW_AT_GNU_all_call_sites),
            follows_convention: entry.inherited_number(gimli::DW_AT_calling_convention)
                != Some(gimli::DW_CC_nocall.0.into()),
        };
        let subroutine = &self.function.nodes[owner].subroutine;
        subroutine.get_or_init(|| self.with_entry(owner, read).unwrap_or_default())
    }

    pub fn function_type(&self) -> Type {
        self.with_entry(self.node().owner, |entry| entry.function_type(0))
            .unwrap_or_else(Type::void)
    }

    pub fn template_argument(&self, name: &str) -> Option<TemplateArgument> {
        self.with_entry(self.node().owner, |entry| entry.template_argument(name))?
    }

    pub fn return_type(&self) -> Type {
        self.with_entry(self.node().owner, |entry| entry.value_type()).unwrap_or_else(Type::void)
    }

    /// The parameters and variables declared in this very scope.
    pub fn variables(&self) -> &[Variable] {
        let frame_register = self.function.frame_base.as_ref().and_then(LocationList::register);
        let read = |entry: &Entry| entry.variables(frame_register);
        self.node().variables.get_or_init(|| self.with_entry(self.node, read).unwrap_or_default())
    }
}
