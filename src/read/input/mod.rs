//! Finds the states that the inputs name, and reads them in parallel.

mod backend;
mod directory;
mod live;

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

pub use live::Pulumi;

use super::Failure;
use super::snapshot::Snapshot;
use super::state::{self, Buffers, Document, StateError, Tuning, Watch};
use crate::base::{Gap, text};
use crate::facts::{Backend, Stack};
use crate::sys::decode::{Source, decode};

/// Something to read: a file, a directory, a stream, or stacks from the user's own `pulumi`.
pub struct Input(pub(crate) Origin);

pub(crate) enum Origin {
    Path(PathBuf),
    Reader(String, Source<'static>),
    Stack(String),
    AllStacks,
}

impl Input {
    /// A file, a self-managed backend or any other directory. `-` is standard input.
    pub fn path(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        if path.as_os_str() == "-" {
            Self::reader("-", io::stdin())
        } else {
            Self(Origin::Path(path))
        }
    }

    /// A stream, with the name that the report gives it.
    pub fn reader(name: impl Into<String>, reader: impl Read + Send + 'static) -> Self {
        Self(Origin::Reader(name.into(), Box::new(reader)))
    }

    /// A stack that `pulumi stack export` fetches, without its secrets.
    pub fn stack(name: impl Into<String>) -> Self {
        Self(Origin::Stack(name.into()))
    }

    /// Every stack that `pulumi stack ls --all` lists.
    pub fn all_stacks() -> Self {
        Self(Origin::AllStacks)
    }
}

impl std::fmt::Debug for Input {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.0 {
            Origin::Path(path) => write!(f, "Input::path({path:?})"),
            Origin::Reader(name, _) => write!(f, "Input::reader({name:?}, ..)"),
            Origin::Stack(name) => write!(f, "Input::stack({name:?})"),
            Origin::AllStacks => f.write_str("Input::all_stacks()"),
        }
    }
}

/// Everything that the inputs held, in their order.
#[derive(Default)]
pub struct Loaded {
    pub stacks: Vec<Stack>,
    pub snapshots: Vec<(String, Snapshot)>,
    pub failures: Vec<Failure>,
    pub gaps: Vec<Gap>,
}

/// One thing to read, with the index of the input that led to it.
struct Job {
    input: usize,
    name: String,
    content: Content,
}

enum Content {
    /// Named by the user or by a backend, so it must be a state.
    State(PathBuf, Option<Backend>),
    /// Met in a directory, so it may be anything.
    Candidate(PathBuf),
    Stream(Source<'static>),
    Live(String),
}

type Outcome = Result<Vec<Document>, StateError>;

pub fn load(
    inputs: Vec<Input>,
    watch: &Watch,
    pulumi: &Pulumi,
    progress: &(dyn Fn(usize, usize) + Sync),
) -> Loaded {
    let mut loaded = Loaded::default();
    let (jobs, mut fruitless) = plan(inputs, pulumi, &mut loaded);
    let (total, done) = (jobs.len(), AtomicUsize::new(0));
    let spare_buffers = Mutex::new(Vec::<Buffers>::new());
    let spare = || spare_buffers.lock().unwrap_or_else(PoisonError::into_inner);
    let run = |job: Job| {
        let mut buffers = spare().pop().unwrap_or_default();
        let is_candidate = matches!(job.content, Content::Candidate(_));
        let outcome = read(job.content, watch, pulumi, &mut buffers);
        spare().push(buffers);
        progress(done.fetch_add(1, Ordering::Relaxed) + 1, total);
        (job.input, job.name, is_candidate, outcome)
    };
    let mut passed_over = Vec::new();
    for (input, name, is_candidate, outcome) in jobs.into_par_iter().map(run).collect::<Vec<_>>() {
        match outcome {
            Ok(documents) if is_candidate && matches!(documents[..], [Document::Snapshot(_)]) => {
                passed_over.push(format!("{name} (a snapshot; name it to use it)"));
                continue;
            }
            Ok(documents) => documents.into_iter().for_each(|doc| loaded.add(&name, doc)),
            // Only a name with `.json` in it promises anything.
            Err(_) if is_candidate && !name.contains(".json") => continue,
            Err(error) if !is_candidate || error.is_of_a_state() || error.is_fatal() => {
                loaded.failures.push(Failure::new(name, error));
            }
            Err(StateError::Foreign | StateError::Terraform) => continue,
            Err(_) => {
                passed_over.push(format!("{name} (empty, or not JSON)"));
                continue;
            }
        }
        fruitless.retain(|(index, _)| *index != input);
    }
    if !passed_over.is_empty() {
        let files = text::shorten(&text::list(&passed_over), 400);
        loaded
            .gaps
            .push(format!("{} passed over: {files}.", text::count(passed_over.len(), "file")));
    }
    let hint =
        "no Pulumi state was found in it; make one with `pulumi stack export --file out.json`";
    loaded.failures.extend(fruitless.into_iter().map(|(_, name)| Failure::new(name, hint)));
    loaded
}

/// The jobs, and the directories among the inputs.
fn plan(
    inputs: Vec<Input>,
    pulumi: &Pulumi,
    loaded: &mut Loaded,
) -> (Vec<Job>, Vec<(usize, String)>) {
    let (mut jobs, mut directories) = (Vec::new(), Vec::new());
    let mut seen = HashSet::new();
    let live = |name: String| (format!("--stack {name}"), Content::Live(name));
    for (input, Input(origin)) in inputs.into_iter().enumerate() {
        let mut is_directory = None;
        let found = match origin {
            Origin::Path(path) if path.is_dir() => {
                is_directory = Some(path.display().to_string());
                directory::search(&path, loaded)
            }
            Origin::Path(path) => vec![(path.display().to_string(), Content::State(path, None))],
            Origin::Reader(name, source) => {
                jobs.push(Job { input, name, content: Content::Stream(source) });
                continue;
            }
            Origin::Stack(name) => vec![live(name)],
            Origin::AllStacks => {
                let names = pulumi.list_stacks();
                let names =
                    names.map_err(|why| loaded.failures.push(Failure::new("--all-stacks", why)));
                names.unwrap_or_default().into_iter().map(live).collect()
            }
        };
        let count = found.len();
        let new = found.into_iter().filter(|(name, _)| seen.insert(name.clone()));
        let before = jobs.len();
        jobs.extend(new.map(|(name, content)| Job { input, name, content }));
        // A directory whose files were named before is not one without states.
        let is_repeat = jobs.len() - before < count;
        directories.extend(is_directory.filter(|_| !is_repeat).map(|name| (input, name)));
    }
    (jobs, directories)
}

fn read(content: Content, watch: &Watch, pulumi: &Pulumi, buffers: &mut Buffers) -> Outcome {
    let mut parse =
        |source: Source| state::read(decode(source)?, watch, buffers, Tuning::default());
    match content {
        Content::Candidate(path) => parse(Box::new(File::open(path)?)),
        Content::State(path, backend) => {
            let mut documents = parse(Box::new(File::open(path)?))?;
            for document in &mut documents {
                if let Document::Stack(stack) = document {
                    stack.backend.clone_from(&backend);
                }
            }
            Ok(documents)
        }
        Content::Stream(source) => parse(source),
        Content::Live(name) => {
            let mut documents = pulumi.export(&name, parse).map_err(StateError::Io)??;
            // The export of a stack that was never deployed does not name it.
            if let [Document::Stack(stack)] = &mut documents[..] {
                stack.name.get_or_insert(name);
            }
            Ok(documents)
        }
    }
}

impl Loaded {
    fn add(&mut self, source: &str, document: Document) {
        match document {
            Document::Stack(stack) => self.stacks.push(Stack { source: source.into(), ..*stack }),
            Document::Snapshot(value) => match Snapshot::from_value(value) {
                Ok(mut snapshot) => {
                    self.stacks.append(&mut snapshot.stacks);
                    self.snapshots.push((source.into(), snapshot));
                }
                Err(why) => self.failures.push(Failure::new(source, why)),
            },
        }
    }
}
