//! The information extracted from a log or bug report.

mod error;
mod events;
mod plugin_file;
mod quote;

use std::collections::{BTreeSet, HashSet};
use std::ops::Deref;
use std::sync::Arc;

pub use error::FatalError;
pub use events::*;
pub use plugin_file::LoggedPluginExecutable;
pub use quote::{LogMessageKind, LogPosition, LogQuote};

use crate::core::Version;
use crate::state::facts::StackState;

/// The distinct events in all the input logs, in order of first appearance.
#[derive(Debug, Clone, Default)]
pub struct Log {
    pub events: Vec<LogEvent>,
    /// The fatal error of each input log that has one.
    pub fatal_errors: Vec<FatalError>,
}

/// An event found in a log, with the log text that shows it. Secrets have already been removed from
/// the event and the text.
#[derive(Debug, Clone)]
pub struct LogEvent {
    pub event: Event,
    /// The id of the `LogRule` that produced this event. Empty if the event is a Pulumi command or
    /// a version that was found by separate code, without a rule.
    pub rule_id: Arc<str>,
    pub quote: LogQuote,
}

/// An event of type `T`, with the log text that shows it. It derefs to the event's fields.
#[derive(Debug)]
pub struct EventWithLogQuote<'a, T> {
    pub event: &'a T,
    pub rule_id: &'a str,
    pub quote: &'a LogQuote,
}

impl<T> Clone for EventWithLogQuote<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for EventWithLogQuote<'_, T> {}

impl<T> Deref for EventWithLogQuote<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.event
    }
}

impl Log {
    pub fn events_of_type<'a, T: EventFields + 'a>(
        &'a self,
    ) -> impl DoubleEndedIterator<Item = EventWithLogQuote<'a, T>> + Clone {
        self.events.iter().filter_map(|LogEvent { event, rule_id, quote }| {
            Some(EventWithLogQuote { event: T::from_event(event)?, rule_id, quote })
        })
    }

    pub fn first_event_of_type<T: EventFields>(&self) -> Option<EventWithLogQuote<'_, T>> {
        self.events_of_type().next()
    }

    pub fn has_event_of_type<T: EventFields>(&self) -> bool {
        self.first_event_of_type::<T>().is_some()
    }

    /// Returns the first event produced by the rule with this id.
    pub fn first_match_of_rule(&self, id: &str) -> Option<&LogEvent> {
        self.events.iter().find(|it| *it.rule_id == *id)
    }

    /// Returns the fatal error of the log file that `quote` came from. A `Log` can hold several
    /// files.
    pub fn fatal_error_in_same_log(&self, quote: &LogQuote) -> Option<&FatalError> {
        self.fatal_errors.iter().find(|it| it.position.log_index == quote.position.log_index)
    }

    /// The Pulumi command that failed: the last command typed before the error. If none was typed,
    /// the command is inferred from the last output header, such as `Updating (dev):`.
    pub fn failed_command(&self) -> Option<&Command> {
        let error = self.fatal_errors.last().map(|it| it.position);
        let all = || self.events_of_type::<Command>();
        let earlier = || all().filter(|it| error.is_none_or(|error| it.quote.position < error));
        let header = earlier().rfind(|it| it.is_header);
        let typed = earlier().rfind(|it| !it.is_header).filter(|typed| {
            // The output of `up` can include preview, refresh and import headers, so those headers
            // do not mean that another command was run.
            header.is_none_or(|header| {
                header.quote.position < typed.quote.position
                    || typed.command == "up"
                    || header.command == "preview"
                    || header.command == typed.command
            })
        });
        Some(typed.or(header).or(all().next())?.event)
    }

    /// Every plugin that the log mentions, with each of its versions.
    pub fn mentioned_plugins(&self) -> Vec<(&str, Option<&Version>)> {
        let mut named: Vec<_> =
            self.events.iter().filter_map(|it| it.event.plugin_and_version()).collect();
        named.extend(
            self.fatal_errors.iter().filter_map(|it| Some((it.provider.as_deref()?, None))),
        );
        let versioned: HashSet<_> =
            named.iter().filter(|it| it.1.is_some()).map(|it| it.0).collect();
        let mut listed = BTreeSet::new();
        named.retain(|it| (it.1.is_some() || !versioned.contains(it.0)) && listed.insert(*it));
        named
    }

    /// Finds the input log that `quote` came from, and returns the provider that is named in that
    /// log's fatal error.
    pub fn provider_in_fatal_error(&self, quote: &LogQuote) -> Option<&str> {
        self.fatal_error_in_same_log(quote)?.provider.as_deref()
    }

    /// Finds an update of the same stack that started after the quoted error and ran to its end.
    /// Returns the position of its header. The update may have failed.
    pub fn find_finished_update_after(&self, error: &LogQuote) -> Option<LogPosition> {
        // If the same error occurs several times, `error` has the position of the first occurrence.
        // The fatal error is the last occurrence, so use that position instead.
        let last_seen = match self.fatal_error_in_same_log(error) {
            Some(fatal) if error.message_kind == LogMessageKind::FatalError => fatal.position,
            _ => error.position,
        };
        let is_later = |quote: &LogQuote| {
            quote.position.log_index == last_seen.log_index
                && quote.position.line_number > last_seen.line_number
        };
        let mut commands = self.events_of_type::<Command>();
        let update =
            commands.find(|it| it.is_header && it.command == "up" && is_later(it.quote))?;
        let is_stack_named_before_update = self
            .first_event_of_type::<StackInUse>()
            .is_some_and(|it| it.quote.position.line_number < update.quote.position.line_number);
        let is_same_stack =
            is_stack_named_before_update && self.stack_if_exactly_one_mentioned().is_some();
        let has_finished = self.events_of_type::<OperationEnded>().any(|it| is_later(it.quote));
        (is_same_stack && has_finished).then_some(update.quote.position)
    }

    /// The stack that the logs are about, if they mention exactly one stack. Only the stack and
    /// project names are set in the result.
    pub fn stack_if_exactly_one_mentioned(&self) -> Option<StackState> {
        let named = || self.events_of_type::<StackInUse>().map(|seen| seen.event);
        let short = |name: &str| name.rsplit('/').next().map(str::to_owned);
        let longest = &named().max_by_key(|it| it.stack.len())?.stack;
        let project = named().find_map(|it| it.project.as_ref());
        let is_single_stack = named().all(|used| {
            (used.stack == *longest || Some(&used.stack) == short(longest).as_ref())
                && used.project.as_ref().is_none_or(|own| Some(own) == project)
        });
        // Find the last operation that names a stack, and check whether any events follow the end
        // of that operation. Such events may belong to a different stack.
        let is_named = |it: &LogEvent| matches!(it.event, Event::StackInUse(_));
        let has_ended = |it: &LogEvent| matches!(it.event, Event::OperationEnded(_));
        let since = &self.events[self.events.iter().rposition(is_named)?..];
        let has_later_events =
            since.iter().skip_while(|it| !has_ended(it)).any(|it| !has_ended(it));
        (is_single_stack && !has_later_events).then(|| StackState {
            name: short(longest),
            full_name: Some(longest.clone()),
            project: project.cloned(),
            ..StackState::default()
        })
    }

    /// The first event of type `T` that is about `plugin`.
    pub fn first_event_for_plugin<T: EventFields + HasPluginName>(
        &self,
        plugin: &str,
    ) -> Option<EventWithLogQuote<'_, T>> {
        self.events_of_type::<T>().find(|seen| seen.plugin() == Some(plugin))
    }

    /// Returns the event of type `T` that is the fewest lines away from the quoted log text.
    pub fn nearest_event_of_type<T: EventFields>(
        &self,
        to: &LogQuote,
    ) -> Option<EventWithLogQuote<'_, T>> {
        self.events_of_type::<T>().min_by_key(|seen| {
            let at = seen.quote.position;
            (
                at.log_index != to.position.log_index,
                at.line_number.abs_diff(to.position.line_number),
            )
        })
    }

    /// Guesses the plugin and version for a download error that does not name them. It takes the
    /// failed install that is closest to `line`. If there is none, it takes the closest HTTP error,
    /// or else the closest install that was started.
    pub fn guess_plugin_being_downloaded(
        &self,
        line: &LogQuote,
    ) -> Option<(&str, Option<&Version>)> {
        let install = self.nearest_event_of_type::<InstallFailed>(line).map(|it| it.event);
        let refused = self.nearest_event_of_type::<HttpError>(line).map(|it| it.event);
        (install.map(|it| (&*it.plugin, it.wanted.as_ref())))
            .or(refused.map(|it| (&*it.plugin, it.wanted.as_ref())))
            .or(self
                .nearest_event_of_type::<InstallStarted>(line)
                .map(|it| (&*it.event.plugin, Some(&it.event.wanted))))
    }

    /// The versions that the log gives for a plugin, most reliable first: the binary that ran, then
    /// the version that the program requires, then the version that the state pins. Versions in Go
    /// module paths are never included.
    pub fn versions_of_plugin(&self, plugin: &str) -> Vec<Version> {
        let ran = self
            .events_of_type::<PluginVersionInUse>()
            .map(|it| (&it.event.plugin, Some(&it.event.wanted)));
        let wants = self
            .events_of_type::<ProgramRequiresProvider>()
            .map(|it| (&it.event.plugin, it.event.wanted.as_ref()));
        let pins = self
            .events_of_type::<PinnedInState>()
            .map(|it| (&it.event.plugin, Some(&it.event.wanted)));
        let warned = self
            .events_of_type::<VersionWarning>()
            .map(|it| (&it.event.plugin, Some(&it.event.wanted)));
        let mentioned = self
            .events_of_type::<ProviderVersionInProse>()
            .map(|it| (&it.event.plugin, Some(&it.event.found)));
        // Compare names without `-` and `_`, because .NET package names drop the hyphens of a
        // plugin name, and Python package names use underscores.
        let without_separators = |name: &str| name.replace(['-', '_'], "");
        (ran.chain(wants).chain(pins).chain(warned).chain(mentioned))
            .filter(|(name, _)| without_separators(name) == without_separators(plugin))
            .filter_map(|(_, version)| version.cloned())
            .collect()
    }
}
