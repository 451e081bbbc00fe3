//! Times as Pulumi writes them.

use std::time::{Duration, SystemTime};

/// RFC 3339. Pulumi writes the machine's own zone, which humantime does not take.
pub fn parse(text: &str) -> Option<SystemTime> {
    let Some(at) = text.rfind(['+', '-']).filter(|at| text.len() - at == "+00:00".len()) else {
        return humantime::parse_rfc3339(text).ok();
    };
    let local = humantime::parse_rfc3339(&format!("{}Z", &text[..at])).ok()?;
    let (hours, minutes) = text[at + 1..].split_once(':')?;
    let offset =
        Duration::from_mins(hours.parse::<u64>().ok()? * 60 + minutes.parse::<u64>().ok()?);
    if text[at..].starts_with('+') { local.checked_sub(offset) } else { local.checked_add(offset) }
}

/// RFC 3339 in UTC, to the second. `None` for a time outside the years 1970 to 9999.
pub fn format(time: SystemTime) -> Option<String> {
    const END_OF_9999: u64 = 253_402_300_800;
    let seconds = time.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_secs();
    (seconds < END_OF_9999).then(|| humantime::format_rfc3339_seconds(time).to_string())
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn one_moment_is_equal_in_every_zone() {
        let moment = parse("2025-03-05T09:30:00.5Z");
        assert!(moment.is_some());
        assert_eq!(parse("2025-03-05T15:00:00.5+05:30"), moment);
        assert_eq!(parse("2025-03-05T01:30:00.5-08:00"), moment);
        assert_eq!(parse("yesterday"), None);
    }
}
