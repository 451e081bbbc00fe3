//! `stackscan kustomize`.

use crate::support::{Sandbox, input_errors, items, problem_codes, text};

const KUSTOMIZE_WITH_PLUGINS: &str = "kustomize . --enable-alpha-plugins --enable-exec";
const EMPTY_SCRIPT: &str = "#!/bin/sh\n";

fn annotated_config(kind: &str, annotation: &str) -> String {
    format!(
        "apiVersion: tools.example/v1\nkind: {kind}\nmetadata:\n  name: one\n  annotations:\n    {annotation}\n"
    )
}

fn exec_function_config(kind: &str, path: &str) -> String {
    annotated_config(
        kind,
        &format!("config.kubernetes.io/function: |\n      exec:\n        path: {path}"),
    )
}

fn sandbox_with_generator(config: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .file("kustomization.yaml", "generators:\n- config.yaml\n")
        .file("config.yaml", config)
        .executable("fn.sh", EMPTY_SCRIPT);
    sandbox
}

#[test]
fn a_working_setup_has_no_findings() {
    let sandbox = sandbox_with_generator(&format!(
        "{}---\n{}",
        exec_function_config("Maker", "./fn.sh"),
        annotated_config("Legacy", "a: b")
    ));
    sandbox.executable(
        "../home/.config/kustomize/plugin/tools.example/v1/legacy/Legacy",
        EMPTY_SCRIPT,
    );
    let report = sandbox.report(KUSTOMIZE_WITH_PLUGINS);
    assert!(items(&report["findings"]).is_empty() && input_errors(&report).is_empty());
    let kinds: Vec<_> =
        items(&report["plugins"]).iter().map(|plugin| text(&plugin["kind"])).collect();
    assert_eq!(kinds, ["exec-function", "legacy-plugin"]);
}

#[test]
fn each_broken_plugin_config_gets_the_right_code() {
    for (config, code) in [
        (
            "{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}}".into(),
            "not-a-plugin-config",
        ),
        (
            "{apiVersion: builtin, kind: PrefixTransformer, metadata: {name: a}}".into(),
            "plugin-not-found",
        ),
        (annotated_config("Maker", "a: b"), "plugin-not-found"),
        (annotated_config("Maker", "config.kubernetes.io/functon: x"), "bad-function-annotation"),
        (
            annotated_config("Maker", "config.kubernetes.io/function: {exec: {path: ./fn.sh}}"),
            "bad-function-annotation",
        ),
        (
            annotated_config("Maker", "config.kubernetes.io/function: 'exec: ./fn.sh'"),
            "bad-function-annotation",
        ),
        (
            annotated_config("Maker", "config.kubernetes.io/function: 'container: {image: a}'"),
            "exec-missing",
        ),
        (exec_function_config("Maker", "fn.sh"), "exec-missing"),
        (exec_function_config("Maker", "./config.yaml"), "exec-not-executable"),
        (exec_function_config("Maker", "./crlf.sh"), "exec-bad-interpreter"),
    ] {
        assert_eq!(
            sandbox_with_generator(&config)
                .executable("crlf.sh", "#!/bin/sh\r\n")
                .problem_codes(KUSTOMIZE_WITH_PLUGINS),
            [format!("error kustomize-{code}")],
            "{config}"
        );
    }
}

#[test]
fn a_silently_skipped_function_is_an_error() {
    let sandbox = sandbox_with_generator(&exec_function_config("Maker", "./fn.sh"));
    assert_eq!(
        sandbox.problem_codes("kustomize . --enable-alpha-plugins"),
        ["error kustomize-flag-missing"]
    );
}

#[test]
fn findings_are_in_the_order_that_kustomize_would_hit_them() {
    let sandbox = sandbox_with_generator(&format!(
        "{}---\n{}",
        exec_function_config("Runs", "./gone"),
        annotated_config("Loads", "a: b")
    ));
    let inline = exec_function_config("Last", "./gone").replace('\n', "\n  ");
    sandbox.file("kustomization.yaml", format!("transformers:\n- |\n  {inline}\ncomponents: [part]\ngenerators: [config.yaml]\nresources: [base]\n"));
    sandbox
        .file("base/kustomization.yaml", "validators: [../configs]")
        .file("configs/kustomization.yaml", "resources: [a.yaml]");
    sandbox.file("configs/a.yaml", exec_function_config("First", "./fn.sh"));
    sandbox
        .file("part/kustomization.yaml", "kind: Component\ngenerators: [a.yaml]")
        .file("part/a.yaml", annotated_config("Part", "a: b"));
    let report = sandbox.report(KUSTOMIZE_WITH_PLUGINS);
    let findings = items(&report["findings"]);
    assert_eq!(
        findings.iter().map(|finding| text(&finding["plugin"])).collect::<Vec<_>>(),
        ["First", "Loads", "Runs", "Part", "Last"]
    );
    assert_eq!(findings[0]["paths"][1], "[root]/app/base/fn.sh");
    assert_eq!(findings[4]["location"]["line"], 8);
}

#[test]
fn a_secret_is_named_and_its_data_is_not() {
    let output = sandbox_with_generator(
        "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: s3cret}}",
    )
    .run(KUSTOMIZE_WITH_PLUGINS)
    .stdout;
    assert!(output.contains("1 | kind: Secret") && !output.contains("s3cret"), "{output}");
}

#[test]
fn cycles_and_broken_yaml_have_their_file_and_line() {
    let sandbox = sandbox_with_generator("kind: A\ndata: s3cret: x\n");
    sandbox.file(
        "kustomization.yaml",
        "resources: [base]\ngenerators:\n- config.yaml\n- gone.yaml\n- {kind: A}\n",
    );
    let found = input_errors(
        &sandbox
            .file("base/kustomization.yaml", "\nresources: [..]\n")
            .report(KUSTOMIZE_WITH_PLUGINS),
    );
    assert_eq!(
        found[0],
        "[root]/app/base/kustomization.yaml: line 2: .. creates a cycle: [root]/app is already being built"
    );
    assert!(found[1].contains("line 5") && found[1].ends_with("start the entry with `- |`"));
    assert!(
        found[2].starts_with("[root]/app/config.yaml: invalid YAML at line 2")
            && !found[2].contains("s3cret")
    );
    assert!(found[3].ends_with("line 4: gone.yaml does not exist"));
}

#[test]
fn remote_entries_are_listed_as_not_checked() {
    let sandbox = Sandbox::new();
    let report = sandbox
        .file("kustomization.yaml", "resources:\n- https://me:pw@example.com/base?ref=v1\n")
        .report(KUSTOMIZE_WITH_PLUGINS);
    assert!(problem_codes(&report).is_empty() && input_errors(&report).is_empty());
    assert_eq!(
        report["not_checked"][0],
        "The remote URL https://example.com/base, listed at [root]/app/kustomization.yaml:2, was not checked."
    );
}

#[test]
fn field_names_are_case_insensitive_and_unknown_ones_are_errors() {
    let sandbox = sandbox_with_generator(&exec_function_config("Maker", "./gone.sh"));
    sandbox.file("kustomization.yaml", "Generators: [config.yaml, ~]\ngenerator: []\n");
    let report = sandbox.report(KUSTOMIZE_WITH_PLUGINS);
    assert_eq!(report["findings"][0]["code"], "kustomize-exec-missing");
    assert_eq!(
        input_errors(&report),
        [
            "[root]/app/kustomization.yaml: line 2: kustomize does not recognize the field `generator`"
        ]
    );
}

#[test]
fn a_config_included_twice_is_an_error_unless_one_copy_is_renamed() {
    let labels = "{apiVersion: builtin, kind: LabelTransformer, metadata: {name: a}}";
    let sandbox = Sandbox::new();
    sandbox
        .file("kustomization.yaml", "transformers: [one, two]\n")
        .file("base/kustomization.yaml", "resources: [labels.yaml]\n")
        .file(
            "base/labels.yaml",
            format!("{{kind: List, items: [{{kind: List, items: [{labels}]}}]}}"),
        )
        .file("one/kustomization.yaml", "resources: [../base]\n");
    for (rename, count) in [("", 1), ("namePrefix: b\n", 0)] {
        sandbox.file("two/kustomization.yaml", format!("resources: [../base]\n{rename}"));
        let report = sandbox.report(KUSTOMIZE_WITH_PLUGINS);
        assert_eq!((input_errors(&report).len(), problem_codes(&report).len()), (count, 0));
    }
}

#[test]
fn helm_charts_and_generated_configs_are_checked() {
    let sandbox = Sandbox::new();
    sandbox.file("kustomization.yaml", "helmCharts:\n- name: a\n");
    assert_eq!(sandbox.report("kustomize .")["findings"][0]["code"], "kustomize-flag-missing");
    assert!(sandbox.problem_codes("kustomize . --enable-helm").is_empty());
    sandbox
        .file("kustomization.yaml", "generators: [maps]\n")
        .file("maps/kustomization.yaml", "generators: [map.yaml]\n")
        .file(
            "maps/map.yaml",
            "{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: a}}",
        );
    assert_eq!(
        sandbox.report(KUSTOMIZE_WITH_PLUGINS)["findings"][0]["code"],
        "kustomize-not-a-plugin-config"
    );
}

#[test]
#[cfg(target_os = "linux")]
fn the_interpreter_line_is_split_as_the_kernel_does() {
    for (line, count) in
        [("/usr/bin/env tool -e", 1), ("/bin/sh -e\r", 1), ("/bin/sh -e", 0), ("./sh", 0)]
    {
        let sandbox = sandbox_with_generator(&exec_function_config("Maker", "./fn.sh"));
        sandbox.executable("fn.sh", format!("#!{line}\n")).executable("../bin/tool", EMPTY_SCRIPT);
        assert_eq!(sandbox.problem_codes(KUSTOMIZE_WITH_PLUGINS).len(), count, "{line}");
    }
}

#[test]
fn broken_inline_entries_and_arguments_are_not_quoted() {
    for entry in ["{kind: Secret, a: s3cret", "kind: Secret, a: https://b/s3cret", "a=s3cret"] {
        for field in ["generators", "resources"] {
            let sandbox = Sandbox::new();
            let run = sandbox
                .file("kustomization.yaml", format!("{field}: ['{entry}']"))
                .run(KUSTOMIZE_WITH_PLUGINS);
            assert!(run.status == 3 && !run.stdout.contains("s3cret"), "{}", run.stdout);
        }
    }
    for path in ["./fn.sh --token s3cret", "A=s3cret fn.sh"] {
        let report = sandbox_with_generator(&exec_function_config("Maker", path))
            .report(KUSTOMIZE_WITH_PLUGINS);
        assert_eq!(problem_codes(&report), ["error kustomize-exec-missing"]);
        assert!(!report.to_string().contains("s3cret"));
    }
}

#[test]
fn no_output_line_is_a_github_workflow_command() {
    let sandbox = sandbox_with_generator(&annotated_config(
        &format!("'{}'", "::error::x ".repeat(30)),
        "a: b",
    ));
    for format in ["text", "markdown"] {
        let report = sandbox.run(&format!("{KUSTOMIZE_WITH_PLUGINS} --format {format}")).stdout;
        assert!(report.contains("::error"));
        assert!(!report.lines().any(|line| line.trim_start().starts_with("::")), "{report}");
    }
}

#[test]
fn an_empty_kustomization_is_an_error() {
    for (content, status) in [("", 3), ("kind: Kustomization", 3), ("resources: []", 0)] {
        assert_eq!(
            Sandbox::new().file("kustomization.yaml", content).run(KUSTOMIZE_WITH_PLUGINS).status,
            status
        );
    }
}

#[test]
fn deeply_nested_and_repeated_includes_stop_at_a_limit() {
    for (field, copies, levels) in [("resources", 1, 150), ("transformers", 2, 40)] {
        let sandbox = Sandbox::new();
        sandbox.file("kustomization.yaml", format!("{field}: [d0]"));
        for level in 0..levels {
            let below = format!("../d{},", level + 1).repeat(copies);
            sandbox.file(&format!("d{level}/kustomization.yaml"), format!("resources: [{below}]"));
        }
        assert!(
            input_errors(&sandbox.report(KUSTOMIZE_WITH_PLUGINS))
                .iter()
                .any(|error| error.contains("the limit of"))
        );
    }
}
