//! Checks the documentation against the program. `UPDATE_DOCS=1 cargo test` rewrites the generated
//! pages and any outdated examples.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use regex::Regex;
use serde_json::Value;

use crate::formats::{EXAMPLE_ARGUMENTS, example_sandbox};
use crate::support::{Sandbox, items, text};

const SHARED_OPTIONS_HEADING: &str = "Shared options:";
const AGENT_SKILL_PAGE: &str = include_str!("../../skills/stackscan/SKILL.md");

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The path and the text of each Markdown page.
fn markdown_pages() -> Vec<(PathBuf, String)> {
    let roots = ["README.md", "CONTRIBUTING.md", "CHANGELOG.md", "docs", "skills"];
    (roots.iter().flat_map(|root| walkdir::WalkDir::new(repository().join(root))))
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

fn code_blocks(page: &str, language: &str) -> Vec<String> {
    let mut events = Parser::new(page);
    let mut blocks = Vec::new();
    while let Some(event) = events.next() {
        if matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) if *name == *language)
        {
            blocks.push(text_until(&mut events, TagEnd::CodeBlock));
        }
    }
    blocks
}

fn text_until(events: &mut Parser, end: TagEnd) -> String {
    let inside = events.take_while(|event| *event != Event::End(end));
    let texts = inside.filter_map(|event| match event {
        Event::Text(text) | Event::Code(text) => Some(text.to_string()),
        _ => None,
    });
    texts.collect()
}

fn subcommand_names() -> Vec<String> {
    let help = Sandbox::new().run("-h").stdout;
    let list = help.split("\n\n").find_map(|section| section.strip_prefix("Commands:\n")).unwrap();
    let name = Regex::new(r"(?m)^  (\w+)").unwrap();
    name.captures_iter(list).map(|row| row[1].to_owned()).filter(|name| name != "help").collect()
}

fn assert_up_to_date(page: &Path, content: &str) {
    let path = repository().join(page);
    if fs::read_to_string(&path).unwrap() != content {
        assert!(
            std::env::var_os("UPDATE_DOCS").is_some(),
            "{} is out of date; run `UPDATE_DOCS=1 cargo test`",
            page.display()
        );
        fs::write(&path, content).unwrap();
    }
}

#[test]
fn the_page_of_codes_is_current() {
    let mut page = "# Finding codes\n\nGenerated. `stackscan codes CODE` has each code's \
                    explanation, an example and the usual fix.\n\n| Code | Meaning |\n|---|---|\n"
        .to_owned();
    for code in items(&Sandbox::new().report("codes")) {
        page += &format!("| `{}` | {} |\n", text(&code["code"]), text(&code["summary"]));
    }
    assert_up_to_date(Path::new("docs/reference/codes.md"), &page);
}

#[cfg(unix)]
#[test]
fn the_page_of_commands_is_current() {
    let help = |command: &str| Sandbox::new().run(&format!("{command} -h")).stdout;
    let mut page = format!("# Commands\n\nGenerated from `--help`.\n\n```text\n{}```\n", help(""));
    for command in subcommand_names() {
        let help = help(&command);
        let sections = help.trim_end().split("\n\n");
        let own: Vec<_> =
            sections.filter(|section| !section.starts_with(SHARED_OPTIONS_HEADING)).collect();
        page += &format!("\n## {command}\n\n```text\n{}\n```\n", own.join("\n\n"));
    }
    assert_up_to_date(Path::new("docs/reference/commands.md"), &page);
}

#[cfg(unix)]
#[test]
fn the_readme_shows_the_real_output() {
    let readme = include_str!("../../README.md");
    let arguments = readme.lines().find_map(|line| line.strip_prefix("cargo run -q -- ")).unwrap();
    let sandbox = Sandbox::new();
    let run =
        sandbox.link("testdata", repository().join("testdata").to_str().unwrap()).run(arguments);
    assert_eq!(run.status, 1);
    assert_eq!(code_blocks(readme, "text"), [run.stdout]);
}

/// Runs the commands in each `console` block on the files in `testdata`. In the expected output, a
/// line of `...` matches one or more lines.
#[cfg(unix)]
#[test]
fn the_guides_show_the_real_output() {
    let sandbox = Sandbox::new();
    for entry in fs::read_dir(repository().join("testdata")).unwrap().flatten() {
        if entry.path().is_dir() {
            sandbox.link(entry.file_name().to_str().unwrap(), entry.path().to_str().unwrap());
        }
    }
    for (path, mut page) in markdown_pages() {
        let blocks = code_blocks(&page, "console");
        assert!(!blocks.is_empty() || !path.parent().unwrap().ends_with("guides"), "{path:?}");
        for block in blocks {
            let mut real = String::new();
            let mut status = 0;
            for command in block.lines().filter_map(|line| line.strip_prefix("$ ")) {
                real += &format!("$ {command}\n");
                if command == "echo $?" {
                    real += &format!("{status}\n");
                } else {
                    let run = sandbox.run(command.strip_prefix("stackscan ").unwrap());
                    real += &(run.stderr + &run.stdout);
                    status = run.status;
                }
            }
            let shown: Vec<_> = block.split("...\n").map(regex::escape).collect();
            if !Regex::new(&format!("^{}$", shown.join(r"(?:.*\n)+"))).unwrap().is_match(&real) {
                page = page.replace(&block, &real);
            }
        }
        assert_up_to_date(&path, &page);
    }
}

#[test]
fn every_documented_command_has_valid_flags() {
    let command = Regex::new(r"(?m)(?:^|[`|] ?)\s*stackscan ((?:'[^']*'|[^|#>&`\n])+)").unwrap();
    let sandbox = Sandbox::new();
    let mut count = 0;
    for (path, page) in markdown_pages() {
        let scripts = [code_blocks(&page, "sh"), code_blocks(&page, "yaml")].concat();
        let spans = Parser::new(&page).filter_map(|event| match event {
            Event::Code(code) => Some(code.to_string()),
            _ => None,
        });
        for code in scripts.into_iter().chain(spans) {
            for found in command.captures_iter(&code) {
                // An unknown flag is reported even if `--help` follows it.
                let run = sandbox.run(&format!("{} --help", &found[1]));
                assert!(!run.stderr.contains("unexpected argument"), "{path:?}: {}", run.stderr);
                count += 1;
            }
        }
    }
    assert!(count > 40, "{count}");
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchors = |page: &str| {
        let mut events = Parser::new(page);
        let mut anchors = Vec::new();
        while let Some(event) = events.next() {
            if let Event::Start(Tag::Heading { level, .. }) = event {
                let heading = text_until(&mut events, TagEnd::Heading(level)).to_lowercase();
                let is_dropped = |c: char| !c.is_alphanumeric() && c != '-';
                anchors.push(heading.replace(' ', "-").replace(is_dropped, ""));
            }
        }
        anchors
    };
    for (path, page) in markdown_pages() {
        for event in Parser::new(&page) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
            else {
                continue;
            };
            let (file, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_anchor =
                || anchors(&fs::read_to_string(&target).unwrap()).contains(&anchor.into());
            assert!(
                file.starts_with("http") || target.exists() && (anchor.is_empty() || has_anchor()),
                "{path:?}: {dest_url}"
            );
        }
    }
}

#[test]
fn the_example_of_a_check_is_the_real_check() {
    let page = include_str!("../../docs/extending.md");
    let check = include_str!("../../src/diagnose/checks/state/init_failed.rs");
    let example = &code_blocks(page, "rust")[0];
    assert!(check.contains(example.trim()), "the example differs from the source:\n{example}");
}

#[test]
fn the_skill_names_only_fields_that_reports_have() {
    let sandbox = example_sandbox();
    sandbox.file("up.log", "error: no stack named 'qa' found");
    let reports = [sandbox.report(EXAMPLE_ARGUMENTS), sandbox.report("explain up.log")];
    let field = Regex::new(r"(?m)^\| `(.+?)` \|").unwrap();
    let pointers: Vec<_> = (field.captures_iter(AGENT_SKILL_PAGE))
        .map(|row| format!("/{}", row[1].replace("[]", ".0").replace('.', "/")))
        .collect();
    assert!(!pointers.is_empty());
    for pointer in pointers {
        assert!(
            reports.iter().any(|report: &Value| report.pointer(&pointer).is_some()),
            "{pointer}"
        );
    }
}

#[test]
fn the_man_page_and_the_completions_cover_every_command() {
    let sandbox = Sandbox::new();
    let man_page = sandbox.run("man").stdout;
    let completions = sandbox.run("completions bash").stdout;
    for command in subcommand_names() {
        assert!(man_page.contains(&format!("STACKSCAN {}", command.to_uppercase())), "{command}");
        assert!(completions.contains(&format!("stackscan,{command})")), "{command}");
    }
    assert!(
        man_page.contains(SHARED_OPTIONS_HEADING.trim_end_matches(':').to_uppercase().as_str())
    );
}
