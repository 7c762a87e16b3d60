//! Checks messages against the protocol's published schema, with a validator that is not ours.

use std::fs;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use wavebreak_testbed::{Run, dap_schema, schema_validator};

/// The schema allows fields that it does not know, which would let a misspelt one pass.
fn forbid_unknown_fields(schema: &mut Value, is_extended: bool) {
    if schema.get("properties").is_some()
        && !is_extended
        && schema.get("additionalProperties").is_none()
    {
        schema["additionalProperties"] = false.into();
    }
    for (keyword, inner) in schema.as_object_mut().into_iter().flatten() {
        match (keyword.as_str(), inner) {
            ("allOf", Value::Array(parts)) => {
                parts.iter_mut().for_each(|it| forbid_unknown_fields(it, true))
            }
            ("items", items) => forbid_unknown_fields(items, false),
            ("properties" | "definitions", Value::Object(all)) => {
                all.iter_mut()
                    .for_each(|(name, it)| forbid_unknown_fields(it, name == "ProtocolMessage"));
            }
            _ => {}
        }
    }
}

fn definition(message: &Value) -> Result<Value> {
    let (name, kind) = match message["type"].as_str() {
        Some("event") => (message["event"].as_str(), "Event"),
        _ if message["success"] == false => (Some("error"), "Response"),
        _ => (message["command"].as_str(), "Response"),
    };
    let (first, rest) =
        name.and_then(|name| name.split_at_checked(1)).context("a message has no name")?;
    Ok(json!({"$ref": format!("#/definitions/{}{rest}{kind}", first.to_uppercase())}))
}

pub fn validate(messages: &[Value]) -> Result<()> {
    let mut schema: Value = serde_json::from_slice(&fs::read(dap_schema()?)?)?;
    forbid_unknown_fields(&mut schema, false);
    schema["type"] = "array".into();
    schema["items"] = messages.iter().map(definition).collect::<Result<_>>()?;
    let folder = tempfile::tempdir()?;
    let [instance_file, schema_file] = ["messages", "schema"].map(|name| folder.path().join(name));
    fs::write(&instance_file, serde_json::to_vec(messages)?)?;
    fs::write(&schema_file, schema.to_string())?;
    schema_validator()?.arg("--instance").args([instance_file, schema_file]).run()?.success()?;
    Ok(())
}

#[test]
fn a_missing_field_and_a_misspelt_one_are_both_invalid() -> Result<()> {
    let stopped = |body| [json!({"seq": 1, "type": "event", "event": "stopped", "body": body})];
    validate(&stopped(json!({"reason": "step", "threadId": 1})))?;
    assert!(validate(&stopped(json!({"threadId": 1}))).is_err());
    assert!(validate(&stopped(json!({"reason": "step", "threadID": 1}))).is_err());
    Ok(())
}
