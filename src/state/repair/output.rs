//! The text of the repaired state, stored as ranges of the input with new text between them, so
//! that a large state is not in memory twice.

use std::borrow::Cow;
use std::io::{self, Read};
use std::ops::Range;

use super::draft::StateUnderRepair;
use super::envelope::{CHECKPOINT_LATEST_JSON_PATH, DEPLOYMENT_KEY};
use super::json;
use super::json::PathSegment::Field;
use super::resource::ResourceUnderRepair;

pub enum RepairedTextPiece {
    OriginalTextRange(Range<usize>),
    NewText(String),
}

pub struct RepairedText {
    original_text: String,
    pieces: Vec<RepairedTextPiece>,
}

impl RepairedText {
    pub(super) fn new(input: String, pieces: Vec<RepairedTextPiece>) -> Self {
        Self { original_text: input, pieces }
    }

    pub fn reader(&self) -> impl Read + Send + '_ {
        let pieces = self.pieces.iter().map(|piece| match piece {
            RepairedTextPiece::OriginalTextRange(span) => {
                self.original_text[span.clone()].as_bytes()
            }
            RepairedTextPiece::NewText(text) => text.as_bytes(),
        });
        ConcatReader { current: &[], pieces }
    }
}

struct ConcatReader<'a, I> {
    current: &'a [u8],
    pieces: I,
}

impl<'a, I: Iterator<Item = &'a [u8]>> Read for ConcatReader<'a, I> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut filled = self.current.read(buffer)?;
        while filled < buffer.len()
            && let Some(next) = self.pieces.next()
        {
            self.current = next;
            filled += self.current.read(&mut buffer[filled..])?;
        }
        Ok(filled)
    }
}

pub(super) fn build_repaired_text_pieces(draft: &StateUnderRepair) -> Vec<RepairedTextPiece> {
    let find = |parent: &[_]| {
        json::find(&draft.state_json_without_resources, &[parent, &[Field("resources")]].concat())
    };
    let list = find(&[DEPLOYMENT_KEY]).or_else(|| find(&CHECKPOINT_LATEST_JSON_PATH));
    let (Some(list), [opening, between @ .., closing]) =
        (list, &draft.resource_separator_ranges[..])
    else {
        return vec![RepairedTextPiece::NewText(draft.state_json_without_resources.clone())];
    };
    let mut pieces = OutputBuilder(vec![RepairedTextPiece::NewText(
        draft.state_json_without_resources[..list.value_range.start].into(),
    )]);
    pieces.push_original_text_range(opening.clone());
    for (index, resource) in draft.resources.iter().enumerate() {
        match index.checked_sub(1).map(|before| between.get(before)) {
            None => {}
            Some(Some(separator)) => pieces.push_original_text_range(separator.clone()),
            Some(None) => {
                pieces.push_text(draft.original_text[opening.clone()].replacen('[', ",", 1))
            }
        }
        pieces.push_resource(resource);
    }
    pieces.push_original_text_range(closing.clone());
    pieces.push_text(draft.state_json_without_resources[list.value_range.end..].into());
    pieces.0
}

struct OutputBuilder(Vec<RepairedTextPiece>);

impl OutputBuilder {
    fn push_original_text_range(&mut self, span: Range<usize>) {
        match self.0.last_mut() {
            Some(RepairedTextPiece::OriginalTextRange(last)) if last.end == span.start => {
                last.end = span.end
            }
            _ => self.0.push(RepairedTextPiece::OriginalTextRange(span)),
        }
    }

    fn push_text(&mut self, text: String) {
        self.0.push(RepairedTextPiece::NewText(text));
    }

    fn push_resource(&mut self, resource: &ResourceUnderRepair) {
        let json = &resource.json;
        let add_part = |pieces: &mut Self, part: Range<usize>| match (
            json,
            resource.offset_in_original_text,
        ) {
            (Cow::Borrowed(_), Some(start)) => {
                pieces.push_original_text_range(start + part.start..start + part.end)
            }
            _ => pieces.push_text(json[part].into()),
        };
        if let Some(Cow::Owned(provider)) = &resource.provider
            && let Some(field) = json::find(json, &[Field("provider")])
        {
            add_part(self, 0..field.value_range.start);
            self.push_text(json::encode_string(provider));
            add_part(self, field.value_range.end..json.len());
        } else {
            add_part(self, 0..json.len());
        }
    }
}
