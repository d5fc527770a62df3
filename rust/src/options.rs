use std::ffi::CString;
use std::ptr;

use crate::library::library;
use crate::{Error, Set, sys};

/// Whose work a set counts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// The calling thread. Only this scope is read without entering the kernel.
    #[default]
    Thread,
    /// The calling thread, and the threads that it starts once the set is open.
    Inherit,
    /// Every present and later thread of the process with this id. 0 is the caller's own.
    Process(u32),
    /// The one thread with this kernel id, in any process.
    Task(u32),
    /// Whatever runs on these CPUs, given as a list such as `0,4-7`.
    Cpus(String),
    /// Whatever runs on any CPU.
    AllCpus,
}

/// How to open a [`Set`]. Every flag is off at first.
///
/// ```
/// let set = tare_pmc::Set::options().net(true).require_all(true).open("task-clock");
/// assert!(set.is_ok());
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    flags: u64,
    scope: Scope,
}

macro_rules! flags {
    ($($(#[$doc:meta])* $method:ident = $flag:ident;)*) => {$(
        $(#[$doc])*
        pub fn $method(mut self, on: bool) -> Self {
            self.flags = if on { self.flags | sys::$flag } else { self.flags & !sys::$flag };
            self
        }
    )*};
}

impl Options {
    flags! {
        /// Tares the set: its values leave out the calls on it, each of which costs more. Only for
        /// the thread scope.
        net = NET;
        /// Finishes earlier instructions before a read, and holds later ones back.
        fenced = FENCED;
        /// Gives the hardware back at each stop.
        no_parking = NO_PARKING;
        /// Reads by `read()`, even where a faster path exists.
        syscall_reads = SYSCALL_READS;
        /// Fails rather than fall back to `read()`.
        require_fast = REQUIRE_FAST;
        /// Fails unless every event can be counted.
        require_all = REQUIRE_ALL;
        /// Opens even if names are unknown or no event can be counted.
        allow_missing = ALLOW_MISSING;
        /// Counts kernel mode as well, for events with neither `:u` nor `:k`.
        with_kernel = WITH_KERNEL;
        /// Counts child processes as well, in the inherit and process scopes.
        with_children = WITH_CHILDREN;
        /// Fails if the events would have to take turns on the counters.
        no_multiplexing = NO_MULTIPLEXING;
        /// The same, and goes ahead of other users' events that take turns.
        pinned = PINNED;
    }

    /// Chooses whose work is counted.
    pub fn scope(self, scope: Scope) -> Self {
        Self { scope, ..self }
    }

    /// Opens a comma-separated list of events, stopped.
    ///
    /// # Errors
    /// As for [`Set::open`], and where a flag says so.
    #[inline] // see measure_overhead()
    pub fn open(&self, events: &str) -> Result<Set, Error> {
        let mut set = self.open_in_library(events)?;
        if self.flags & sys::NET != 0 {
            set.measure_overhead()?;
        }
        Ok(set)
    }

    fn open_in_library(&self, events: &str) -> Result<Set, Error> {
        let (scope, id, cpus) = match &self.scope {
            Scope::Thread => (sys::SCOPE_THREAD, 0, None),
            Scope::Inherit => (sys::SCOPE_INHERIT, 0, None),
            Scope::Process(id) => (sys::SCOPE_PROCESS, *id, None),
            Scope::Task(id) => (sys::SCOPE_TASK, *id, None),
            Scope::Cpus(list) => (sys::SCOPE_CPU, 0, Some(c_list(list, "CPUs")?)),
            Scope::AllCpus => (sys::SCOPE_CPU, 0, None),
        };
        let no_such_id = |_| Error::new(libc::ESRCH, format!("no process or thread has id {id}."));
        let options = sys::Options {
            size: size_of::<sys::Options>(),
            flags: self.flags,
            scope,
            pid: id.try_into().map_err(no_such_id)?,
            cpus: cpus.as_ref().map_or(ptr::null(), |list| list.as_ptr()),
        };
        let events = c_list(events, "events")?;
        let mut raw = ptr::null_mut();
        // SAFETY: the strings and the options outlive the call, which keeps none of them.
        Error::check(unsafe { (library().tare_open)(&mut raw, events.as_ptr(), &options) })?;
        // SAFETY: the call succeeded, and nothing else has the set.
        Ok(unsafe { Set::from_raw(raw) })
    }
}

fn c_list(text: &str, what: &str) -> Result<CString, Error> {
    CString::new(text).map_err(|error| {
        let place = error.nul_position();
        let message = format!("the list of {what} has a zero at byte {place}. Take it out.");
        Error::new(libc::EINVAL, message)
    })
}
