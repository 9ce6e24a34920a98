// A comparator such as `a < b ? -1 : 1` never says "equal". V8 keeps equal items in order all the same, as
// it only asks whether a later item goes before an earlier one. This merge sort asks the same question.

type Compare = (a: unknown, b: unknown) => number;

/** Up to this many items, insertion is quicker than merging. */
const SHORT_RUN = 6;

export function mendSort(): void {
  const { sort, toSorted } = Array.prototype;
  Object.assign(Array.prototype, {
    sort(this: unknown[], compare?: Compare): unknown[] {
      if (typeof compare !== "function" || !Array.isArray(this)) return sort.call(this, compare);
      // Holes and `undefined` go last and are never compared, which the engine's sort sees to.
      if (this.includes(undefined)) sort.call(this, () => 0);
      let count = this.length;
      while (count > 0 && this[count - 1] === undefined) count--;
      // A comparator that throws must not cost the array any items.
      const items: unknown[] = [];
      for (let i = 0; i < count; i++) items[i] = this[i];
      mergeSort(items, [], 0, count, compare);
      for (let i = 0; i < count; i++) this[i] = items[i];
      return this;
    },
    toSorted(this: unknown[], compare?: Compare): unknown[] {
      return typeof compare === "function" && Array.isArray(this)
        ? [...this].sort(compare)
        : toSorted.call(this, compare);
    },
  });
}

function mergeSort(items: unknown[], spare: unknown[], start: number, end: number, compare: Compare): void {
  if (end - start <= SHORT_RUN) {
    for (let next = start + 1; next < end; next++) {
      const item = items[next];
      let at = next;
      for (; at > start && compare(item, items[at - 1]) < 0; at--) items[at] = items[at - 1];
      items[at] = item;
    }
    return;
  }
  const middle = (start + end) >>> 1;
  mergeSort(items, spare, start, middle, compare);
  mergeSort(items, spare, middle, end, compare);
  if (!(compare(items[middle], items[middle - 1]) < 0)) return;

  const count = middle - start;
  for (let i = 0; i < count; i++) spare[i] = items[start + i];
  let left = 0;
  let right = middle;
  let at = start;
  while (left < count && right < end) {
    items[at++] = compare(items[right], spare[left]) < 0 ? items[right++] : spare[left++];
  }
  while (left < count) items[at++] = spare[left++];
}
