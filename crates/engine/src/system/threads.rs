//! Threads whose failure, to start or to finish, is an error like any other. Someone is always waiting for them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread::{Builder, Scope};

use crate::{Error, Result};

pub fn spawn<'s>(scope: &'s Scope<'s, '_>, work: impl FnOnce() + Send + 's) -> Result<()> {
    Builder::new().spawn_scoped(scope, work).map(drop).map_err(Error::NoThread)
}

/// Does two things at once.
pub(crate) fn both<A: Send, B>(
    one: impl FnOnce() -> Result<A> + Send,
    other: impl FnOnce() -> Result<B>,
) -> Result<(A, B)> {
    let mut first = Err(Error::Bug("a thread did not run".into()));
    let second = std::thread::scope(|scope| spawn(scope, || first = contain(one)).and_then(|()| other()))?;
    Ok((first?, second))
}

/// Turns a panic in `work` into an error.
pub fn contain<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let said = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::Bug(said.unwrap_or("a thread panicked").into()))
    })
}
