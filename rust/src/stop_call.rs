//! The call of `tare_stop()`, made by the same instructions wherever it is inlined.
//!
//! They are counted. A tared set takes out what they cost in a trial, so the compiler must not be
//! free to choose others.

use std::ffi::c_int;

use crate::sys;

/// The arguments, and then the function.
#[derive(Debug)]
#[repr(C)]
pub struct StopCall {
    pub set: *mut sys::Set,
    pub values: *mut i64,
    pub function: sys::Reader,
}

impl StopCall {
    /// # Safety
    /// `set` is open, `values` has room for its values, and `function` is its library's.
    #[inline(always)]
    pub unsafe fn make(&mut self) -> c_int {
        let result;
        #[cfg(target_arch = "x86_64")]
        // SAFETY: the caller's promise, and the C calling convention.
        unsafe {
            std::arch::asm!(
                "mov rdi, [rcx]",
                "mov rsi, [rcx + 8]",
                "call [rcx + 16]",
                in("rcx") self,
                lateout("eax") result,
                clobber_abi("C"),
            );
        }
        #[cfg(target_arch = "aarch64")]
        // SAFETY: the caller's promise, and the C calling convention.
        unsafe {
            std::arch::asm!(
                "ldp x0, x1, [x2]",
                "ldr x2, [x2, #16]",
                "blr x2",
                in("x2") self,
                lateout("w0") result,
                clobber_abi("C"),
            );
        }
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        // SAFETY: the caller's promise.
        unsafe {
            result = (self.function)(self.set, self.values);
        }
        result
    }
}
