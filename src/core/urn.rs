//! URNs, type tokens and provider references.

use std::hash::BuildHasher;

use super::{Version, redact};

pub const PROVIDER_TYPE_PREFIX: &str = "pulumi:providers:";
pub const ROOT_STACK_TYPE: &str = "pulumi:pulumi:Stack";
/// The placeholder that Pulumi stores for an ID or a value that is not known yet.
pub const UNKNOWN_VALUE_PLACEHOLDER: &str = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

/// A parsed URN: `urn:pulumi:<stack>::<project>::<qualified type>::<name>`.
#[derive(Debug, PartialEq, Eq)]
pub struct Urn<'a> {
    pub stack: &'a str,
    pub project: &'a str,
    /// The types of the resource's parents followed by its own type, joined by `$`.
    pub qualified_type: &'a str,
    pub name: &'a str,
}

impl<'a> Urn<'a> {
    /// Splits at the first three `::` only, because the name may also contain `::`.
    pub fn parse(text: &'a str) -> Option<Self> {
        // Scan the bytes for `::` directly, because `split_once("::")` has a setup cost on every
        // call.
        let split = |text: &'a str| {
            let at = text.as_bytes().windows(2).position(|pair| pair == b"::")?;
            Some((&text[..at], &text[at + 2..]))
        };
        let (stack, rest) = split(text.strip_prefix("urn:pulumi:")?)?;
        let (project, rest) = split(rest)?;
        let (qualified_type, name) = split(rest)?;
        Some(Self { stack, project, qualified_type, name })
    }

    pub fn type_without_parents(&self) -> &'a str {
        self.qualified_type.rsplit('$').next().unwrap_or_default()
    }

    /// The provider's package name, or `None` if this is not a provider's URN.
    pub fn provider_package(&self) -> Option<&'a str> {
        self.type_without_parents().strip_prefix(PROVIDER_TYPE_PREFIX)
    }

    /// Whether this is a default provider with a name that the engine generated. This is stricter
    /// than Pulumi's own check, which also matches a user-chosen name such as `default-eu`.
    pub fn is_default_provider(&self) -> bool {
        self.qualified_type.starts_with(PROVIDER_TYPE_PREFIX)
            && !self.qualified_type.contains('$')
            && DefaultProviderName::parse(self.name).is_some()
    }

    /// The version in a name such as `default_5_27_0`. This is only a hint, because the engine
    /// never reads the version from the name.
    pub fn version_from_provider_name(&self) -> Option<Version> {
        let mut numbers = self.name.strip_prefix("default_")?.split('_').map(|n| n.parse().ok());
        Some(Version::new(numbers.next()??, numbers.next()??, numbers.next()??))
    }
}

impl std::fmt::Display for Urn<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { stack, project, qualified_type, name } = self;
        write!(f, "urn:pulumi:{stack}::{project}::{qualified_type}::{name}")
    }
}

/// Identifies a resource across different states of one stack. The key is a hash of the type and
/// name, so it stays the same when the stack is renamed. All default providers of a package have
/// the same key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ResourceTypeAndNameHash(u64);

impl ResourceTypeAndNameHash {
    pub fn from_urn(urn: &str) -> Self {
        let parts = match Urn::parse(urn) {
            Some(urn) if urn.qualified_type == ROOT_STACK_TYPE || urn.is_default_provider() => {
                (urn.qualified_type, "")
            }
            Some(urn) => (urn.qualified_type, urn.name),
            None => (urn, ""),
        };
        Self(foldhash::quality::FixedState::default().hash_one(parts))
    }
}

/// The name that the engine gives a default provider: `default`, optionally followed by the version
/// and the download URL, for example `default_5_27_0`.
#[derive(Debug, Clone, PartialEq)]
pub struct DefaultProviderName {
    /// The version part of the name, such as `_5_27_0`. Empty if the name has no version.
    version: String,
    /// The download URL part of the name, such as `_https_/example.com`. Empty if the name has no
    /// URL.
    url: String,
}

impl DefaultProviderName {
    pub fn parse(name: &str) -> Option<Self> {
        let rest = name.strip_prefix("default")?;
        // Find the start of the URL by looking for its scheme. In a provider's name, `https://` is
        // written as `_https_/`.
        let url_start = rest.find("_/").and_then(|end| rest[..end].rfind('_'));
        let (version, url) = rest.split_at(url_start.unwrap_or(rest.len()));
        let numbers = version.split('_').skip(1).take_while(|part| part.parse::<u64>().is_ok());
        let is_version = version.is_empty() || version.starts_with('_') && numbers.count() >= 3;
        is_version.then(|| Self { version: version.into(), url: url.into() })
    }

    /// Sets the version part of the provider name. Returns whether that changed the name.
    pub fn set_version(&mut self, version: &Version) -> bool {
        let text = version.to_string();
        let (numbers, rest) = text.split_at(version.without_prerelease().to_string().len());
        let rest = rest.strip_prefix('-').map_or(rest.into(), |pre| format!("_{pre}"));
        let version = format!("_{numbers}{rest}").replace(['.', '+'], "_");
        std::mem::replace(&mut self.version, version) != self.version
    }

    pub fn set_url(&mut self, url: &str) {
        self.url = format!("_{}", url_to_provider_name_suffix(url));
    }
}

impl std::fmt::Display for DefaultProviderName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "default{}{}", self.version, self.url)
    }
}

/// Converts a download URL to the form that appears in a default provider's name, as Pulumi's
/// `IntoQName` does.
pub fn url_to_provider_name_suffix(url: &str) -> String {
    let replace_punctuation =
        |b: u8| if b.is_ascii_alphanumeric() || b"_.-".contains(&b) { b as char } else { '_' };
    let pieces = url.split('/').filter(|piece| !piece.is_empty());
    pieces
        .map(|piece| piece.bytes().map(replace_punctuation).collect::<String>())
        .collect::<Vec<_>>()
        .join("/")
}

/// Extracts the provider's URN from a provider reference, which has the form `<URN>::<id>`.
pub fn parse_provider_reference(reference: &str) -> Option<Urn<'_>> {
    Urn::parse(reference.rsplit_once("::")?.0).filter(|urn| urn.provider_package().is_some())
}

/// The name of the resource, or the whole text if it is not a valid URN.
pub fn resource_name_from_urn(urn: &str) -> &str {
    Urn::parse(urn).map_or(urn, |urn| urn.name)
}

/// Makes a URN or provider reference safe to show. A default provider's name can include a download
/// URL, which is masked if it may contain credentials.
pub fn redact_urn(urn: &str) -> String {
    if urn.contains(PROVIDER_TYPE_PREFIX) {
        redact::mask_urls_in_provider_names(urn).into()
    } else {
        urn.into()
    }
}

/// Whether `wanted` is the resource's name or its full URN. The redacted forms that reports show
/// also match.
pub fn matches_name_or_urn(urn: &str, wanted: &str) -> bool {
    let matches =
        |urn: &str| urn == wanted || Urn::parse(urn).is_some_and(|urn| urn.name == wanted);
    matches(urn) || matches(&redact_urn(urn))
}

pub fn is_valid_plugin_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

/// The package of a type token: `aws` in `aws:s3/bucket:Bucket`.
pub fn package_of_type(token: &str) -> &str {
    token.split(':').next().unwrap_or_default()
}

/// The package whose plugin handles a resource or provider of this type. `None` for the engine's
/// built-in types.
pub fn plugin_package_of_type(token: &str) -> Option<&str> {
    Some(token.strip_prefix(PROVIDER_TYPE_PREFIX).unwrap_or(package_of_type(token)))
        .filter(|it| *it != "pulumi")
}

/// A type token as the CLI displays it: `aws:s3:Bucket` for `aws:s3/bucket:Bucket`.
pub fn short_type_token(token: &str) -> String {
    let shortened = token.rsplit_once(':').and_then(|(module, name)| {
        let (head, last) = module.rsplit_once('/')?;
        last.eq_ignore_ascii_case(name).then(|| format!("{head}:{name}"))
    });
    shortened.unwrap_or_else(|| token.to_owned())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_the_last_type_in_a_urn_identifies_a_provider() {
        let package = |text| Urn::parse(text).unwrap().provider_package();
        assert_eq!(package("urn:pulumi:a::b::my:index:Net$pulumi:providers:aws::eu"), Some("aws"));
        assert_eq!(package("urn:pulumi:a::b::pulumi:providers:aws$aws:s3:Bucket::logs"), None);
        assert_eq!(package("urn:pulumi:a::b::my:index:Net::x$pulumi:providers:aws"), None);
    }

    #[test]
    fn the_version_is_the_first_three_numbers_of_a_default_provider_name() {
        let hint = |name| {
            Urn { stack: "", project: "", qualified_type: "", name }.version_from_provider_name()
        };
        assert_eq!(hint("default_3_0_1_alpha_0_dev"), Some(Version::new(3, 0, 1)));
        assert_eq!(hint("default_https_/example.com"), None);
    }

    proptest! {
        #![proptest_config(crate::core::proptest_config(256))]

        #[test]
        fn a_urn_splits_into_its_parts_whatever_the_name(
            stack in "[a-z.]{1,5}", project in "[a-z ]{1,5}", name in "[a:$/é ]{0,10}",
        ) {
            let urn = Urn { stack: &stack, project: &project, qualified_type: "a:b:C$pulumi:providers:d", name: &name };
            let text = urn.to_string();
            let reference = format!("{urn}::1234");
            prop_assert_eq!(&Urn::parse(&text).unwrap(), &urn);
            prop_assert_eq!(parse_provider_reference(&reference).unwrap(), urn);
        }

        #[test]
        fn parsing_and_printing_round_trips(text in "(urn:pulumi:)?[a:$é]{0,16}") {
            prop_assert!(Urn::parse(&text).is_none_or(|urn| urn.to_string() == text));
        }
    }
}
