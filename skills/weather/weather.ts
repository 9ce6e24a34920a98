// Prints the present weather and a forecast from Open-Meteo. Arguments: place, days, "imperial".

interface Place {
  name: string;
  latitude: number;
  longitude: number;
  admin1?: string;
  country?: string;
  country_code?: string;
}

interface Forecast {
  current: { temperature_2m: number; weather_code: number; wind_speed_10m: number };
  current_units: { temperature_2m: string; wind_speed_10m: string };
  daily: {
    time: string[];
    weather_code: number[];
    temperature_2m_min: number[];
    temperature_2m_max: number[];
    precipitation_probability_max: (number | null)[];
  };
}

/** The WMO's weather codes, each up to and including its number. */
const SKIES: [number, string][] = [
  [0, "clear"],
  [2, "partly cloudy"],
  [3, "overcast"],
  [48, "fog"],
  [55, "drizzle"],
  [57, "freezing drizzle"],
  [65, "rain"],
  [67, "freezing rain"],
  [77, "snow"],
  [82, "showers"],
  [86, "snow showers"],
  [99, "thunderstorm"],
];

const sky = (code = Number.NaN) => SKIES.find(([last]) => code <= last)?.[1] ?? "unknown";

async function get<T>(address: string, query: Record<string, string>): Promise<T> {
  const response = await fetch(`${address}?${new URLSearchParams(query)}`);
  if (!response.ok) throw new Error(`Open-Meteo answered ${response.status}: ${await response.text()}`);
  return (await response.json()) as T;
}

async function find(written: string): Promise<Place> {
  const [name = "", ...regions] = written.split(",").map((part) => part.trim().toLowerCase());
  const { results = [] } = await get<{ results?: Place[] }>(
    "https://geocoding-api.open-meteo.com/v1/search",
    { name, count: "20" },
  );
  const isThere = ({ admin1, country, country_code }: Place) =>
    [admin1, country, country_code].some((area) => area && regions.includes(area.toLowerCase()));
  const place = results.find(isThere) ?? results[0];
  if (!place) throw new Error(`No place is called ${JSON.stringify(written)}. Try the nearest town.`);
  return place;
}

const [written, days = "3", units] = process.argv.slice(2);
if (!written) throw new Error("Give a place as the first argument.");
const place = await find(written);
const { current, current_units, daily } = await get<Forecast>("https://api.open-meteo.com/v1/forecast", {
  latitude: String(place.latitude),
  longitude: String(place.longitude),
  current: "temperature_2m,weather_code,wind_speed_10m",
  daily: "weather_code,temperature_2m_min,temperature_2m_max,precipitation_probability_max",
  forecast_days: days,
  timezone: "auto",
  ...(units === "imperial" && { temperature_unit: "fahrenheit", wind_speed_unit: "mph" }),
});

const degrees = current_units.temperature_2m;
const wind = `${current.wind_speed_10m} ${current_units.wind_speed_10m}`;
console.log([place.name, place.admin1, place.country].filter(Boolean).join(", "));
console.log(`Now: ${sky(current.weather_code)}, ${current.temperature_2m}${degrees}, wind ${wind}`);
daily.time.forEach((day, at) => {
  const range = `${daily.temperature_2m_min[at]} to ${daily.temperature_2m_max[at]}${degrees}`;
  const chance = daily.precipitation_probability_max[at] ?? "?";
  console.log(`${day}: ${sky(daily.weather_code[at])}, ${range}, ${chance}% chance of rain or snow`);
});

export {};
