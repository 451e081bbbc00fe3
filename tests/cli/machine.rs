//! The scan, `which` and `plugins` against files on disk.

use serde_json::json;

use crate::support::{Sandbox, State, cache_path, go_binary, items, problem_codes, text};

const PLUGIN_ON_PATH: &str = "../bin/pulumi-resource-acme";

fn healthy_machine() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.json("out.json", &State::using_package("dev", "acme", "2.4.0").export());
    sandbox.fake_pulumi("3.259.0").cached_plugin("acme", "2.4.0", "2.4.0");
    sandbox
}

#[test]
fn a_healthy_scan_is_short() {
    let run = healthy_machine().run("out.json");
    assert_eq!(run.status, 0);
    insta::assert_snapshot!(run.stdout);
}

#[test]
fn the_which_command_shows_every_candidate() {
    let sandbox = healthy_machine();
    sandbox.cached_plugin("acme", "2.1.0", "2.1.0").executable(PLUGIN_ON_PATH, go_binary("2.1.0"));
    let report = sandbox.report("which acme@2.4.0");
    let candidates = items(&report["plugins"][0]["candidates"]).iter();
    let found: Vec<_> = candidates
        .map(|it| [&it["source"], &it["version"], &it["verdict"]].map(text).join(" "))
        .collect();
    assert_eq!(
        found,
        ["path 2.1.0 wins", "cache 2.1.0 skipped: another version", "cache 2.4.0 never reached"]
    );
}

#[test]
fn the_suggested_command_fixes_a_shadowed_plugin() {
    let mut sandbox = healthy_machine();
    sandbox.set_env("PATH", "[root]/it's $a dir:[root]/bin");
    sandbox
        .cached_plugin("acme", "2.1.0", "2.1.0")
        .link("../it's $a dir/pulumi-resource-acme", &cache_path("acme", "2.1.0"));
    let report = sandbox.report("out.json");
    assert_eq!(problem_codes(&report), ["error plugin-shadowed"]);
    let command = text(&report["findings"][0]["fix"][0]["command"])
        .replace("[root]", sandbox.root.to_str().unwrap());
    assert!(std::process::Command::new("sh").args(["-c", &command]).status().unwrap().success());
    assert_eq!(sandbox.run("out.json").status, 0);
}

#[test]
fn each_kind_of_broken_cached_plugin_gets_the_right_code() {
    let mut for_s390 = go_binary("2.4.0");
    for_s390[18] = 22;
    for (binary, fault) in [
        (go_binary("2.1.0"), "error plugin-misreports-version"),
        (go_binary("0.0.1"), "warning plugin-misreports-version"),
        (go_binary("2.4.0")[..40].to_vec(), "error plugin-broken"),
        (b"#!/no/such/shell\n".to_vec(), "error plugin-broken"),
        (for_s390, "error plugin-wrong-platform"),
    ] {
        assert_eq!(
            healthy_machine()
                .executable(&cache_path("acme", "2.4.0"), binary)
                .problem_codes("out.json"),
            [fault]
        );
    }
}

#[test]
fn a_missing_plugin_is_an_error_only_when_it_cannot_be_downloaded() {
    let mut sandbox = healthy_machine();
    sandbox.json("out.json", &State::using_package("dev", "acme", "9.0.0").export());
    assert_eq!(sandbox.report("out.json")["findings"][0]["severity"], "note");
    sandbox.set_env("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION", "1");
    assert_eq!(sandbox.problem_codes("out.json"), ["error plugin-missing"]);
}

#[test]
fn a_shadowed_provider_with_no_resources_is_an_error_only_on_an_old_cli() {
    let sandbox = healthy_machine();
    sandbox
        .json("out.json", &State::new("dev").provider("acme", "2.4.0").export())
        .executable(PLUGIN_ON_PATH, go_binary("2.1.0"));
    assert_eq!(sandbox.problem_codes("out.json"), ["warning plugin-shadowed"]);
    assert_eq!(sandbox.problem_codes("out.json --cli-version 3.68.0"), ["error plugin-shadowed"]);
}

#[test]
fn the_projects_language_host_is_looked_up() {
    let mut sandbox = healthy_machine();
    sandbox
        .fake_pulumi("3.109.0")
        .file("Pulumi.yaml", "name: shop\nruntime: go\n")
        .executable("../bin/go", "");
    assert_eq!(sandbox.problem_codes(""), ["error bundled-plugin-missing"]);
    sandbox.executable("../bin/pulumi-language-go", go_binary("3.109.0"));
    assert_eq!(sandbox.problem_codes(""), [""; 0]);
    sandbox
        .set_env("PATH", "[root]/other:[root]/bin")
        .executable("../other/pulumi-language-go", go_binary("3.220.0"));
    assert_eq!(sandbox.problem_codes(""), ["error language-host-mismatch"]);
}

#[test]
fn with_no_input_cached_plugins_are_compared_with_those_on_path() {
    assert_eq!(
        healthy_machine().executable(PLUGIN_ON_PATH, go_binary("2.1.0")).problem_codes(""),
        ["warning plugin-shadowed"]
    );
}

#[test]
fn a_plugin_that_is_only_installed_is_not_attributed_to_the_program() {
    let mut sandbox = healthy_machine();
    sandbox.set_env("PULUMI_BACKEND_URL", "file://[root]/state");
    (sandbox.file("Pulumi.yaml", "name: shop\nruntime: yaml\n"))
        .stack_in_backend("shop/dev", &State::using_package("dev", "other", "1.0.0"));
    let output = sandbox.run("-v").stdout;
    let row = output.lines().find(|line| line.starts_with("acme ")).unwrap();
    assert!(row.contains("no known stack or program"), "{output}");
}

#[test]
fn a_scoop_shim_and_a_home_in_chocolatey_are_seen_under_windows_rules() {
    let mut sandbox = healthy_machine();
    sandbox.set_env("PULUMI_HOME", "[root]/Chocolatey/lib/home");
    sandbox
        .file("../bin/Pulumi-Resource-Acme.EXE", "MZ")
        .file("../bin/pulumi-resource-acme.shim", r#"path = "..\gone.exe""#);
    assert_eq!(
        sandbox.problem_codes("out.json --platform windows-amd64"),
        ["error plugin-broken", "warning home-inside-package-manager"]
    );
}

#[test]
fn link_loops_and_a_hanging_cli_do_not_stop_the_scan() {
    let mut sandbox = healthy_machine();
    sandbox
        .set_env("PATH", "[root]/loop:[root]/bin")
        .link("../loop", "../loop")
        .link(PLUGIN_ON_PATH, PLUGIN_ON_PATH);
    sandbox.executable("../bin/pulumi", "#!/bin/sh\n/bin/sleep 60\n");
    let report = sandbox.report("out.json");
    assert_eq!(report["plugins"][0]["resolution"]["source"], "cache");
    assert!(report["not_checked"].to_string().contains("timed out"));
}

#[test]
fn running_pulumi_version_cannot_write_to_pulumi_home_or_check_for_updates() {
    let sandbox = healthy_machine();
    let script = "#!/bin/sh\n/bin/mkdir -p \"$PULUMI_HOME/logs\" && exit\n[ $PULUMI_SKIP_UPDATE_CHECK ] && echo v3.200.0\n";
    assert_eq!(
        sandbox.executable("../bin/pulumi", script).report("out.json")["judged_by"]["cli_version"],
        "3.200.0"
    );
}

/// Starts a server that answers one `GetPluginInfo` call with version 2.1.0, and returns its port.
/// Unlike `grpc::serve`, it also checks the name of the service.
fn serve_plugin_info() -> u16 {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let serve = async move {
        let (socket, _) = listener.accept().unwrap();
        socket.set_nonblocking(true).unwrap();
        let mut connection =
            h2::server::handshake(tokio::net::TcpStream::from_std(socket).unwrap()).await.unwrap();
        let (request, mut respond) = connection.accept().await.unwrap().unwrap();
        assert_eq!(request.uri().path(), "/pulumirpc.ResourceProvider/GetPluginInfo");
        let mut body = respond.send_response(http::Response::new(()), false).unwrap();
        body.send_data(bytes::Bytes::from_static(b"\0\0\0\0\x07\x0a\x052.1.0"), false).unwrap();
        body.send_trailers([("grpc-status".parse().unwrap(), 0.into())].into_iter().collect())
            .unwrap();
        connection.accept().await;
    };
    std::thread::spawn(|| {
        tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap().block_on(serve)
    });
    port
}

#[test]
fn a_plugin_runs_only_with_the_probe_flag_and_its_child_processes_are_killed() {
    let sandbox = healthy_machine();
    let pid_file = sandbox.path("child.pid");
    let script = format!(
        "#!/bin/sh\n/bin/sleep 60 &\necho $! > {}\necho {}\nwait\n",
        pid_file.display(),
        serve_plugin_info()
    );
    assert_eq!(
        sandbox.executable(PLUGIN_ON_PATH, script).problem_codes("out.json"),
        ["warning plugin-shadowed"]
    );
    assert!(!pid_file.exists());
    assert_eq!(sandbox.report("out.json --probe")["findings"][0]["found"], "2.1.0");
    let status = format!("/proc/{}/status", std::fs::read_to_string(pid_file).unwrap().trim());
    let is_asleep =
        || std::fs::read_to_string(&status).is_ok_and(|status| status.contains("(sleeping)"));
    assert!(!is_asleep());
}

#[test]
fn the_plugins_command_suggests_removing_only_unused_plugins() {
    let sandbox = healthy_machine();
    for version in ["1.0.0", "2.1.0", "2.4.0+a"] {
        sandbox.cached_plugin("acme", version, version);
    }
    sandbox.link("../bin/pulumi-resource-other", &cache_path("acme", "2.1.0"));
    let mut other = State::using_package("prod", "beta", "1.0.0");
    other.resources[1]["inputs"]["pluginDownloadURL"] = json!("https://me:pw@example.com/a b");
    sandbox.json("prod.json", &other.export()).file("cut.json", "{");
    let report = sandbox.report("plugins out.json prod.json");
    let removals: Vec<_> =
        items(&report["cache"]).iter().filter_map(|entry| entry["remove"].as_str()).collect();
    assert_eq!(removals, ["pulumi plugin rm resource acme 1.0.0 --yes"]);
    let install = "pulumi plugin install resource beta 1.0.0 --server 'https://example.com/a b'";
    assert_eq!(report["install"], json!([install]));
    assert_eq!(
        sandbox.run("plugins . --install-list").stdout,
        format!("pulumi plugin install resource acme 2.4.0\n{install}\n")
    );
    let incomplete = sandbox.run("plugins out.json cut.json").stdout;
    assert!(!incomplete.contains("plugin rm") && !incomplete.contains("unused"), "{incomplete}");
}

#[test]
fn machine_none_adds_nothing_to_the_not_checked_list() {
    let gaps = |flags: &str| {
        items(&healthy_machine().report(&format!("out.json {flags}"))["not_checked"]).to_vec()
    };
    assert_eq!(gaps("--machine none"), gaps(""));
}
