//! Windows PowerShell turns a program's first line of stderr into an error record, and so puts its
//! own lines in the middle of the message.

use super::line::Line;

pub const MARK: &[u8] = b"NativeCommandError";
/// The position, the command, its underline, the category and the id, each perhaps wrapped.
const MAX_RECORD_LINES: usize = 12;

pub fn without_error_records(lines: Vec<Line>) -> Vec<Line> {
    let (mut kept, mut commands) = (Vec::<Line>::new(), Vec::new());
    let mut lines = lines.into_iter().peekable();
    while let Some(line) = lines.next() {
        let text = line.text.trim_ascii();
        if !(text.starts_with(b"+ FullyQualifiedErrorId") && text.ends_with(MARK)) {
            kept.push(line);
            continue;
        }
        let mut recent = kept.len().saturating_sub(MAX_RECORD_LINES)..kept.len();
        // The line above the command gives its position, in the user's language.
        let command = recent.find(|&at| kept[at].text.starts_with(b"+ "));
        if let Some(command) = command {
            // Its flags are evidence.
            commands.push(std::mem::take(&mut kept[command]));
            let mut above = command.saturating_sub(3)..command;
            let position = above.rfind(|&at| kept[at].text.starts_with(b"At "));
            kept.truncate(position.unwrap_or(command.saturating_sub(1)));
        }
        lines.next_if(Line::is_blank);
    }
    for command in commands {
        kept.extend([Line { number: command.number, ..Line::default() }, command]);
    }
    kept
}
