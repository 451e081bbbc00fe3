//! What the programs in `examples/` need to refresh the built-in knowledge. It is no part of the API.

use std::path::Path;
use std::sync::Arc;

use crate::core::Version;
use crate::core::sys::{Host, RealSystem};
use crate::upgrade::knowledge::sdk_changes::Record;
use crate::upgrade::read::sdk_schema;

/// The name and the text of the record of a major release. It takes the unpacked Node SDKs of the
/// last release before that one, and of the newest release in it.
pub fn major_release_record(old: &Path, new: &Path) -> Result<(String, String), String> {
    let host = Host::new(Arc::new(RealSystem::default()), None);
    let release = |sdk: &Path| -> Option<(String, Version)> {
        let text = host.read_text(&host.argument(sdk).join("package.json")).ok()?;
        let manifest: serde_json::Value = serde_json::from_str(&text).ok()?;
        let name = manifest["pulumi"]["name"]
            .as_str()
            .or(manifest["name"].as_str()?.strip_prefix("@pulumi/"))?;
        Some((name.into(), Version::tolerant(manifest["version"].as_str()?)?))
    };
    let release =
        |sdk: &Path| release(sdk).ok_or(format!("{} is not a provider's SDK", sdk.display()));
    let ((package, from), (other, to)) = (release(old)?, release(new)?);
    if package != other || from.major() + 1 != to.major() {
        return Err(format!("{other} {to} is not of the major version after {package} {from}"));
    }
    let rows =
        sdk_schema::between_releases(&host, &package, [old, new].map(|it| host.argument(it)), &to);
    Ok((format!("{package}-{}.tsv", to.major()), Record::file_text(&package, &from, &to, &rows)))
}
