//! Where an entry's object lies, beyond what its id says.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

/// Hashes of the properties that tell apart two objects of one type and id. Zero stands for none.
///
/// They are taken as each entry is scanned: when a second entry turns out to have an id, the text
/// of the first is gone.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Place {
    pub region: u32,
    pub arn: u32,
    /// The region within the ARN, which a global object has none of.
    pub arn_region: u32,
    /// The account within the ARN, or an Azure subscription.
    pub account: u32,
    pub project: u32,
    /// Inputs such as `bucket`, within which a name is unique.
    pub containers: u32,
    /// Inputs that name another object, such as `apiId`.
    pub references: u32,
}

impl Place {
    /// Whether two entries with one id are known to be two objects all the same.
    pub fn contradicts(&self, other: &Self) -> bool {
        let differ = |own: u32, other: u32| own != 0 && other != 0 && own != other;
        if self.arn != 0 && other.arn != 0 {
            return self.arn != other.arn;
        }
        differ(self.region, other.region) || differ(self.containers, other.containers)
    }

    /// Takes one member of `inputs` or `outputs`. `value` may run on past the value's end.
    #[inline(always)]
    pub fn note(&mut self, is_input: bool, key: &[u8], value: &[u8]) {
        if is_input || matches!(key, b"arn" | b"region" | b"project") {
            self.note_closely(is_input, key, value);
        }
    }

    #[inline(never)]
    fn note_closely(&mut self, is_input: bool, key: &[u8], value: &[u8]) {
        if key == b"project" {
            self.project = hash(value).unwrap_or(self.project);
        }
        match key {
            b"region" => self.region = hash(value).unwrap_or(self.region),
            b"arn" => self.note_arn(value),
            _ if !is_input => {}
            b"account" | b"backend" | b"bucket" | b"catalog" | b"cluster" | b"database"
            | b"domain" | b"environment" | b"function" | b"group" | b"instance" | b"location"
            | b"mount" | b"namespace" | b"organization" | b"owner" | b"project" | b"repository"
            | b"restApi" | b"role" | b"schema" | b"user" | b"workspace" | b"zone" => {
                add(&mut self.containers, value)
            }
            _ if key.ends_with(b"Dimension") || key.ends_with(b"Namespace") => {
                add(&mut self.containers, value)
            }
            [.., b'I', b'd'] | [.., b'N', b'a', b'm', b'e'] | [.., b'A', b'r', b'n'] => {
                add(&mut self.references, value);
            }
            _ => {}
        }
    }

    /// An ARN is `arn:PARTITION:SERVICE:REGION:ACCOUNT:NAME`.
    fn note_arn(&mut self, value: &[u8]) {
        let Some(arn) = text_of(value) else { return };
        self.arn = hash_text(arn);
        self.note_parts_of_arn(arn);
    }

    fn note_parts_of_arn(&mut self, arn: &[u8]) {
        if let Some(rest) = arn.strip_prefix(b"arn:") {
            let mut parts = rest.split(|byte| *byte == b':').skip(2);
            self.arn_region = parts.next().map_or(0, hash_text);
            // What AWS itself owns, such as a managed policy, is in no user's account.
            self.account = parts.next().filter(|it| *it != b"aws").map_or(0, hash_text);
        }
    }

    /// An Azure id starts with its subscription, a Google one often with its project, and many of
    /// AWS's are ARNs.
    #[inline]
    pub fn note_id(&mut self, id: &str) {
        let after = |prefix| id.strip_prefix(prefix)?.split('/').next();
        if let Some(subscription) = after("/subscriptions/") {
            self.note_account(subscription);
        } else if let Some(project) = after("projects/").filter(|_| self.project == 0) {
            let is_number = project.bytes().all(|byte| byte.is_ascii_digit());
            self.project = if is_number { 0 } else { hash_text(project.as_bytes()) };
        } else if self.arn == 0 {
            self.note_parts_of_arn(id.as_bytes());
        }
    }

    pub fn note_account(&mut self, account: &str) {
        self.account = hash_text(account.to_ascii_lowercase().as_bytes());
    }
}

/// A sum, so that the order of the keys plays no part.
fn add(sum: &mut u32, value: &[u8]) {
    *sum = sum.wrapping_add(hash(value).unwrap_or(0));
}

fn hash(value: &[u8]) -> Option<u32> {
    text_of(value).map(hash_text)
}

fn hash_text(text: &[u8]) -> u32 {
    if text.is_empty() { 0 } else { FixedState::default().hash_one(text) as u32 | 1 }
}

/// A string that is not empty, as far as its first quote, or an object as far as its first brace.
/// Secrets are objects, so two that are encrypted apart count as two places.
fn text_of(value: &[u8]) -> Option<&[u8]> {
    let (end, text) = match value.trim_ascii_start() {
        [b'"', text @ ..] => (b'"', text),
        [b'{', text @ ..] => (b'}', text),
        _ => return None,
    };
    Some(&text[..memchr::memchr(end, text)?]).filter(|text| !text.is_empty())
}
