export const FACTORS = { cup: [236.6, 'ml'], tbsp: [14.8, 'ml'], oz: [28.35, 'g'] };

export default function toMetric({ amount, unit, name }) {
  const [factor, metric] = FACTORS[unit];
  return `${Math.round(amount * factor)} ${metric} ${name}`;
}
