use std::ffi::{c_int, c_void};

use crate::library::{Library, library};
use crate::stop_call::StopCall;
use crate::{Counts, Detail, Error, Options, fast_read, sys};

/// Events that are counted together, with one value for each name in the list.
///
/// A set counts the thread that opened it, in user mode, and cannot leave that thread:
///
/// ```compile_fail,E0277
/// let mut set = tare_pmc::Set::open("task-clock").unwrap();
/// std::thread::spawn(move || set.start());
/// ```
#[derive(Debug)]
pub struct Set {
    raw: *mut sys::Set, // which also makes this neither Send nor Sync
    values: Vec<i64>,   // written only through pointers, so that the one in `stop` stays valid
    library: &'static Library,
    stop: StopCall,
}

impl Set {
    /// Opens a comma-separated list of events, stopped.
    ///
    /// If only some events cannot be counted here, the set opens and those have no value.
    ///
    /// # Errors
    /// If a name is unknown, or nothing in the list can be counted.
    pub fn open(events: &str) -> Result<Self, Error> {
        Self::options().open(events)
    }

    /// For opening a set with flags, or with another scope.
    pub fn options() -> Options {
        Options::default()
    }

    /// # Safety
    /// `raw` is an open set of [`library`]'s, and has no other owner.
    pub(crate) unsafe fn from_raw(raw: *mut sys::Set) -> Self {
        let library = library();
        // SAFETY: the caller's promise. The call fails only for a null set.
        let count = unsafe { (library.tare_event_count)(raw) } as usize;
        // Not zeros, which could leave the page to be faulted in during a measurement.
        let mut values = vec![sys::MISSING; count];
        let stop = StopCall { set: raw, values: values.as_mut_ptr(), function: library.tare_stop };
        Self { raw, values, library, stop }
    }

    /// Has the library price this crate's code between a start and a stop. A debug build has much.
    ///
    /// It is inline so that the trial is compiled like the caller's own starts and stops, in a
    /// crate that may be optimised otherwise than this one.
    #[inline]
    pub(crate) fn measure_overhead(&mut self) -> Result<(), Error> {
        #[inline(always)]
        fn start_and_stop(set: &mut Set) -> Result<(), Error> {
            set.start()?;
            set.stop()?;
            Ok(())
        }
        #[inline]
        unsafe extern "C" fn trial(set: *mut c_void) -> c_int {
            // SAFETY: this is the context below, which nothing else uses during the call.
            let set = unsafe { &mut *set.cast() };
            start_and_stop(set).map_or_else(|error| -error.errno(), |()| 0)
        }
        let (measure, raw) = (self.library.tare_measure_overhead, self.raw);
        // SAFETY: the set is open, and the library keeps neither the trial nor its context.
        Error::check(unsafe { measure(raw, trial, (&raw mut *self).cast()) })?;
        Ok(())
    }

    /// The number of values.
    pub fn event_count(&self) -> usize {
        self.values.len()
    }

    /// Starts counting from zero.
    ///
    /// # Errors
    /// If the set is running, or the kernel refuses.
    #[inline(always)]
    pub fn start(&mut self) -> Result<(), Error> {
        // SAFETY: the set is open.
        Error::check(unsafe { (self.library.tare_start)(self.raw) })?;
        Ok(())
    }

    /// Gives the counts since the last start or reset, or a stopped set's final counts.
    ///
    /// Hardware counters are read inline. Nothing is allocated.
    ///
    /// # Errors
    /// If the set has never been started, or came through a fork.
    #[inline(always)]
    pub fn read(&mut self) -> Result<Counts<'_>, Error> {
        // SAFETY: the set is the library's and open, and there is room for each value.
        let result = unsafe { fast_read::read(self.library, self.raw, self.values.as_mut_ptr()) };
        self.counts(result)
    }

    /// Stops counting and gives the final counts.
    ///
    /// # Errors
    /// If the set is not running.
    #[inline(always)]
    pub fn stop(&mut self) -> Result<Counts<'_>, Error> {
        // SAFETY: the set is open, and there is room for each value.
        let result = unsafe { self.stop.make() };
        self.counts(result)
    }

    /// Starts a stopped set again and keeps its counts.
    ///
    /// # Errors
    /// If the set is running, or is of the thread scope and not [`net`](Options::net).
    #[inline(always)]
    pub fn resume(&mut self) -> Result<(), Error> {
        // SAFETY: the set is open.
        Error::check(unsafe { (self.library.tare_resume)(self.raw) })?;
        Ok(())
    }

    /// Sets the counts to zero. A running set runs on.
    ///
    /// # Errors
    /// If the set came through a fork.
    #[inline(always)]
    pub fn reset(&mut self) -> Result<(), Error> {
        // SAFETY: the set is open.
        Error::check(unsafe { (self.library.tare_reset)(self.raw) })?;
        Ok(())
    }

    /// Like [`read`](Self::read), with all that is known about each value. Before the first start
    /// it gives names and paths, and nothing is counted.
    ///
    /// # Errors
    /// If the set came through a fork.
    pub fn details(&self) -> Result<Vec<Detail>, Error> {
        self.described_by(self.library.tare_details)
    }

    /// [`details`](Self::details) and [`reset`](Self::reset) at one instant, for counting by
    /// intervals. Making the details falls into the next interval.
    ///
    /// # Errors
    /// If the set came through a fork.
    pub fn lap(&mut self) -> Result<Vec<Detail>, Error> {
        self.described_by(self.library.tare_lap)
    }

    /// Whether a running set's values can be summed over intervals. Ratios and rates cannot.
    #[cfg_attr(not(feature = "criterion"), allow(dead_code))]
    pub(crate) fn adds_up(&mut self) -> Result<bool, Error> {
        let totals = self.values.as_mut_ptr();
        // SAFETY: the set is open, and there is a total for each value.
        Error::check(unsafe {
            totals.write_bytes(0, self.event_count());
            (self.library.tare_accumulate)(self.raw, totals)
        })?;
        Ok(!self.values.contains(&sys::MISSING))
    }

    #[inline(always)]
    fn counts(&self, result: c_int) -> Result<Counts<'_>, Error> {
        Ok(Counts { is_exact: Error::check(result)? == 0, set: self, values: &self.values })
    }

    fn described_by(
        &self,
        call: unsafe extern "C" fn(*mut sys::Set, *mut sys::Detail, usize) -> c_int,
    ) -> Result<Vec<Detail>, Error> {
        let mut raw = Vec::with_capacity(self.event_count());
        // SAFETY: the set is open. A call that succeeds fills a detail for each value, and their
        // strings last as long as the set.
        unsafe {
            Error::check(call(self.raw, raw.as_mut_ptr(), size_of::<sys::Detail>()))?;
            raw.set_len(self.event_count());
            Ok(raw.iter().map(|detail| Detail::from_raw(detail)).collect())
        }
    }
}

impl Drop for Set {
    fn drop(&mut self) {
        // SAFETY: the set is open, and no call on it is under way or can follow.
        unsafe { (self.library.tare_close)(self.raw) };
    }
}
