//! Prints, in instructions, what a read costs and what tared sets count. `read_cost.c` is its twin.

use std::arch::asm;

use tare_pmc::{Error, Set};

const CALLS: i64 = 200;

/// The least is from a try without an interrupt.
fn least(mut measure: impl FnMut() -> Result<i64, Error>) -> Result<i64, Error> {
    (0..15).try_fold(i64::MAX, |least, _| Ok(least.min(measure()?)))
}

/// The compiler must have `value`, and must forget what memory holds.
#[inline(always)]
fn keep(value: i64) {
    // SAFETY: there is no instruction.
    unsafe { asm!("/* {} */", in(reg) value, options(nostack, preserves_flags)) };
}

#[inline(never)]
fn reads(set: &mut Set) -> Result<(), Error> {
    for _ in 0..CALLS {
        let [cycles, instructions] = set.read()?.exact()?;
        keep(cycles);
        keep(instructions);
    }
    Ok(())
}

macro_rules! nops {
    ($count:expr) => {
        // SAFETY: they do nothing.
        unsafe { asm!(".rept {}", "nop", ".endr", const $count, options(nostack, preserves_flags)) }
    };
}

#[inline(never)]
fn count_nops<const COUNT: usize>(set: &mut Set) -> Result<i64, Error> {
    set.start()?;
    nops!(COUNT);
    Ok(set.stop()?.get(0).expect("a count"))
}

fn main() -> Result<(), Error> {
    for events in ["cycles,instructions", "s = cycles + instructions,instructions"] {
        let mut set = Set::options().require_fast(true).open(events)?;
        let total = least(|| {
            set.start()?;
            reads(&mut set)?;
            set.stop()?.exact().map(|[_, instructions]| instructions)
        })?;
        println!("read {}", total / CALLS);
    }

    let mut set = Set::open("instructions")?;
    set.start()?;
    let between = least(|| {
        let [before] = set.read()?.exact()?;
        nops!(1000);
        set.read()?.exact().map(|[after]| after - before)
    })?;
    println!("between {between}");
    drop(set);

    for events in ["instructions", "instructions,cycles", "instructions,ipc,duration_time"] {
        let set = &mut Set::options().net(true).open(events)?;
        for count in [count_nops::<0>, count_nops::<10>, count_nops::<100>] {
            println!("net {}", least(|| count(set))?);
        }
    }

    for _ in 0..1000 {
        tare_pmc::region!("hundred");
        nops!(100);
    }
    Ok(())
}
