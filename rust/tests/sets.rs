//! Sets of software events, which every machine has.

use std::sync::mpsc::channel;
use std::{io, thread};

use tare_pmc::{Error, Scope, Set, Value};

/// Takes at least `ns` of the thread's time.
fn work(ns: i64) -> Result<(), Error> {
    let mut clock = Set::open("task-clock")?;
    clock.start()?;
    while clock.read()?.exact()? < [ns] {}
    Ok(())
}

#[test]
fn reads_rise_and_a_stopped_set_keeps_its_counts() -> Result<(), Error> {
    let mut set = Set::open("task-clock,page-faults")?;
    assert_eq!(set.event_count(), 2);
    set.start()?;
    let [before, _] = set.read()?.exact()?;
    work(2_000_000)?;
    let last @ [after, _] = set.stop()?.exact()?;
    assert!(after - before >= 1_000_000, "{before} {after}");
    work(100_000)?;
    assert_eq!(set.read()?.exact()?, last);
    set.reset()?;
    assert_eq!(set.read()?.exact()?, [0, 0]);
    Ok(())
}

#[test]
fn what_was_not_counted_is_no_number() -> Result<(), Error> {
    let mut set = Set::options().allow_missing(true).open("no-such-event,task-clock")?;
    set.start()?;
    let counts = set.stop()?;
    assert!(!counts.is_exact());
    assert_eq!(counts.iter().map(|value| value.is_some()).collect::<Vec<_>>(), [false, true]);
    let error = counts.exact::<2>().unwrap_err();
    assert!(error.to_string().starts_with("\"no-such-event\" was not counted: "), "{error}");
    let details = set.details()?;
    assert_eq!((details[0].value, details[0].real), (Value::NotCounted, None));
    assert_eq!((&*details[0].path, &*details[1].unit), ("none", "ns"));
    Ok(())
}

#[test]
fn a_fraction_is_not_exact() -> Result<(), Error> {
    let mut set = Set::open("half = task-clock / (2 * task-clock)")?;
    set.start()?;
    work(100_000)?;
    let error = set.stop()?.exact::<1>().unwrap_err();
    assert!(error.to_string().contains("no whole number"), "{error}");
    assert_eq!(set.details()?[0].real, Some(0.5));
    Ok(())
}

#[test]
fn mistakes_are_errors_that_name_their_cause() -> Result<(), Error> {
    let text = |error: Error| error.to_string();
    assert!(text(Set::open("page-falts").unwrap_err()).contains("page-faults"));
    assert!(text(Set::open("task\0clock").unwrap_err()).contains("zero at byte 4"));
    let beyond = Set::options().scope(Scope::Process(u32::MAX)).open("task-clock");
    assert!(text(beyond.unwrap_err()).contains("4294967295"));

    let mut set = Set::open("task-clock")?;
    let early = set.read().unwrap_err();
    assert!(early.to_string().contains("not started"));
    assert_eq!(io::Error::from(early).kind(), io::ErrorKind::InvalidInput);
    set.start()?;
    assert_eq!(set.start().unwrap_err().errno(), libc::EALREADY);
    assert!(text(set.read()?.exact::<2>().unwrap_err()).contains("2 of a set's 1 values"));
    Ok(())
}

#[test]
fn only_a_wider_scope_counts_another_thread() -> Result<(), Error> {
    const MUCH: i64 = 100_000_000;
    let mut own = Set::open("task-clock")?;
    let mut wide = Set::options().scope(Scope::Inherit).open("task-clock")?;
    let (tell, hear) = channel();
    let worker = thread::spawn(move || hear.recv().map(|()| work(MUCH)));
    own.start()?;
    wide.start()?;
    tell.send(()).unwrap();
    worker.join().unwrap().unwrap()?;
    let ([own], [wide]) = (own.stop()?.exact()?, wide.stop()?.exact()?);
    assert!(wide - own >= MUCH / 2, "{own} {wide}");
    Ok(())
}

#[test]
fn a_lap_gives_details_and_resets() -> Result<(), Error> {
    let mut set = Set::open("task-clock")?;
    set.start()?;
    work(2_000_000)?;
    set.stop()?;
    assert!(matches!(set.lap()?[0].value, Value::Exact(1_000_000..)));
    assert_eq!(set.read()?.exact()?, [0]);
    Ok(())
}

#[test]
fn a_tared_set_knows_its_overhead_and_resumes() -> Result<(), Error> {
    let mut set = Set::options().net(true).open("task-clock")?;
    set.start()?;
    work(20_000_000)?;
    set.stop()?;
    set.resume()?;
    assert!(set.stop()?.exact()? >= [10_000_000]);
    assert!(set.details()?[0].overhead.is_some());
    Ok(())
}

#[test]
fn flags_reach_the_library() -> Result<(), Error> {
    let options = Set::options().syscall_reads(true);
    assert_eq!(options.open("task-clock")?.details()?[0].path, "syscall");
    let strict = options.allow_missing(true).allow_missing(false);
    assert!(strict.open("task-clock,no-such-event").is_err());
    Ok(())
}

#[cfg(feature = "criterion")]
#[test]
fn criterion_takes_one_event_that_adds_up() {
    let refusal = |event| tare_pmc::criterion::Counter::new(event).unwrap_err().to_string();
    assert!(refusal("task-clock,page-faults").contains("one event"));
    assert!(refusal("r = task-clock / cpu-clock").contains("does not add up"));
    assert!(refusal("no-such-event").contains("no-such-event"));
}
