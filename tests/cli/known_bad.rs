//! The fields that narrow a user's known-bad entry, and ignores of what it finds.

use serde_json::json;

use crate::support::{NO_MACHINE, Sandbox, State, items};

const OF_ACME: &str = "package = 'acme'\nfrom = '2.1.0'\nthrough = '2.3.0'";
const OF_CLI: &str = "package = 'pulumi'\nfrom = '3.150.0'\nthrough = '3.150.0'";
const QUEUES: &str = "state.types = ['acme:index:Queue']";

/// `dev` is below the range of acme's entry, and `prod` inside it.
fn with_entry(fields: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let entry = format!("[[release]]\nid = 'a'\neffect = 'fails'\nsource = 'x'\n{fields}");
    sandbox
        .file("bad.toml", entry)
        .json("dev.json", &State::using("dev", "acme", "2.0.0").export())
        .json("prod.json", &State::using("prod", "acme", "2.1.0").export());
    sandbox
}

fn found(sandbox: &Sandbox, command: &str) -> Vec<serde_json::Value> {
    let report = sandbox.report(&format!("{command} {NO_MACHINE} --known-bad bad.toml"));
    items(&report["findings"]).iter().filter(|it| it["reference"] == "x").cloned().collect()
}

#[test]
fn os_limits_every_kind_of_entry() {
    for (fields, command) in [
        (OF_ACME.to_owned(), "prod.json"),
        (format!("{OF_ACME}\n{QUEUES}"), "prod.json"),
        (OF_CLI.to_owned(), "prod.json --cli-version 3.150.0"),
        (format!("{OF_ACME}\nlog = ['queue is cursed']"), "explain up.log"),
    ] {
        let sandbox = with_entry(&format!("{fields}\nos = 'windows'"));
        sandbox.file("up.log", "error: queue is cursed");
        let on = |os| found(&sandbox, &format!("{command} --platform {os}-amd64")).len();
        assert_eq!((on("windows"), on("linux")), (1, 0), "{fields}");
    }
}

#[test]
fn crossing_spares_the_stacks_that_are_in_the_range() {
    let sandbox = with_entry(&format!("{OF_ACME}\ncrossing = true"));
    let both = found(&sandbox, "upgrade dev.json prod.json --to acme@2.2.0");
    assert_eq!(both[0]["stacks"], json!(["shop/dev"]));
    assert!(found(&sandbox, "upgrade prod.json --to acme@2.2.0").is_empty());
    assert!(found(&sandbox, "prod.json").is_empty());
    sandbox.file("Pulumi.yaml", "name: shop\nruntime: yaml\npackages: {acme: acme@2.1.0}");
    assert_eq!(found(&sandbox, "dev.json prod.json")[0]["stacks"], json!(["shop/dev"]));
}

#[test]
fn an_ignored_stack_takes_its_resources_out_of_a_shared_finding() {
    for fields in [OF_ACME, OF_CLI] {
        let sandbox = with_entry(&format!("{fields}\n{QUEUES}"));
        sandbox.file(
            "stackscan.toml",
            "[[ignore]]\ncode = 'known-bad-release'\nstack = 'shop/dev'\nreason = 'retired'",
        );
        let left = found(&sandbox, "upgrade dev.json prod.json --to acme@2.2.0 --to-cli 3.150.0");
        assert_eq!(left[0]["stacks"], json!(["shop/prod"]));
        assert_eq!(left[0]["resources"], json!(["urn:pulumi:prod::shop::acme:index:Queue::r2"]));
    }
}
