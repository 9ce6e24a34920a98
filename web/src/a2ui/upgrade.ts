// A2UI v0.8 in the terms of v0.9. The two official renderers claim the same element names, so a page can have only one.

import type { DataModel } from "@a2ui/web_core/v0_9";

type Fields = Record<string, unknown>;

interface Entry {
  key: string;
  valueString?: string;
  valueNumber?: number;
  valueBoolean?: boolean;
  valueMap?: Entry[];
}

interface Component {
  id: string;
  weight?: number;
  component: Record<string, Fields>;
}

/** The gateway has checked it against the schema. */
export interface OldMessage {
  beginRendering?: { root: string };
  surfaceUpdate?: { components: Component[] };
  dataModelUpdate?: { path?: string; contents: Entry[] };
}

const RENAMED: Record<string, string | undefined> = {
  alignment: "align",
  altText: "description",
  contentChild: "content",
  distribution: "justify",
  entryPointChild: "trigger",
  maxValue: "max",
  minValue: "min",
  selections: "value",
  tabItems: "tabs",
  textFieldType: "variant",
  usageHint: "variant",
};
const INPUTS = ["CheckBox", "DateTimeInput", "MultipleChoice", "Slider", "TextField"];
const LINKS = ["child", "componentId", "contentChild", "entryPointChild"];

/** In v0.9 the id `root` is the top, so the old component of that name gets another. */
const OLD_ROOT = "root (v0.8)";
const newId = (id: unknown) => (id === "root" ? OLD_ROOT : id);
export const oldId = (id: string) => (id === OLD_ROOT ? "root" : id);

const keysOf = (path: string) => path.split(/[/.[\]]/).filter(Boolean);
const pointer = (path: string) => (path.startsWith("/") ? "/" : "") + keysOf(path).join("/");
const isFields = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Upgrades the messages of one surface, whose data it writes to `data` itself. */
export class Upgrade {
  /** A template of v0.8 runs over a map, and one of v0.9 over a list. These are the names of such maps. */
  readonly #listNames = new Set<string>();
  /** The keys that each of those lists had, by its path. */
  readonly #listKeys = new Map<string, string[]>();

  constructor(private readonly data: DataModel) {}

  /** Returns the components that the message defines. */
  apply({ beginRendering, surfaceUpdate, dataModelUpdate }: OldMessage): Fields[] {
    if (beginRendering) return [{ id: "root", component: "Column", children: [newId(beginRendering.root)] }];
    if (dataModelUpdate)
      this.#set(dataModelUpdate.path ?? "/", entryValue({ key: "", valueMap: dataModelUpdate.contents }));
    const components = surfaceUpdate?.components.map((component) => this.#component(component)) ?? [];
    this.#makeLists("", this.data.get("/"));
    return components;
  }

  #component({ id, weight, component }: Component): Fields {
    const [[type, old]] = Object.entries(component);
    const { primary, maxAllowedSelections, ...given } = old;
    const upgraded: Fields = { id: newId(id), component: type, weight };
    if (INPUTS.includes(type)) {
      // An input without a path could not keep what is entered.
      const key = type === "TextField" ? "text" : type === "MultipleChoice" ? "selections" : "value";
      const value = { path: `/${id}`, ...(given[key] as Fields) };
      delete given[key];
      given.value = value;
    }
    for (const [key, value] of Object.entries(given))
      upgraded[RENAMED[key] ?? key] = this.#property(key, value);
    if (primary) upgraded.variant = "primary";
    if (upgraded.fit === "scale-down") upgraded.fit = "scaleDown";
    if (type === "Slider") upgraded.max ??= 100;
    if (type === "MultipleChoice") {
      const variant = maxAllowedSelections === 1 ? "mutuallyExclusive" : "multipleSelection";
      return { ...upgraded, component: "ChoicePicker", variant };
    }
    if (upgraded.variant === "date") {
      const { label, value } = upgraded;
      return { id: upgraded.id, component: "DateTimeInput", weight, label, value, enableDate: true };
    }
    return upgraded;
  }

  #property(key: string, value: unknown): unknown {
    if (LINKS.includes(key)) return newId(value);
    if (Array.isArray(value)) return value.map((item) => (isFields(item) ? this.#fields(item) : item));
    if (!isFields(value)) return value;
    if (key === "children") return this.#children(value);
    if (key !== "action") return this.#bound(value);
    const given = (value.context ?? []) as { key: string; value: Fields }[];
    const context = Object.fromEntries(given.map((entry) => [entry.key, this.#bound(entry.value)]));
    return { event: { name: value.name, context } };
  }

  #fields(fields: Fields) {
    return Object.fromEntries(
      Object.entries(fields).map(([key, value]) => [key, this.#property(key, value)]),
    );
  }

  #children({ explicitList = [], template }: Fields) {
    if (!isFields(template)) return (explicitList as string[]).map(newId);
    const path = pointer(String(template.dataBinding));
    this.#listNames.add(keysOf(path).at(-1) ?? "");
    return { componentId: newId(template.componentId), path };
  }

  /** A literal beside a path is that path's first value. */
  #bound({ path, ...literals }: Fields) {
    const [literal] = Object.values(literals);
    if (typeof path !== "string") return literal ?? "";
    if (literal !== undefined && path.startsWith("/")) this.#set(path, literal);
    return { path: pointer(path) };
  }

  #set(path: string, value: unknown) {
    let at = "";
    for (const key of keysOf(path)) {
      const keys = Array.isArray(this.data.get(at || "/")) ? this.#listKeys.get(at) : undefined;
      if (keys && !keys.includes(key)) keys.push(key);
      at += `/${keys ? keys.indexOf(key) : key}`;
    }
    this.data.set(at || "/", value);
  }

  #makeLists(at: string, value: unknown) {
    if (typeof value !== "object" || value === null) return;
    if (isFields(value) && at && this.#listNames.has(keysOf(at).at(-1) ?? "")) {
      this.#listKeys.set(at, Object.keys(value));
      this.data.set(at, Object.values(value));
    }
    for (const [key, inner] of Object.entries(this.data.get(at || "/")))
      this.#makeLists(`${at}/${key}`, inner);
  }
}

function entryValue({ valueMap, valueString, valueNumber, valueBoolean }: Entry): unknown {
  // The key "." stands for the path itself.
  if (valueMap?.length === 1 && valueMap[0].key === ".") return entryValue(valueMap[0]);
  if (valueMap) return Object.fromEntries(valueMap.map((entry) => [entry.key, entryValue(entry)]));
  // v0.8 has no lists, so they come as JSON in a string.
  if (!valueString || !/^\s*[[{]/.test(valueString)) return valueString ?? valueNumber ?? valueBoolean;
  try {
    return JSON.parse(valueString);
  } catch {
    return valueString;
  }
}
