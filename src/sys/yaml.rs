//! YAML as a tree that keeps each node's line and each scalar's text as written.

use std::collections::HashMap;
use std::rc::Rc;

use granit_parser::{Event, Parser, ScalarStyle};

const MAX_DEPTH: usize = 200;

/// Cheap to clone, and an alias shares its anchor's node, so aliases cannot multiply memory.
#[derive(Debug, Clone)]
pub struct Node {
    pub line: usize,
    value: Rc<Value>,
}

#[derive(Debug)]
enum Value {
    Null,
    Text(String),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

/// Never quotes the text, which may hold secrets.
#[derive(Debug, thiserror::Error)]
#[error("invalid YAML at line {line}: {problem}")]
pub struct YamlError {
    pub line: usize,
    pub problem: String,
}

impl Node {
    pub fn is_null(&self) -> bool {
        matches!(*self.value, Value::Null)
    }

    pub fn is_map(&self) -> bool {
        matches!(*self.value, Value::Map(_))
    }

    pub fn is_list(&self) -> bool {
        matches!(*self.value, Value::List(_))
    }

    pub fn text(&self) -> Option<&str> {
        match &*self.value {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn items(&self) -> &[Self] {
        match &*self.value {
            Value::List(items) => items,
            _ => &[],
        }
    }

    /// Each key with its line and its value.
    pub fn entries(&self) -> impl Iterator<Item = (&str, usize, &Self)> {
        self.pairs().iter().filter_map(|(key, value)| Some((key.text()?, key.line, value)))
    }

    fn pairs(&self) -> &[(Self, Self)] {
        match &*self.value {
            Value::Map(pairs) => pairs,
            _ => &[],
        }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entries().find(|(name, ..)| *name == key).map(|(.., value)| value)
    }

    pub fn at(&self, keys: &[&str]) -> Option<&Self> {
        keys.iter().try_fold(self, |node, key| node.get(key))
    }

    pub fn text_at(&self, keys: &[&str]) -> Option<&str> {
        self.at(keys)?.text()
    }
}

/// Every document that is not empty.
pub fn documents(text: &str) -> Result<Vec<Node>, YamlError> {
    let mut documents = Vec::new();
    let mut anchors: HashMap<usize, Node> = HashMap::new();
    // The line, the anchor and the children of each collection that is still open.
    let mut open: Vec<(usize, usize, Vec<Node>)> = Vec::new();
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| YamlError {
            line: error.marker().line(),
            problem: error.info().to_string(),
        })?;
        let line = span.start.line();
        let fault = |problem: &str| YamlError { line, problem: problem.into() };
        let (line, anchor, value) = match event {
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                if open.len() == MAX_DEPTH {
                    return Err(fault("it is nested too deeply"));
                }
                open.push((line, anchor_id, Vec::new()));
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some((line, anchor, children)) = open.pop() else { continue };
                let is_map = matches!(event, Event::MappingEnd { .. });
                (line, anchor, Rc::new(if is_map { map(children) } else { Value::List(children) }))
            }
            Event::Scalar { value, style, anchor_id, .. } => {
                let null = matches!(style, ScalarStyle::Plain { .. })
                    && matches!(&*value, "" | "~" | "null" | "Null" | "NULL");
                (
                    line,
                    anchor_id,
                    Rc::new(if null { Value::Null } else { Value::Text(value.into()) }),
                )
            }
            Event::Alias { anchor_id, .. } => {
                let anchored = anchors.get(&anchor_id).ok_or_else(|| fault("a circular alias"))?;
                (line, 0, anchored.value.clone())
            }
            _ => continue,
        };
        let node = Node { line, value };
        if anchor != 0 {
            anchors.insert(anchor, node.clone());
        }
        match open.last_mut() {
            Some((.., children)) => children.push(node),
            None if node.is_null() => {}
            None => documents.push(node),
        }
    }
    Ok(documents)
}

/// Pairs keys with values, and applies `<<` merges after the mapping's own keys.
fn map(children: Vec<Node>) -> Value {
    let pairs = children.chunks_exact(2).map(|pair| (pair[0].clone(), pair[1].clone()));
    let (merges, mut own): (Vec<_>, Vec<_>) = pairs.partition(|(key, _)| key.text() == Some("<<"));
    let sources = merges.iter().flat_map(|(_, from)| from.items().iter().chain([from]));
    for pair in sources.flat_map(Node::pairs) {
        if own.iter().all(|(key, _)| key.text() != pair.0.text()) {
            own.push(pair.clone());
        }
    }
    Value::Map(own)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scalars_keep_their_text_and_line() {
        let documents = documents("---\n---\nbase: &b {version: 1.10}\nuse:\n  <<: *b\n").unwrap();
        assert_eq!(documents.len(), 1);
        assert_eq!(documents[0].text_at(&["use", "version"]), Some("1.10"));
        assert_eq!(documents[0].get("use").unwrap().line, 5);
    }

    #[test]
    fn an_error_has_its_line_and_no_value() {
        let message = documents("a: 1\nb: s3cret: x\n").unwrap_err().to_string();
        assert!(message.contains("line 2") && !message.contains("s3cret"), "{message}");
    }
}
