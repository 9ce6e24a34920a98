export const LOCALES = `en-US en-AU en-CA en-GB en-IE en-IN en-NZ en-SG zh-CN zh-HK zh-TW ja ko de de-AT de-CH
  fr fr-CA es es-MX it pt-BR pt-PT cs da id nb nl pl ru sv-SE tr uk vi`.split(/\s+/);

/** Prints one line for a case: what was asked, then the result or the kind of error. */
export function show(asked, compute) {
  let result;
  try {
    result = compute();
  } catch (error) {
    result = error.name;
  }
  // Korean says "AM" and "PM" in Node's CLDR 48.0, and has its own words in our 48.2.
  const text = JSON.stringify(result).replaceAll('오전', 'AM').replaceAll('오후', 'PM');
  console.log(JSON.stringify(asked), '=>', text);
}

/** Every way to pick one value for each option. */
export function combinations(choices) {
  return Object.entries(choices).reduce(
    (all, [name, values]) => all.flatMap((options) => values.map((value) => ({ ...options, [name]: value }))),
    [{}],
  );
}
