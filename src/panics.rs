//! Catches a panic, so that one object's fault stops nothing else.
//!
//! A panic's message may quote users' text, as one about a slice does. So only its place in the source is kept.

use std::{
    cell::Cell,
    fmt,
    panic::{AssertUnwindSafe, catch_unwind},
};

use futures::FutureExt;

thread_local! {
    /// Left by the hook for whoever catches the panic, which happens on the same thread.
    static LOCATION: Cell<Option<String>> = const { Cell::new(None) };
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Panicked {
    location: Option<String>,
}

impl Panicked {
    fn just_now() -> Self {
        Self {
            location: LOCATION.take(),
        }
    }
}

impl fmt::Display for Panicked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.location {
            Some(location) => write!(f, "an internal error at {location}"),
            None => write!(f, "an internal error"),
        }
    }
}

/// From now on, `report` is told where each panic happened, and no panic's message is printed.
pub fn report_only_locations(report: fn(&str)) {
    std::panic::set_hook(Box::new(move |panic| {
        let location = panic
            .location()
            .map(|place| format!("{}:{}", place.file(), place.line()));
        report(location.as_deref().unwrap_or_default());
        LOCATION.set(location);
    }));
}

/// `work` must do whatever might panic before it changes anything that is shared.
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, Panicked> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|_| Panicked::just_now())
}

/// As [`catch`], for a future.
pub async fn catch_async<T>(work: impl Future<Output = T>) -> Result<T, Panicked> {
    AssertUnwindSafe(work)
        .catch_unwind()
        .await
        .map_err(|_| Panicked::just_now())
}

/// For tests: panics if `text` has the words `precedent-panic-in-PLACE`. A release build has none of this.
#[cfg(any(test, debug_assertions))]
pub fn inject(place: &str, text: impl AsRef<[u8]>) {
    let marker = format!("precedent-panic-in-{place}");
    assert!(
        memchr::memmem::find(text.as_ref(), marker.as_bytes()).is_none(),
        "this message quotes planted-text"
    );
}

#[cfg(not(any(test, debug_assertions)))]
pub fn inject(_place: &str, _text: impl AsRef<[u8]>) {}
