//! Commands on files that exist only in memory. These tests pass with or without any feature.

#![allow(clippy::unwrap_used, reason = "a failure should stop the test")]

use stackscan::{Code, Input, MachineSource, Options, Report, Upgrade};

const STATE: &str = include_str!("../testdata/example/out.json");
const MACHINE: &str = include_str!("../testdata/example/machine.json");
const LOG: &str = include_str!("../testdata/logs/plugin-shadowed.path.log");
const LOCK: &str = include_str!("../testdata/locks/nodejs.v3.package-lock.json");

fn with_files(files: &[(&str, &str)]) -> Options {
    let mut options = Options::default();
    options.use_files(files.iter().copied());
    options
}

fn scan(path: &str, options: &Options) -> Report {
    stackscan::scan(vec![Input::path(path)], options).unwrap()
}

fn has(report: &Report, code: Code) -> bool {
    report.findings.iter().any(|finding| finding.code == code)
}

fn sources(report: &Report) -> Vec<String> {
    report.stacks.iter().map(|stack| stack.source.replace('\\', "/")).collect()
}

#[test]
fn a_scan_reads_the_project_and_its_lock_file() {
    let mut options = with_files(&[
        ("exports/dev.json", STATE),
        ("infra/Pulumi.yaml", "name: shop\nruntime: nodejs\n"),
        ("infra/package.json", r#"{"dependencies": {"@pulumi/aws": "^6.0.0"}}"#),
        ("package-lock.json", LOCK),
    ]);
    options.project = Some("infra".into());
    let report = scan("./exports/dev.json", &options);
    assert_eq!(report.errors, []);
    assert_eq!(sources(&report), ["./exports/dev.json"]);
    let aws = report.plugins.iter().filter(|plugin| plugin.name == "aws");
    let versions: Vec<_> = aws.filter_map(|plugin| plugin.version.as_deref()).collect();
    assert_eq!(versions, ["5.27.0", "6.1.0"]);
    assert_eq!(report.judged_by.unwrap().machine, "no machine");
}

#[test]
fn a_report_is_the_same_as_from_disk() {
    let (state, machine) = ("testdata/example/out.json", "testdata/example/machine.json");
    let [from_memory, from_disk] =
        [with_files(&[(state, STATE), (machine, MACHINE)]), Options::default()].map(
            |mut options| {
                options.machine = Some(MachineSource::File(machine.into()));
                scan(state, &options)
            },
        );
    assert!(has(&from_memory, Code::PluginShadowed));
    let [from_memory, from_disk] =
        [from_memory, from_disk].map(|it| serde_json::to_value(it).unwrap());
    assert_eq!(from_memory, from_disk);
}

#[test]
fn a_log_is_explained_and_the_configuration_applies() {
    let explain = |files: &[(&str, &str)]| {
        stackscan::explain(vec![Input::path("up.log")], Vec::new(), &with_files(files)).unwrap()
    };
    let report = explain(&[("up.log", LOG)]);
    assert_eq!(report.errors, []);
    assert!(has(&report, Code::PluginShadowed));

    let config = "[[ignore]]\ncode = 'plugin-shadowed'\nreason = 'a local build'\n";
    assert!(!has(&explain(&[("up.log", LOG), ("stackscan.toml", config)]), Code::PluginShadowed));
}

#[test]
fn directories_and_backends_are_searched() {
    let options = with_files(&[
        ("all/b.json", STATE),
        ("all/node_modules/c.json", STATE),
        ("all/.pulumi/meta.yaml", "version: 1"),
        ("all/.pulumi/stacks/shop/dev.json", STATE),
        ("all/.pulumi/history/shop/dev/old.json", STATE),
        ("all/.pulumi/locks/organization/shop/dev/1.json", "{}"),
        ("all-others/d.json", STATE),
    ]);
    let report = scan("all", &options);
    assert_eq!(sources(&report), ["all/.pulumi/stacks/shop/dev.json", "all/b.json"]);
    assert!(has(&report, Code::StackLocked));
}

#[test]
fn a_schema_is_read() {
    let options =
        with_files(&[("out.json", STATE), ("aws.json", r#"{"name": "gcp", "provider": {}}"#)]);
    let mut to = Upgrade::default();
    to.providers.push("aws@6.0.0".parse().unwrap());
    to.schemas.insert("aws".into(), "aws.json".into());
    let report = stackscan::upgrade(vec![Input::path("out.json")], &to, &options).unwrap();
    assert!(report.errors[0].message.starts_with("it is the schema of gcp"));
}

#[test]
fn this_machines_files_and_programs_are_out_of_reach() {
    let mut options = with_files(&[]);
    let on_disk = concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/example/out.json");
    assert!(scan(on_disk, &options).errors[0].message.contains("no such file"));

    let report = stackscan::scan(vec![Input::stack("dev")], &options).unwrap();
    assert!(report.errors[0].message.contains("no program is run"));

    (options.machine, options.probe) = (Some(MachineSource::Local), true);
    let error = stackscan::scan(Vec::new(), &options).unwrap_err();
    assert!(error.to_string().contains("no program is run"));
}

#[test]
fn clashing_and_odd_paths_are_no_panic() {
    let deep = "a/".repeat(100_000);
    let options = with_files(&[("", "x"), ("/", "x"), (&deep, "x"), ("a", "x"), ("../a/b", STATE)]);
    assert_eq!(sources(&scan("/", &options)), ["/a/b"]);
}

#[cfg(unix)]
#[test]
fn a_path_need_not_be_utf8() {
    use std::os::unix::ffi::OsStrExt;
    let path = std::ffi::OsStr::from_bytes(b"old/\xff.json");
    let mut options = Options::default();
    options.use_files([(path, STATE)]);
    assert_eq!(sources(&scan("old", &options)), ["old/\u{fffd}.json"]);
}

#[cfg(not(feature = "processes"))]
#[test]
fn a_build_without_processes_says_so() {
    let mut options = Options::default();
    options.machine = Some(MachineSource::None);
    let report = stackscan::scan(vec![Input::stack("dev")], &options).unwrap();
    assert!(report.errors[0].message.contains("`processes` feature"));
}
