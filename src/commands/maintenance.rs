//! Helpers that the programs in `examples/` use to refresh the built-in data. They are not part of
//! the public API.

use std::path::Path;
use std::sync::Arc;

use crate::core::Version;
use crate::core::sys::{HostSystem, RealSystem};
use crate::upgrade::knowledge::sdk_changes::SdkChangeList;
use crate::upgrade::read::sdk_schema;

/// Returns the name and contents of the data file that lists a provider's SDK changes in one major
/// version. `old` is the unpacked Node SDK of the last release before that major version. `new` is
/// the SDK of the newest release in that major version.
pub fn generate_sdk_changes_file(old: &Path, new: &Path) -> Result<(String, String), String> {
    let host = HostSystem::new(Arc::new(RealSystem::default()), None);
    let release = |sdk: &Path| -> Option<(String, Version)> {
        let text = host.read_text(&host.resolve_argument_path(sdk).join("package.json")).ok()?;
        let manifest: serde_json::Value = serde_json::from_str(&text).ok()?;
        let name = manifest["pulumi"]["name"]
            .as_str()
            .or(manifest["name"].as_str()?.strip_prefix("@pulumi/"))?;
        Some((name.into(), Version::parse_tolerant(manifest["version"].as_str()?)?))
    };
    let release =
        |sdk: &Path| release(sdk).ok_or(format!("{} is not a provider SDK", sdk.display()));
    let (package, from) = release(old)?;
    let (other, to) = release(new)?;
    if package != other || from.major() + 1 != to.major() {
        return Err(format!(
            "expected two consecutive major versions of one package, but the new SDK is {other} \
             {to} and the old SDK is {package} {from}"
        ));
    }
    let rows = sdk_schema::find_changes_between_sdk_versions(
        &host,
        &package,
        [old, new].map(|it| host.resolve_argument_path(it)),
        &to,
    );
    Ok((
        format!("{package}-{}.tsv", to.major()),
        SdkChangeList::format_change_list_file(&package, &from, &to, &rows),
    ))
}
