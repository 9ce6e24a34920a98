/** One piece of what `formatToParts` returns. */
export interface Part {
  type: string;
  value: string;
  unit?: string;
}

export function literal(value: string): Part {
  return { type: "literal", value };
}

export function join(parts: readonly Part[]): string {
  let text = "";
  for (const part of parts) text += part.value;
  return text;
}

/** Fills the `{0}` and `{1}` of a CLDR pattern. `around` makes parts of the text between them. */
export function fill(pattern: string, values: Part[][], around = (text: string) => [literal(text)]): Part[] {
  return pattern
    .split(/\{(\d)\}/)
    .flatMap((piece, i) => (i % 2 ? values[Number(piece)] : piece ? around(piece) : []));
}

/** Fills the `{0}` and `{1}` of a CLDR pattern with text. */
export function fillText(pattern: string, ...values: string[]): string {
  return pattern.replace(/\{(\d)\}/g, (_, index) => values[index]);
}
