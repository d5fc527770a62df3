//! Chooses the copy of libtare that this crate calls.
//!
//! The process may have loaded `libtare.so` too, for a C library or for a hook of `tare run`. Two
//! copies would keep two trees of regions and compete for the counters, so that one is preferred.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem;
use std::sync::OnceLock;

use crate::sys;

macro_rules! calls {
    ($(fn $name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        unsafe extern "C" {
            $(fn $name($(_: $parameter),*) $(-> $result)?;)*
        }

        /// The functions of one copy. A call through a pointer never enters the dynamic linker.
        #[derive(Debug)]
        pub struct Library {
            $(pub $name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        impl Library {
            const LINKED: Self = Self { $($name),* };

            /// `None` if the copy is too old to have them all.
            ///
            /// # Safety
            /// `handle` is `dlopen`'s for a libtare of our major version, and is never closed.
            unsafe fn behind(handle: *mut c_void) -> Option<Self> {
                Some(Self {$(
                    // SAFETY: the name ends with a zero, and the function has the header's type.
                    // A null address becomes `None`.
                    $name: unsafe {
                        let name = concat!(stringify!($name), "\0").as_ptr().cast();
                        mem::transmute::<
                            *mut c_void,
                            Option<unsafe extern "C" fn($($parameter),*) $(-> $result)?>,
                        >(libc::dlsym(handle, name))?
                    },
                )*})
            }
        }
    };
}

calls! {
    fn tare_open(*mut *mut sys::Set, *const c_char, *const sys::Options) -> c_int;
    fn tare_close(*mut sys::Set) -> c_int;
    fn tare_start(*mut sys::Set) -> c_int;
    fn tare_read(*mut sys::Set, *mut i64) -> c_int;
    fn tare_reset(*mut sys::Set) -> c_int;
    fn tare_accumulate(*mut sys::Set, *mut i64) -> c_int;
    fn tare_stop(*mut sys::Set, *mut i64) -> c_int;
    fn tare_resume(*mut sys::Set) -> c_int;
    fn tare_measure_overhead(*mut sys::Set, sys::Trial, *mut c_void) -> c_int;
    fn tare_details(*mut sys::Set, *mut sys::Detail, usize) -> c_int;
    fn tare_lap(*mut sys::Set, *mut sys::Detail, usize) -> c_int;
    fn tare_event_count(*const sys::Set) -> c_int;
    fn tare_path_name(c_int) -> *const c_char;
    fn tare_last_error() -> *const c_char;
    fn tare_region_handle(*const c_char) -> *const sys::Region;
    fn tare_region_enter(*const sys::Region) -> c_int;
    fn tare_region_leave(*const sys::Region) -> c_int;
    fn tare_request_begin(u64);
    fn tare_request_end();
    fn tare_request_pause();
    fn tare_request_resume(u64);
    fn tare_request_kind(*const c_char);
}

/// The copy is chosen at the first call, and stays loaded.
#[inline]
pub fn library() -> &'static Library {
    static CHOSEN: OnceLock<Library> = OnceLock::new();
    CHOSEN.get_or_init(|| {
        // SAFETY: the soname has the major version, and nothing closes the handle.
        let shared = hold(c"libtare.so.0").and_then(|handle| unsafe { Library::behind(handle) });
        shared.unwrap_or_else(|| {
            stay_loaded();
            Library::LINKED
        })
    })
}

/// Keeps a file loaded for good, if it is loaded now.
fn hold(file: &CStr) -> Option<*mut c_void> {
    let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
    // SAFETY: the name is a C string. Nothing is loaded, so no constructor runs.
    let handle = unsafe { libc::dlopen(file.as_ptr(), flags) };
    // SAFETY: this only clears our failure, which the program could take for its own.
    unsafe { libc::dlerror() };
    (!handle.is_null()).then_some(handle)
}

/// In a plugin, libtare's signal and thread-exit handlers would outlive a `dlclose`.
fn stay_loaded() {
    let object_at = |address: *const c_void| {
        // SAFETY: zeros are a valid `Dl_info`, and `dladdr` only compares the address.
        unsafe {
            let mut object: libc::Dl_info = mem::zeroed();
            (libc::dladdr(address, &mut object) != 0).then_some(object)
        }
    };
    // SAFETY: `getauxval` has no conditions.
    let program = object_at(unsafe { libc::getauxval(libc::AT_PHDR) } as _);
    let own = object_at(stay_loaded as *const c_void);
    if let Some((own, _)) = (own.zip(program)).filter(|(a, b)| a.dli_fbase != b.dli_fbase) {
        // SAFETY: the name is the dynamic linker's C string, and lasts as long as this code.
        hold(unsafe { CStr::from_ptr(own.dli_fname) });
    }
}

/// Copies a string of the library's.
///
/// # Safety
/// `text` is a C string.
pub unsafe fn owned(text: *const c_char) -> String {
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}
