//! A provider plugin that misbehaves on request.

use std::sync::{Arc, Mutex};

use crate::grpc::{self, Reply};
use crate::support::{Sandbox, cache_path};

#[derive(Clone, Copy)]
pub enum Does {
    Crash,
    Hang,
    /// Fails with a message that repeats the whole request.
    Leak,
    /// Wants a replacement over `size`.
    Replace,
    /// Wants to update `size` in place.
    Update,
}

/// A method, a text that its request holds, and what the plugin then does.
pub type Rule = (&'static str, &'static str, Does);

/// Each method that was called, with the printable part of its request.
#[derive(Clone, Default)]
pub struct Calls(Arc<Mutex<Vec<(String, String)>>>);

impl Calls {
    pub fn of(&self, method: &str) -> Vec<String> {
        let calls = self.0.lock().unwrap();
        calls.iter().filter(|(name, _)| name == method).map(|(_, text)| text.clone()).collect()
    }

    pub fn all(&self) -> String {
        format!("{:?}", self.0.lock().unwrap())
    }
}

/// Installs acme at that version. Each start adds its variables to `starts.log`.
pub fn install(sandbox: &Sandbox, version: &str, rules: &'static [Rule]) -> Calls {
    let calls = Calls::default();
    let seen = calls.clone();
    let port = grpc::serve(move |method, request| answer(method, request, rules, &seen));
    let log = sandbox.path("starts.log");
    let script = format!(
        "#!/bin/sh\nenv >> '{}'\necho 'panic: runtime error: index out of range [3]' >&2\n\
         echo 'goroutine 1 [running]:' >&2\necho {port}\nexec sleep 600\n",
        log.display()
    );
    sandbox.program(&cache_path("acme", version), script);
    calls
}

fn answer(method: &str, request: &[u8], rules: &[Rule], calls: &Calls) -> Reply {
    let text: String =
        request.iter().map(|it| if it.is_ascii_graphic() { *it as char } else { ' ' }).collect();
    calls.0.lock().unwrap().push((method.into(), text.clone()));
    match rules.iter().find(|rule| rule.0 == method && text.contains(rule.1)).map(|it| it.2) {
        Some(Does::Crash) => Reply::Crash,
        Some(Does::Hang) => Reply::Hang,
        Some(Does::Leak) => Reply::Error(format!("cannot read {text}")),
        Some(Does::Replace) => Reply::Message(b"\x0a\x04size\x20\x02".into()),
        Some(Does::Update) => Reply::Message(b"\x2a\x04size\x20\x02".into()),
        None if method == "Diff" => Reply::Message(b"\x20\x01".into()),
        None => Reply::Message(Vec::new()),
    }
}
