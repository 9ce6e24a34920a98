import {
  type Ability,
  choiceIn,
  NodeError,
  notGranted,
  numberIn,
  type Params,
  permission,
  requireSecure,
  until,
} from "./ability.ts";
import { screen } from "./screen.ts";

const TIMEOUT_MS = 10_000;
/** Two decimals of a degree are within this of the place. */
const COARSE_METERS = 1000;

export const location: Ability = {
  commands: { "location.get": get },
  standing: async () => (isSecureContext ? permission("geolocation") : "insecure"),
  ask: () => position({ timeout: TIMEOUT_MS, maximumAge: Infinity }),
};

async function get(params: Params, cancelled: AbortSignal) {
  requireSecure("the location");
  const accuracy = choiceIn(params, "desiredAccuracy", ["balanced", "coarse", "precise"]);
  const options = {
    enableHighAccuracy: accuracy === "precise",
    timeout: numberIn(params, "timeoutMs", [1000, 120_000], TIMEOUT_MS),
    maximumAge: numberIn(params, "maxAgeMs", [0, 86_400_000], 15_000),
  };
  const found = await screen.inSight("location", cancelled, (signal) => until(signal, position(options)));
  const { latitude, longitude, accuracy: meters, altitude, speed, heading } = found.coords;
  const timestamp = new Date(found.timestamp).toISOString();
  if (accuracy === "coarse") {
    const [lat, lon] = [latitude, longitude].map((degrees) => Number(degrees.toFixed(2)));
    return { lat, lon, accuracyMeters: Math.max(meters, COARSE_METERS), timestamp };
  }
  return {
    lat: latitude,
    lon: longitude,
    accuracyMeters: meters,
    altitudeMeters: altitude ?? undefined,
    speedMps: speed ?? undefined,
    headingDeg: heading ?? undefined,
    timestamp,
  };
}

const position = (options: PositionOptions) =>
  new Promise<GeolocationPosition>((resolve, reject) =>
    navigator.geolocation.getCurrentPosition(resolve, (error) => reject(explain(error)), options),
  );

function explain(error: GeolocationPositionError): NodeError {
  if (error.code === error.PERMISSION_DENIED) return notGranted("the location");
  const code = error.code === error.TIMEOUT ? "LOCATION_TIMEOUT" : "LOCATION_UNAVAILABLE";
  return new NodeError(code, `the device could not find where it is (${error.message})`);
}
