//! Marks regions and requests. `marks early|late PLUGIN` also calls a C library that does, which
//! it loads before or after its own first mark.

use std::ffi::CString;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::{env, mem, panic, thread};

use tare_pmc::{Region, Request, region};

fn load(path: &str) -> extern "C" fn() {
    let path = CString::new(path).unwrap();
    // SAFETY: the test builds the library, and its function has this type.
    unsafe {
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
        assert!(!library.is_null());
        mem::transmute(libc::dlsym(library, c"plugin_mark".as_ptr()))
    }
}

fn poll(task: Pin<&mut impl Future>) -> bool {
    task.poll(&mut Context::from_waker(Waker::noop())).is_ready()
}

/// Request 3 begins here, waits while request 4 is served, and ends in another thread.
fn serve_a_task() {
    let mut polls = [Poll::Pending, Poll::Ready(())].into_iter();
    let work = Region::new("task").run(poll_fn(move |_| polls.next().unwrap()));
    let mut task = Box::pin(Request::run(3, work));
    assert!(!poll(task.as_mut()));
    drop(Request::begin(4));
    assert!(thread::spawn(move || poll(task.as_mut())).join().unwrap());
}

fn main() {
    let words: Vec<String> = env::args().skip(1).collect();
    let load_if = |time: &str| (words.first()? == time).then(|| load(&words[1]));
    let early = load_if("early");
    for (id, kind) in [(1, "GET".into()), (2, format!("a{}", "é".repeat(40)))] {
        let _request = Request::begin(id);
        Request::set_kind(&kind);
        region!("outer");
        region!("inner");
    }
    if let Some(mark) = early.or_else(|| load_if("late")) {
        region!("caller");
        (0..3).for_each(|_| mark());
    }
    let unwound = panic::catch_unwind(|| {
        let _guard = Region::new("un\0wound").enter();
        panic::resume_unwind(Box::new(()));
    });
    assert!(unwound.is_err());
    serve_a_task();
}
