//! Formats the `aliases` resource option in each of Pulumi's languages. An alias stops Pulumi from
//! deleting and recreating a renamed resource.

use crate::core::urn::Urn;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Node,
    Python,
    Go,
    CSharp,
    Java,
    Yaml,
}

impl Language {
    /// Finds the language from the `runtime` in Pulumi.yaml, or from a source file's extension.
    pub fn from_runtime_or_extension(word: &str) -> Option<Self> {
        Some(match word {
            "nodejs" | "bun" | "ts" | "js" | "mjs" | "cjs" | "mts" => Self::Node,
            "python" | "py" => Self::Python,
            "go" => Self::Go,
            "dotnet" | "cs" => Self::CSharp,
            "java" => Self::Java,
            "yaml" => Self::Yaml,
            _ => return None,
        })
    }
}

/// The parts of a resource's old URN that differ from its new URN. The stack name is left out, so
/// the same alias works in every stack of the program.
#[derive(Debug, Clone, PartialEq)]
pub struct Alias {
    /// The resource's old name. `None` if the name did not change.
    pub old_name: Option<String>,
    /// The type to put in the alias, or `None` if it equals the resource's new type. If
    /// `has_no_parent` is set, this also includes the types of the old parents, as in
    /// `Parent$Child`.
    pub old_type_token: Option<String>,
    /// Whether the alias uses Pulumi's "no parent" option. This is set when the types of the
    /// resource's parents changed. The old parent may no longer be in the program, so the alias
    /// puts the old parents' types in `old_type_token` instead of referring to the parent.
    pub has_no_parent: bool,
    old_urn: String,
}

impl Alias {
    pub fn new(old: &Urn, new: &Urn) -> Self {
        let parent_types =
            |urn: &Urn| urn.qualified_type.rsplit_once('$').map(|it| it.0.to_owned());
        // A URN includes the types of the resource's parents, as in `Parent$Child`. If those types
        // changed, the old parent may no longer be in the program, so an alias cannot refer to it.
        // An alias with no parent and with the type `Parent$Child` produces the same old URN, so
        // use that instead.
        let has_no_parent = parent_types(old) != parent_types(new);
        let type_token =
            if has_no_parent { old.qualified_type } else { old.type_without_parents() };
        Self {
            old_name: (old.name != new.name).then(|| old.name.into()),
            old_type_token: (type_token != new.type_without_parents()).then(|| type_token.into()),
            has_no_parent,
            old_urn: old.to_string(),
        }
    }

    /// Formats the alias as an `aliases` resource option in the given language.
    pub fn to_source_code(&self, language: Language) -> String {
        // A JSON string is also a valid string in each of these languages.
        let quote = |text: &str| serde_json::Value::from(text).to_string();
        let fields = |name: &str, type_token: &str, no_parent: &str, separator: &str| {
            let fill = |template: &str, text: &String| template.replacen("{}", &quote(text), 1);
            let fields = [
                self.old_name.as_ref().map(|it| fill(name, it)),
                self.old_type_token.as_ref().map(|it| fill(type_token, it)),
                self.has_no_parent.then(|| no_parent.into()),
            ];
            fields.into_iter().flatten().collect::<Vec<_>>().join(separator)
        };
        match language {
            Language::Node => {
                format!(
                    "aliases: [{{ {} }}]",
                    fields("name: {}", "type: {}", "parent: pulumi.rootStackResource", ", ")
                )
            }
            Language::Python => format!(
                "aliases=[pulumi.Alias({})]",
                fields("name={}", "type_={}", "parent=pulumi.ROOT_STACK_RESOURCE", ", ")
            ),
            Language::Go => format!(
                "pulumi.Aliases([]pulumi.Alias{{{{{}}}}})",
                fields(
                    "Name: pulumi.String({})",
                    "Type: pulumi.String({})",
                    "NoParent: pulumi.Bool(true)",
                    ", "
                )
            ),
            Language::CSharp => {
                format!(
                    "Aliases = {{ new Alias {{ {} }} }}",
                    fields("Name = {}", "Type = {}", "NoParent = true", ", ")
                )
            }
            // Use the full old URN, because Java's `Alias` cannot combine `noParent` with a name or
            // a type.
            Language::Java
                if self.has_no_parent
                    && (self.old_name.is_some() || self.old_type_token.is_some()) =>
            {
                format!(".aliases(Alias.withUrn({}))", quote(&self.old_urn))
            }
            Language::Java if self.has_no_parent => ".aliases(Alias.noParent())".into(),
            Language::Java => format!(
                ".aliases(Alias.builder(){}.build())",
                fields(".name({})", ".type({})", "", "")
            ),
            // Escape `${`, which starts an interpolation in Pulumi YAML.
            Language::Yaml => format!("aliases: [{}]", quote(&self.old_urn.replace("${", "$${"))),
        }
    }
}

/// Computes the alias URN that a child inherits from its parent's alias, as Pulumi's
/// `inheritedChildAlias` does.
pub fn inherited_alias_urn(child: &Urn, parent_name: &str, old_parent: &Urn) -> String {
    let name = match child.name.strip_prefix(parent_name) {
        Some(suffix) => format!("{}{suffix}", old_parent.name),
        None => child.name.into(),
    };
    let qualified_type = format!("{}${}", old_parent.qualified_type, child.type_without_parents());
    Urn { qualified_type: &qualified_type, name: &name, ..*old_parent }.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_alias_has_only_the_parts_that_changed() {
        let option = |old: &str, new: &str, language| {
            let [old, new] = [old, new].map(|it| format!("urn:pulumi:dev::shop::{it}"));
            Alias::new(&Urn::parse(&old).unwrap(), &Urn::parse(&new).unwrap())
                .to_source_code(language)
        };
        assert_eq!(
            option("a:b:C::x\"", "a:b:C::y", Language::Node),
            r#"aliases: [{ name: "x\"" }]"#
        );
        assert_eq!(
            option("a:b:C::x", "p:q:R$a:b:C::x", Language::Python),
            "aliases=[pulumi.Alias(parent=pulumi.ROOT_STACK_RESOURCE)]"
        );
        assert_eq!(
            option("p:q:R$a:b:C::x", "a:b:C::x", Language::Go),
            r#"pulumi.Aliases([]pulumi.Alias{{Type: pulumi.String("p:q:R$a:b:C"), NoParent: pulumi.Bool(true)}})"#
        );
        assert_eq!(
            option("p:q:R::x", "p:q:S::x", Language::CSharp),
            r#"Aliases = { new Alias { Type = "p:q:R" } }"#
        );
    }
}
