//! Finds the states that the inputs name, and reads them in parallel.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use super::content::Content;
use super::directory;
use super::live::Pulumi;
use super::loaded::Loaded;
use super::origin::{Input, Origin};
use crate::base::text;
use crate::read::Failure;
use crate::read::state::{self, Buffers, Document, ReadPlan, StateError, Tuning};
use crate::sys::decode::{Stream, decode};
use crate::sys::{System, parallel};

/// One thing to read, with the index of the input that led to it.
struct Job {
    input: usize,
    name: String,
    content: Content,
}

type Outcome = Result<Vec<Document>, StateError>;

pub fn load(
    system: &dyn System,
    inputs: Vec<Input>,
    plan: &ReadPlan,
    pulumi: &Pulumi,
    progress: &(dyn Fn(usize, usize) + Sync),
) -> Loaded {
    let mut loaded = Loaded::default();
    let (jobs, mut fruitless) = list_jobs(system, inputs, pulumi, &mut loaded);
    let (total, done) = (jobs.len(), AtomicUsize::new(0));
    let spare_buffers = Mutex::new(Vec::<Buffers>::new());
    let spare = || spare_buffers.lock().unwrap_or_else(PoisonError::into_inner);
    let run = |job: Job| {
        let mut buffers = spare().pop().unwrap_or_default();
        let is_candidate = matches!(job.content, Content::Candidate(_));
        let outcome = read(system, job.content, plan, pulumi, &mut buffers);
        spare().push(buffers);
        progress(done.fetch_add(1, Ordering::Relaxed) + 1, total);
        (job.input, job.name, is_candidate, outcome)
    };
    let mut passed_over = Vec::new();
    for (input, name, is_candidate, outcome) in parallel::map(jobs, run) {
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
fn list_jobs(
    system: &dyn System,
    inputs: Vec<Input>,
    pulumi: &Pulumi,
    loaded: &mut Loaded,
) -> (Vec<Job>, Vec<(usize, String)>) {
    let (mut jobs, mut directories) = (Vec::new(), Vec::new());
    let mut seen = HashSet::new();
    let live = |name: String| (format!("--stack {name}"), Content::Live(name));
    for (input, Input(origin)) in inputs.into_iter().enumerate() {
        let mut directory_name = None;
        let found = match origin {
            Origin::Path(path) if system.is_directory(&path) => {
                directory_name = Some(path.display().to_string());
                directory::search(system, &path, loaded)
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
        if let Some(name) = directory_name
            && !is_repeat
        {
            directories.push((input, name));
        }
    }
    (jobs, directories)
}

fn read(
    system: &dyn System,
    content: Content,
    plan: &ReadPlan,
    pulumi: &Pulumi,
    buffers: &mut Buffers,
) -> Outcome {
    let mut parse = |source: Stream| state::read(decode(source)?, plan, buffers, Tuning::default());
    match content {
        Content::Candidate(path) => parse(system.open(&path)?),
        Content::State(path, filed) => {
            let mut documents = parse(system.open(&path)?)?;
            for document in &mut documents {
                if let (Document::Stack(stack), Some(filed)) = (document, &filed) {
                    stack.backend = Some(filed.backend.clone());
                    stack.full_name = Some(filed.full_name.clone());
                }
            }
            Ok(documents)
        }
        Content::Stream(source) => parse(source),
        Content::Live(name) => {
            let mut documents = pulumi.export(&name, parse).map_err(StateError::Io)??;
            // The export of a stack that was never deployed does not name it.
            if let [Document::Stack(stack)] = &mut documents[..] {
                stack.name.get_or_insert(name.clone());
                (stack.full_name, stack.is_live) = (Some(name), true);
            }
            Ok(documents)
        }
    }
}
