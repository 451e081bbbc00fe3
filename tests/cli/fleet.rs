//! Tests `--projects`, `--only`, `[[require]]`, `--install-list` and `--download-list`.

use serde_json::json;

use crate::support::{
    Sandbox, State, findings_with_code, items, problem_codes, resource_plugins, stack_names, text,
};

fn write_project(sandbox: &Sandbox, directory: &str, name: &str, sdk: &str) {
    let package = json!({"name": "@pulumi/acme", "version": sdk, "pulumi": {"resource": true}});
    sandbox
        .file(&format!("repo/{directory}/Pulumi.yaml"), format!("name: {name}\nruntime: nodejs\n"))
        .json(
            &format!("repo/{directory}/package.json"),
            &json!({"dependencies": {"@pulumi/acme": sdk}}),
        )
        .json(&format!("repo/{directory}/node_modules/@pulumi/acme/package.json"), &package);
}

fn write_export(sandbox: &Sandbox, project: &str, name: &str, version: &str) {
    let export = State::using_package(name, "acme", version).in_project(project).export();
    sandbox.json(&format!("state/{project}-{name}.json"), &export);
}

fn monorepo() -> Sandbox {
    let sandbox = Sandbox::new();
    write_project(&sandbox, "web", "shop", "3.0.0");
    write_project(&sandbox, "services/money", "billing", "2.0.0");
    write_project(&sandbox, "new", "search", "2.9.0");
    sandbox.file("repo/web/node_modules/example/Pulumi.yaml", "name: shop\nruntime: go\n");
    for project in ["billing", "legacy", "shop"] {
        write_export(&sandbox, project, "dev", "2.0.0");
    }
    sandbox
}

#[test]
fn each_stack_is_checked_against_its_own_project() {
    let report = monorepo().report("state --projects repo --machine none");
    assert_eq!(resource_plugins(&report), ["acme 2.0.0", "acme 2.9.0", "acme 3.0.0"]);
    assert_eq!(report["plugins"][0]["stacks"], json!(["billing/dev", "legacy/dev", "shop/dev"]));
    let behind = findings_with_code(&report, "state-behind-program");
    assert_eq!((behind.len(), &behind[0]["stacks"]), (1, &json!(["shop/dev"])));
    assert!(
        report["not_checked"].to_string().contains("1 stack whose project is not under `repo`")
    );
}

#[test]
fn an_upgrade_moves_each_stack_to_its_own_sdks() {
    let report = monorepo().report("upgrade state --projects repo --machine none");
    let verdicts: Vec<_> = items(&report["stacks"]).iter().map(|it| text(&it["verdict"])).collect();
    assert_eq!(verdicts[1..], ["unchecked", "unchecked"]);
    assert_eq!(findings_with_code(&report, "major-upgrade")[0]["stacks"], json!(["shop/dev"]));
}

#[test]
fn projects_with_the_same_name_are_used_only_if_their_stack_settings_tell_them_apart() {
    let sandbox = monorepo();
    write_project(&sandbox, "copy", "shop", "2.5.0");
    let scan = || sandbox.report("state --projects repo --machine none");
    assert!(findings_with_code(&scan(), "state-behind-program").is_empty());
    assert!(scan()["not_checked"].to_string().contains("have the same project name"));
    sandbox.file("repo/copy/Pulumi.dev.yaml", "config: {}\n");
    assert_eq!(findings_with_code(&scan(), "state-behind-program")[0]["wanted"], "2.5.0");
}

#[test]
fn a_directory_with_no_project_is_incomplete() {
    for directory in ["state", "absent"] {
        assert_eq!(monorepo().run(&format!("state --projects {directory}")).status, 3);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_problem_with_the_machine_is_reported_once_for_all_projects() {
    let sandbox = monorepo();
    sandbox
        .fake_pulumi("3.200.0")
        .executable("../bin/pulumi-resource-acme", crate::support::go_binary("1.0.0"));
    let report = sandbox.report("state --projects repo");
    let shadowed = findings_with_code(&report, "plugin-shadowed");
    assert_eq!((shadowed.len(), items(&shadowed[0]["stacks"]).len()), (1, 3));
    assert_eq!(findings_with_code(&report, "bundled-plugin-missing").len(), 1);
}

#[cfg(target_os = "linux")]
#[test]
fn a_plugin_is_not_removable_if_any_project_needs_it_even_when_filtered_out() {
    let sandbox = monorepo();
    for version in ["1.0.0", "2.0.0", "2.9.0", "3.0.0"] {
        sandbox.cached_plugin("acme", version, version);
    }
    let removable = |flags: &str| -> Vec<String> {
        let report = sandbox.report(&format!("plugins state --projects repo{flags}"));
        let entries = items(&report["cache"]).iter().filter(|it| it["remove"].is_string());
        entries.map(|it| text(&it["version"]).into()).collect()
    };
    assert_eq!(removable(""), ["1.0.0"]);
    assert_eq!(removable(" --only acme@2.0.0"), [""; 0]);
}

#[test]
fn one_install_list_serves_every_project() {
    let list = monorepo().run("plugins state --projects repo --install-list").stdout;
    let mut versions: Vec<_> = list.lines().filter_map(|line| line.split(' ').nth(5)).collect();
    versions.sort();
    assert_eq!(versions, ["2.0.0", "2.9.0", "3.0.0"]);
}

#[test]
fn each_kind_of_download_server_gives_the_right_archive_url() {
    let file = "pulumi-resource-acmex-v1.2.0-linux-arm64.tar.gz";
    for (server, folder) in [
        (
            "github://api.github.com/org",
            "https://github.com/org/pulumi-acmex/releases/download/v1.2.0",
        ),
        (
            "gitlab://gitlab.com/42",
            "https://gitlab.com/api/v4/projects/42/releases/v1.2.0/downloads",
        ),
        ("https://example.com/${OS}/${VERSION}/", "https://example.com/linux/1.2.0"),
    ] {
        let mut state = State::using_package("dev", "acmex", "1.2.0");
        state.resources[1]["inputs"]["pluginDownloadURL"] = server.into();
        let arguments = "plugins out.json --download-list --platform linux-arm64";
        assert_eq!(
            Sandbox::new().json("out.json", &state.export()).run(arguments).stdout,
            format!(
                "# {folder}/{file}\npulumi plugin install resource acmex 1.2.0 --file {file}\n"
            )
        );
    }
    let with_plus = State::using_package("dev", "aws", "6.0.4+abc").export();
    let list = Sandbox::new().json("out.json", &with_plus).run("plugins out.json --download-list");
    assert!(list.stdout.contains("/v6.0.4%2Babc/pulumi-resource-aws-v6.0.4%2Babc-"));
    let state = State::using_package("dev", "aws", "6.0.4").provider("private", "1.0.0").export();
    let report = Sandbox::new().json("out.json", &state).report("plugins out.json --machine none");
    let urls: Vec<_> =
        items(&report["downloads"]).iter().map(|it| items(&it["urls"]).len()).collect();
    assert_eq!(urls, [2, 0]);
}

#[test]
fn the_only_flag_keeps_stacks_in_the_version_range_and_lists_unpinned_ones() {
    let sandbox = Sandbox::new();
    for (name, version) in [("a", "5.27.0"), ("b", "6.1.0"), ("c", "")] {
        write_export(&sandbox, "shop", name, version);
    }
    let only = |what: &str| sandbox.report(&format!("state --machine none --only {what}"));
    assert_eq!(stack_names(&only("acme")), ["shop/a", "shop/b", "shop/c"]);
    assert_eq!(stack_names(&only("acme@<6.0.0")), ["shop/a"]);
    assert!(
        text(&only("acme@5.x")["not_checked"][0]).ends_with("version of that provider: shop/c.")
    );
    assert!(text(&only("kubernets")["errors"][0]["message"]).ends_with("Did you mean kubernetes?"));
    assert_eq!(stack_names(&only("'acme@^6'")), ["shop/b"]);
    assert_eq!(sandbox.run("state --machine none --only acme@9").status, 0);
    for wrong in ["state --only acme@six", "state --only @5.x", "which acme --only acme"] {
        assert_eq!(sandbox.run(wrong).status, 2, "{wrong}");
    }
}

#[test]
fn a_required_version_range_applies_to_stacks_and_sdks_and_must_be_valid() {
    let sandbox = monorepo();
    write_export(&sandbox, "legacy", "unpinned", "");
    let require = |range: &str| {
        let entry =
            format!("[[require]]\npackage = 'acme'\nversions = '{range}'\nreason = 'policy'");
        sandbox.file("stackscan.toml", entry)
    };
    let report = require("<3.0.0").report("state --projects repo --machine none");
    assert!(problem_codes(&report).contains(&"error version-not-allowed".into()));
    let found = findings_with_code(&report, "version-not-allowed");
    assert_eq!((found.len(), text(&found[0]["found"])), (1, "3.0.0"));
    assert!(
        report["not_checked"].to_string().contains("version of that provider: legacy/unpinned")
    );
    let run = require("three").run("state");
    assert!(
        run.status == 2 && run.stderr.contains("`three` is not a version range"),
        "{}",
        run.stderr
    );
}

#[test]
fn a_requirement_that_could_match_nothing_is_refused() {
    for package in ["AWS", "aws.", "\u{ff41}ws", "@pulumi/aws", ""] {
        let entry =
            format!("[[require]]\npackage = '{package}'\nversions = '6.x'\nreason = 'policy'");
        let run = monorepo().file("stackscan.toml", entry).run("state");
        assert!(run.status == 2 && run.stderr.contains(package), "{}", run.stderr);
    }
}

#[test]
fn a_fix_says_which_of_two_stacks_with_the_same_name_it_is_for() {
    let broken = |stack: &str| {
        let missing = json!({"dependencies": [format!("urn:pulumi:{stack}::shop::a:b:C::gone")]});
        State::using_package(stack, "acme", "2.4.0").named_queue("a", &missing).export()
    };
    let sandbox = Sandbox::new();
    sandbox.json("us.json", &broken("dev")).json("eu.json", &broken("dev"));
    sandbox.json("prod.json", &broken("prod"));
    let fixes =
        |inputs: &str| sandbox.report(&format!("{inputs} --machine none"))["findings"].to_string();
    let both = fixes("us.json eu.json");
    assert!(both.contains("only for us.json") && both.contains("only for eu.json"), "{both}");
    assert!(!fixes("us.json prod.json").contains("only for"));
}
