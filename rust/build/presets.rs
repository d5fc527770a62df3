//! Writes the preset files as C strings with an index, as `cmake/Presets.cmake` does.
//! `src/events/tables/preset_file.h` describes the tables.

use std::fs;
use std::path::PathBuf;

use crate::{Result, literal};

const HEADINGS: [&str; 5] = ["title", "aliases", "match", "core-type", "inherits"];
const OPENING: &str = "[cpu ";

/// Offsets are in the file, and strings are C initialisers.
#[derive(Default)]
struct Section {
    name: String,
    start: usize,
    end: usize,
    source_line: usize,
    heading: String,
    entries: Vec<String>,
    matches: Vec<String>,
}

impl Section {
    fn add(&mut self, line: &str, offset: usize) -> Result<()> {
        let (key, rest) = line.split_once(':').unwrap_or_default();
        if key == "source" {
            self.source_line = offset;
        } else if HEADINGS.contains(&key) {
            let text = rest.split('#').next().unwrap_or_default().trim();
            let start = offset + line.len() - rest.trim_start().len();
            let kind = key.to_uppercase().replace('-', "_");
            self.heading += &format!("[STATEMENT_{kind}] = {{{start}, {}}}, ", text.len());
            if key == "match" && !text.ends_with("-any") {
                self.matches = text.split(", ").map(models).collect::<Result<_>>()?;
            }
        } else if !line.is_empty() && !line.starts_with('#') {
            let head = line.split(['=', '[']).next().unwrap_or_default().trim_end();
            let (keyword, name) = head.rsplit_once(' ').unwrap_or(("", head));
            if head == line || !["", "event", "group", "describe"].contains(&keyword.trim_end()) {
                return Err(format!("cannot index this line of the presets: {line}").into());
            }
            let (column, length) = (head.len() - name.len(), name.len());
            self.entries.push(format!("{{{offset}, {}, {column}, {length}}}", self.source_line));
        }
        Ok(())
    }
}

/// A `struct preset_match` for an item such as `AuthenticAMD-25-10..1F`.
fn models(item: &str) -> Result<String> {
    let [vendor, family, range] = item.split('-').collect::<Vec<_>>()[..] else {
        return Err(format!("cannot index {item} in the presets").into());
    };
    let (first, last) = range.split_once("..").unwrap_or((range, range));
    let base = if vendor == "arm" { "0x" } else { "" };
    Ok(format!("{{{base}{family}, 0x{first}, 0x{last}}}"))
}

fn sections_of(text: &str) -> Result<Vec<Section>> {
    let mut sections = Vec::new();
    let mut offset = 0;
    for whole_line in text.split_inclusive('\n') {
        let line = whole_line.trim_end_matches('\n');
        if let Some(length) = line.strip_prefix(OPENING).and_then(|rest| rest.find(']')) {
            let name = format!("{{{}, {length}}}", offset + OPENING.len());
            sections.push(Section { name, start: offset + line.len(), ..Section::default() });
        } else if let Some(section) = sections.last_mut() {
            section.add(line, offset)?;
        }
        offset += whole_line.len();
        if let Some(section) = sections.last_mut() {
            section.end = offset;
        }
    }
    Ok(sections)
}

/// Appends rows with the row of zeros that ends them, and gives the place of the first.
fn append(table: &mut Vec<String>, rows: Vec<String>) -> usize {
    let first = table.len();
    table.extend(rows);
    table.push("{0}".into());
    first
}

/// The text of `builtin_presets.c`.
pub fn source<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> Result<String> {
    let mut source = String::from("#include \"events/tables/preset_file.h\"\n");
    let [mut files, mut entries, mut matches, mut sections] = [const { Vec::new() }; 4];
    for (file, path) in paths.enumerate() {
        let text = fs::read_to_string(path)?;
        let file_name = literal(path.file_name().unwrap_or_default().as_encoded_bytes());
        source += &format!("static const char text{file}[] = {};\n", literal(text.as_bytes()));
        files.push(format!("{{{file_name}, SLICE(text{file})}}"));
        for section in sections_of(&text)? {
            let Section { name, start, end, heading, .. } = section;
            let first_entry = append(&mut entries, section.entries);
            let first_match = append(&mut matches, section.matches);
            let heading = if heading.is_empty() { "{0}" } else { &heading };
            sections.push(format!(
                "{{.file = {file}, .first_entry = {first_entry}, .first_match = {first_match}, \
                 .name = {name}, .body = {{{start}, {end} - {start}}}, .heading = {{{heading}}}}}"
            ));
        }
    }
    source += &format!("const size_t builtin_preset_file_count = {};\n", files.len());
    source += &format!("const size_t builtin_preset_section_count = {};\n", sections.len());
    for (row, table, rows) in [
        ("file", "files", files),
        ("entry", "entries", entries),
        ("match", "matches", matches),
        ("section", "sections", sections),
    ] {
        let rows = rows.join(",\n");
        source += &format!("const struct preset_{row} builtin_preset_{table}[] = {{\n{rows}}};\n");
    }
    Ok(source)
}
