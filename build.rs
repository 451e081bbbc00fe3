//! Lists the knowledge files, so that adding one takes no code.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

const DATA: &str = "src/knowledge/data";

fn main() -> io::Result<()> {
    let output = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    for topic in ["causes", "known_bugs", "majors", "sdk_changes", "signatures"] {
        let extension = if topic == "sdk_changes" { ".tsv" } else { ".toml" };
        let mut names = Vec::new();
        for entry in fs::read_dir(Path::new(DATA).join(topic))? {
            let file = entry?.file_name();
            names.extend(file.to_string_lossy().strip_suffix(extension).map(str::to_owned));
        }
        names.sort();
        let row = |name: &String| {
            let path = format!(
                "concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/{DATA}/{topic}/{name}{extension}\")"
            );
            format!("({name:?}, include_str!({path})),\n")
        };
        let rows: String = names.iter().map(row).collect();
        fs::write(output.join(format!("{topic}.rs")), format!("&[\n{rows}]\n"))?;
    }
    println!("cargo::rerun-if-changed={DATA}");
    Ok(())
}
