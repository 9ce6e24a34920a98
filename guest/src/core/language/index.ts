// Where QuickJS's built-ins would silently give another result than Node's.

import { mendDates } from "./dates.ts";
import { mendSort } from "./sort.ts";

export function mendLanguage(): void {
  mendDates();
  mendSort();
}
