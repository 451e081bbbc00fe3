//! Decides which text from the user's kustomization files is safe to quote in a report. Such text
//! can contain secrets. For example, an entry that should be a file path may hold an inline
//! Kubernetes Secret by mistake, and `exec.path` may be a command line with credentials.

/// Whether the text looks like a file path or a YAML key, which is safe to quote in a report.
pub fn looks_like_path_or_key(text: &str) -> bool {
    text.chars().all(|c| c.is_alphanumeric() || "._-/\\~$+".contains(c))
}

/// Whether the text is a single word, such as a URL, and not a YAML collection.
pub fn is_one_word(text: &str) -> bool {
    !text.contains(|c: char| c.is_whitespace() || "{}\"',".contains(c))
}

/// Replaces the arguments of a command line with `...`. Returns `None` if there are no arguments.
pub fn hide_command_arguments(command: &str) -> Option<String> {
    let (program, _) = command.trim().split_once(char::is_whitespace)?;
    Some(if looks_like_path_or_key(program) { format!("{program} ...") } else { "...".into() })
}
