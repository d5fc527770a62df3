use std::time::Duration;

use crate::library::{library, owned};
use crate::sys;

/// A value with its status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    /// Counted all the time. A ratio or an energy is rounded; see [`Detail::real`].
    Exact(i64),
    /// Counted for part of the time, and scaled up.
    Estimated(i64),
    /// [`Detail::cause`] says why.
    NotCounted,
}

/// All that is known about one value.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Detail {
    /// As written in the list.
    pub name: String,
    /// What a read gives.
    pub value: Value,
    /// The value in `unit`, with its fraction, if it was counted.
    pub real: Option<f64>,
    /// `ns` for example, or empty for a plain count.
    pub unit: String,
    /// What a start and a stop add to the value, in `unit`, if that is known. A `net` set has taken
    /// it out.
    pub overhead: Option<f64>,
    /// The time for which the count was wanted.
    pub enabled: Duration,
    /// The time for which it was taken.
    pub running: Duration,
    /// The share of the time that was counted, 0 to 1.
    pub coverage: f64,
    /// Why the value is not exact, or empty.
    pub cause: String,
    /// How it is read: `rdpmc`, `mrs`, `software`, `syscall` or `none`.
    pub path: String,
    /// Why it is read by that path.
    pub path_reason: String,
}

impl Detail {
    /// # Safety
    /// The library filled `raw`, and its set is still open.
    pub(crate) unsafe fn from_raw(raw: &sys::Detail) -> Self {
        let value = match raw.status {
            _ if raw.value == sys::MISSING => Value::NotCounted,
            sys::EXACT => Value::Exact(raw.value),
            sys::ESTIMATED => Value::Estimated(raw.value),
            _ => Value::NotCounted,
        };
        // SAFETY: a detail's strings and a path's name are never null.
        let [name, unit, cause, path, path_reason] = unsafe {
            let path = (library().tare_path_name)(raw.path);
            [raw.name, raw.unit, raw.cause, path, raw.path_reason].map(|text| owned(text))
        };
        Self {
            name,
            value,
            real: (!raw.real.is_nan()).then_some(raw.real),
            unit,
            overhead: (!raw.overhead.is_nan()).then_some(raw.overhead),
            enabled: Duration::from_nanos(raw.enabled_ns),
            running: Duration::from_nanos(raw.running_ns),
            coverage: raw.coverage,
            cause,
            path,
            path_reason,
        }
    }
}
