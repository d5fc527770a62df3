//! Performance counters for Linux that a program reads from inside itself.
//!
//! ```
//! # fn main() -> Result<(), tare_pmc::Error> {
//! let mut set = tare_pmc::Set::open("task-clock,page-faults")?;
//! set.start()?;
//! std::hint::black_box(vec![1u8; 1 << 20]);
//! let [ns, faults] = set.stop()?.exact()?;
//! println!("{ns} ns, {faults} page faults");
//! # Ok(()) }
//! ```
//!
//! - A [`Set`] counts events. `tare list` shows their names.
//! - [`region!`] and [`Region`] mark parts of a program, for `tare run`.
//! - A [`Request`] ties the samples of `tare record` to one request.
//! - The feature `criterion` adds a module of that name, with a measurement for Criterion.
//!
//! The crate compiles its own libtare. With the feature `installed` it links to the one that
//! pkg-config finds.

mod counts;
#[cfg(feature = "criterion")]
pub mod criterion;
mod detail;
mod error;
mod fast_read;
mod library;
mod options;
mod region;
mod request;
mod set;
mod stop_call;
mod sys;

pub use counts::Counts;
pub use detail::{Detail, Value};
pub use error::Error;
pub use options::{Options, Scope};
pub use region::{Region, RegionGuard};
pub use request::{PausedRequest, Request};
pub use set::Set;
