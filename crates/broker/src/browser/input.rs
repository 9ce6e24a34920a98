//! The mouse and the keyboard.

use serde_json::{Value, json};

use super::cdp::{Cdp, items, text};
use super::failed;
use crate::Error;

/// With their virtual key codes, and the text that they type.
const KEYS: &[(&str, u32, &str)] = &[
    ("Backspace", 8, ""),
    ("Tab", 9, ""),
    ("Enter", 13, "\r"),
    ("Escape", 27, ""),
    ("Space", 32, " "),
    ("PageUp", 33, ""),
    ("PageDown", 34, ""),
    ("End", 35, ""),
    ("Home", 36, ""),
    ("ArrowLeft", 37, ""),
    ("ArrowUp", 38, ""),
    ("ArrowRight", 39, ""),
    ("ArrowDown", 40, ""),
    ("Delete", 46, ""),
];

/// Selects a field's content, for typing to replace. Fields such as dates take no typed text, so they are set.
const PREPARE: &str = r#"function (text) {
  if (this.disabled || this.readOnly) throw "it cannot be changed";
  this.focus();
  if (["date", "time", "datetime-local", "month", "week", "color", "range"].includes(this.type)) {
    this.value = text;
    if (this.value !== text) throw `it takes a ${this.type} in the form of an HTML value`;
    for (const type of ["input", "change"]) this.dispatchEvent(new Event(type, { bubbles: true }));
    return false;
  }
  if (this.isContentEditable) this.ownerDocument.getSelection().selectAllChildren(this);
  else if (this.select) this.select();
  else throw "it is not a text field";
  return true;
}"#;

const SELECT: &str = r#"function (wanted) {
  if (!this.options) throw "it is not a list of options; click it instead";
  const options = [...this.options];
  const chosen = wanted.map((it) => options.find((option) => option.value === it || option.label === it));
  if (chosen.includes(undefined)) throw `its options are ${options.map((option) => option.label).join(", ")}`;
  for (const option of options) option.selected = chosen.includes(option);
  for (const type of ["input", "change"]) this.dispatchEvent(new Event(type, { bubbles: true }));
}"#;

pub(super) async fn click(page: &Cdp, element: i64) -> Result<(), Error> {
    let element = json!({ "backendNodeId": element });
    page.call("DOM.scrollIntoViewIfNeeded", element.clone()).await?;
    let boxes = page.call("DOM.getContentQuads", element).await?;
    let corners = items(&boxes["quads"][0]);
    if corners.is_empty() {
        return Err(failed("EINVAL", "the element is not visible"));
    }
    let middle = |axis| corners.iter().skip(axis).step_by(2).filter_map(Value::as_f64).sum::<f64>() / 4.0;
    for (kind, button) in [("mouseMoved", "none"), ("mousePressed", "left"), ("mouseReleased", "left")] {
        let event =
            json!({ "type": kind, "x": middle(0), "y": middle(1), "button": button, "clickCount": 1 });
        page.call("Input.dispatchMouseEvent", event).await?;
    }
    Ok(())
}

pub(super) async fn fill(page: &Cdp, element: i64, text: &str) -> Result<(), Error> {
    match apply(page, element, PREPARE, json!(text)).await? {
        Value::Bool(true) if text.is_empty() => press(page, "Delete").await,
        Value::Bool(true) => page.call("Input.insertText", json!({ "text": text })).await.map(drop),
        _ => Ok(()),
    }
}

pub(super) async fn select(page: &Cdp, element: i64, values: &[String]) -> Result<(), Error> {
    apply(page, element, SELECT, json!(values)).await.map(drop)
}

/// There are no modifiers, so nothing can paste the owner's clipboard.
pub(super) async fn press(page: &Cdp, key: &str) -> Result<(), Error> {
    let (key, code, typed) = match KEYS.iter().find(|(name, ..)| name.eq_ignore_ascii_case(key)) {
        Some(("Space", code, typed)) => (*typed, *code, *typed),
        Some(known) => *known,
        None if key.chars().count() == 1 => (key, 0, key),
        None => {
            let names: Vec<_> = KEYS.iter().map(|(name, ..)| *name).collect();
            return Err(failed("EINVAL", format!("a key is one character, or one of {}", names.join(", "))));
        }
    };
    for (kind, typed) in [("keyDown", typed), ("keyUp", "")] {
        let event = json!({ "type": kind, "key": key, "windowsVirtualKeyCode": code, "text": typed });
        page.call("Input.dispatchKeyEvent", event).await?;
    }
    Ok(())
}

/// Calls one of the functions above on an element. The model's text is only ever its argument.
async fn apply(page: &Cdp, element: i64, function: &str, argument: Value) -> Result<Value, Error> {
    let resolved = page.call("DOM.resolveNode", json!({ "backendNodeId": element })).await?;
    let call = json!({
        "objectId": resolved["object"]["objectId"],
        "functionDeclaration": function,
        "arguments": [{ "value": argument }],
        "returnByValue": true,
    });
    let mut outcome = page.call("Runtime.callFunctionOn", call).await?;
    match outcome.get("exceptionDetails") {
        Some(thrown) => Err(failed(
            "EINVAL",
            format!("cannot use the element: {:.1000}", text(&thrown["exception"]["value"])),
        )),
        None => Ok(outcome["result"]["value"].take()),
    }
}
