import { words } from "../ui/language.ts";

/** What is above this would fold back into the speech at 16 kHz. */
const HIGHEST_HZ = 7000;

const say = words({
  en: {
    NotAllowedError: "The microphone is blocked. Allow it in the browser's settings for this site.",
    NotFoundError: "No microphone was found.",
    NotReadableError: "The microphone cannot be opened. Another program may be using it.",
  } as Record<string, string>,
  zh: {
    NotAllowedError: "麦克风已被阻止。请在浏览器的网站设置中允许。",
    NotFoundError: "未找到麦克风。",
    NotReadableError: "无法打开麦克风，它可能正被其他程序占用。",
  },
});

/** Gives `hear` each piece of sound, as `capture.ts` makes it. Whoever gets the track must stop it. */
export async function openMicrophone(context: AudioContext, hear: (piece: ArrayBuffer) => void) {
  await context.audioWorklet.addModule("assets/talk-capture.js");
  const capture = new AudioWorkletNode(context, "capture", {
    numberOfOutputs: 0,
    channelCount: 1,
    channelCountMode: "explicit",
  });
  capture.port.onmessage = ({ data }) => hear(data);
  const frequency = Math.min(HIGHEST_HZ, context.sampleRate / 2);
  const filter = new BiquadFilterNode(context, { frequency });
  filter.connect(new BiquadFilterNode(context, { frequency })).connect(capture);
  // Without echo cancellation, a loudspeaker would interrupt its own reply.
  const audio = { echoCancellation: true, noiseSuppression: true };
  const stream = await navigator.mediaDevices.getUserMedia({ audio }).catch(({ name, message }) => {
    throw new Error(say[name] ?? message);
  });
  context.createMediaStreamSource(stream).connect(filter);
  return stream.getAudioTracks()[0];
}

/** From 0 to 1, for the eye. */
export function loudness(piece: ArrayBuffer): number {
  const peak = new Int16Array(piece).reduce((most, sample) => Math.max(most, Math.abs(sample)), 0);
  return Math.sqrt(peak / 0x8000);
}
