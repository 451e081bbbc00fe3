//! Connects to S3, or to a server that is compatible with it.

use std::net::IpAddr;
use std::sync::Arc;

use aws_config::default_provider::credentials::DefaultCredentialsChain;
use aws_config::environment::EnvironmentVariableRegionProvider;
use aws_config::meta::region::RegionProviderChain;
use aws_config::profile::{ProfileFileCredentialsProvider, ProfileFileRegionProvider};
use aws_config::provider_config::ProviderConfig;
use aws_config::sts::AssumeRoleProvider;
use aws_config::web_identity_token::WebIdentityTokenCredentialsProvider;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_smithy_http_client::tls::{self, rustls_provider::CryptoMode};
use aws_types::service_config::ServiceConfigKey;
use object_store::Certificate;
use object_store::aws::AmazonS3Builder;

use super::settings::{BucketConnection, HttpSettings, is_any_parameter_true, non_empty_env_var};
use crate::core::bucket::{BucketUrl, OpenedBucket};

/// The region to use when none is configured, which is common for servers such as MinIO.
const DEFAULT_REGION: &str = "us-east-1";

pub async fn connect(url: BucketUrl, settings: HttpSettings) -> Result<BucketConnection, String> {
    let config = load_config(&url).await;
    let region = config.region().map_or(DEFAULT_REGION, AsRef::as_ref);
    let custom_endpoint = (url.parameter("endpoint").map(String::from))
        .or_else(|| configured_s3_endpoint(&config))
        .or(config.endpoint_url().map(String::from))
        .map(|endpoint| endpoint_with_scheme(&url, &endpoint));
    let endpoint = (custom_endpoint.clone())
        .unwrap_or_else(|| endpoint_with_scheme(&url, &regional_host(&url, region)));
    let mut options = settings.options;
    if let Some(file) = non_empty_env_var("AWS_CA_BUNDLE") {
        let bundle = std::fs::read(file).ok().and_then(|it| Certificate::from_pem_bundle(&it).ok());
        let bundle = bundle.ok_or("the certificates in AWS_CA_BUNDLE could not be read")?;
        options = bundle.into_iter().fold(options, |it, next| it.with_root_certificate(next));
    }
    let builder = AmazonS3Builder::new()
        .with_bucket_name(&url.bucket)
        .with_region(region)
        // Tell object_store that the endpoint already includes the bucket name.
        .with_virtual_hosted_style_request(true)
        .with_endpoint(add_bucket_to_endpoint(&url, &endpoint))
        .with_client_options(options)
        .with_retry(settings.retry);
    let builder = if is_any_parameter_true(&url, &["anonymous"]) {
        builder.with_skip_signature(true)
    } else {
        let credentials = find_credentials(&url, &config)
            .await
            .map_err(|error| describe_credentials_error(&url, &error))?;
        (credentials.session_token().into_iter())
            .fold(builder, AmazonS3Builder::with_token)
            .with_access_key_id(credentials.access_key_id())
            .with_secret_access_key(credentials.secret_access_key())
    };
    let store = builder.build().map_err(|_| "the URL's `endpoint` or `region` is not valid")?;
    Ok((Arc::new(store), OpenedBucket { url, custom_endpoint, uses_azure_login: false }))
}

/// Loads the region, the endpoint and the credentials provider with the same precedence as the AWS
/// SDK for Go, which Pulumi uses. By default, the SDK for Rust would ask instance metadata for a
/// region, prefer keys in the environment to an explicit profile, and prefer the default profile to
/// a web identity.
async fn load_config(url: &BucketUrl) -> SdkConfig {
    let profile = url.parameter("profile");
    let profile_region = (profile.into_iter())
        .fold(ProfileFileRegionProvider::builder(), |builder, name| builder.profile_name(name));
    let region = url.parameter("region").map(|name| Region::new(name.to_owned()));
    let region = RegionProviderChain::first_try(region)
        .or_else(EnvironmentVariableRegionProvider::new())
        .or_else(profile_region.build())
        .or_else(DEFAULT_REGION)
        .region()
        .await;
    let http_client = aws_smithy_http_client::Builder::new()
        .tls_provider(tls::Provider::Rustls(CryptoMode::Ring))
        .build_https();
    let provider_config = ProviderConfig::without_region()
        .with_behavior_version(Some(BehaviorVersion::latest()))
        .with_region(region.clone())
        .with_http_client(http_client.clone());
    let has_web_identity = non_empty_env_var("AWS_WEB_IDENTITY_TOKEN_FILE").is_some()
        && non_empty_env_var("AWS_ACCESS_KEY_ID").is_none();
    let credentials = match profile {
        Some(name) => SharedCredentialsProvider::new(
            ProfileFileCredentialsProvider::builder()
                .configure(&provider_config)
                .profile_name(name)
                .build(),
        ),
        None if has_web_identity => SharedCredentialsProvider::new(
            WebIdentityTokenCredentialsProvider::builder().configure(&provider_config).build(),
        ),
        None => SharedCredentialsProvider::new(
            DefaultCredentialsChain::builder()
                .configure(provider_config)
                .region(region.clone())
                .build()
                .await,
        ),
    };
    let loader = aws_config::defaults(BehaviorVersion::latest())
        .region(region)
        .http_client(http_client)
        .credentials_provider(credentials);
    profile.into_iter().fold(loader, |loader, name| loader.profile_name(name)).load().await
}

/// The endpoint from `AWS_ENDPOINT_URL_S3`, or from the `services` section of the profile.
fn configured_s3_endpoint(config: &SdkConfig) -> Option<String> {
    let key = ServiceConfigKey::builder()
        .service_id("S3")
        .env("AWS_ENDPOINT_URL")
        .profile("endpoint_url");
    config.service_config()?.load_config(key.build().ok()?).filter(|url| !url.is_empty())
}

async fn find_credentials(
    url: &BucketUrl,
    config: &SdkConfig,
) -> Result<Credentials, CredentialsError> {
    let provider = config.credentials_provider().ok_or(CredentialsError::not_loaded_no_source())?;
    let base_credentials = provider.provide_credentials().await?;
    let Some(role) = url.parameter("role") else { return Ok(base_credentials) };
    let assumed = AssumeRoleProvider::builder(role)
        .configure(config)
        .build_from_provider(base_credentials)
        .await;
    assumed.provide_credentials().await
}

/// Describes a failure to load AWS credentials. The AWS SDK's own message is not used, because it
/// can quote the output of a `credential_process`.
fn describe_credentials_error(url: &BucketUrl, error: &CredentialsError) -> String {
    let profile = url.parameter("profile").map(String::from).or(non_empty_env_var("AWS_PROFILE"));
    match (error, profile) {
        (CredentialsError::CredentialsNotLoaded(_), None) => "no AWS credentials were found; set \
             AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
            .into(),
        (_, profile) => format!(
            "the AWS credentials{} could not be loaded{}; `aws sts get-caller-identity` shows the \
             reason, and an SSO session may need `aws sso login`",
            profile.map(|name| format!(" of the profile `{name}`")).unwrap_or_default(),
            if url.parameter("role").is_some() {
                ", or cannot assume the role in the URL's `role` parameter"
            } else {
                ""
            },
        ),
    }
}

fn regional_host(url: &BucketUrl, region: &str) -> String {
    let fips = if is_any_parameter_true(url, &["fips"]) { "-fips" } else { "" };
    let dualstack = if is_any_parameter_true(url, &["dualstack"]) { ".dualstack" } else { "" };
    let china = if region.starts_with("cn-") { ".cn" } else { "" };
    format!("s3{fips}{dualstack}.{region}.amazonaws.com{china}")
}

fn endpoint_with_scheme(url: &BucketUrl, endpoint: &str) -> String {
    let (scheme, host) = endpoint.split_once("://").unwrap_or(("https", endpoint));
    let scheme =
        if is_any_parameter_true(url, &["disable_https", "disableSSL"]) { "http" } else { scheme };
    format!("{scheme}://{}", host.trim_end_matches('/'))
}

/// Adds the bucket name to the endpoint, as a subdomain if possible, and otherwise as a path.
fn add_bucket_to_endpoint(url: &BucketUrl, endpoint: &str) -> String {
    let (scheme, rest) = endpoint.split_once("://").unwrap_or_default();
    let host = rest.split([':', '/']).next().unwrap_or_default();
    let is_subdomain_character = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    let needs_path =
        is_any_parameter_true(url, &["use_path_style", "s3ForcePathStyle", "hostname_immutable"])
            || host.starts_with('[')
            || host.parse::<IpAddr>().is_ok()
            || !url.bucket.chars().all(is_subdomain_character);
    if needs_path {
        format!("{endpoint}/{}", url.bucket)
    } else {
        format!("{scheme}://{}.{rest}", url.bucket)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bucket_address_uses_both_the_old_and_new_url_parameters() {
        for (url, expected) in [
            ("s3://state", "https://state.s3.eu-west-1.amazonaws.com"),
            ("s3://state.example.com", "https://s3.eu-west-1.amazonaws.com/state.example.com"),
            (
                "s3://state?fips=1&dualstack=1",
                "https://state.s3-fips.dualstack.eu-west-1.amazonaws.com",
            ),
            ("s3://state?endpoint=storage.example.com", "https://state.storage.example.com"),
            ("s3://state?endpoint=http://10.0.0.7:9000/", "http://10.0.0.7:9000/state"),
            (
                "s3://state?endpoint=minio:9000&disableSSL=true&s3ForcePathStyle=true",
                "http://minio:9000/state",
            ),
            (
                "s3://state?endpoint=https://minio&disable_https=true&use_path_style=true",
                "http://minio/state",
            ),
        ] {
            let url = BucketUrl::parse(url).unwrap();
            let host =
                url.parameter("endpoint").map_or(regional_host(&url, "eu-west-1"), Into::into);
            assert_eq!(add_bucket_to_endpoint(&url, &endpoint_with_scheme(&url, &host)), expected);
        }
    }
}
