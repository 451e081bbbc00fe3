//! Removes Windows PowerShell error records. PowerShell turns a program's first line of stderr into
//! an error record, which inserts extra lines in the middle of the message.

use super::line::LogLine;

pub const NATIVE_COMMAND_ERROR_ID: &[u8] = b"NativeCommandError";
/// The maximum number of lines in a PowerShell error record. A record has the script position, the
/// command, an underline, the category and the error id, and each of these may be wrapped.
const MAX_ERROR_RECORD_LINES: usize = 12;

pub fn remove_powershell_error_records(lines: Vec<LogLine>) -> Vec<LogLine> {
    let mut kept = Vec::<LogLine>::new();
    let mut commands = Vec::new();
    let mut lines = lines.into_iter().peekable();
    while let Some(line) = lines.next() {
        let text = line.text.trim_ascii();
        if !(text.starts_with(b"+ FullyQualifiedErrorId")
            && text.ends_with(NATIVE_COMMAND_ERROR_ID))
        {
            kept.push(line);
            continue;
        }
        let mut recent = kept.len().saturating_sub(MAX_ERROR_RECORD_LINES)..kept.len();
        // Find the PowerShell error record by the line that shows the command, which starts with
        // `+ `. The line above that one gives the position in the script, but may not be in
        // English.
        let command = recent.find(|&at| kept[at].text.starts_with(b"+ "));
        if let Some(command) = command {
            // Remove the error record, but save its line that shows the command that was run.
            // Checks use that command's flags as evidence.
            commands.push(std::mem::take(&mut kept[command]));
            let mut above = command.saturating_sub(3)..command;
            let position = above.rfind(|&at| kept[at].text.starts_with(b"At "));
            kept.truncate(position.unwrap_or(command.saturating_sub(1)));
        }
        lines.next_if(LogLine::is_blank);
    }
    for command in commands {
        kept.extend([LogLine { number: command.number, ..LogLine::default() }, command]);
    }
    kept
}
