import type { Library } from "../host.ts";

export const node: Library = {};
