//! Records what a major release of a provider removes or changes. The arguments are two unpacked
//! npm packages: the last release of the previous major version, and the newest release of the new
//! major version.
//!
//! ```sh
//! cargo run --example refresh_majors -- aws-6.83.4/package aws-7.48.0/package
//! ```

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

const SDK_CHANGES_DIRECTORY: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/src/upgrade/knowledge/data/sdk_changes");

fn main() -> Result<(), Box<dyn Error>> {
    let sdks: Vec<_> = env::args_os().skip(1).map(PathBuf::from).collect();
    let [old, new] = &sdks[..] else {
        return Err("give the directories of the old and the new SDK".into());
    };
    let (name, text) = stackscan::maintenance::generate_sdk_changes_file(old, new)?;
    Ok(fs::write(Path::new(SDK_CHANGES_DIRECTORY).join(name), text)?)
}
