export { FACTORS } from './units.mjs';

export const parse = (text) => text.split('\n').map((line) => {
  const [amount, unit, name] = line.split(' ');
  return { amount: Number(amount), unit, name };
});
