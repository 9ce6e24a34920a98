//! `edit`: replace passages that each occur exactly once.
//!
//! A model sees and writes `\n` whatever the file has, so matching ignores `\r` before `\n`. Outside the
//! replaced passages no byte changes.

use std::ops::Range;

use moltbot_broker::{Position, Run};
use moltbot_models::ToolDeclaration;
use serde::Deserialize;
use serde_json::json;

use super::output::{Failure, Outcome, Output, count};
use super::{Tools, masks, read};

pub(super) const MAX_EDITS: usize = 500;
/// How many places a complaint lists, and how much of a line it quotes.
const MAX_PLACES: usize = 10;
const MAX_QUOTED_CHARS: usize = 200;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Args {
    #[serde(alias = "file_path")]
    path: String,
    #[serde(alias = "old_string")]
    old_text: Option<String>,
    #[serde(alias = "new_string")]
    new_text: Option<String>,
    edits: Option<Vec<Edit>>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Edit {
    #[serde(alias = "old_string")]
    pub old_text: String,
    #[serde(alias = "new_string")]
    pub new_text: String,
}

pub(super) fn declaration() -> ToolDeclaration {
    let text = json!({ "type": "string" });
    ToolDeclaration {
        name: "edit".into(),
        description: "Replace oldText, which must occur exactly once in the file, with newText. \
                      For several replacements give edits instead; each is matched against the original."
            .into(),
        parameters: json!({
            "type": "object",
            "properties": {
                "path": text, "oldText": text, "newText": text,
                "edits": {
                    "type": "array",
                    "items": {
                        "type": "object",
                        "properties": { "oldText": text, "newText": text },
                        "required": ["oldText", "newText"],
                    },
                },
            },
            "required": ["path"],
        }),
    }
}

pub(super) async fn call(tools: &Tools, args: Args) -> Outcome {
    tools.change("edit", &args.path, |run| stage(run, &args)).await
}

async fn stage(run: Run, args: &Args) -> Outcome {
    let path = args.path.as_str();
    let edits = args.edits()?;
    masks::refuse(
        &run,
        path,
        &edits.iter().flat_map(|edit| [&*edit.old_text, &*edit.new_text]).collect::<Vec<_>>(),
    )
    .await?;
    let text = read::whole_text(&run, "edit", path).await?;
    let wanted = count(edits.len(), "replacement");
    let edited = apply_aside(text, edits)
        .await
        .map_err(|problem| Failure::invalid(format!("{path} was not changed: {problem}")))?;
    run.write(path, edited, Position::Replace, None).await.map_err(Failure::cannot("edit", path))?;
    Ok(Output::text(format!("Made {wanted} in {path}.")))
}

impl Args {
    fn edits(&self) -> Result<Vec<Edit>, Failure> {
        let mut edits = self.edits.clone().unwrap_or_default();
        match (self.old_text.clone(), self.new_text.clone()) {
            (Some(old_text), Some(new_text)) => edits.push(Edit { old_text, new_text }),
            (None, None) if !edits.is_empty() => {}
            _ => return Err(Failure::invalid("edit needs both oldText and newText, or a list of edits.")),
        }
        if edits.len() > MAX_EDITS {
            return Err(Failure::invalid(format!("edit takes at most {MAX_EDITS} edits. Use run for more.")));
        }
        Ok(edits)
    }
}

/// Off the async threads, as the text may be large.
pub(super) async fn apply_aside(text: String, edits: Vec<Edit>) -> Result<String, String> {
    tokio::task::spawn_blocking(move || apply(&text, &edits))
        .await
        .unwrap_or_else(|error| Err(error.to_string()))
}

fn apply(original: &str, edits: &[Edit]) -> Result<String, String> {
    let plain = original.replace("\r\n", "\n");
    // Where in `plain` each `\n` that lost its `\r` stands.
    let stripped: Vec<_> =
        original.match_indices("\r\n").enumerate().map(|(nth, (at, _))| at - nth).collect();
    let in_original = |at: usize| at + stripped.partition_point(|&newline| newline < at);
    let newline = if stripped.len() * 2 > plain.matches('\n').count() { "\r\n" } else { "\n" };

    let mut replacements = Vec::new();
    for (index, edit) in edits.iter().enumerate() {
        let name = if edits.len() == 1 { "oldText".to_owned() } else { format!("edits[{index}].oldText") };
        let found =
            locate(&plain, &edit.old_text.replace("\r\n", "\n")).map_err(|why| format!("{name} {why}"))?;
        let new_text = edit.new_text.replace("\r\n", "\n").replace('\n', newline);
        replacements.push((in_original(found.start)..in_original(found.end), new_text, name));
    }
    replacements.sort_by_key(|(range, ..)| range.start);

    let mut edited = String::with_capacity(original.len());
    let mut copied = 0;
    for (range, new_text, name) in replacements {
        let kept = original.get(copied..range.start);
        edited += kept.ok_or_else(|| format!("{name} overlaps another edit. Merge the two."))?;
        edited += &new_text;
        copied = range.end;
    }
    edited += original.split_at(copied).1;
    Ok(edited)
}

/// Finds the one place of `passage`, or says what is wrong with it.
fn locate(text: &str, passage: &str) -> Result<Range<usize>, String> {
    if passage.is_empty() {
        return Err("is empty. To add text, quote the text beside it; to replace the file, use write.".into());
    }
    let line_of = |at| text.bytes().take(at).filter(|&byte| byte == b'\n').count() + 1;
    match (text.find(passage), text.rfind(passage)) {
        (Some(first), Some(last)) if first == last => Ok(first..first + passage.len()),
        (Some(_), _) => {
            let mut lines: Vec<_> =
                text.match_indices(passage).take(MAX_PLACES).map(|(at, _)| line_of(at).to_string()).collect();
            lines.dedup();
            let lines = lines.join(", ");
            Err(format!(
                "occurs more than once (line {lines}). Quote more of the text around the one you mean."
            ))
        }
        (None, _) => {
            Err(format!("was not found. It must match exactly, spaces too. {}", hint(text, passage)))
        }
    }
}

/// Points at the line that the model most likely meant.
fn hint(text: &str, passage: &str) -> String {
    let squeeze = |line: &str| line.split_whitespace().collect::<String>().to_lowercase();
    let opening = passage.lines().map(squeeze).find(|line| !line.is_empty());
    match opening.and_then(|opening| text.lines().zip(1..).find(|(line, _)| squeeze(line).contains(&opening)))
    {
        Some((line, number)) => {
            let quoted: String = line.chars().take(MAX_QUOTED_CHARS).collect();
            format!("Line {number} resembles its start: {quoted:?}. Read from there and copy the text.")
        }
        None => "Read the file and copy the text.".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn edited(original: &str, edits: &[(&str, &str)]) -> Result<String, String> {
        let edits: Vec<_> =
            edits.iter().map(|&(old, new)| Edit { old_text: old.into(), new_text: new.into() }).collect();
        apply(original, &edits)
    }

    #[test]
    fn mixed_line_ends_outside_the_passage_stay() {
        assert_eq!(edited("a\r\nb\nc\r\nd\r\n", &[("b\nc", "x\ny")]).unwrap(), "a\r\nx\r\ny\r\nd\r\n");
    }

    #[test]
    fn edits_are_matched_against_the_original() {
        assert_eq!(edited("one two", &[("two", "one"), ("one", "two")]).unwrap(), "two one");
        assert!(edited("one two", &[("one t", ""), ("two", "")]).unwrap_err().contains("overlaps"));
    }

    #[test]
    fn a_passage_that_overlaps_itself_is_not_unique() {
        assert!(edited("aaa", &[("aa", "b")]).unwrap_err().contains("more than once"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_crlf_file_is_edited_like_a_clean_one(
            before in "[a设\n]{0,8}\n", old in "[a\n]{0,3}#[置\n]{0,3}", new in "[b😀\n]{0,5}", after in "[a\n]{0,8}",
        ) {
            let crlf = |middle: &str| format!("{before}{middle}{after}").replace('\n', "\r\n");
            prop_assert_eq!(edited(&crlf(&old), &[(&old, &new)]), Ok(crlf(&new)));
        }
    }
}
