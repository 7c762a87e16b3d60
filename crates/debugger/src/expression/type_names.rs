//! Parses the names of types, and names with scopes and template arguments.

use wavebreak_symbols::types::PointerKind;

use super::lexer::Token;
use super::parser::{MAX_NESTING, Parser};
use super::primitive;
use super::syntax::{Modifier, TypeName};

const QUALIFIERS: [&str; 2] = ["const", "volatile"];
const TAGS: [&str; 4] = ["struct", "class", "union", "enum"];

impl Parser<'_> {
    /// Takes nothing unless `parse` succeeds.
    pub fn attempt<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        (self.nesting < MAX_NESTING).then_some(())?;
        let mut ahead = Self { nesting: self.nesting + 1, ..*self };
        let parsed = parse(&mut ahead)?;
        self.tokens = ahead.tokens;
        Some(parsed)
    }

    /// Takes `(TYPE)` if that is what comes next.
    pub fn parenthesized_type(&mut self) -> Option<TypeName> {
        self.attempt(|ahead| {
            let name = ahead.type_between("(", ")")?;
            let starts_operand = match ahead.peek() {
                Some(Token::Punctuation(sign)) => ["!", "~", "{"].contains(sign),
                next => next.is_some(),
            };
            (starts_operand || ahead.is_type(&name)).then_some(name)
        })
    }

    pub fn type_between(&mut self, open: &str, close: &str) -> Option<TypeName> {
        self.attempt(|ahead| {
            ahead.eat(open).then_some(())?;
            ahead.type_name().filter(|_| ahead.eat(close))
        })
    }

    /// False if the same tokens are an expression, as `a[3]` and `f(x)` may be.
    pub fn is_type(&self, name: &TypeName) -> bool {
        let is_decisive =
            |modifier: &Modifier| matches!(modifier, Modifier::Pointer(_) | Modifier::Qualifier(_));
        name.is_tagged
            || name.name.split(' ').all(primitive::is_keyword)
            || name.modifiers.first().is_some_and(is_decisive)
            || (self.names_type)(&name.name)
    }

    pub fn type_name(&mut self) -> Option<TypeName> {
        let mut modifiers = self.qualifiers();
        let is_tagged = self.word(|word| TAGS.contains(&word)).is_some();
        let keywords: Vec<_> = std::iter::from_fn(|| self.word(primitive::is_keyword)).collect();
        let name = if keywords.is_empty() { self.qualified_name()? } else { keywords.join(" ") };
        modifiers.extend(self.qualifiers());
        modifiers.extend(self.declarator());
        Some(TypeName { name, is_tagged, modifiers })
    }

    fn qualifiers(&mut self) -> Vec<Modifier> {
        let mut next = || QUALIFIERS.into_iter().find(|known| self.word(|w| w == *known).is_some());
        std::iter::from_fn(|| next().map(Modifier::Qualifier)).collect()
    }

    /// Such as `*`, `(*)[4]` or `(*)(int)`.
    fn declarator(&mut self) -> Vec<Modifier> {
        let mut modifiers = Vec::new();
        while let Some(sign) = self.eat_any(&["*", "&", "&&"]) {
            modifiers.push(Modifier::Pointer(match sign {
                "*" => PointerKind::Pointer,
                "&" => PointerKind::Reference,
                _ => PointerKind::Rvalue,
            }));
            modifiers.extend(self.qualifiers());
        }
        let inner = self.attempt(|ahead| {
            let is_pointer =
                ahead.eat("(") && matches!(ahead.peek()?, Token::Punctuation("*" | "&"));
            is_pointer.then(|| ahead.declarator()).filter(|_| ahead.eat(")"))
        });
        let suffixes: Vec<_> = std::iter::from_fn(|| self.attempt(Self::suffix)).collect();
        modifiers.extend(suffixes.into_iter().rev().chain(inner.into_iter().flatten()));
        modifiers
    }

    fn suffix(&mut self) -> Option<Modifier> {
        if self.eat_any(&["[", "("])? == "[" {
            let Token::Literal(_, count) = self.peek()? else { return None };
            self.advance();
            return self.eat("]").then_some(Modifier::Array(*count));
        }
        let mut parameters = Vec::new();
        while !self.eat(")") {
            (parameters.is_empty() || self.eat(",")).then_some(())?;
            parameters.push(self.type_name()?);
        }
        parameters.retain(|found| found.name != "void" || !found.modifiers.is_empty());
        Some(Modifier::Function(parameters))
    }

    pub fn qualified_name(&mut self) -> Option<String> {
        let mut name = String::from(self.eat_any(&["::"]).unwrap_or_default());
        loop {
            name += self.word(|_| true)?;
            name += self.attempt(Self::template_arguments).as_deref().unwrap_or_default();
            let Some(separator) = self.eat_any(&["::"]) else { return Some(name) };
            name += separator;
        }
    }

    /// Takes `<...>` where it could not sensibly be two comparisons.
    fn template_arguments(&mut self) -> Option<String> {
        let start = self.tokens.first()?.1;
        self.eat("<").then_some(())?;
        let (mut depth, mut parentheses) = (1, 0u32);
        while depth > 0 {
            match self.peek()? {
                Token::Punctuation("<") => depth += 1,
                Token::Punctuation(">") => depth -= 1,
                Token::Punctuation(">>") if depth > 1 => depth -= 2,
                Token::Punctuation("(") => parentheses += 1,
                Token::Punctuation(")") => parentheses = parentheses.checked_sub(1)?,
                Token::Punctuation("::" | "," | "*" | "&" | "-" | "[" | "]") => {}
                Token::Word(_) | Token::Literal(..) => {}
                _ => return None,
            }
            self.advance();
        }
        let is_sign = |next: &(Token, &str)| matches!(next.0, Token::Punctuation(")" | "}" | ">"));
        let ends_type = match self.tokens {
            [] | [(Token::Punctuation("*" | "&"), _)] | [(Token::Word("const"), _), ..] => true,
            [(Token::Punctuation("::" | "("), _), ..] => true,
            [(Token::Punctuation("*" | "&"), _), (Token::Punctuation("*"), _), next, ..]
            | [(Token::Punctuation("*" | "&"), _), next, ..]
            | [next, ..] => is_sign(next),
        };
        let rest = self.tokens.first().map_or(0, |(_, rest)| rest.len());
        ends_type.then(|| start[..start.len() - rest].trim_end().into())
    }
}
