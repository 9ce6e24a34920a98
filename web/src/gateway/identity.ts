// This browser's device key. The signing is a library's, since WebCrypto is absent on plain HTTP over a LAN.

import * as ed25519 from "@noble/ed25519";
import { sha256, sha512 } from "@noble/hashes/sha2.js";
import { bytesToHex, hexToBytes, randomBytes } from "@noble/hashes/utils.js";
import { Kept } from "../ui/storage.ts";
import type { Challenge, Connect, DeviceProof } from "./protocol.d.ts";

ed25519.hashes.sha512 = sha512;

const kept = new Kept<string>("device-key");

export const randomId = (bytes = 16) => bytesToHex(randomBytes(bytes));

/** What the gateway calls this browser, once it has connected. */
export const ownDeviceId = () =>
  kept.value && bytesToHex(sha256(ed25519.getPublicKey(hexToBytes(kept.value))));

/** Signs `connect`, which must otherwise be complete. The time is the gateway's, so clocks need not agree. */
export function sign({ client, role, scopes = [], auth }: Connect, { nonce, ts }: Challenge): DeviceProof {
  const key = kept.value ?? randomId(32);
  kept.value = key;
  const publicKey = ed25519.getPublicKey(hexToBytes(key));
  const id = bytesToHex(sha256(publicKey));
  const token = auth?.token ?? auth?.deviceToken ?? "";
  const text = ["v2", id, client.id, client.mode, role, scopes.join(","), ts, token, nonce].join("|");
  const signature = ed25519.sign(new TextEncoder().encode(text), hexToBytes(key));
  return { id, publicKey: base64Url(publicKey), signature: base64Url(signature), signedAt: ts, nonce };
}

function base64Url(bytes: Uint8Array): string {
  const base64 = btoa(String.fromCharCode(...bytes));
  return base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}
