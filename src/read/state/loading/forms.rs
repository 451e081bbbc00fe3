//! The forms of text that Go's parsers take.

/// RFC 3339, with the slack that `time.Time` allows: an hour of one digit, a comma before the
/// fraction, and an offset of up to 24:60.
pub fn is_time(text: &[u8]) -> bool {
    time(text).is_some()
}

fn time(mut text: &[u8]) -> Option<()> {
    let rest = &mut text;
    let year = number(rest, 4, b"-")?;
    let (month, day) = (number(rest, 2, b"-")?, number(rest, 2, b"T")?);
    let hour = number(rest, 2, b":").or_else(|| number(rest, 1, b":"))?;
    let (minute, second) = (number(rest, 2, b":")?, number(rest, 2, b"")?);
    if let [b'.' | b',', fraction @ ..] = *rest {
        let digits = fraction.iter().take_while(|byte| byte.is_ascii_digit()).count();
        *rest = (digits > 0).then(|| &fraction[digits..])?;
    }
    let has_zone = match *rest {
        b"Z" => true,
        [b'+' | b'-', offset @ ..] => {
            let rest = &mut &*offset;
            number(rest, 2, b":")? <= 24 && number(rest, 2, b"")? <= 60 && rest.is_empty()
        }
        _ => false,
    };
    let days = match month {
        2 => 28 + u32::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        4 | 6 | 9 | 11 => 30,
        1..=12 => 31,
        _ => return None,
    };
    (has_zone && (1..=days).contains(&day) && hour < 24 && minute < 60 && second < 60).then_some(())
}

/// Takes that many digits and what must follow them.
#[inline]
fn number(text: &mut &[u8], width: usize, then: &[u8]) -> Option<u32> {
    let (digits, rest) = text.split_at_checked(width)?;
    let add = |sum, digit: &u8| Some(sum * 10 + char::from(*digit).to_digit(10)?);
    let number = digits.iter().try_fold(0, add)?;
    *text = rest.strip_prefix(then)?;
    Some(number)
}

/// The standard alphabet with padding. Line breaks are passed over.
pub fn is_base64(text: &[u8]) -> bool {
    let (mut digits, mut padding) = (0_usize, 0);
    for byte in text {
        match byte {
            b'\r' | b'\n' => {}
            b'=' => padding += 1,
            b'+' | b'/' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' if padding == 0 => digits += 1,
            _ => return false,
        }
    }
    padding <= 2 && (digits + padding).is_multiple_of(4)
}

pub fn is_hex(text: &[u8]) -> bool {
    text.iter().all(u8::is_ascii_hexdigit)
}

/// A JSON token that is a number beyond `f64`.
pub fn is_out_of_range(token: &[u8]) -> bool {
    matches!(token, [b'-' | b'0'..=b'9', ..]) && parsed(token).is_some_and(f64::is_infinite)
}

/// Such as `tags["a.b"]` or `rules[*].port`.
pub fn is_property_path(mut text: &[u8]) -> bool {
    if text.starts_with(b".") {
        return false;
    }
    loop {
        let rest = match text {
            [] => return true,
            [b'.'] => None,
            [b'[', b'"', name @ ..] => {
                let closes = |&at: &usize| name[at] == b'"' && !name[..at].ends_with(b"\\");
                (0..name.len()).find(closes).and_then(|at| name[at + 1..].strip_prefix(b"]"))
            }
            [b'[', index @ ..] => memchr::memchr(b']', index)
                .filter(|&at| &index[..at] == b"*" || parsed::<i64>(&index[..at]).is_some())
                .map(|at| &index[at + 1..]),
            [_, rest @ ..] => Some(rest),
        };
        let Some(rest) = rest else { return false };
        text = rest;
    }
}

pub fn parsed<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text).ok()?.parse().ok()
}
