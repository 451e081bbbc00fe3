//! A test helper that checks a rendered fix against the safety rules, such as "back up before
//! changing the state". It reads only the text that a user would paste. It shares no code with
//! `ShellCommandWriter`, so that it can catch mistakes in that code.

use super::RenderedFixStep;
use crate::core::Version;

/// The CLI versions to test with: an old one, an intermediate one and the newest.
pub const TESTED_CLI_VERSIONS: [&str; 3] = ["3.23.2", "3.100.0", "3.259.0"];

/// Command fragments, each with the first CLI version that supports it.
const MINIMUM_CLI_VERSIONS: [(&str, &str); 9] = [
    ("pulumi cancel", "3.26.0"),
    ("github://", "3.35.3"),
    ("-pending-creates", "3.39.0"),
    ("pulumi package", "3.40.1"),
    ("gitlab://", "3.56.0"),
    ("pulumi install", "3.91.0"),
    ("pulumi state repair", "3.136.0"),
    ("git://", "3.147.0"),
    ("--run-program", "3.160.0"),
];
const SUBCOMMANDS_THAT_NEED_A_STACK: [&str; 6] =
    ["up ", "preview", "refresh", "cancel", "stack ", "state repair"];
const STATE_CHANGING_COMMANDS: [&str; 3] =
    ["pulumi refresh", "pulumi stack import", "pulumi state repair"];
const FORBIDDEN_COMMAND_SUBSTRINGS: [&str; 7] = [
    "--force",
    "--disable-integrity-checking",
    "--skip-preview",
    "pulumi destroy",
    "pulumi state delete",
    "pulumi stack rm",
    "Remove-Item -",
];

/// Panics if any step breaks a safety rule.
pub fn assert_safe(steps: &[RenderedFixStep], cli: &Version) {
    for step in steps {
        // In text and JSON reports, a leading "Or" is the only sign that a step starts an
        // alternative fix.
        let says_or = step.text.starts_with("Or ") || step.text.starts_with("Or,");
        assert_eq!(step.starts_alternative_fix, says_or, "{step:?}");
    }
    let commands: Vec<_> = steps.iter().filter_map(|step| step.command.as_deref()).collect();
    for (index, command) in commands.iter().enumerate() {
        let earlier = &commands[..index];
        let later = &commands[index + 1..];
        if let Some(rule) = violated_safety_rule(command, earlier, later, cli) {
            panic!("on {cli}, `{command}` {rule}: {steps:#?}");
        }
    }
}

/// Panics if a step tells the user to run `pulumi`, in its command or in its text.
pub fn assert_free_of_pulumi_commands(steps: &[RenderedFixStep]) {
    for step in steps {
        let mut words = step.command.iter().flat_map(|command| command.split(' '));
        assert!(!words.any(|word| word == "pulumi") && !step.text.contains("`pulumi "), "{step:?}");
    }
}

fn violated_sst_rule(command: &str, earlier: &[&str]) -> Option<&'static str> {
    let (before, subcommand) = command.split_once("sst ").filter(|(it, _)| !it.ends_with('/'))?;
    let stage = subcommand.split(" --stage ").nth(1).and_then(|rest| rest.split(' ').next());
    let comes_after = |start: &str, word: &str| {
        let on_this_stage = format!("sst {start} --stage {}", stage.unwrap_or_default());
        earlier.iter().any(|it| it.contains(&on_this_stage) && it.contains(word))
    };
    let is = |name: &str| subcommand.starts_with(name);
    [
        (!is("install") && stage.is_none(), "does not specify a stage"),
        (is("state repair") || is("state remove") || is("remove"), "forgets or deletes resources"),
        (is("deploy") && !comes_after("diff", ""), "has no preview"),
        (
            (is("refresh") || is("state edit")) && !comes_after("state export", ".backup-"),
            "has no backup before it",
        ),
        (
            is("state edit") && !before.contains(".repaired.json"),
            "saves a state that was not checked",
        ),
    ]
    .into_iter()
    .find_map(|(is_broken, rule)| is_broken.then_some(rule))
}

fn violated_safety_rule(
    command: &str,
    earlier: &[&str],
    later: &[&str],
    cli: &Version,
) -> Option<&'static str> {
    let stack = command.split(" --stack ").nth(1).and_then(|rest| rest.split(' ').next());
    let comes_after = |start: &str, word: &str| {
        let on_this_stack = format!("{start} --stack {}", stack.unwrap_or_default());
        earlier.iter().any(|it| it.starts_with(&on_this_stack) && it.contains(word))
    };
    let is_too_new =
        |(words, first): &(&str, &str)| command.contains(words) && *cli < first.parse().unwrap();
    let subcommand = command.strip_prefix("pulumi ").unwrap_or_default();
    let moves = command.starts_with("mv ") || command.starts_with("Move-Item ");
    [
        (MINIMUM_CLI_VERSIONS.iter().any(is_too_new), "does not exist yet"),
        (
            SUBCOMMANDS_THAT_NEED_A_STACK.iter().any(|it| subcommand.starts_with(it))
                && stack.is_none(),
            "does not specify a stack",
        ),
        (
            FORBIDDEN_COMMAND_SUBSTRINGS.iter().any(|it| command.contains(it)),
            "skips a check or removes something",
        ),
        (command.starts_with("rm "), "deletes a file"),
        (moves && command.contains("pulumi-language-nodejs"), "removes a language host"),
        (moves && later.iter().any(|it| it.contains("plugin install")), "comes before the install"),
        (subcommand.starts_with("up ") && !comes_after("pulumi preview", ""), "has no preview"),
        (
            STATE_CHANGING_COMMANDS.iter().any(|it| command.starts_with(it))
                && !comes_after("pulumi stack export", ".backup-"),
            "has no backup before it",
        ),
    ]
    .into_iter()
    .find_map(|(is_broken, rule)| is_broken.then_some(rule))
    .or_else(|| violated_sst_rule(command, earlier))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn detects_a_violation_of_each_rule() {
        for (command, later) in [
            ("pulumi install", ""),
            ("pulumi cancel", ""),
            ("pulumi preview --stack dev --disable-integrity-checking", ""),
            ("rm /bin/pulumi-resource-acme", ""),
            ("mv /bin/pulumi-language-nodejs x", ""),
            ("mv /bin/pulumi-resource-acme x", "pulumi plugin install resource acme"),
            ("pulumi up --stack dev", ""),
            ("pulumi refresh --stack dev", ""),
            ("sst unlock", ""),
            ("sst state repair --stage dev", ""),
            ("sst deploy --stage dev", ""),
            ("sst refresh --stage dev", ""),
        ] {
            let earlier = ["pulumi preview --stack prod", "pulumi stack export --stack dev"];
            let cli = Version::new(3, 90, 0);
            assert!(violated_safety_rule(command, &earlier, &[later], &cli).is_some(), "{command}");
        }
    }
}
