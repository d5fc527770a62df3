//! A measurement for Criterion 0.8, which counts one event in place of the time.
//!
//! ```no_run
//! use criterion::{Criterion, criterion_group, criterion_main};
//! use tare_pmc::criterion::{Counter, counting};
//!
//! fn parse(c: &mut Criterion<Counter>) {
//!     c.bench_function("parse", |b| b.iter(|| std::hint::black_box("1.5").parse::<f64>()));
//! }
//!
//! criterion_group!(name = benches; config = counting("instructions"); targets = parse);
//! criterion_main!(benches);
//! ```

use std::cell::{Cell, RefCell};
use std::env;
use std::path::{Path, PathBuf};

use ::criterion::measurement::{Measurement, ValueFormatter, WallTime};
use ::criterion::{Criterion, Throughput};

use crate::{Detail, Error, Set, Value};

/// Criterion with a [`Counter`] of `event`.
///
/// Each event's results have their own folder, so no run is compared with one of another event.
/// Plots are off, as Criterion cannot draw samples that are all equal.
///
/// # Panics
/// If [`Counter::new`] fails, with its text.
#[inline] // as Options::open() is
#[track_caller]
pub fn counting(event: &str) -> Criterion<Counter> {
    let counter = match Counter::new(event) {
        Ok(counter) => counter,
        Err(error) => panic!("{error}"),
    };
    let folder = results_folder().join(folder_name(event.trim()));
    (Criterion::default().with_measurement(counter)).output_directory(&folder).without_plots()
}

/// Beside Criterion's own, which would take any folder inside it for a benchmark's.
fn results_folder() -> PathBuf {
    if let Some(chosen) = env::var_os("CRITERION_HOME") {
        return chosen.into();
    }
    let program = env::current_exe().unwrap_or_default();
    let target = program.ancestors().find(|folder| folder.join("CACHEDIR.TAG").exists());
    target.unwrap_or(Path::new("target")).join("criterion-tare")
}

/// No two events get the same name.
fn folder_name(event: &str) -> String {
    let escape = |byte: u8| match byte {
        b'-' | b'_' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
        _ => format!("%{byte:02x}"),
    };
    event.bytes().map(escape).collect()
}

/// Counts one event of the benchmark's thread, less the cost of the counting itself.
///
/// A sample that was not counted ends the benchmark with a panic that gives the cause. The first
/// estimate is announced on standard error.
#[derive(Debug)]
pub struct Counter {
    set: RefCell<Set>,
    units: Units,
    has_warned: Cell<bool>,
}

impl Counter {
    /// For `Criterion::with_measurement`. [`counting`] also keeps events' results apart.
    ///
    /// # Errors
    /// Unless `event` is one event or formula that can be counted here, and is no ratio or rate.
    #[inline] // as Options::open() is
    pub fn new(event: &str) -> Result<Self, Error> {
        let refusal =
            |cause| Error::new(libc::EINVAL, format!("cannot measure {event:?}: {cause}"));
        let mut set = Set::options().net(true).require_all(true).open(event)?;
        if set.event_count() != 1 {
            return Err(refusal("Criterion takes one event. Make a group of benchmarks for each."));
        }
        set.start()?;
        let adds_up = set.adds_up()?;
        set.stop()?;
        if !adds_up {
            return Err(refusal("a ratio does not add up over iterations. Count its events."));
        }
        let units = Units::of(&set.details()?[0]);
        Ok(Self { set: set.into(), units, has_warned: false.into() })
    }

    #[cold]
    fn inexact_value(&self, set: &Set) -> Result<f64, Error> {
        let Detail { name, value, real, cause, .. } = &set.details()?[0];
        if matches!(value, Value::Estimated(_)) && !self.has_warned.replace(true) {
            eprintln!("tare: some samples of {name:?} are estimates: {cause}");
        }
        real.ok_or_else(|| Error::new(libc::ENODATA, format!("{name:?} was not counted: {cause}")))
    }
}

/// Criterion has no way to return a failure.
#[inline(always)]
fn or_panic<T>(result: Result<T, Error>) -> T {
    result.unwrap_or_else(|error| panic!("{error}"))
}

impl Measurement for Counter {
    type Intermediate = ();
    type Value = f64;

    #[inline(always)]
    fn start(&self) {
        or_panic(self.set.borrow_mut().start());
    }

    #[inline(always)]
    fn end(&self, (): ()) -> f64 {
        let mut set = self.set.borrow_mut();
        let counts = or_panic(set.stop());
        match counts.get(0) {
            Some(count) if counts.is_exact() => count as f64,
            _ => or_panic(self.inexact_value(&set)),
        }
    }

    fn add(&self, first: &f64, second: &f64) -> f64 {
        first + second
    }

    fn zero(&self) -> f64 {
        0.0
    }

    fn to_f64(&self, value: &f64) -> f64 {
        *value
    }

    fn formatter(&self) -> &dyn ValueFormatter {
        if self.units.plain == "ns" { WallTime.formatter() } else { &self.units }
    }
}

#[derive(Debug)]
struct Units {
    plain: &'static str,
    thousands: [&'static str; 3],
    per_byte: &'static str,
    per_bit: &'static str,
    per_element: &'static str,
}

impl Units {
    /// The names are leaked, as Criterion wants them static.
    fn of(detail: &Detail) -> Self {
        let unit = if detail.unit.is_empty() { &detail.name } else { &detail.unit };
        let name = |before, after| &*format!("{before}{unit}{after}").leak();
        Self {
            plain: name("", ""),
            thousands: [name("k ", ""), name("M ", ""), name("G ", "")],
            per_byte: name("", "/byte"),
            per_bit: name("", "/bit"),
            per_element: name("", "/element"),
        }
    }
}

fn divide(values: &mut [f64], divisor: f64) {
    values.iter_mut().for_each(|value| *value /= divisor);
}

impl ValueFormatter for Units {
    fn scale_values(&self, mut typical: f64, values: &mut [f64]) -> &'static str {
        let mut unit = self.plain;
        for larger in self.thousands {
            if typical >= 1e5 {
                (typical, unit) = (typical / 1e3, larger);
                divide(values, 1e3);
            }
        }
        unit
    }

    fn scale_throughputs(&self, _: f64, work: &Throughput, values: &mut [f64]) -> &'static str {
        let (amount, unit) = match *work {
            Throughput::Bytes(bytes) | Throughput::BytesDecimal(bytes) => (bytes, self.per_byte),
            Throughput::Bits(bits) => (bits, self.per_bit),
            Throughput::Elements(elements) | Throughput::ElementsAndBytes { elements, .. } => {
                (elements, self.per_element)
            }
        };
        divide(values, amount as f64);
        unit
    }

    fn scale_for_machines(&self, _: &mut [f64]) -> &'static str {
        self.plain
    }
}
