use std::ffi::c_int;
use std::future::poll_fn;
use std::pin::pin;

use crate::library::library;
use crate::sys;

type Mark = unsafe extern "C" fn(*const sys::Region) -> c_int;

/// Marks the rest of the scope as a region, for `tare run`.
///
/// ```no_run
/// fn solve() {
///     tare_pmc::region!("solve");
///     // the work
/// }
/// ```
///
/// The name is looked up once, so it must be a constant. [`Region`] takes any other.
#[macro_export]
macro_rules! region {
    ($name:expr) => {
        let _guard = {
            static REGION: ::std::sync::OnceLock<$crate::Region> = ::std::sync::OnceLock::new();
            REGION.get_or_init(|| $crate::Region::new(const { $name })).enter()
        };
    };
}

/// A region's name, looked up once. Any thread may use it.
///
/// Regions nest and recurse, and each thread has its own. `TARE_EVENTS` chooses the events and
/// `TARE_OUTPUT` the folder. Marks never fail: the report names any mistake.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    handle: *const sys::Region,
    enter: Mark,
    leave: Mark,
}

// SAFETY: any thread may use a handle, for as long as the process lives.
unsafe impl Send for Region {}
// SAFETY: as for Send. Nothing changes what a handle points to.
unsafe impl Sync for Region {}

impl Region {
    /// Looks a name up. The library keeps each name until the process ends.
    pub fn new(name: &str) -> Self {
        let library = library();
        let name = name.replace('\0', "\\x00") + "\0";
        Self {
            // SAFETY: the name ends with a zero, and is copied.
            handle: unsafe { (library.tare_region_handle)(name.as_ptr().cast()) },
            enter: library.tare_region_enter,
            leave: library.tare_region_leave,
        }
    }

    /// Begins a call of the region, which ends when the guard is dropped.
    #[inline(always)]
    pub fn enter(self) -> RegionGuard {
        // SAFETY: the handle is the library's, or null, which it refuses.
        unsafe { (self.enter)(self.handle) };
        RegionGuard { handle: self.handle, leave: self.leave }
    }

    /// Runs a future inside the region. Each poll is a call, so other tasks' work stays out.
    pub async fn run<F: Future>(self, future: F) -> F::Output {
        let mut future = pin!(future);
        poll_fn(|context| {
            let _guard = self.enter();
            future.as_mut().poll(context)
        })
        .await
    }
}

/// An open call of a [`Region`]. It stays on its thread, and ends when dropped, by a panic too.
///
/// Do not hold one across an `await`: use [`Region::run`].
#[derive(Debug)]
#[must_use = "the region ends when this is dropped"]
pub struct RegionGuard {
    handle: *const sys::Region,
    leave: Mark,
}

impl Drop for RegionGuard {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: as for the begin. An end out of order is only noted.
        unsafe { (self.leave)(self.handle) };
    }
}
