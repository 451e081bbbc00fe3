//! Reads the settings that are written as literals in `sst.config.ts`. The file is TypeScript code,
//! which stackscan never runs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::core::Version;
use crate::core::text::compile_regex;

pub const SST_CONFIG_FILE_NAME: &str = "sst.config.ts";

/// The app settings in `sst.config.ts`. A setting is `None` if the code computes its value, or sets
/// it to several different values.
#[derive(Debug, Default, PartialEq)]
pub struct SstConfig {
    pub name: Option<String>,
    /// Where the state is kept: `aws`, `cloudflare` or `local`.
    pub home: Option<String>,
    pub provider_versions: BTreeMap<String, Version>,
}

/// Whether the file configures SST 2, which deploys with the AWS CDK and does not use Pulumi.
pub fn is_sst_v2_config(text: &str) -> bool {
    !text.contains("$config") && (text.contains("SSTConfig") || text.contains("stacks("))
}

impl SstConfig {
    pub fn parse(text: &str) -> Self {
        static COMMENT_PATTERN: LazyLock<Regex> =
            LazyLock::new(|| compile_regex(r"(?ms)(?:^|\s)(?://.*?$|/\*.*?\*/)"));
        static APP_FUNCTION_BODY_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
            compile_regex(r"(?s)\bapp\s*[(:](.*?)(?:\b(?:run|console)\s*[(:]|\z)")
        });
        static NAME_OR_HOME_SETTING_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
            compile_regex(r#"\b(name|home)\s*:\s*(?:["'`]([\w-]+)["'`]\s*[,}]|\S)"#)
        });
        static PROVIDER_VERSION_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
            let pin = r#"(?:\{(?:[^{}]|\{[^{}]*\})*?\bversion\s*:\s*)?["'`]v?(\d+\.\d+\.\d+[\w.+-]*)["'`]"#;
            compile_regex(&format!(r#"["']?([\w@/-]+)["']?\s*:\s*{pin}"#))
        });
        let code = COMMENT_PATTERN.replace_all(text, " ");
        let config = code.split_once("$config").map_or(&*code, |(_, rest)| rest);
        let Some(app) = APP_FUNCTION_BODY_PATTERN.captures(config).and_then(|it| it.get(1)) else {
            return Self::default();
        };
        let setting = |key: &str| {
            let found =
                NAME_OR_HOME_SETTING_PATTERN.captures_iter(app.as_str()).filter(|it| &it[1] == key);
            let mut values: BTreeSet<_> = found.map(|it| it.get(2).map(|it| it.as_str())).collect();
            values.pop_first().filter(|_| values.is_empty()).flatten().map(String::from)
        };
        let providers = app.as_str().split_once("providers").map_or("", |(_, rest)| rest);
        let pins =
            PROVIDER_VERSION_PATTERN.captures_iter(providers).filter(|it| &it[1] != "version");
        Self {
            name: setting("name"),
            home: setting("home"),
            provider_versions: pins
                .filter_map(|it| Some((it[1].into(), it[2].parse().ok()?)))
                .collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_literals_of_the_app_function_are_read() {
        let config = SstConfig::parse(
            r#"/// <reference path="./.sst/platform/config.d.ts" />
            export default $config({
              app(input) {
                return {
                  // name: "old",
                  name: 'shop', home: "aws",
                  providers: {
                    aws: { defaultTags: { team: "web" }, version: "7.20.0" },
                    cloudflare: { apiToken: process.env.TOKEN },
                    "@pulumiverse/vercel": "4.6.0", /* tls: "4.0.0" */
                  },
                  version: "4.17.0",
                };
              },
              async run() { new sst.aws.Bucket("Files", { name: "files", engine: "1.2.3" }); },
            });"#,
        );
        assert_eq!((config.name.as_deref(), config.home.as_deref()), (Some("shop"), Some("aws")));
        let pins = config.provider_versions.iter().map(|(name, it)| format!("{name} {it}"));
        assert_eq!(Vec::from_iter(pins), ["@pulumiverse/vercel 4.6.0", "aws 7.20.0"]);
    }

    #[test]
    fn a_computed_setting_is_unknown() {
        let text = r#"$config({ app: (input) => ({ name: "shop-" + team, home: isCi ? "aws" : "local" }) })"#;
        assert_eq!(SstConfig::parse(text), SstConfig::default());
    }
}
