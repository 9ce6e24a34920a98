//! Paired devices, and the hashes of their tokens. What a role or a scope means is the gateway's business.

use rusqlite::{Connection, params};
use serde_json::Value;

use crate::{Database, Pending, Result};

#[derive(Debug, Clone, PartialEq)]
pub struct Device {
    pub id: String,
    pub info: Value,
    /// Unix milliseconds.
    pub created_at: i64,
    pub roles: Vec<DeviceRole>,
}

/// A role for which a device is approved, and its token for that role.
#[derive(Debug, Clone, PartialEq)]
pub struct DeviceRole {
    pub role: String,
    pub scopes: Value,
    pub token_salt: String,
    pub token_hash: Vec<u8>,
    /// Unix milliseconds.
    pub token_issued_at: i64,
}

/// Every device, oldest first.
pub fn list(database: &Database) -> Pending<Vec<Device>> {
    database.read(|connection| select(connection, None))
}

/// This queues behind the writes, so it sees a revocation that nobody stayed to wait for.
pub fn get(database: &Database, id: &str) -> Pending<Option<Device>> {
    let id = id.to_owned();
    database.write(move |connection| Ok(select(connection, Some(&id))?.pop()))
}

/// Adds a device, or replaces it with all its roles.
pub fn put(database: &Database, device: Device) -> Pending<()> {
    database.write(move |connection| {
        let Device { id, info, created_at, roles } = device;
        connection.execute("DELETE FROM devices WHERE id = ?", [&id])?;
        connection
            .execute("INSERT INTO devices VALUES (?, ?, ?)", params![id, info.to_string(), created_at])?;
        for DeviceRole { role, scopes, token_salt, token_hash, token_issued_at } in roles {
            let values = params![id, role, scopes.to_string(), token_salt, token_hash, token_issued_at];
            connection.execute("INSERT INTO device_roles VALUES (?, ?, ?, ?, ?, ?)", values)?;
        }
        Ok(())
    })
}

pub fn remove(database: &Database, id: &str) -> Pending<()> {
    let id = id.to_owned();
    database.write(move |connection| {
        Ok(connection.execute("DELETE FROM devices WHERE id = ?", [id]).map(drop)?)
    })
}

fn select(connection: &Connection, id: Option<&str>) -> Result<Vec<Device>> {
    let mut query = connection
        .prepare_cached("SELECT * FROM devices WHERE ?1 IS NULL OR id = ?1 ORDER BY created_at, id")?;
    let devices = query.query_and_then([id], |row| {
        let id: String = row.get("id")?;
        let info = serde_json::from_str(&row.get::<_, String>("info")?)?;
        Ok(Device { roles: roles(connection, &id)?, id, info, created_at: row.get("created_at")? })
    })?;
    devices.collect()
}

fn roles(connection: &Connection, device: &str) -> Result<Vec<DeviceRole>> {
    let mut query =
        connection.prepare_cached("SELECT * FROM device_roles WHERE device_id = ? ORDER BY role")?;
    let roles = query.query_and_then([device], |row| {
        Ok(DeviceRole {
            role: row.get("role")?,
            scopes: serde_json::from_str(&row.get::<_, String>("scopes")?)?,
            token_salt: row.get("token_salt")?,
            token_hash: row.get("token_hash")?,
            token_issued_at: row.get("token_issued_at")?,
        })
    })?;
    roles.collect()
}
