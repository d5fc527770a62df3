//! The inline read of `include/tare/fast_read.h`, which explains the gate and the slots.
//!
//! The gate's tag turns away a library with another layout, which is then called instead. The loop
//! over the slots is assembly, so that its cost does not depend on the compiler.

use std::ffi::c_int;

use crate::library::Library;
use crate::sys;

/// `tare_read()`.
///
/// # Safety
/// `set` is an open set of the library's, and `values` has room for all its values.
#[inline(always)]
pub unsafe fn read(library: &Library, set: *mut sys::Set, values: *mut i64) -> c_int {
    #[cfg(all(any(target_arch = "x86_64", target_arch = "aarch64"), target_pointer_width = "64"))]
    // SAFETY: every layout begins with the gate. Its key vouches for the reader, or for the slots
    // and their locks.
    unsafe {
        let key = arch::gate_key(set);
        if key == sys::LAYOUT {
            // The loop ends at a stale slot or at the last one. A lock never changes back.
            let (seen, lock) = arch::read_slots(set, values);
            if lock.read_volatile() == seen as u32 {
                return 0;
            }
        } else if key == sys::LAYOUT_FORMED {
            let reader = set.byte_add(sys::READER_OFFSET).cast::<sys::Reader>();
            return reader.read_volatile()(set, values);
        }
    }
    // SAFETY: the caller's promise.
    unsafe { read_by_call(set, values, library) }
}

/// # Safety
/// As for [`read`].
#[cold]
#[inline(never)]
unsafe fn read_by_call(set: *mut sys::Set, values: *mut i64, library: &Library) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { (library.tare_read)(set, values) }
}

#[cfg(target_arch = "x86_64")]
mod arch {
    use std::arch::asm;
    use std::mem::offset_of;

    use crate::sys::{SLOTS_OFFSET, Set, Slot};

    /// What the gate holds beside the thread's pointer.
    ///
    /// # Safety
    /// `set` is open.
    #[inline(always)]
    pub unsafe fn gate_key(set: *const Set) -> usize {
        let key;
        // SAFETY: the gate is an aligned word, and fs:0 holds the thread's pointer.
        unsafe {
            asm!(
                "mov {key}, [{set}]",
                "sub {key}, fs:0",
                key = lateout(reg) key,
                set = in(reg) set,
                options(nostack),
            );
        }
        key
    }

    /// Gives `seen` and the lock of the slot that it read last, for the caller to compare.
    ///
    /// # Safety
    /// The gate has vouched for the slots, and `values` has room for each.
    #[inline(always)]
    pub unsafe fn read_slots(set: *const Set, values: *mut i64) -> (u64, *const u32) {
        let (seen, lock);
        // SAFETY: the caller's promise. If rdpmc has been forbidden since, the library's handler
        // knows it by the idle prefix, skips it and changes the lock.
        unsafe {
            asm!(
                "xor {at:e}, {at:e}", // the value's offset
                "2:",
                "mov {seen}, [{set} + {at} * {scale} + {slots}]", // with the flags above it
                "mov ecx, [{set} + {at} * {scale} + {slots} + {selector}]",
                ".byte 0x3e",
                "rdpmc",
                "mov ecx, [{set} + {at} * {scale} + {slots} + {unused_bits}]",
                "shl rdx, 32",
                "or rax, rdx",
                "shl rax, cl",
                "sar rax, cl",
                "add rax, [{set} + {at} * {scale} + {slots} + {bias}]",
                "mov rdx, [{set} + {at} * {scale} + {slots} + {lock}]",
                "mov [{values} + {at}], rax",
                "test {seen}, {seen}", // the sign marks the last slot
                "js 3f",
                "add {at}, 8",
                "cmp [rdx], {seen:e}",
                "je 2b",
                "3:",
                set = in(reg) set,
                values = in(reg) values,
                at = out(reg) _,
                seen = out(reg) seen,
                slots = const SLOTS_OFFSET,
                scale = const size_of::<Slot>() / size_of::<i64>(),
                selector = const offset_of!(Slot, selector),
                unused_bits = const offset_of!(Slot, unused_bits),
                bias = const offset_of!(Slot, bias),
                lock = const offset_of!(Slot, lock),
                out("rax") _,
                out("rcx") _,
                out("rdx") lock,
                options(nostack),
            );
        }
        (seen, lock)
    }
}

#[cfg(target_arch = "aarch64")]
mod arch {
    use std::arch::asm;
    use std::mem::offset_of;

    use crate::sys::{SLOTS_OFFSET, Set, Slot};

    /// What the gate holds beside the thread's pointer.
    ///
    /// # Safety
    /// `set` is open.
    #[inline(always)]
    pub unsafe fn gate_key(set: *const Set) -> usize {
        let (gate, thread): (usize, usize);
        // SAFETY: the gate is an aligned word, and any code may read the thread's pointer.
        unsafe {
            asm!(
                "ldr {gate}, [{set}]",
                "mrs {thread}, tpidr_el0",
                gate = lateout(reg) gate,
                thread = lateout(reg) thread,
                set = in(reg) set,
                options(nostack, preserves_flags),
            );
        }
        gate.wrapping_sub(thread)
    }

    // Each `ldp` loads a pair.
    const _: () = assert!(offset_of!(Slot, reader) == 8);
    const _: () = assert!(offset_of!(Slot, bias) == offset_of!(Slot, lock) + 8);

    /// Gives `seen` and the lock of the slot that it read last, for the caller to compare.
    ///
    /// # Safety
    /// The gate has vouched for the slots, and `values` has room for each.
    #[inline(always)]
    pub unsafe fn read_slots(set: *const Set, values: *mut i64) -> (u64, *const u32) {
        let (seen, lock);
        // SAFETY: the caller's promise. A slot's reader is an `mrs` into x17 and a `ret`, and the
        // library handles its faults.
        unsafe {
            asm!(
                "add {slot}, {set}, #{slots}",
                "mov {value}, {values}",
                "2:",
                "ldp {seen}, x17, [{slot}], #{size}", // with the flags above it
                "ldp {lock}, {count}, [{slot}, #-{back_to_lock}]",
                "blr x17",
                "add {count}, {count}, w17, sxtw", // counters are 32 bits wide
                "str {count}, [{value}], #8",
                "tbnz {seen}, #63, 3f", // the sign marks the last slot
                "ldr w17, [{lock}]",
                "cmp w17, {seen:w}",
                "b.eq 2b",
                "3:",
                set = in(reg) set,
                values = in(reg) values,
                slot = out(reg) _,
                value = out(reg) _,
                count = out(reg) _,
                seen = out(reg) seen,
                lock = out(reg) lock,
                slots = const SLOTS_OFFSET,
                size = const size_of::<Slot>(),
                back_to_lock = const size_of::<Slot>() - offset_of!(Slot, lock),
                out("x17") _,
                out("x30") _,
                options(nostack),
            );
        }
        (seen, lock)
    }
}
