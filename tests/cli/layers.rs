//! Holds the imports to the table in `docs/architecture.md`.

use regex::Regex;
use walkdir::WalkDir;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const PURE: [&str; 7] = ["base", "facts", "knowledge", "lookup", "report", "checks", "render"];

#[test]
fn each_layer_imports_only_what_the_architecture_allows() {
    let page = include_str!("../../docs/architecture.md");
    let rows = Regex::new(r"(?m)^\| `(\w+)/` \|.*\| ([^|]*) \|$").unwrap();
    let import = Regex::new(r"crate::([a-z_]+)::").unwrap();
    let outside = Regex::new(r"std::(fs|env::var|process|net)|cfg!?\((windows|unix)").unwrap();
    assert_eq!(rows.captures_iter(page).count(), 11);
    for row in rows.captures_iter(page) {
        let (layer, allowed) = (&row[1], &row[2]);
        for file in WalkDir::new(format!("{ROOT}/src/{layer}"))
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file())
        {
            let source = std::fs::read_to_string(file.path()).unwrap();
            let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
            for used in import.captures_iter(code) {
                assert!(
                    used[1] == *layer || allowed.contains(&used[1]),
                    "{} uses {}",
                    file.path().display(),
                    &used[1]
                );
            }
            assert!(
                !PURE.contains(&layer) || !outside.is_match(code),
                "{} is not pure",
                file.path().display()
            );
        }
    }
}
