//! Compiles libtare as `src/CMakeLists.txt` does, or finds an installed one.
//!
//! `libtare/` holds links to the C sources, so that `cargo vendor` takes them along.

mod event_tables;
mod presets;

use std::env;
use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SOURCES: &str = "libtare/src";
const HEADERS: &str = "libtare/include";

fn main() -> ExitCode {
    match link() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("tare-pmc: {error}");
            ExitCode::FAILURE
        }
    }
}

fn link() -> Result<()> {
    println!("cargo::rerun-if-changed=build");
    let target = env::var("TARGET")?;
    if !target.contains("-linux-gnu") || target.ends_with("32") {
        let remedy = r#"[target.'cfg(all(target_os = "linux", target_env = "gnu"))'.dependencies]"#;
        return Err(format!(
            "cannot build for {target}: tare needs Linux and glibc, with their usual ABI. List tare-pmc under {remedy}."
        )
        .into());
    }
    if env::var_os("CARGO_FEATURE_INSTALLED").is_some() {
        find_installed()
    } else {
        compile(Path::new(&env::var_os("OUT_DIR").ok_or("no OUT_DIR")?))
    }
}

fn find_installed() -> Result<()> {
    pkg_config::Config::new().atleast_version(env!("CARGO_PKG_VERSION")).probe("tare").map_err(
        |cause| {
            format!(
                "cannot find an installed tare. Add PREFIX/lib/pkgconfig to PKG_CONFIG_PATH, or \
                 leave out the feature `installed`.\n{cause}"
            )
        },
    )?;
    Ok(())
}

fn compile(out: &Path) -> Result<()> {
    println!("cargo::rerun-if-changed={SOURCES}");
    println!("cargo::rerun-if-changed={HEADERS}");
    println!("cargo::rerun-if-env-changed=OBJCOPY");
    let sources = Path::new(SOURCES);
    let files = files_under(sources).map_err(|cause| {
        format!("cannot read {SOURCES}: {cause}. Check tare out with its symbolic links.")
    })?;
    let named = |extension| {
        let has_it = move |file: &&PathBuf| file.extension().is_some_and(|own| own == extension);
        files.iter().filter(has_it)
    };
    let builtin_presets = out.join("builtin_presets.c");
    fs::write(&builtin_presets, presets::source(named("presets"))?)?;
    let tables = event_tables::source(&sources.join("events/tables/lists"))?;
    fs::write(out.join("event_tables.inc"), tables)?;

    let mut build = cc::Build::new();
    // Optimised in every profile, as the costs of reads and marks are those of this level.
    build.opt_level(2).std("gnu11").warnings(false);
    build.includes([sources, Path::new(HEADERS), out]);
    build.define("_GNU_SOURCE", None).define("NDEBUG", None);
    // Hides the API too. A C library in the process must call its own libtare, never half of ours.
    build.define("visibility(kind)", r#"visibility("hidden")"#);
    build.flag("-fvisibility=hidden");
    build.flag("-fno-lto").flag("-fno-plt");
    build.force_frame_pointer(false).flag("-fomit-frame-pointer");

    let (marks, others): (Vec<_>, Vec<_>) = named("c").partition(|file| file.ends_with("marks.c"));
    let mut objects =
        (build.clone().files(others).file(builtin_presets)).try_compile_intermediates()?;
    let mut with_descriptors = build.clone();
    with_descriptors.flag_if_supported("-mtls-dialect=gnu2");
    objects.extend(with_descriptors.files(marks).try_compile_intermediates()?);

    let joined = out.join("tare.o");
    join(&build.try_get_compiler()?, &objects, &joined)?;
    build.object(joined).try_compile("tare")?;
    Ok(())
}

/// One object brings every constructor along, and its inner names can be made local. In an archive
/// they would clash with those of the program's other C libraries.
fn join(compiler: &cc::Tool, objects: &[PathBuf], joined: &Path) -> Result<()> {
    let link = ["-r", "-nostdlib", "-o"];
    run(compiler.to_command().args(link).arg(joined).args(objects))?;
    let objcopy = match env::var_os("OBJCOPY") {
        Some(chosen) => chosen,
        None => run(compiler.to_command().arg("-print-prog-name=objcopy"))?.into(),
    };
    let localise = ["--wildcard", "--keep-global-symbol=tare_*"];
    run(Command::new(objcopy).args(localise).arg(joined))
        .map_err(|cause| format!("{cause}\nInstall binutils for the target, or set OBJCOPY."))?;
    Ok(())
}

/// Gives the command's output, trimmed.
fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let done = (command.output()).map_err(|cause| format!("cannot run {program}: {cause}"))?;
    if !done.status.success() {
        let messages = String::from_utf8_lossy(&done.stderr);
        return Err(format!("{program} failed: {messages}").into());
    }
    Ok(String::from_utf8(done.stdout)?.trim().to_owned())
}

/// Sorted, since the order of the preset files is that of a listing.
fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            files.extend(files_under(&path)?);
        } else {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

/// A C string literal.
fn literal(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        match byte {
            b' '..=b'~' if !b"\"\\?".contains(&byte) => text.push(byte.into()),
            _ => text += &format!("\\{byte:03o}"),
        }
    }
    text + "\""
}
