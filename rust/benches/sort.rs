//! `cargo bench --features criterion` counts what two sorts execute. `EVENT` chooses another event.
#![allow(missing_docs)] // Criterion's macros make public functions

use criterion::{BatchSize, Criterion, criterion_group, criterion_main};
use tare_pmc::criterion::{Counter, counting};

fn sorts(criterion: &mut Criterion<Counter>) {
    let numbers: Vec<u32> = (0..1000u32).map(|n| n.wrapping_mul(2_654_435_761)).collect();
    let mut bench = |name, sort: fn(&mut [u32])| {
        criterion.bench_function(name, |bencher| {
            bencher.iter_batched_ref(|| numbers.clone(), |copy| sort(copy), BatchSize::SmallInput);
        });
    };
    bench("stable", <[u32]>::sort);
    bench("unstable", <[u32]>::sort_unstable);
}

criterion_group! {
    name = benches;
    config = counting(std::env::var("EVENT").as_deref().unwrap_or("instructions"));
    targets = sorts
}
criterion_main!(benches);
