//! Paired devices. Each keeps its key and its tokens, so it connects without being paired again.

use jiff::Timestamp;
use moltbot_protocol::DeviceInfo;
use moltbot_store::devices::{self, Device, DeviceRole};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::error::Result;
use crate::source::{Source, read_json};
use crate::target::Target;
use crate::{Kind, json};

const ROLES: [&str; 2] = ["operator", "node"];

pub fn carry(source: &Source, target: &mut Target) -> Result<()> {
    let report = &mut target.report;
    // Once there is a database, a file that was left behind may hold a device that has been removed since.
    let stored: Vec<Value> = if source.database.is_some() {
        source.rows("device_pairing_paired", report).iter().map(from_row).collect()
    } else {
        let file = read_json(&source.folder.join("devices/paired.json"), report);
        json::fields(&file).map(|(_, device)| device.clone()).collect()
    };
    let present = target.read(devices::list)?;
    for stored in stored {
        let label =
            json::text(&stored["displayName"]).or(json::text(&stored["deviceId"])).unwrap_or_default();
        let Some(device) = target.report.or_lose(format_args!("device {label}"), convert(&stored)) else {
            continue;
        };
        let is_here = present.iter().any(|it| it.id == device.id);
        target.bring_once(Kind::Devices, format!("device {}", device.id), is_here, |target| {
            target.store(|database| devices::put(database, device).wait())
        })?;
    }
    Ok(())
}

/// A row in the shape that the file has.
fn from_row(row: &Value) -> Value {
    json!({
        "deviceId": row["device_id"],
        "publicKey": row["public_key"],
        "displayName": row["display_name"],
        "platform": row["platform"],
        "clientId": row["client_id"],
        "clientMode": row["client_mode"],
        "remoteIp": row["remote_ip"],
        "createdAtMs": row["created_at_ms"],
        "tokens": json::embedded(&row["tokens_json"]),
    })
}

fn convert(stored: &Value) -> Result<Device, &'static str> {
    let text = |key: &str| json::text(&stored[key]);
    let time = |of: &Value| of["createdAtMs"].as_i64().unwrap_or_else(|| Timestamp::now().as_millisecond());
    let (id, public_key) = text("deviceId").zip(text("publicKey")).ok_or("it has no key; pair it again")?;
    let role = |role: &str| {
        let issued = &stored["tokens"][role];
        let token =
            issued["token"].as_str().filter(|token| !token.is_empty() && issued["revokedAtMs"].is_null())?;
        Some(DeviceRole {
            role: role.to_owned(),
            scopes: json::items(&issued["scopes"]).filter_map(Value::as_str).collect(),
            token_salt: Uuid::new_v4().to_string(),
            token_hash: Sha256::digest(token).to_vec(),
            token_issued_at: time(issued),
        })
    };
    let roles: Vec<_> = ROLES.into_iter().filter_map(role).collect();
    if roles.is_empty() {
        return Err("it has no token that is still good; pair it again");
    }
    let info = DeviceInfo {
        device_id: id.clone(),
        public_key,
        display_name: text("displayName"),
        platform: text("platform").unwrap_or_default(),
        client_id: text("clientId").unwrap_or_default(),
        client_mode: text("clientMode").unwrap_or_default(),
        remote_ip: text("remoteIp").unwrap_or_default(),
    };
    Ok(Device { id, info: json!(info), created_at: time(stored), roles })
}
