//! Has the C compiler hold the crate's declarations against the headers.

use std::io::Write;
use std::mem::offset_of;
use std::process::{Command, Stdio};

#[allow(dead_code)] // the crate uses what this does not
#[path = "../src/sys.rs"]
mod sys;

fn size_of_field<S, F>(_: fn(&S) -> &F) -> usize {
    size_of::<F>()
}

macro_rules! fields {
    ($rust:ident = $c:literal: $($field:ident)*) => {
        [$(format!(
            "offsetof(struct {0}, {1}) == {2} && sizeof((struct {0} *)0)->{1} == {3}",
            $c,
            stringify!($field),
            offset_of!(sys::$rust, $field),
            size_of_field(|whole: &sys::$rust| &whole.$field),
        )),*]
    };
}

#[test]
fn structs_and_constants_are_the_headers() {
    let mut facts = vec![
        // These two may grow at the end, as the library is told their sizes.
        format!("sizeof(struct tare_options) >= {}", size_of::<sys::Options>()),
        format!("sizeof(struct tare_detail) >= {}", size_of::<sys::Detail>()),
        format!("sizeof(struct tare_slot) == {}", size_of::<sys::Slot>()),
        "TARE_SLOT_LAST == 1U << 31".into(),
        format!("!__builtin_strcmp(TARE_VERSION, {:?})", env!("CARGO_PKG_VERSION")),
    ];
    facts.extend(fields!(Options = "tare_options": size flags scope pid cpus));
    facts.extend(fields!(Detail = "tare_detail": name value raw real unit enabled_ns running_ns));
    facts.extend(fields!(Detail = "tare_detail": coverage status path cause path_reason error));
    facts.extend(fields!(Detail = "tare_detail": overhead));
    facts.extend(fields!(Slot = "tare_slot": seen flags lock bias));
    #[cfg(target_arch = "x86_64")]
    facts.extend(fields!(Slot = "tare_slot": selector unused_bits));
    #[cfg(not(target_arch = "x86_64"))]
    facts.extend(fields!(Slot = "tare_slot": reader));
    for (name, value) in sys::CONSTANTS {
        facts.push(format!("(uint64_t)TARE_{name} == {value:#x}"));
    }

    let mut compiler = Command::new("cc")
        .args(["-fsyntax-only", "-Ilibtare/include", "-xc", "-"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let mut source = compiler.stdin.take().unwrap();
    writeln!(source, "#include <tare/sample.h>").unwrap();
    for fact in facts {
        writeln!(source, "_Static_assert({fact}, {fact:?});").unwrap();
    }
    drop(source);
    assert!(compiler.wait().unwrap().success());
}
