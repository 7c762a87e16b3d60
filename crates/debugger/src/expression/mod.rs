//! C++ expressions. Text is parsed to a syntax tree, which is bound once for a place in the code: that
//! resolves its names and types. The [`Bound`] tree then evaluates for all lanes at once.

mod arguments;
mod arithmetic;
mod bind;
mod bound;
mod calls;
mod convenience;
mod effects;
mod evaluate;
mod globals;
mod lexer;
pub(crate) mod library;
mod members;
mod names;
mod operators;
mod parser;
pub(crate) mod primitive;
mod scalar;
mod syntax;
mod type_names;

use wavebreak_symbols::location::Unavailable;

pub(crate) use self::bound::Bound;
pub(crate) use self::effects::{Effect, Outcome, Write};
pub(crate) use self::evaluate::{Evaluation, NULL_IN_APERTURE};
pub(crate) use self::members::hip_vector;
pub(crate) use self::names::{Binder, Environment, Place};
pub(crate) use self::parser::check_syntax;
pub(crate) use self::scalar::Scalar;

type Result<T> = std::result::Result<T, ExpressionError>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum ExpressionError {
    #[error("A syntax error in expression, near `{0}'.")]
    Syntax(String),
    #[error("Invalid number \"{0}\".")]
    InvalidNumber(String),
    #[error("The expression is too long or too deeply nested.")]
    TooComplex,
    #[error("Assignments and calls are not allowed here; == compares.")]
    Effect,
    #[error("Left operand of assignment is not an lvalue.")]
    NotAssignable,
    #[error("A value in a register can be changed only in the innermost frame.")]
    RegisterOfCaller,
    #[error("The array has {0} elements.")]
    ElementCount(u64),
    #[error("A value of more than 64 KiB cannot be copied.")]
    TooLarge,
    #[error("No symbol \"{0}\" in specified context.")]
    NotWithin(String),
    #[error("No address space \"{0}\"; use global, generic, local, private_lane or private_wave.")]
    NoSpace(String),
    #[error("The address has no equivalent in that address space.")]
    OutsideSpace,
    #[error("'{0}' has unknown type; cast it to its declared type")]
    UnknownType(String),
    #[error("'{0}' has unknown return type; cast the call to its declared return type")]
    UnknownResult(String),
    #[error("Cannot perform a call on an expression that is not a function.")]
    NotFunction,
    #[error("Cannot evaluate function {0} -- may be inlined")]
    NoCode(String),
    #[error("You can't do that without a process to debug.")]
    NoProcess,
    #[error("{0} is known only once the program has stopped; use threadIdx, blockIdx or $_lane.")]
    OnlyAtStop(String),
    #[error("The argument is not a string.")]
    NotText,
    #[error("No symbol \"{0}\" in current context.")]
    NoSymbol(String),
    #[error("There is no member named {0}.")]
    NoMember(String),
    #[error("History has not yet reached ${0}.")]
    NoHistory(String),
    #[error("Attempt to extract a component of a value that is not a structure.")]
    NotRecord,
    #[error("Attempt to take contents of a non-pointer value.")]
    NotPointer,
    #[error("Attempt to take address of value not located in memory.")]
    NotInMemory,
    #[error("Cannot subscript something of type `{0}'.")]
    NotIndexable(String),
    #[error("Argument to arithmetic operation not a number or boolean.")]
    NotNumber,
    #[error("Integer-only operation on a value that is not an integer.")]
    NotInteger,
    #[error("The size of type `{0}' is not known.")]
    UnknownSize(String),
    #[error("Invalid cast.")]
    InvalidCast,
    #[error("The count after @ must be a positive number that is known now.")]
    InvalidRepeat,
    #[error("Functions of the program cannot be called on the GPU.")]
    Call,
    #[error("Wrong number of arguments for {0}.")]
    ArgumentCount(String),
    #[error("No such vector element.")]
    OutOfBounds,
    #[error("Division by zero")]
    DivisionByZero,
    #[error(transparent)]
    CallFailed(#[from] crate::backend::CallFailure),
    #[error("No frame selected.")]
    NoFrame,
    #[error("{}", unavailable_message(.0))]
    Unavailable(#[from] Unavailable),
}

fn unavailable_message(reason: &Unavailable) -> String {
    match reason {
        Unavailable::OptimizedOut => "value has been optimized out".into(),
        Unavailable::Unreadable(address) => format!("Cannot access memory at address {address}"),
        _ => format!("value is {reason}"),
    }
}
