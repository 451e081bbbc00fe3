//! Parses YAML into a tree that keeps each node's line number and each scalar's original text.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use granit_parser::{Event, Parser, ScalarStyle};

/// The maximum nesting depth of a YAML document. Like `MAX_NODES`, this limit applies with aliases
/// expanded, which bounds the cost of walking and dropping the tree.
const MAX_DEPTH: usize = 200;
const MAX_NODES: usize = 2_000_000;
/// Makes long scalars use up more of the `MAX_NODES` limit. A scalar counts as one node, plus one
/// more for every this many bytes of its text.
const SCALAR_BYTES_PER_EXTRA_NODE: usize = 64;

/// A YAML node. It is cheap to clone, and an alias shares its anchor's node, so aliases cannot
/// multiply memory use.
#[derive(Debug, Clone)]
pub struct YamlNode {
    pub line: usize,
    value: Arc<YamlValue>,
    /// The nesting depth of this node's contents, with YAML aliases expanded.
    nesting_depth: u32,
    /// The number of nodes in this subtree, with YAML aliases expanded.
    node_count: u32,
}

#[derive(Debug)]
enum YamlValue {
    Null,
    Text(String),
    List(Vec<YamlNode>),
    Map(Vec<(YamlNode, YamlNode)>),
}

/// A YAML parse error. It never quotes the input, which may contain secrets.
#[derive(Debug, thiserror::Error)]
#[error("invalid YAML at line {line}: {problem}")]
pub struct YamlError {
    pub line: usize,
    pub problem: String,
}

impl YamlNode {
    pub fn null() -> Self {
        Self::new_scalar(0, "", true)
    }

    fn new_scalar(line: usize, text: &str, is_plain: bool) -> Self {
        let is_null = is_plain && matches!(text, "" | "~" | "null" | "Null" | "NULL");
        let value = if is_null { YamlValue::Null } else { YamlValue::Text(text.into()) };
        let node_count = 1 + (text.len() / SCALAR_BYTES_PER_EXTRA_NODE).min(MAX_NODES) as u32;
        Self { line, value: Arc::new(value), nesting_depth: 0, node_count }
    }

    fn new_collection(line: usize, children: Vec<Self>, is_map: bool) -> Self {
        let height = 1 + children.iter().map(|child| child.nesting_depth).max().unwrap_or(0);
        let node_count = 1 + children.iter().map(|child| child.node_count).sum::<u32>();
        let value = if is_map { build_mapping(children) } else { YamlValue::List(children) };
        Self { line, value: Arc::new(value), nesting_depth: height, node_count }
    }

    pub fn is_null(&self) -> bool {
        matches!(*self.value, YamlValue::Null)
    }

    pub fn is_map(&self) -> bool {
        matches!(*self.value, YamlValue::Map(_))
    }

    pub fn is_list(&self) -> bool {
        matches!(*self.value, YamlValue::List(_))
    }

    pub fn text(&self) -> Option<&str> {
        match &*self.value {
            YamlValue::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn items(&self) -> &[Self] {
        match &*self.value {
            YamlValue::List(items) => items,
            _ => &[],
        }
    }

    /// Iterates over a mapping's entries as (key, line number, value).
    pub fn entries(&self) -> impl Iterator<Item = (&str, usize, &Self)> {
        self.key_value_pairs()
            .iter()
            .filter_map(|(key, value)| Some((key.text()?, key.line, value)))
    }

    /// The entries of the mapping at `keys`. Empty if there is no mapping there.
    pub fn entries_at<'a>(
        &'a self,
        keys: &[&str],
    ) -> impl Iterator<Item = (&'a str, usize, &'a Self)> + use<'a> {
        self.node_at(keys).into_iter().flat_map(Self::entries)
    }

    /// The items of the list at `keys`. Empty if there is no list there.
    pub fn items_at(&self, keys: &[&str]) -> &[Self] {
        self.node_at(keys).map_or(&[], Self::items)
    }

    fn key_value_pairs(&self) -> &[(Self, Self)] {
        match &*self.value {
            YamlValue::Map(pairs) => pairs,
            _ => &[],
        }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entries().find(|(name, ..)| *name == key).map(|(.., value)| value)
    }

    pub fn node_at(&self, keys: &[&str]) -> Option<&Self> {
        keys.iter().try_fold(self, |node, key| node.get(key))
    }

    pub fn text_at(&self, keys: &[&str]) -> Option<&str> {
        self.node_at(keys)?.text()
    }
}

/// Parses the text, and returns every document that is not empty.
pub fn parse_documents(text: &str) -> Result<Vec<YamlNode>, YamlError> {
    let mut documents = Vec::new();
    let mut anchors: HashMap<usize, YamlNode> = HashMap::new();
    // The line number, anchor id and children of each list or map whose end has not been read yet.
    let mut open_collections: Vec<(usize, usize, Vec<YamlNode>)> = Vec::new();
    let mut node_count = 0;
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| YamlError {
            line: error.marker().line(),
            problem: error.info().to_string(),
        })?;
        let line = span.start.line();
        let error_here = |problem: &str| YamlError { line, problem: problem.into() };
        let (anchor, node) = match event {
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                if open_collections.len() == MAX_DEPTH {
                    return Err(error_here("the YAML is nested too deeply"));
                }
                open_collections.push((line, anchor_id, Vec::new()));
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some((line, anchor, children)) = open_collections.pop() else { continue };
                let is_map = matches!(event, Event::MappingEnd { .. });
                node_count += 1;
                (anchor, YamlNode::new_collection(line, children, is_map))
            }
            Event::Scalar { value, style, anchor_id, .. } => {
                let node =
                    YamlNode::new_scalar(line, &value, matches!(style, ScalarStyle::Plain { .. }));
                node_count += node.node_count as usize;
                (anchor_id, node)
            }
            Event::Alias { anchor_id, .. } => {
                let anchored = anchors.get(&anchor_id).ok_or_else(|| {
                    error_here("a YAML alias refers to a node that contains the alias")
                })?;
                node_count += anchored.node_count as usize;
                (0, YamlNode { line, ..anchored.clone() })
            }
            _ => continue,
        };
        if open_collections.len() + node.nesting_depth as usize > MAX_DEPTH {
            return Err(error_here("the YAML is nested too deeply"));
        }
        if node_count > MAX_NODES {
            return Err(error_here("the YAML exceeds the limit of 2 million nodes"));
        }
        if anchor != 0 {
            anchors.insert(anchor, node.clone());
        }
        match open_collections.last_mut() {
            Some((.., children)) => children.push(node),
            None if node.is_null() => {}
            None => documents.push(node),
        }
    }
    Ok(documents)
}

/// Builds a YAML mapping from alternating keys and values. A `<<` merge adds only the keys that the
/// mapping does not already have.
fn build_mapping(children: Vec<YamlNode>) -> YamlValue {
    let pairs = children.chunks_exact(2).map(|pair| (pair[0].clone(), pair[1].clone()));
    let (merges, mut own_pairs): (Vec<_>, Vec<_>) =
        pairs.partition(|(key, _)| key.text() == Some("<<"));
    if !merges.is_empty() {
        let mut keys: HashSet<_> = children.iter().step_by(2).map(YamlNode::text).collect();
        let sources = merges.iter().flat_map(|(_, from)| from.items().iter().chain([from]));
        own_pairs.extend(
            sources
                .flat_map(YamlNode::key_value_pairs)
                .filter(|(key, _)| keys.insert(key.text()))
                .cloned(),
        );
    }
    own_pairs.shrink_to_fit();
    YamlValue::Map(own_pairs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scalars_keep_their_text_and_line() {
        let documents =
            parse_documents("---\n---\nbase: &b {version: 1.10}\nuse:\n  <<: *b\n").unwrap();
        assert_eq!(documents.len(), 1);
        assert_eq!(documents[0].text_at(&["use", "version"]), Some("1.10"));
        assert_eq!(documents[0].get("use").unwrap().line, 5);
    }

    #[test]
    fn aliases_count_towards_the_limits() {
        let problem = |links: &str, count| {
            parse_documents(&format!("- &a [end]\n{}", links.repeat(count))).unwrap_err().problem
        };
        assert!(problem("- &b [*a]\n- &a [*b]\n", 150).contains("too deeply"));
        assert!(problem("- &b [*a, *a]\n- &a [*b, *b]\n", 20).contains("2 million"));
    }

    #[test]
    fn own_keys_and_earlier_merges_take_precedence_over_a_merge() {
        let root = parse_documents("{<<: [{a: 1, b: 1}, {b: 2, c: 2}], a: 0}").unwrap().remove(0);
        let values: Vec<_> = root.entries().filter_map(|(.., value)| value.text()).collect();
        assert_eq!(values, ["0", "1", "2"]);
    }

    #[test]
    fn a_parse_error_has_a_line_number_and_does_not_quote_the_input() {
        let message = parse_documents("a: 1\nb: s3cret: x\n").unwrap_err().to_string();
        assert!(message.contains("line 2") && !message.contains("s3cret"), "{message}");
    }
}
