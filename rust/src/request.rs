use std::future::poll_fn;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::pin::pin;

use crate::library::{Library, library};
use crate::sys;

/// The request that this thread works on, for `tare record`. It ends when dropped.
///
/// ```
/// use tare_pmc::Request;
///
/// let _request = Request::begin(42);
/// Request::set_kind("GET");
/// // the work
/// ```
///
/// A thread works on one request at a time, so requests do not nest. The marks never block or
/// fail, and do next to nothing while nobody records. In async code, use [`Request::run`].
#[derive(Debug)]
#[must_use = "the request ends when this is dropped"]
pub struct Request {
    id: u64,
    library: &'static Library,
    on_its_thread: PhantomData<*const ()>,
}

impl Request {
    /// Begins a request. The report calls it by `id`.
    #[inline]
    pub fn begin(id: u64) -> Self {
        let library = library();
        // SAFETY: a mark has no conditions outside a signal handler.
        unsafe { (library.tare_request_begin)(id) };
        Self { id, library, on_its_thread: PhantomData }
    }

    /// Gives this thread's open request a kind, such as `GET`. A report compares it with requests
    /// of the same kind. At most 48 bytes are kept.
    #[inline]
    pub fn set_kind(kind: &str) {
        let mut text = [0; sys::MAX_KIND + 1];
        let length = kind.len().min(sys::MAX_KIND);
        text[..length].copy_from_slice(&kind.as_bytes()[..length]);
        // SAFETY: the text ends with a zero, and is copied.
        unsafe { (library().tare_request_kind)(text.as_ptr().cast()) };
    }

    /// Sets the request aside, for any thread to resume.
    #[inline]
    pub fn pause(self) -> PausedRequest {
        let request = ManuallyDrop::new(self);
        // SAFETY: as for the begin.
        unsafe { (request.library.tare_request_pause)() };
        PausedRequest { id: request.id }
    }

    /// Runs a future as a request, which is paused between polls and may move between threads.
    ///
    /// It begins at the first poll. Tasks that the future spawns are outside it.
    pub async fn run<F: Future>(id: u64, future: F) -> F::Output {
        let mut future = pin!(future);
        let mut paused = None;
        poll_fn(|context| {
            let request = paused.take().map_or_else(|| Self::begin(id), PausedRequest::resume);
            let progress = future.as_mut().poll(context);
            if progress.is_pending() {
                paused = Some(request.pause());
            }
            progress
        })
        .await
    }
}

impl Drop for Request {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: as for the begin.
        unsafe { (self.library.tare_request_end)() };
    }
}

/// A [`Request`] that no thread works on. If it is dropped, the request never ends.
#[derive(Debug)]
#[must_use = "the request never ends unless it is resumed"]
pub struct PausedRequest {
    id: u64,
}

impl PausedRequest {
    /// Goes on with the request in this thread.
    #[inline]
    pub fn resume(self) -> Request {
        let library = library();
        // SAFETY: as for the begin.
        unsafe { (library.tare_request_resume)(self.id) };
        Request { id: self.id, library, on_its_thread: PhantomData }
    }
}
