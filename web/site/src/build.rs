//! Puts the page together from the engine, `web/page` and the report's own style and script.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use wasm_bindgen_cli_support::Bindgen;

const TARGET: &str = "wasm32-unknown-unknown";

/// Each file of the repository that the site has as it is, and its directory there.
const COPIED: [(&str, &str); 10] = [
    ("web/page/index.html", ""),
    ("web/page/icon.svg", ""),
    ("web/page/page.css", ""),
    ("web/page/page.js", ""),
    ("web/page/engine.js", ""),
    ("src/output/render/html/theme.css", ""),
    ("src/output/render/html/report.css", ""),
    ("src/output/render/html/report.js", ""),
    ("testdata/example/out.json", "example"),
    ("testdata/example/machine.json", "example"),
];

/// Returns the site's directory.
pub fn site() -> Result<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).context("no workspace")?;
    let (site, bindings) = (root.join("target/site"), root.join("target/bindings"));
    let module = compile(root)?;
    let mut bindgen = Bindgen::new();
    bindgen.input_path(module).no_modules(true)?.typescript(true).remove_name_section(true);
    bindgen.generate(&bindings)?;
    for (file, directory) in COPIED {
        let (from, directory) = (root.join(file), site.join(directory));
        fs::create_dir_all(&directory)?;
        fs::copy(&from, directory.join(from.file_name().unwrap_or_default())).context(file)?;
    }
    fs::copy(bindings.join("stackscan_engine_bg.wasm"), site.join("engine.wasm"))?;
    // As one script, the worker can start from memory, and so under the page's own policy.
    let parts = [bindings.join("stackscan_engine.js"), root.join("web/page/worker.js")];
    let parts = parts.iter().map(fs::read_to_string).collect::<Result<Vec<_>, _>>()?;
    fs::write(site.join("worker.js"), parts.join("\n"))?;
    Ok(site)
}

fn compile(root: &Path) -> Result<PathBuf> {
    let mut rustc = Command::new("rustc");
    let libraries = rustc.args(["--print", "target-libdir", "--target", TARGET]).output()?.stdout;
    if !Path::new(String::from_utf8(libraries)?.trim()).exists() {
        run(Command::new("rustup").args(["target", "add", TARGET]))
            .with_context(|| format!("Rust's standard library for {TARGET} is not installed"))?;
    }
    run(Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
        .args(["build", "--locked", "--package", "stackscan-engine", "--profile", "web"])
        .args(["--target", TARGET, "--target-dir", "target"])
        .current_dir(root))?;
    Ok(root.join("target").join(TARGET).join("web/stackscan_engine.wasm"))
}

fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command.status().with_context(|| format!("cannot start {program}"))?;
    ensure!(status.success(), "{program} failed");
    Ok(())
}
