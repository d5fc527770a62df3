//! Writes the vendors' lists as C strings, as `cmake/EventTables.cmake` does.

use std::fs;
use std::path::Path;

use crate::{Result, literal};

const FIRST_KEY: u8 = 128;

/// The first argument of each use of a macro in the index.
fn arguments<'a>(index: &'a str, opening: &'a str) -> impl Iterator<Item = &'a str> {
    let uses = index.lines().filter_map(move |line| line.strip_prefix(opening));
    uses.filter_map(|rest| rest.split([',', ')']).next())
}

/// Each `@key` becomes one byte, and takes the blank after it along.
fn with_short_keys(text: &str, keys: &[&str]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for line in text.lines() {
        let mut parts = line.split('@');
        bytes.extend(parts.next().unwrap_or_default().as_bytes());
        for key in parts.map(str::trim_end) {
            let place = keys.iter().position(|known| *known == key);
            let place = place.ok_or_else(|| format!("index.def has no list {key}"))?;
            bytes.push(FIRST_KEY + u8::try_from(place)?);
        }
        bytes.push(b'\n');
    }
    Ok(bytes)
}

/// The text of `event_tables.inc`.
pub fn source(lists: &Path) -> Result<String> {
    let index = fs::read_to_string(lists.join("index.def"))?;
    let keys: Vec<_> = arguments(&index, "LIST(").collect();
    let mut source = String::new();
    for (opening, is_packed) in [("PLAIN_FILE(", false), ("PACKED_FILE(", true)] {
        for name in arguments(&index, opening) {
            let text = fs::read_to_string(lists.join(format!("{name}.events")))?;
            let mut bytes = with_short_keys(&text, &keys)?;
            let size = bytes.len();
            if is_packed {
                bytes = miniz_oxide::deflate::compress_to_vec(&bytes, 6);
            }
            source += &format!("static const char {name}_bytes[] = {};\n", literal(&bytes));
            source += &format!("enum {{ {name}_size = {size} }};\n");
        }
    }
    Ok(source)
}
