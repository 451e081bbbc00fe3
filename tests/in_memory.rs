//! Commands on files that exist only in memory. These tests pass with or without any feature.

#![allow(clippy::unwrap_used, reason = "a failure should stop the test")]

use stackscan::{Code, FileRole, Input, MachineSource, Options, Repair, Report, Upgrade};

const EXPORT: &str = include_str!("../testdata/example/out.json");
const MACHINE_SNAPSHOT: &str = include_str!("../testdata/example/machine.json");
const LOG: &str = include_str!("../testdata/logs/plugin-shadowed.path.log");
const NPM_LOCK_FILE: &str = include_str!("../testdata/locks/nodejs.v3.package-lock.json");

fn options_with_files(files: &[(&str, &str)]) -> Options {
    let mut options = Options::default();
    options.use_files(files.iter().copied());
    options
}

fn scan(path: &str, options: &Options) -> Report {
    stackscan::scan(vec![Input::path(path)], options).unwrap()
}

fn has_finding(report: &Report, code: Code) -> bool {
    report.findings.iter().any(|finding| finding.code == code)
}

fn stack_sources(report: &Report) -> Vec<String> {
    report.stacks.iter().map(|stack| stack.source.replace('\\', "/")).collect()
}

#[test]
fn a_scan_reads_the_project_and_its_lock_file() {
    let mut options = options_with_files(&[
        ("exports/dev.json", EXPORT),
        ("infra/Pulumi.yaml", "name: shop\nruntime: nodejs\n"),
        ("infra/package.json", r#"{"dependencies": {"@pulumi/aws": "^6.0.0"}}"#),
        ("package-lock.json", NPM_LOCK_FILE),
    ]);
    options.project = Some("infra".into());
    let report = scan("./exports/dev.json", &options);
    assert_eq!(report.errors, []);
    assert_eq!(stack_sources(&report), ["./exports/dev.json"]);
    let aws = report.plugins.iter().filter(|plugin| plugin.name == "aws");
    let versions: Vec<_> = aws.filter_map(|plugin| plugin.version.as_deref()).collect();
    assert_eq!(versions, ["5.27.0", "6.1.0"]);
    assert_eq!(report.judged_by.unwrap().machine, "no machine");
}

#[test]
fn a_lock_file_is_read_without_its_manifest() {
    let npm = r#"{"packages": {"": {"dependencies": {"@pulumi/aws": "6"}},
        "node_modules/@pulumi/aws": {"version": "6.1.0"}}}"#;
    let old_npm = r#"{"dependencies": {"@pulumi/aws": {"version": "6.1.0"}}}"#;
    for (name, lock) in [
        ("package-lock.json", npm),
        ("package-lock.json", old_npm),
        ("yarn.lock", "\"@pulumi/aws@6\":\n  version \"6.1.0\"\n"),
        ("pnpm-lock.yaml", "importers: {.: {dependencies: {'@pulumi/aws': {version: 6.1.0}}}}"),
    ] {
        let options =
            options_with_files(&[("Pulumi.yaml", "name: shop\nruntime: nodejs"), (name, lock)]);
        let plugins = stackscan::scan(Vec::new(), &options).unwrap().plugins;
        assert_eq!(
            (&*plugins[0].name, plugins[0].version.as_deref()),
            ("aws", Some("6.1.0")),
            "{lock}"
        );
    }
}

#[test]
fn files_that_were_not_supplied_are_listed_as_not_checked_and_give_no_finding() {
    let project = "name: shop\nruntime: nodejs\nplugins: {providers: [{name: acme, path: bin}]}";
    let manifest = r#"{"dependencies": {"@pulumi/aws": "6.1.0"}}"#;
    let options = options_with_files(&[("Pulumi.yaml", project), ("package.json", manifest)]);
    let report = stackscan::scan(Vec::new(), &options).unwrap();
    assert_eq!(report.findings, []);
    assert!(report.not_checked.iter().any(|it| it.contains("plugin acme")), "{report:?}");
}

#[test]
fn a_report_is_the_same_as_from_disk() {
    let (state, machine) = ("testdata/example/out.json", "testdata/example/machine.json");
    let [from_memory, from_disk] =
        [options_with_files(&[(state, EXPORT), (machine, MACHINE_SNAPSHOT)]), Options::default()]
            .map(|mut options| {
                options.machine = Some(MachineSource::File(machine.into()));
                scan(state, &options)
            });
    assert!(has_finding(&from_memory, Code::PluginShadowed));
    let [from_memory, from_disk] =
        [from_memory, from_disk].map(|it| serde_json::to_value(it).unwrap());
    assert_eq!(from_memory, from_disk);
}

#[test]
fn a_log_is_explained_and_the_configuration_applies() {
    let explain = |files: &[(&str, &str)]| {
        stackscan::explain(vec![Input::path("up.log")], Vec::new(), &options_with_files(files))
            .unwrap()
    };
    let report = explain(&[("up.log", LOG)]);
    assert_eq!(report.errors, []);
    assert!(has_finding(&report, Code::PluginShadowed));

    let config = "[[ignore]]\ncode = 'plugin-shadowed'\nreason = 'a local build'\n";
    assert!(!has_finding(
        &explain(&[("up.log", LOG), ("stackscan.toml", config)]),
        Code::PluginShadowed
    ));
}

#[test]
fn directories_and_backends_are_searched() {
    let options = options_with_files(&[
        ("all/b.json", EXPORT),
        ("all/node_modules/c.json", EXPORT),
        ("all/.pulumi/meta.yaml", "version: 1"),
        ("all/.pulumi/stacks/shop/dev.json", EXPORT),
        ("all/.pulumi/history/shop/dev/old.json", EXPORT),
        ("all/.pulumi/locks/organization/shop/dev/1.json", "{}"),
        ("all-others/d.json", EXPORT),
    ]);
    let report = scan("all", &options);
    assert_eq!(stack_sources(&report), ["all/.pulumi/stacks/shop/dev.json", "all/b.json"]);
    assert!(has_finding(&report, Code::StackLocked));
}

#[test]
fn a_file_is_classified_by_its_content_or_else_its_name() {
    let events = format!("{}\n", serde_json::json!({"log": LOG})).repeat(2);
    for (name, content, role) in [
        ("pasted.txt", EXPORT, FileRole::State),
        ("support", MACHINE_SNAPSHOT, FileRole::Snapshot),
        ("cut.json", &EXPORT[..200], FileRole::State),
        ("empty.json", "", FileRole::State),
        ("outputs.json", r#"{"url": "https://example.com"}"#, FileRole::State),
        ("labelled.json", &format!("{LOG}{EXPORT}"), FileRole::Mixed),
        ("pasted", &format!("$ pulumi stack export\n```\n{EXPORT}```"), FileRole::State),
        ("Pulumi.prod.json", EXPORT, FileRole::State),
        ("plugins.txt", "NAME  KIND      VERSION  SIZE  INSTALLED  LAST USED\n", FileRole::Listing),
        ("up.log", LOG, FileRole::Text),
        ("events.json", &events, FileRole::Text),
        ("ticket.md", &format!("It fails.\n{MACHINE_SNAPSHOT}"), FileRole::Snapshot),
        ("Pulumi.yaml", "name: shop", FileRole::Project),
        ("Pulumi.dev.yaml", "config: {}", FileRole::Program),
        ("package-lock.json", NPM_LOCK_FILE, FileRole::Program),
        ("requirements-dev.txt", "pulumi-aws==6.0.0", FileRole::Program),
        ("stackscan.toml", "", FileRole::Settings),
    ] {
        assert_eq!(
            stackscan::role_of(name, &options_with_files(&[(name, content)])),
            role,
            "{name}"
        );
    }
}

#[test]
fn an_archive_is_classified_by_its_members() {
    for (members, role) in [
        (&[("dev.json", EXPORT), ("README.md", "Our stacks")][..], FileRole::State),
        (&[("dev.json", EXPORT), ("run", LOG)], FileRole::Mixed),
        (&[("dev.json", EXPORT), ("support.json", MACHINE_SNAPSHOT)], FileRole::Mixed),
        (&[("dev.json", EXPORT), ("index.ts", LOG)], FileRole::State),
        (&[("notes.txt", "It fails.")], FileRole::Text),
    ] {
        let mut archive = tar::Builder::new(Vec::new());
        for (name, content) in members {
            let mut header = tar::Header::new_ustar();
            header.set_size(content.len() as u64);
            archive.append_data(&mut header, name, content.as_bytes()).unwrap();
        }
        let mut options = Options::default();
        options.use_files([("sent.tar", archive.into_inner().unwrap())]);
        assert_eq!(stackscan::role_of("sent.tar", &options), role, "{}", members.len());
    }
}

#[test]
fn the_steps_of_a_repair_import_the_file_that_the_caller_saves() {
    let mut asked = Repair::default();
    (asked.repin, asked.saved_as) = (vec!["aws=5.43.0".into()], Some("mended.json".into()));
    let options = options_with_files(&[("out.json", EXPORT)]);
    let repaired = stackscan::repair(Input::path("out.json"), &asked, &options).unwrap();
    let steps = repaired.report().next_steps.iter().filter_map(|it| it.command.as_deref());
    let commands = steps.collect::<Vec<_>>().join("\n");
    assert!(commands.contains("--file mended.json") && !commands.contains("stackscan repair"));
    assert!(repaired.state().is_some() && !std::path::Path::new("mended.json").exists());
}

#[test]
fn a_schema_is_read_from_memory_and_its_package_name_is_checked() {
    let options = options_with_files(&[
        ("out.json", EXPORT),
        ("aws.json", r#"{"name": "gcp", "provider": {}}"#),
    ]);
    let mut to = Upgrade::default();
    to.providers.push("aws@6.0.0".parse().unwrap());
    to.schemas.insert("aws".into(), "aws.json".into());
    let report = stackscan::upgrade(vec![Input::path("out.json")], &to, &options).unwrap();
    assert!(report.errors[0].message.starts_with("the file is the schema of gcp"));
}

#[test]
fn real_files_and_programs_cannot_be_used() {
    let mut options = options_with_files(&[]);
    let on_disk = concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/example/out.json");
    assert!(scan(on_disk, &options).errors[0].message.contains("no such file"));

    let report = stackscan::scan(vec![Input::stack("dev")], &options).unwrap();
    assert!(report.errors[0].message.contains("cannot run other programs"));

    (options.machine, options.probe) = (Some(MachineSource::Local), true);
    let error = stackscan::scan(Vec::new(), &options).unwrap_err();
    assert!(error.to_string().contains("cannot run other programs"));
}

#[test]
fn conflicting_and_unusual_paths_do_not_cause_a_panic() {
    let deep = "a/".repeat(100_000);
    let options =
        options_with_files(&[("", "x"), ("/", "x"), (&deep, "x"), ("a", "x"), ("../a/b", EXPORT)]);
    assert_eq!(stack_sources(&scan("/", &options)), ["/a/b"]);
}

#[cfg(unix)]
#[test]
fn a_path_need_not_be_utf8() {
    use std::os::unix::ffi::OsStrExt;
    let path = std::ffi::OsStr::from_bytes(b"old/\xff.json");
    let mut options = Options::default();
    options.use_files([(path, EXPORT)]);
    assert_eq!(stack_sources(&scan("old", &options)), ["old/\u{fffd}.json"]);
}

#[cfg(not(feature = "processes"))]
#[test]
fn a_build_without_processes_says_so() {
    let mut options = Options::default();
    options.machine = Some(MachineSource::None);
    let report = stackscan::scan(vec![Input::stack("dev")], &options).unwrap();
    assert!(report.errors[0].message.contains("`processes` feature"));
}
