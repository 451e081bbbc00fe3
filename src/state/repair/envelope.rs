//! Edits outside `resources`: the file's format, the manifest and the pending operations.

use super::draft::StateUnderRepair;
use super::edit::{EditKind, RepairEdit, RepairError};
use super::json;
use super::json::JsonValueChange;
use super::json::PathSegment::{self, Field};
use crate::core::json::lexing::is_json_whitespace;
use crate::state::facts::{StateWithText, compute_manifest_magic};

pub const DEPLOYMENT_KEY: PathSegment = Field("deployment");
pub const CHECKPOINT_LATEST_JSON_PATH: [PathSegment; 2] = [Field("checkpoint"), Field("latest")];

pub fn convert_to_export(
    draft: &mut StateUnderRepair,
    state: &StateWithText,
) -> Result<(), RepairError> {
    let format_edit = |text: &str| RepairEdit::new(EditKind::Form, text);
    if state.was_compressed_or_had_bom {
        draft.edits.push(format_edit(
            "Save the file as plain UTF-8, with no compression or byte-order mark.",
        ));
    }
    if state.had_invalid_utf8 {
        let edit =
            format_edit("Replace the bytes that are not UTF-8 with U+FFFD, as Pulumi would.");
        draft.edits.push(edit.with_risk_warnings([
            "If the file was saved in a Windows code page, replacing these bytes destroys the \
             file's accented letters. In that case, export the stack again with `--file`.",
        ]));
    }
    let state_range = &state.graph_and_byte_ranges.state_json_byte_range;
    let (before, after) = (&state.text[..state_range.start], &state.text[state_range.end..]);
    let is_blank = |text: &str| text.bytes().all(is_json_whitespace);
    let has_no_surrounding_text = is_blank(before) && is_blank(after);
    if !has_no_surrounding_text {
        draft.edits.push(format_edit(
            "Remove the text around the state, such as a code fence or log lines.",
        ));
    }
    if !state.graph_and_byte_ranges.is_export {
        draft.state_json_without_resources =
            convert_checkpoint_to_export(&draft.state_json_without_resources).ok_or_else(|| {
                RepairError(format!(
                    "{}: this checkpoint contains no deployment, and importing it would empty the \
                     stack",
                    state.stack.source
                ))
            })?;
        // Report the conversion to an export only for a Pulumi state. An SST state is an export
        // only temporarily: `convert_to_checkpoint` turns it back into a checkpoint at the end of
        // the repair.
        let text = "Convert the checkpoint to an export, the format that an import requires.";
        draft.edits.extend(state.stack.deployment_tool.is_pulumi().then(|| format_edit(text)));
    }
    if state.stack.format_version == 0 {
        // Pulumi reads a checkpoint with no `version` as format 1.
        let format = if state.graph_and_byte_ranges.is_export { "3" } else { "1" };
        draft.state_json_without_resources =
            json::set(&draft.state_json_without_resources, &[Field("version")], format);
        draft.edits.push(format_edit(&format!("Set the export's missing `version` to {format}.")));
    }
    let (before, after) = if has_no_surrounding_text { (before, after) } else { ("", "\n") };
    draft.state_json_without_resources =
        [before, &draft.state_json_without_resources, after].concat();
    Ok(())
}

/// Converts the repaired export to a checkpoint, the only format that SST can load. `original_json`
/// is the input's JSON without its resources.
pub fn convert_to_checkpoint(
    draft: &mut StateUnderRepair,
    state: &StateWithText,
    original_json: &str,
) -> Result<(), RepairError> {
    let (export, stack) = (&draft.state_json_without_resources, &state.stack);
    let sst_error = |why| RepairError(format!("{}: {why}, so SST could not load it", stack.source));
    let deployment = json::get(export, &[DEPLOYMENT_KEY])
        .ok_or_else(|| sst_error("the state has no deployment"))?;
    let envelope = if stack.is_export {
        let (app, stage) = (stack.project.as_ref().zip(stack.name.as_ref()))
            .ok_or_else(|| sst_error("the state does not say which app and stage it belongs to"))?;
        let text = "Convert the export to a checkpoint, the format that `sst state edit` requires.";
        draft.edits.push(RepairEdit::new(EditKind::Form, text));
        let features =
            json::get(export, &[Field("features")]).map(|it| format!(r#""features":{it},"#));
        let name = json::encode_string(&format!("organization/{app}/{stage}"));
        &format!(
            r#"{{"version":{},{}"checkpoint":{{"stack":{name}}}}}"#,
            stack.format_version.max(3),
            features.unwrap_or_default()
        )
    } else {
        original_json
    };
    let trailing_whitespace = &export[export.trim_end().len()..];
    draft.state_json_without_resources =
        json::set(envelope, &CHECKPOINT_LATEST_JSON_PATH, deployment) + trailing_whitespace;
    Ok(())
}

pub fn clear_pending_creates(draft: &mut StateUnderRepair) -> Result<(), RepairError> {
    let mut urns = Vec::new();
    let mut remove_create = |operation: &str| {
        if json::get_decoded_string(operation, &[Field("type")]).is_none_or(|it| it != "creating") {
            return JsonValueChange::Keep;
        }
        urns.extend(
            json::get_decoded_string(operation, &[Field("resource"), Field("urn")])
                .map(String::from),
        );
        JsonValueChange::Remove
    };
    let path = [DEPLOYMENT_KEY, Field("pending_operations"), PathSegment::EveryChild];
    draft.state_json_without_resources =
        json::update(&draft.state_json_without_resources, &path, &mut remove_create)
            .ok_or(RepairError("the state has no pending create".into()))?;
    let edit = RepairEdit::new(EditKind::ClearPendingCreates, "Remove the pending creates.");
    draft.edits.push(edit.with_resources(urns).with_risk_warnings([
        "If a pending create did finish, its object stays in the cloud, and the next update \
         creates the resource again.",
    ]));
    Ok(())
}

fn convert_checkpoint_to_export(envelope: &str) -> Option<String> {
    let Some(checkpoint) = json::find(envelope, &[Field("checkpoint")]) else {
        return Some(json::set("{}", &[DEPLOYMENT_KEY], json::get(envelope, &[Field("latest")])?));
    };
    let latest = json::get(&envelope[checkpoint.value_range.clone()], &[Field("latest")])?;
    let (before, after) =
        (&envelope[..checkpoint.key_range.start], &envelope[checkpoint.value_range.end..]);
    let colon = &envelope[checkpoint.key_range.end..checkpoint.value_range.start];
    Some([before, "\"deployment\"", colon, latest, after].concat())
}

pub fn fix_manifest_magic(draft: &mut StateUnderRepair) {
    let [version, magic] =
        ["version", "magic"].map(|it| [DEPLOYMENT_KEY, Field("manifest"), Field(it)]);
    let read = |path| {
        json::get(&draft.state_json_without_resources, path)
            .map_or(Some("".into()), json::decode_string)
    };
    // Leave `magic` unchanged if `version` is not a string. That error is reported as a separate
    // finding.
    let Some(expected) = read(&version).map(|version| compute_manifest_magic(&version)) else {
        return;
    };
    if read(&magic).is_some_and(|magic| magic == expected) {
        return;
    }
    draft.state_json_without_resources =
        json::set(&draft.state_json_without_resources, &magic, &json::encode_string(&expected));
    let edit = RepairEdit::new(
        EditKind::Magic,
        "Set `manifest.magic` to the SHA-256 hash of `manifest.version`.",
    );
    draft.edits.push(edit.with_risk_warnings([
        "A wrong `manifest.magic` means that the file was edited by hand. This edit corrects only \
         that field. It does not detect or undo other manual changes.",
    ]));
}
