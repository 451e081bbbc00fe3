//! Where a resource lives in the cloud: its region, account, project and so on.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

/// Where a resource is in the cloud, stored as hashes of properties such as its region, account and
/// ARN. These properties distinguish two cloud objects that have the same type and id. A hash of
/// zero means that the property is absent.
///
/// The hashes must be computed for every resource as it is read, because its JSON is no longer in
/// memory by the time another resource with the same id is found.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct CloudLocation {
    pub region_hash: u32,
    pub arn_hash: u32,
    /// A hash of the region in the ARN. It is zero for global AWS objects, which have no region.
    pub arn_region_hash: u32,
    /// A hash of the AWS account in the ARN, or of the Azure subscription.
    pub account_hash: u32,
    pub cloud_project_hash: u32,
    /// A combined hash of the inputs that say what the resource belongs to in the cloud, such as
    /// its `bucket` or `namespace`. The resource's name is unique only within that bucket or
    /// namespace.
    pub enclosing_cloud_objects_hash: u32,
    /// A combined hash of the inputs that refer to another cloud object. These are inputs whose
    /// names end in `Id`, `Name` or `Arn`, such as `apiId`.
    pub referenced_cloud_objects_hash: u32,
}

impl CloudLocation {
    /// Whether two resources with the same id must be different cloud objects. If both have an ARN,
    /// the ARNs are compared. Otherwise they are different if they are in different regions or
    /// belong to different objects, such as two buckets.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        let differ = |own: u32, other: u32| own != 0 && other != 0 && own != other;
        if self.arn_hash != 0 && other.arn_hash != 0 {
            return self.arn_hash != other.arn_hash;
        }
        differ(self.region_hash, other.region_hash)
            || differ(self.enclosing_cloud_objects_hash, other.enclosing_cloud_objects_hash)
    }

    /// Stores a hash of the property's value if the property says where the resource is in the
    /// cloud, as `region` and `arn` do. Other properties are ignored.
    ///
    /// `value` must start with the property's JSON value. Any text after that value is ignored.
    #[inline(always)]
    pub fn record_property(&mut self, is_input: bool, key: &[u8], value: &[u8]) {
        if is_input || matches!(key, b"arn" | b"region" | b"project") {
            self.record_location_property(is_input, key, value);
        }
    }

    #[inline(never)]
    fn record_location_property(&mut self, is_input: bool, key: &[u8], value: &[u8]) {
        if key == b"project" {
            self.cloud_project_hash = hash_json_value(value).unwrap_or(self.cloud_project_hash);
        }
        match key {
            b"region" => self.region_hash = hash_json_value(value).unwrap_or(self.region_hash),
            b"arn" => self.record_arn(value),
            _ if !is_input => {}
            b"account" | b"backend" | b"bucket" | b"catalog" | b"cluster" | b"database"
            | b"domain" | b"environment" | b"function" | b"group" | b"instance" | b"location"
            | b"mount" | b"namespace" | b"organization" | b"owner" | b"project" | b"repository"
            | b"restApi" | b"role" | b"schema" | b"user" | b"workspace" | b"zone" => {
                add_value_to_combined_hash(&mut self.enclosing_cloud_objects_hash, value)
            }
            _ if key.ends_with(b"Dimension") || key.ends_with(b"Namespace") => {
                add_value_to_combined_hash(&mut self.enclosing_cloud_objects_hash, value)
            }
            [.., b'I', b'd'] | [.., b'N', b'a', b'm', b'e'] | [.., b'A', b'r', b'n'] => {
                add_value_to_combined_hash(&mut self.referenced_cloud_objects_hash, value);
            }
            _ => {}
        }
    }

    /// Stores a hash of the whole ARN, and separate hashes of its region and account. An ARN has
    /// the form `arn:PARTITION:SERVICE:REGION:ACCOUNT:NAME`.
    fn record_arn(&mut self, value: &[u8]) {
        let Some(arn) = hashable_bytes_of_json_value(value) else { return };
        self.arn_hash = hash_text(arn);
        self.record_arn_parts(arn);
    }

    fn record_arn_parts(&mut self, arn: &[u8]) {
        if let Some(rest) = arn.strip_prefix(b"arn:") {
            let mut parts = rest.split(|byte| *byte == b':').skip(2);
            self.arn_region_hash = parts.next().map_or(0, hash_text);
            // Ignore the account `aws`. It marks objects that AWS owns, such as managed policies.
            self.account_hash = parts.next().filter(|it| *it != b"aws").map_or(0, hash_text);
        }
    }

    /// Stores hashes of any subscription, project, region or account that a resource id contains.
    /// Azure ids start with the subscription, Google Cloud ids often start with the project, and
    /// many AWS ids are ARNs.
    #[inline]
    pub fn record_location_from_id(&mut self, id: &str) {
        let after = |prefix| id.strip_prefix(prefix)?.split('/').next();
        if let Some(subscription) = after("/subscriptions/") {
            self.record_account(subscription);
        } else if self.cloud_project_hash == 0
            && let Some(project) = after("projects/")
        {
            let is_number = project.bytes().all(|byte| byte.is_ascii_digit());
            self.cloud_project_hash = if is_number { 0 } else { hash_text(project.as_bytes()) };
        } else if self.arn_hash == 0 {
            self.record_arn_parts(id.as_bytes());
        }
    }

    pub fn record_account(&mut self, account: &str) {
        self.account_hash = hash_text(account.to_ascii_lowercase().as_bytes());
    }
}

/// Adds the value's hash to `sum`. Addition makes the result independent of key order.
fn add_value_to_combined_hash(sum: &mut u32, value: &[u8]) {
    *sum = sum.wrapping_add(hash_json_value(value).unwrap_or(0));
}

fn hash_json_value(value: &[u8]) -> Option<u32> {
    hashable_bytes_of_json_value(value).map(hash_text)
}

fn hash_text(text: &[u8]) -> u32 {
    if text.is_empty() { 0 } else { FixedState::default().hash_one(text) as u32 | 1 }
}

/// Returns the bytes of a JSON value to hash: a string's text up to the first `"`, or an object's
/// text up to the first `}`. Returns `None` for an empty value or any other type.
///
/// An encrypted secret is stored as an object, and is hashed by its ciphertext. As a result, the
/// same secret encrypted twice gives two different hashes.
fn hashable_bytes_of_json_value(value: &[u8]) -> Option<&[u8]> {
    let (end, text) = match value.trim_ascii_start() {
        [b'"', text @ ..] => (b'"', text),
        [b'{', text @ ..] => (b'}', text),
        _ => return None,
    };
    Some(&text[..memchr::memchr(end, text)?]).filter(|text| !text.is_empty())
}
