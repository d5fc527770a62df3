//! Counts the page faults of touching 1,000 fresh pages.

use tare_pmc::Set;

const PAGES: usize = 1000;

fn main() -> Result<(), tare_pmc::Error> {
    // SAFETY: sysconf() has no conditions.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let memory = fresh_memory(PAGES * page);

    let mut set = Set::open("page-faults")?;
    set.start()?;
    for index in 0..PAGES {
        memory[index * page] = 1;
    }
    let [faults] = set.stop()?.exact()?;
    println!("{faults} page faults");
    Ok(())
}

/// The allocator's memory could be touched already, or lie in huge pages.
fn fresh_memory(size: usize) -> &'static mut [u8] {
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANON);
    // SAFETY: the mapping is new, holds zeros, and is never unmapped.
    unsafe {
        let start = libc::mmap(std::ptr::null_mut(), size, access, kind, -1, 0);
        assert_ne!(start, libc::MAP_FAILED);
        libc::madvise(start, size, libc::MADV_NOHUGEPAGE);
        std::slice::from_raw_parts_mut(start.cast(), size)
    }
}
