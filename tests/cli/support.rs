//! A sandbox to run stackscan in, helpers that read its JSON report, and fake plugin binaries.

#![cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "some tests run on Linux only"))]

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

#[path = "../support/states.rs"]
pub mod states;

use flate2::write::GzEncoder;
use serde_json::Value;
pub use states::{State, secret};
use tempfile::TempDir;

pub const NO_MACHINE: &str = "--machine none";

/// A temporary directory to run stackscan in. Inside it, `app` is the working directory, `bin` is
/// PATH and `home/.pulumi` is PULUMI_HOME.
pub struct Sandbox {
    _directory: TempDir,
    pub root: PathBuf,
    variables: Vec<(String, String)>,
}

pub struct RunOutput {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        let directory = TempDir::new().unwrap();
        let root = dunce::canonicalize(directory.path()).unwrap();
        fs::create_dir(root.join("app")).unwrap();
        Self { _directory: directory, root, variables: Vec::new() }
    }

    /// Resolves a path against the working directory, and creates its parent directories.
    pub fn path(&self, path: &str) -> PathBuf {
        let path = match path.strip_prefix("../") {
            Some(above) => self.root.join(above),
            None => self.root.join("app").join(path),
        };
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn file(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::write(self.path(path), content).unwrap();
        self
    }

    pub fn json(&self, path: &str, content: &Value) -> &Self {
        self.file(path, format!("{content:#}\n"))
    }

    /// Copies the directory `source`, with everything in it, to `path`.
    pub fn copy_directory(&self, path: &str, source: &str) -> &Self {
        for entry in walkdir::WalkDir::new(source).into_iter().map(Result::unwrap) {
            if entry.file_type().is_file() {
                let relative = entry.path().strip_prefix(source).unwrap().display();
                self.file(&format!("{path}/{relative}"), fs::read(entry.path()).unwrap());
            }
        }
        self
    }

    /// Stores a state as `project/stack` in the backend `../state`.
    pub fn stack_in_backend(&self, name: &str, state: &State) -> &Self {
        let checkpoint = state.in_project(name.split_once('/').unwrap().0).checkpoint();
        self.file("../state/.pulumi/meta.yaml", "version: 1\n");
        self.json(&format!("../state/.pulumi/stacks/{name}.json"), &checkpoint)
    }

    /// Adds an update to the history of `project/stack`, and makes its state the current one. The
    /// update ends `minute` minutes after 2025-03-05 09:00 UTC.
    pub fn record_update(&self, name: &str, minute: u64, result: &str, state: &State) -> &Self {
        let (project, stack) = name.split_once('/').unwrap();
        let seconds = 1_741_165_200 + 60 * minute;
        let stem = format!("../state/.pulumi/history/{name}/{stack}-{seconds}000000000");
        let record = serde_json::json!({
            "kind": "update", "result": result, "endTime": seconds, "message": "canary",
            "config": {"shop:code": "canary"},
            "environment": {"git.author": "ci@canary.example", "git.head": format!("{minute:07}abc")},
        });
        self.json(&format!("{stem}.history.json"), &record)
            .json(&format!("{stem}.checkpoint.json"), &state.in_project(project).checkpoint())
            .stack_in_backend(name, state)
    }

    #[cfg(unix)]
    pub fn executable(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        use std::os::unix::fs::PermissionsExt;
        self.file(path, content);
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    #[cfg(unix)]
    pub fn link(&self, path: &str, target: &str) -> &Self {
        std::os::unix::fs::symlink(self.path(target), self.path(path)).unwrap();
        self
    }

    /// Puts a `pulumi` on PATH that only prints its version.
    #[cfg(unix)]
    pub fn fake_pulumi(&self, version: &str) -> &Self {
        self.executable("../bin/pulumi", format!("#!/bin/sh\necho v{version}\n"))
    }

    #[cfg(unix)]
    pub fn cached_plugin(&self, name: &str, version: &str, reported_version: &str) -> &Self {
        self.executable(&cache_path(name, version), go_binary(reported_version))
    }

    /// Sets an environment variable. `[root]` in the value is replaced with the sandbox's path.
    pub fn set_env(&mut self, name: &str, value: &str) -> &mut Self {
        self.variables.push((name.into(), value.replace("[root]", self.root.to_str().unwrap())));
        self
    }

    /// Builds a stackscan command. `arguments` is split into words as a shell would split it.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_stackscan"));
        self.isolate(command.args(shlex::split(arguments).unwrap()));
        command
    }

    /// Makes a command run in the sandbox's working directory, with only the sandbox's environment
    /// variables.
    pub fn isolate<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        let places = [("PATH", "bin"), ("HOME", "home"), ("PULUMI_HOME", "home/.pulumi")];
        (command.current_dir(self.root.join("app")).env_clear())
            .envs(places.map(|(name, place)| (name, self.root.join(place))))
            .envs(self.variables.iter().cloned())
    }

    /// Runs stackscan, and replaces the sandbox's path with `[root]` in its output.
    pub fn run(&self, arguments: &str) -> RunOutput {
        let output = self.command(arguments).output().unwrap();
        let text = |bytes| {
            String::from_utf8(bytes).unwrap().replace(self.root.to_str().unwrap(), "[root]")
        };
        RunOutput {
            status: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// Runs stackscan with `--json`, and parses the report.
    pub fn report(&self, arguments: &str) -> Value {
        let run = self.run(&format!("{arguments} --json"));
        serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("no report: {}", run.stderr))
    }

    /// Runs stackscan, and returns each error and warning as `severity code`.
    pub fn problem_codes(&self, arguments: &str) -> Vec<String> {
        problem_codes(&self.report(arguments))
    }
}

pub fn cache_path(name: &str, version: &str) -> String {
    format!("../home/.pulumi/plugins/resource-{name}-v{version}/pulumi-resource-{name}")
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

/// The string in a JSON value, or `-` if the value is not a string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or("-")
}

/// Each error and warning in a report, as `severity code`.
pub fn problem_codes(report: &Value) -> Vec<String> {
    let serious = items(&report["findings"]).iter().filter(|finding| finding["severity"] != "note");
    serious
        .map(|finding| format!("{} {}", text(&finding["severity"]), text(&finding["code"])))
        .collect()
}

/// The findings of a report that have the given code.
pub fn findings_with_code<'a>(report: &'a Value, code: &str) -> Vec<&'a Value> {
    items(&report["findings"]).iter().filter(|finding| finding["code"] == code).collect()
}

/// Each input that a report could not read, as `source: message`.
pub fn input_errors(report: &Value) -> Vec<String> {
    let describe =
        |error: &Value| format!("{}: {}", text(&error["source"]), text(&error["message"]));
    items(&report["errors"]).iter().map(describe).collect()
}

pub fn stack_names(report: &Value) -> Vec<&str> {
    items(&report["stacks"]).iter().map(|stack| text(&stack["name"])).collect()
}

/// The commands that a user would paste from a report, in order. Alternative fixes, which start
/// with "Or", are left out.
pub fn pasted_commands(report: &Value) -> Vec<&str> {
    let fixes = items(&report["findings"]).iter().map(|finding| &finding["fix"]);
    let first_ways = fixes.chain([&report["next_steps"]]).flat_map(|steps| {
        items(steps).iter().take_while(|step| !text(&step["text"]).starts_with("Or"))
    });
    first_ways.filter_map(|step| step["command"].as_str()).collect()
}

/// Each resource plugin in a report, as `name version`.
pub fn resource_plugins(report: &Value) -> Vec<String> {
    let plugins = items(&report["plugins"]).iter().filter(|plugin| plugin["kind"] == "resource");
    plugins
        .map(|plugin| format!("{} {}", text(&plugin["name"]), text(&plugin["version"])))
        .collect()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Builds an ELF file for this CPU that has Go build info and no code. If `version` is empty, the
/// build info does not show a version.
pub fn go_binary(version: &str) -> Vec<u8> {
    let setting = match version {
        "" => "-trimpath=true".into(),
        _ => format!("-ldflags=\"-X example.com/p/pkg/version.Version=v{version}\""),
    };
    go_binary_built_with(&setting)
}

pub fn go_binary_built_with(setting: &str) -> Vec<u8> {
    use object::write::Object;
    use object::{Architecture, BinaryFormat, Endianness, SectionKind};
    let arch =
        if cfg!(target_arch = "aarch64") { Architecture::Aarch64 } else { Architecture::X86_64 };
    let mut file = Object::new(BinaryFormat::Elf, arch, Endianness::Little);
    let section = file.add_section(Vec::new(), b".go.buildinfo".to_vec(), SectionKind::Data);
    let module = format!("{0}mod\texample.com/p\t(devel)\nbuild\t{setting}\n{0}", "#".repeat(16));
    let length = [module.len() as u8 | 0x80, (module.len() >> 7) as u8];
    let info = [&b"\xff Go buildinf:\x08\x02"[..], &[0; 16], b"\x02go", &length, module.as_bytes()]
        .concat();
    file.append_section_data(section, &info, 16);
    file.write().unwrap()
}
