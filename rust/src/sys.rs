//! The types and constants of the C headers. `tests/layout.rs` has a C compiler check each.

use std::ffi::{c_char, c_int, c_void};

/// `struct tare_set`, which is opaque.
#[repr(C)]
pub struct Set([u8; 0]);

/// `struct tare_region`, which is opaque.
#[repr(C)]
pub struct Region([u8; 0]);

#[repr(C)]
pub struct Options {
    pub size: usize,
    pub flags: u64,
    pub scope: i32,
    pub pid: i32,
    pub cpus: *const c_char,
}

#[repr(C)]
pub struct Detail {
    pub name: *const c_char,
    pub value: i64,
    pub raw: i64,
    pub real: f64,
    pub unit: *const c_char,
    pub enabled_ns: u64,
    pub running_ns: u64,
    pub coverage: f64,
    pub status: i32,
    pub path: i32,
    pub cause: *const c_char,
    pub path_reason: *const c_char,
    pub error: i64,
    pub overhead: f64,
}

#[repr(C)]
pub struct Slot {
    pub seen: u32,
    pub flags: u32,
    #[cfg(target_arch = "x86_64")]
    pub selector: u32,
    #[cfg(target_arch = "x86_64")]
    pub unused_bits: u32,
    #[cfg(not(target_arch = "x86_64"))]
    pub reader: u64,
    pub lock: *const u32,
    pub bias: u64,
}

/// The type of every call that gives values.
pub type Reader = unsafe extern "C" fn(*mut Set, *mut i64) -> c_int;

/// `tare_trial`.
pub type Trial = unsafe extern "C" fn(*mut c_void) -> c_int;

macro_rules! constants {
    ($($name:ident: $type:ty = $value:expr;)*) => {
        $(pub const $name: $type = $value;)*
        /// Each name, which in C begins with `TARE_`, and its value.
        #[allow(dead_code)] // only the test of the layout reads it
        pub const CONSTANTS: &[(&str, i64)] = &[$((stringify!($name), $name as i64)),*];
    };
}

constants! {
    MISSING: i64 = i64::MIN;
    MAX_KIND: usize = 48;

    EXACT: i32 = 0;
    ESTIMATED: i32 = 1;

    SCOPE_THREAD: i32 = 0;
    SCOPE_INHERIT: i32 = 1;
    SCOPE_PROCESS: i32 = 2;
    SCOPE_TASK: i32 = 3;
    SCOPE_CPU: i32 = 4;

    FENCED: u64 = 1 << 0;
    NO_PARKING: u64 = 1 << 1;
    SYSCALL_READS: u64 = 1 << 2;
    REQUIRE_FAST: u64 = 1 << 3;
    REQUIRE_ALL: u64 = 1 << 4;
    ALLOW_MISSING: u64 = 1 << 5;
    WITH_KERNEL: u64 = 1 << 6;
    WITH_CHILDREN: u64 = 1 << 7;
    NO_MULTIPLEXING: u64 = 1 << 9;
    PINNED: u64 = 1 << 10;
    NET: u64 = 1 << 14;

    LAYOUT: usize = 0x10;
    LAYOUT_FORMED: usize = 0x20;
    READER_OFFSET: usize = 8;
    SLOTS_OFFSET: usize = 64;
}
