import {
  type Ability,
  choiceIn,
  NodeError,
  notGranted,
  numberIn,
  type Params,
  permission,
  requireSecure,
  textIn,
  until,
} from "./ability.ts";
import { screen } from "./screen.ts";

/** The preview shows for this long at least, so that the exposure settles and the user can say no. */
const PREVIEW_MS = 1500;
const MOST_DELAY_MS = 10_000;

export const camera: Ability = {
  commands: { "camera.list": list, "camera.snap": snap },
  async standing() {
    if (!isSecureContext) return "insecure";
    return (await cameras()).length > 0 ? permission("camera") : "absent";
  },
  ask: async () => close(await open({})),
};

const cameras = async () =>
  (await navigator.mediaDevices.enumerateDevices()).filter(({ kind }) => kind === "videoinput");

async function list() {
  requireSecure("the camera");
  return { devices: (await cameras()).map(({ deviceId, label }) => ({ id: deviceId, name: label })) };
}

async function snap(params: Params, cancelled: AbortSignal) {
  requireSecure("the camera");
  const facingMode = choiceIn(params, "facing", ["front", "back"]) === "front" ? "user" : "environment";
  const deviceId = textIn(params, "deviceId");
  const maxWidth = numberIn(params, "maxWidth", [16, 4096], 1600);
  const quality = numberIn(params, "quality", [0.05, 1], 0.85);
  const delayMs = numberIn(params, "delayMs", [PREVIEW_MS, MOST_DELAY_MS], 0);
  const wanted = { width: maxWidth, ...(deviceId ? { deviceId: { exact: deviceId } } : { facingMode }) };

  const take = () =>
    screen.inSight("camera", cancelled, async (signal, show) => {
      const opening = open(wanted);
      try {
        const video = Object.assign(document.createElement("video"), { muted: true, playsInline: true });
        video.srcObject = await until(signal, opening);
        show(video);
        await until(signal, video.play());
        await until(signal, new Promise((wake) => setTimeout(wake, delayMs)));
        const still = frameOf(video, maxWidth);
        const url = still.toDataURL("image/jpeg", quality);
        show(url);
        return { format: "jpg", base64: url.split(",")[1], width: still.width, height: still.height };
      } finally {
        // The user may answer the browser's prompt long after the command has ended.
        opening.then(close, () => {});
      }
    });
  // A phone opens one camera at a time.
  return navigator.locks.request("moltbot.camera", { signal: cancelled }, take);
}

async function open(video: MediaTrackConstraints): Promise<MediaStream> {
  try {
    return await navigator.mediaDevices.getUserMedia({ video });
  } catch (error) {
    const { name, message } = error as DOMException;
    if (name === "NotAllowedError") throw notGranted("the camera");
    const isMissing = name === "NotFoundError" || name === "OverconstrainedError";
    throw new NodeError("CAMERA_UNAVAILABLE", isMissing ? "there is no such camera" : message);
  }
}

function close(stream: MediaStream) {
  for (const track of stream.getTracks()) track.stop();
}

function frameOf(video: HTMLVideoElement, maxWidth: number): HTMLCanvasElement {
  const still = document.createElement("canvas");
  still.width = Math.min(video.videoWidth, maxWidth);
  still.height = Math.round((video.videoHeight * still.width) / video.videoWidth);
  still.getContext("2d")?.drawImage(video, 0, 0, still.width, still.height);
  return still;
}
