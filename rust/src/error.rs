use std::ffi::c_int;
use std::{fmt, io};

use crate::library::{library, owned};

/// A failure. Its text names the thing, the cause and the remedy.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<(c_int, String)>); // one word, so that a read's result stays in registers

impl Error {
    pub(crate) fn new(errno: c_int, message: String) -> Self {
        Self(Box::new((errno, message)))
    }

    /// Passes on a C call's result, unless it is a negative errno.
    #[inline(always)]
    pub(crate) fn check(result: c_int) -> Result<c_int, Self> {
        if result < 0 { Err(Self::last(result)) } else { Ok(result) }
    }

    #[cold]
    fn last(result: c_int) -> Self {
        // SAFETY: the text is never null, and lasts until this thread's next failure.
        Self::new(-result, unsafe { owned((library().tare_last_error)()) })
    }

    /// The positive errno. It is `ENODATA` for counts that were wanted exact and are not.
    pub fn errno(&self) -> i32 {
        self.0.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.1)
    }
}

/// The plain text too, as `unwrap` and a failing `main` print this one.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for Error {}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::new(Self::from_raw_os_error(error.errno()).kind(), error)
    }
}
