use std::fmt;

use crate::{Detail, Error, Set, Value, sys};

/// A set's values at one read or stop, in the order of its list.
///
/// No method gives a number for a value that was not counted:
///
/// ```
/// # fn main() -> Result<(), tare_pmc::Error> {
/// let mut set = tare_pmc::Set::options().allow_missing(true).open("task-clock,no-such-event")?;
/// set.start()?;
/// let counts = set.stop()?;
/// assert!(counts.get(0).is_some());
/// assert_eq!(counts.get(1), None);
/// assert!(counts.exact::<2>().is_err());
/// # Ok(()) }
/// ```
#[derive(Clone, Copy)]
pub struct Counts<'set> {
    pub(crate) set: &'set Set,
    pub(crate) values: &'set [i64],
    pub(crate) is_exact: bool,
}

impl Counts<'_> {
    /// All the values, as in `let [cycles, instructions] = set.stop()?.exact()?`.
    ///
    /// # Errors
    /// If a value was not counted, is an estimate or has a fraction. The error names it and the
    /// cause. It is an error too if the set does not have `N` values.
    #[inline(always)]
    pub fn exact<const N: usize>(self) -> Result<[i64; N], Error> {
        if !self.is_exact {
            return Err(why_not_exact(self.set));
        }
        self.values.try_into().map_err(|_| wrong_count(self.set, N))
    }

    /// Whether every value was counted all the time, and is a whole number. If not,
    /// [`Set::details`] says which and why.
    #[inline]
    pub fn is_exact(self) -> bool {
        self.is_exact
    }

    /// One value, or `None` if it was not counted. Unless [`is_exact`](Self::is_exact), it may be
    /// an estimate, or a ratio that was rounded.
    ///
    /// # Panics
    /// If the set has no value at `index`.
    #[inline]
    #[track_caller]
    pub fn get(self, index: usize) -> Option<i64> {
        counted(self.values[index])
    }

    /// Each value, as [`get`](Self::get) gives it.
    #[inline]
    pub fn iter(self) -> impl ExactSizeIterator<Item = Option<i64>> {
        self.values.iter().copied().map(counted)
    }
}

impl fmt::Debug for Counts<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let values: Vec<_> = self.iter().collect();
        let mut fields = formatter.debug_struct("Counts");
        fields.field("values", &values).field("is_exact", &self.is_exact).finish()
    }
}

#[inline]
fn counted(value: i64) -> Option<i64> {
    (value != sys::MISSING).then_some(value)
}

#[cold]
fn wrong_count(set: &Set, wanted: usize) -> Error {
    let count = set.event_count();
    let message = format!("cannot give {wanted} of a set's {count} values. Take them all.");
    Error::new(libc::EINVAL, message)
}

#[cold]
fn why_not_exact(set: &Set) -> Error {
    let details = match set.details() {
        Ok(details) => details,
        Err(error) => return error,
    };
    // A running set has gone on since its read, and may have no fault by now.
    let fault = details.iter().find_map(fault_of);
    let general = "a value is an estimate, was rounded or was not counted. See Set::details().";
    Error::new(libc::ENODATA, fault.unwrap_or_else(|| general.into()))
}

fn fault_of(detail: &Detail) -> Option<String> {
    let (name, cause) = (&detail.name, detail.cause.trim_end_matches('.'));
    match detail.value {
        Value::NotCounted => Some(format!("{name:?} was not counted: {cause}.")),
        Value::Estimated(_) => {
            Some(format!("{name:?} is an estimate: {cause}. Counts::get() accepts one."))
        }
        Value::Exact(whole) => (detail.real != Some(whole as f64))
            .then(|| format!("{name:?} is no whole number. Take `real` from Set::details().")),
    }
}
